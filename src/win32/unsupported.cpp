#include "win32/unsupported.h"

#include "pe/windows_dlls.h"

namespace dlgraft::win32 {

const char* why_dll_is_unsupported(std::string_view dll) {
  if (pe::is_listed(
          dll, "ucrtbased vcruntime140d vcruntime140_1d msvcp140d* msvcp140_1d msvcp140_2d concrt140d vcomp140d")) {
    return "it is Microsoft's debug runtime, which dlgraft does not provide; use a release build of the DLL";
  }
  if (pe::is_listed(dll, "msvcp*") && !pe::is_listed(dll, "msvcp140*")) {
    return "dlgraft runs Microsoft's C++ library only as msvcp140.dll; use a build of the DLL from Visual Studio 2015 "
           "or later";
  }
  return nullptr;
}

const char* why_import_is_unsupported(std::string_view name) {
  if (name == "__CxxFrameHandler4") {
    return "dlgraft has this C++ exception handler only from Microsoft's vcruntime140_1.dll or vcruntime140.dll";
  }
  return nullptr;
}

}  // namespace dlgraft::win32
