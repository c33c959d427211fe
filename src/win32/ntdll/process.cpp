// The process and the system, as ntdll describes them.
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/version.h"

namespace dlgraft::win32::nt {

WIN32_EXPORT(kernel32, Peb*, RtlGetCurrentPeb, ()) { return current_teb().peb; }

WIN32_EXPORT(kernel32, NTSTATUS, RtlGetVersion, (Version<WCHAR> * version)) {
  version->fill();
  return 0;
}

WIN32_EXPORT(kernel32, void, RtlGetNtVersionNumbers, (DWORD * major, DWORD* minor, DWORD* build)) {
  constexpr DWORD release_build = 0xf0000000;
  store_if_wanted(major, major_version);
  store_if_wanted(minor, minor_version);
  store_if_wanted(build, release_build | build_number);
}

}  // namespace dlgraft::win32::nt
