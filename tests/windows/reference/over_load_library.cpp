// dlgraft's interface over LoadLibrary and __try, as far as they go, so that one suite can be put to both. A call that
// is not here ends the process.
#include <dlgraft/exceptions.h>
#include <dlgraft/windows.h>

#include <filesystem>
#include <fstream>

#include "windows/support/system.h"

using dlgraft::test::wide;
using dlgraft::test::with_backslashes;

struct dlgraft_error {
  dlgraft_status code;
  std::string message;
};

struct dlgraft_options {
  std::vector<std::wstring> folders;
};

struct dlgraft_library {
  HMODULE module;
  std::filesystem::path folder_of_copy = {};
  int count = 1;
};

namespace {

template <typename T>
T* or_error(T* result, dlgraft_status code, const std::string& subject, dlgraft_error** error) {
  const DWORD cause = GetLastError();
  if (cause == ERROR_DLL_INIT_FAILED) code = DLGRAFT_ERROR_INITIALIZER_FAILED;
  if (error != nullptr)
    *error = result ? nullptr : new dlgraft_error{code, subject + ": error " + std::to_string(cause)};
  return result;
}

}  // namespace

dlgraft_library* dlgraft_load_library(const char* name, const dlgraft_options* options, dlgraft_error** error) {
  std::vector<DLL_DIRECTORY_COOKIE> cookies;
  for (size_t index = 0; options != nullptr && index < options->folders.size(); ++index) {
    cookies.push_back(AddDllDirectory(options->folders[index].c_str()));
  }
  const std::filesystem::path path = wide(with_backslashes(name));
  // For its forwarders and delay imports, which dlgraft seeks beside it too.
  if (path.is_absolute()) SetDllDirectoryW(path.parent_path().c_str());
  const HMODULE module = LoadLibraryExW(path.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  auto* const library = or_error(module ? new dlgraft_library{module} : nullptr, DLGRAFT_ERROR_SYSTEM, name, error);
  for (const DLL_DIRECTORY_COOKIE cookie : cookies) RemoveDllDirectory(cookie);
  return library;
}

// Through a file of its own.
dlgraft_library* dlgraft_load_memory(const void* bytes, size_t size, const char* name, const dlgraft_options* options,
                                     dlgraft_error** error) {
  static int count = 0;
  const auto folder =
      std::filesystem::temp_directory_path() / (std::to_string(GetCurrentProcessId()) + "-" + std::to_string(++count));
  std::filesystem::create_directories(folder);
  std::ofstream(folder / name, std::ios::binary)
      .write(static_cast<const char*>(bytes), static_cast<std::streamsize>(size));
  dlgraft_library* const library = dlgraft_load_library((folder / name).string().c_str(), options, error);
  if (library == nullptr) std::filesystem::remove_all(folder);
  if (library != nullptr) library->folder_of_copy = folder;
  return library;
}

dlgraft_library* dlgraft_retain_library(dlgraft_library* library) {
  if (library != nullptr) ++library->count;
  return library;
}

void dlgraft_free_library(dlgraft_library* library) {
  if (library == nullptr || --library->count != 0) return;
  FreeLibrary(library->module);
  std::error_code ignored;
  if (!library->folder_of_copy.empty()) std::filesystem::remove_all(library->folder_of_copy, ignored);
  delete library;
}

void* dlgraft_get_symbol(dlgraft_library* library, const char* name, dlgraft_error** error) {
  const DWORD earlier_error = GetLastError();
  const FARPROC found = GetProcAddress(library->module, *name == '#' ? MAKEINTRESOURCEA(std::atoi(name + 1)) : name);
  or_error(reinterpret_cast<void*>(found), DLGRAFT_ERROR_SYMBOL_NOT_FOUND, name, error);
  SetLastError(earlier_error);
  return reinterpret_cast<void*>(found);
}

void* dlgraft_get_versioned_symbol(dlgraft_library* library, const char* name, const char* /*version*/,
                                   dlgraft_error** error) {
  return dlgraft_get_symbol(library, name, error);
}

void* dlgraft_get_ordinal(dlgraft_library* library, uint32_t ordinal, dlgraft_error** error) {
  return ordinal <= UINT16_MAX ? dlgraft_get_symbol(library, ("#" + std::to_string(ordinal)).c_str(), error) : nullptr;
}

dlgraft_format dlgraft_library_format(const dlgraft_library* library) {
  return library ? DLGRAFT_FORMAT_PE : dlgraft_format{};
}

// A load fails if any is missing.
dlgraft_status dlgraft_list_missing_imports(dlgraft_library* /*library*/, dlgraft_missing_import_visitor /*visit*/,
                                            void* /*context*/) {
  return DLGRAFT_OK;
}

dlgraft_status dlgraft_error_code(const dlgraft_error* error) { return error != nullptr ? error->code : DLGRAFT_OK; }
const char* dlgraft_error_message(const dlgraft_error* error) { return error != nullptr ? error->message.c_str() : ""; }
void dlgraft_error_free(dlgraft_error* error) { delete error; }

dlgraft_options* dlgraft_options_new() { return new dlgraft_options; }
void dlgraft_options_free(dlgraft_options* options) { delete options; }
dlgraft_status dlgraft_options_add_search_path(dlgraft_options* options, const char* directory) {
  options->folders.push_back(wide(with_backslashes(directory)));
  return DLGRAFT_OK;
}

// The process is the one namespace.
dlgraft_namespace* dlgraft_namespace_new() { return reinterpret_cast<dlgraft_namespace*>(GetModuleHandleW(nullptr)); }
void dlgraft_namespace_free(dlgraft_namespace* /*space*/) {}
dlgraft_status dlgraft_options_set_namespace(dlgraft_options* /*options*/, dlgraft_namespace* /*space*/) {
  return DLGRAFT_OK;
}

void* dlgraft_wrap_dll_function(void* function, dlgraft_error** /*error*/) { return function; }
void* dlgraft_wrap_callback(void* function, dlgraft_error** /*error*/) { return function; }
void dlgraft_attach_thread() {}
uint32_t dlgraft_last_windows_error() { return GetLastError(); }

// __try { function(argument); } __except (note_exception(...)) { return true; } return false, which GCC cannot say.
extern "C" bool call_in_try(void (*function)(void*), void* argument);
asm(R"(.text
.seh_proc call_in_try
call_in_try: sub $40, %rsp
  .seh_stackalloc 40
  .seh_endprologue
  mov %rcx, %rax
  mov %rdx, %rcx
1: call *%rax
  xor %eax, %eax
  jmp 3f
2: mov $1, %eax
3: add $40, %rsp
  ret
  .seh_handler __C_specific_handler, @except
  .seh_handlerdata
  .long 1
  .rva 1b, 2b, note_exception, 2b
  .text
.seh_endproc)");

static thread_local DWORD last_exception_code = 0;

extern "C" LONG note_exception(EXCEPTION_POINTERS* exception) {
  last_exception_code = exception->ExceptionRecord->ExceptionCode;
  return EXCEPTION_EXECUTE_HANDLER;
}

uint32_t dlgraft_last_exception_code() { return last_exception_code; }

dlgraft_status dlgraft_guarded_call(void (*function)(void*), void* argument, dlgraft_error** error) {
  if (function == nullptr) return DLGRAFT_ERROR_INVALID_ARGUMENT;
  if (!call_in_try(function, argument)) return DLGRAFT_OK;
  char message[32];
  std::snprintf(message, sizeof message, "exception %#lx", last_exception_code);
  *error = new dlgraft_error{DLGRAFT_ERROR_EXCEPTION, message};
  return DLGRAFT_ERROR_EXCEPTION;
}

dlgraft_status dlgraft_set_hardware_exceptions(bool /*enabled*/, dlgraft_error** /*error*/) { return DLGRAFT_OK; }
