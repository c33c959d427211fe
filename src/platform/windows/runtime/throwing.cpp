// The tables of an MSVC exception count from the base of the DLL that throws it. Microsoft's runtime asks Windows for
// that base, and gets none for a DLL of dlgraft's.
#include "platform/windows/runtime/interposers.h"
#include "platform/windows/system.h"
#include "windows/msvc_throw.h"

namespace dlgraft::windows {
namespace {

void* pc_to_file_header(void* address, void** base) {
  const auto view = served_loader().module_at(address_of(address));
  return view ? *base = view->handle() : RtlPcToFileHeader(address, base);
}

void throw_exception(void* object, void* info) {
  void* base = nullptr;
  if (info != nullptr) pc_to_file_header(info, &base);
  const uint64_t parameters[parameter_count] = {msvc_magic, address_of(object).value, address_of(info).value,
                                                address_of(base).value};
  RaiseException(msvc_exception_code, EXCEPTION_NONCONTINUABLE, parameter_count, parameters);
}

// Microsoft's own would fault, and no documented call tells it the base.
void copy_exception() {
  windows_runtime().fail_with_backtrace(
      "std::make_exception_ptr of msvcp140.dll does not work in a DLL that Windows has not loaded; link the DLL with "
      "/MT, or throw the object and take std::current_exception");
}

}  // namespace

std::span<const Interposer> throw_interposers() {
  static const Interposer all[] = {
      {"RtlPcToFileHeader", pc_to_file_header},
      {"_CxxThrowException", throw_exception},
      {"?__ExceptionPtrCopyException@@YAXPEAXPEBX1@Z", copy_exception},
  };
  return all;
}

}  // namespace dlgraft::windows
