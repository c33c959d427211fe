// Windows' own interface, and its text and errors in dlgraft's terms. Only documented calls are used in this folder.
#pragma once

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <string>

#include "base/lifetime.h"
#include "base/result.h"
#include "os/file.h"

// MinGW-w64 10 lacks these two.
#ifndef ERROR_DYNAMIC_CODE_BLOCKED
#define ERROR_DYNAMIC_CODE_BLOCKED 1655
#endif
#ifndef ERROR_INVALID_IMAGE_HASH
#define ERROR_INVALID_IMAGE_HASH 577
#endif

namespace dlgraft::platform {

// Between UTF-8 and UTF-16. What is not valid becomes U+FFFD.
std::wstring widen(std::string_view text);
std::string narrow(std::wstring_view text);

// For a call that writes a string and returns its length, or at least the capacity if that is too small.
template <typename Call>
std::wstring text_from(Call call) {
  for (std::wstring text(MAX_PATH, L'\0');; text.resize(2 * text.size())) {
    const size_t length = call(text.data(), static_cast<DWORD>(text.size()));
    if (length < text.size()) return text.substr(0, length);
  }
}

// From the root of a drive or a share, with backslashes.
std::wstring full_path(std::string_view path);
// The same in the form that may be longer than MAX_PATH, where it is.
std::wstring system_path(std::string_view path);
std::string path_of_module(HMODULE module);
std::string system_folder();

// "`action`: File not found", with the status and the errno that fit the code.
[[gnu::cold]] Error windows_error(DWORD code, std::string_view action);
int errno_for(DWORD code);

// A handle has 32 significant bits, so it serves as a File's descriptor.
inline int descriptor_of(HANDLE handle) { return HandleToLong(handle); }
inline HANDLE handle_of(const os::File& file) { return LongToHandle(file.descriptor()); }

// Narrows where DLLs are sought, by LoadLibraryEx's LOAD_LIBRARY_SEARCH_ flags: for the calling thread while one
// exists, and otherwise for the process. With no flags PATH has its turn too.
class SearchFlags : Pinned {
 public:
  explicit SearchFlags(DWORD flags);
  ~SearchFlags();
  static void set_default(DWORD flags);

 private:
  uintptr_t outer_;
};

// While one exists, this thread is known to hold the lock of Windows' loader.
class InsideSystemLoader : Pinned {
 public:
  InsideSystemLoader();
  ~InsideSystemLoader();
  static bool is_this_thread();

 private:
  DWORD outer_;
};

// Has Windows call a function for the events of the module that dlgraft is linked into, a program or a DLL.
#define DLGRAFT_TLS_CALLBACK(function) \
  [[gnu::used, gnu::section(".CRT$XLE")]] const PIMAGE_TLS_CALLBACK function##_entry = function

}  // namespace dlgraft::platform
