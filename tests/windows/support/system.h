// What Windows itself says of the process.
#pragma once

#include <windows.h>
// It needs <windows.h> first.
#include <psapi.h>

#include <string>
#include <vector>

namespace dlgraft::test {

inline std::wstring wide(const std::string& text) {
  std::wstring result(text.size() + 1, L'\0');
  MultiByteToWideChar(CP_UTF8, 0, text.c_str(), -1, result.data(), static_cast<int>(result.size()));
  return result.c_str();
}

inline std::string with_backslashes(std::string path) {
  for (char& letter : path) letter = letter == '/' ? '\\' : letter;
  return path;
}

inline std::wstring path_of_module(HMODULE module) {
  wchar_t path[1024];
  return {path, GetModuleFileNameW(module, path, 1024)};
}

// The file names in the system's list, each followed by a space.
inline std::string system_module_names() {
  HMODULE modules[1024];
  DWORD bytes = 0;
  K32EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &bytes);
  std::string names;
  for (size_t index = 0; index < bytes / sizeof(void*); ++index) {
    char name[MAX_PATH];
    names.append(name, K32GetModuleBaseNameA(GetCurrentProcess(), modules[index], name, MAX_PATH)) += " ";
  }
  return names;
}

inline size_t tls_helper_count() {
  const std::string names = system_module_names();
  size_t count = 0;
  for (size_t at = 0; (at = names.find("dlgraft-tls-", at)) != std::string::npos; ++at) ++count;
  return count;
}

// Null if Windows knows of none there.
inline HMODULE system_module_at(const void* address) {
  constexpr DWORD flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
  HMODULE module = nullptr;
  GetModuleHandleExW(flags, static_cast<const wchar_t*>(address), &module);
  return module;
}

}  // namespace dlgraft::test
