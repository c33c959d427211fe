// The tables of an MSVC exception count from the base of the DLL that throws it. Microsoft's runtime asks Windows for
// that base, and gets none for a DLL of dlgraft's.
#include "platform/windows/runtime/interposers.h"
#include "platform/windows/runtime/system_modules.h"
#include "windows/msvc_throw.h"

namespace dlgraft::windows {
namespace {

void* pc_to_file_header(void* address, void** base) {
  const auto view = served_loader().module_at(address_of(address));
  return view ? *base = view->handle() : RtlPcToFileHeader(address, base);
}

ExceptionRecord record_for(void* object, void* info) {
  void* base = nullptr;
  if (info != nullptr) pc_to_file_header(info, &base);
  return {.code = msvc_exception_code,
          .flags = EXCEPTION_NONCONTINUABLE,
          .parameter_count = parameter_count,
          .parameters = {msvc_magic, address_of(object).value, address_of(info).value, address_of(base).value}};
}

void throw_exception(void* object, void* info) {
  const ExceptionRecord record = record_for(object, info);
  RaiseException(record.code, record.flags, record.parameter_count, record.parameters);
}

// For std::make_exception_ptr. The result is what std::current_exception would give in a handler of the object.
void copy_exception(void* pointer, void* object, void* info) {
  // A debug build has a runtime of its own.
  const char* const end = GetModuleHandleW(L"msvcp140.dll") != nullptr ? ".dll" : "d.dll";
  const auto find = [&](const char* dll, const char* name) {
    void* const function = export_of(shared_module(concat(dll, end)), {name});
    if (function == nullptr)
      windows_runtime().fail_with_backtrace(concat("std::make_exception_ptr needs ", name, " of ", dll, end));
    return function;
  };
  auto* const current = reinterpret_cast<ExceptionRecord** (*)()>(find("vcruntime140", "__current_exception"));
  auto* const capture =
      reinterpret_cast<void (*)(void*)>(find("msvcp140", "?__ExceptionPtrCurrentException@@YAXPEAX@Z"));
  ExceptionRecord record = record_for(object, info);
  const ScopedValue handling(*current(), &record);
  capture(pointer);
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
