// The functions that tell a module's path and extent, and list the modules.
#include "platform/windows/runtime/interposers.h"
#include "platform/windows/system.h"
// It needs <windows.h> first.
#include <psapi.h>

namespace dlgraft::windows {
namespace {

std::wstring text_in(std::wstring text, wchar_t* /*kind*/) { return text; }
std::string text_in(const std::wstring& text, char* /*kind*/) {
  std::string bytes(3 * text.size() + 1, '\0');
  WideCharToMultiByte(AreFileApisANSI() ? CP_ACP : CP_OEMCP, 0, text.c_str(), -1, bytes.data(),
                      static_cast<int>(bytes.size()), nullptr, nullptr);
  return bytes.c_str();
}

// A name that does not fit is cut short, and still terminated. A DLL from memory has its name in the current folder.
template <typename Char>
DWORD copy_name(std::string_view path, bool is_whole, Char* buffer, DWORD capacity) {
  return or_out_of_memory([&] {
    const auto text = text_in(is_whole ? platform::full_path(path) : platform::widen(file_name_of(path)), buffer);
    if (capacity != 0) buffer[text.copy(buffer, capacity - 1)] = 0;
    SetLastError(text.size() < capacity ? ERROR_SUCCESS : ERROR_INSUFFICIENT_BUFFER);
    return std::min(static_cast<DWORD>(text.size()), capacity);
  });
}

bool is_this_process(HANDLE process) { return GetProcessId(process) == GetCurrentProcessId(); }

template <typename Char>
DWORD get_module_file_name(HMODULE module, Char* buffer, DWORD capacity) {
  if (const auto view = view_of(module)) return copy_name(view->path, true, buffer, capacity);
  if constexpr (sizeof(Char) == 1) {
    return GetModuleFileNameA(module, buffer, capacity);
  } else {
    return GetModuleFileNameW(module, buffer, capacity);
  }
}

template <typename Char, bool is_whole>
DWORD get_name_in_process(HANDLE process, HMODULE module, Char* buffer, DWORD capacity) {
  if (const auto view = view_of(module); view && is_this_process(process))
    return copy_name(view->path, is_whole, buffer, capacity);
  if constexpr (sizeof(Char) == 1) {
    return (is_whole ? K32GetModuleFileNameExA : K32GetModuleBaseNameA)(process, module, buffer, capacity);
  } else {
    return (is_whole ? K32GetModuleFileNameExW : K32GetModuleBaseNameW)(process, module, buffer, capacity);
  }
}

BOOL get_module_information(HANDLE process, HMODULE module, MODULEINFO* information, DWORD size) {
  const pe::Image* const image = served_loader().image(module);
  if (image == nullptr || size < sizeof *information || !is_this_process(process)) {
    return K32GetModuleInformation(process, module, information, size);
  }
  const uint64_t entry_point = image->headers().entry_point.value;
  *information = {module, image->headers().image_size,
                  entry_point != 0 ? pointer_to(address_of(module) + entry_point) : nullptr};
  return TRUE;
}

// Adds those of the caller's namespace to Windows' modules. No register is left for a CallerNote.
BOOL add_own_modules(const void* return_address, HANDLE process, HMODULE* modules, DWORD capacity, DWORD* needed) {
  return or_out_of_memory([&] {
    ModuleLoader* const caller = served_loader().loader_at(address_of(return_address));
    if (caller == nullptr || !is_this_process(process)) return TRUE;
    for (const ModuleHandle own : caller->modules()) {
      if (*needed + sizeof own <= capacity) modules[*needed / sizeof own] = static_cast<HMODULE>(own);
      *needed += DWORD{sizeof own};
    }
    return TRUE;
  });
}

BOOL enum_process_modules(HANDLE process, HMODULE* modules, DWORD capacity, DWORD* needed) {
  return K32EnumProcessModules(process, modules, capacity, needed) &&
         add_own_modules(__builtin_return_address(0), process, modules, capacity, needed);
}

BOOL enum_process_modules_ex(HANDLE process, HMODULE* modules, DWORD capacity, DWORD* needed, DWORD kinds) {
  return K32EnumProcessModulesEx(process, modules, capacity, needed, kinds) &&
         (kinds == LIST_MODULES_32BIT ||
          add_own_modules(__builtin_return_address(0), process, modules, capacity, needed));
}

}  // namespace

// psapi.dll has them without the prefix that kernel32.dll gives them.
#define DLGRAFT_OF_PSAPI(name, ...) \
  {name, __VA_ARGS__}, { "K32" name, __VA_ARGS__ }

std::span<const Interposer> process_interposers() {
  static const Interposer all[] = {
      {"GetModuleFileNameA", get_module_file_name<char>},
      {"GetModuleFileNameW", get_module_file_name<wchar_t>},
      DLGRAFT_OF_PSAPI("GetModuleFileNameExA", get_name_in_process<char, true>),
      DLGRAFT_OF_PSAPI("GetModuleFileNameExW", get_name_in_process<wchar_t, true>),
      DLGRAFT_OF_PSAPI("GetModuleBaseNameA", get_name_in_process<char, false>),
      DLGRAFT_OF_PSAPI("GetModuleBaseNameW", get_name_in_process<wchar_t, false>),
      DLGRAFT_OF_PSAPI("GetModuleInformation", get_module_information),
      DLGRAFT_OF_PSAPI("EnumProcessModules", enum_process_modules),
      DLGRAFT_OF_PSAPI("EnumProcessModulesEx", enum_process_modules_ex),
  };
  return all;
}

}  // namespace dlgraft::windows
