#include "win32/unsupported.h"

#include "pe/names.h"

namespace dlgraft::win32 {

const char* why_dll_is_unsupported(std::string_view dll) {
  const std::string name = pe::lower_case(dll);
  if (name.starts_with("msvcp") || name.starts_with("concrt")) {
    return "it is Microsoft's C++ library, which dlgraft does not provide; link the DLL with /MT";
  }
  if (name == "ucrtbased.dll" || name == "vcruntime140d.dll" || name == "vcruntime140_1d.dll") {
    return "it is Microsoft's debug runtime, which dlgraft does not provide; use a release build of the DLL";
  }
  return nullptr;
}

const char* why_import_is_unsupported(std::string_view name) {
  if (name == "__CxxFrameHandler4") {
    return "dlgraft does not provide this C++ exception handler; link the DLL with /MT, or compile it with /d2FH4-";
  }
  return nullptr;
}

}  // namespace dlgraft::win32
