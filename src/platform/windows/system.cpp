#include "platform/windows/system.h"

#include <atomic>
#include <cerrno>

#include "loader/lock.h"
#include "os/error.h"

namespace dlgraft::platform {
namespace {

// Only one thread at a time can hold that lock.
constinit std::atomic<DWORD> thread_in_system_loader{0};

}  // namespace

std::wstring widen(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  wide.resize(static_cast<size_t>(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size)));
  return wide;
}

std::string narrow(std::wstring_view text) {
  std::string bytes(3 * text.size(), '\0');
  const int size = static_cast<int>(text.size());
  bytes.resize(static_cast<size_t>(
      WideCharToMultiByte(CP_UTF8, 0, text.data(), size, bytes.data(), 3 * size, nullptr, nullptr)));
  return bytes;
}

std::wstring full_path(std::string_view path) {
  const std::wstring given = widen(path);
  return text_from([&](wchar_t* text, DWORD size) { return GetFullPathNameW(given.c_str(), size, text, nullptr); });
}

std::wstring system_path(std::string_view path) {
  constexpr size_t longest_plain = MAX_PATH - 13;  // for a folder
  std::wstring full = full_path(path);
  if (full.size() <= longest_plain || full.starts_with(LR"(\\?\)") || full.starts_with(LR"(\\.\)")) return full;
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

std::string path_of_module(HMODULE module) {
  const loader::LockLent lent;
  return narrow(text_from([&](wchar_t* text, DWORD size) { return GetModuleFileNameW(module, text, size); }));
}

std::string system_folder() { return narrow(text_from(GetSystemDirectoryW)); }

int errno_for(DWORD code) {
  switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_PATHNAME:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
    case ERROR_NOT_READY:
    case ERROR_DIRECTORY:
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_MOD_NOT_FOUND:
      return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
    case ERROR_DYNAMIC_CODE_BLOCKED:
    case ERROR_INVALID_IMAGE_HASH:
    case ERROR_ACCESS_DISABLED_BY_POLICY:
      return EACCES;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT:
      return ENOMEM;
    default:
      return EIO;
  }
}

Error windows_error(DWORD code, std::string_view action) {
  const loader::LockLent lent;  // the texts are in a DLL
  wchar_t text[512];
  constexpr DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
  std::string words = narrow({text, FormatMessageW(flags, nullptr, code, 0, text, std::size(text), nullptr)});
  words.erase(words.find_last_not_of(". \r\n") + 1);
  Error error = os::system_error(errno_for(code), action);
  error.message = concat(action, ": ", Untrusted{words}, words.empty() ? "" : " ", "(Windows error ", code, ")");
  return error;
}

InsideSystemLoader::InsideSystemLoader() : outer_(thread_in_system_loader.exchange(GetCurrentThreadId())) {}
InsideSystemLoader::~InsideSystemLoader() { thread_in_system_loader = outer_; }
bool InsideSystemLoader::is_this_thread() { return thread_in_system_loader == GetCurrentThreadId(); }

}  // namespace dlgraft::platform
