// LoadLibrary and its kin.
#include <map>

#include "os/thread.h"
#include "pe/names.h"
#include "platform/windows/runtime/interposers.h"
#include "platform/windows/runtime/system_modules.h"
#include "windows/loading.h"

namespace dlgraft::windows {
namespace {

using Unused = uintptr_t;  // an argument before the CallerNote

std::wstring wide_text(const wchar_t* text) { return text; }
std::wstring wide_text(const char* text) {
  std::wstring wide(std::strlen(text) + 1, L'\0');
  MultiByteToWideChar(AreFileApisANSI() ? CP_ACP : CP_OEMCP, 0, text, -1, wide.data(), static_cast<int>(wide.size()));
  return wide.c_str();
}

struct ModuleTables {
  static ModuleTables& get() {
    static Immortal<ModuleTables> tables;
    return *tables;
  }

  // For a DLL that the options say the host has. Code that looks for headers there finds zeros.
  HMODULE stand_in_for(std::string_view name) {
    const os::Locked locked(mutex);
    return reinterpret_cast<HMODULE>(&stand_ins[pe::lower_case(name)]);
  }
  // Empty for any other handle.
  std::string_view name_of_stand_in(const void* module) {
    const os::Locked locked(mutex);
    const auto found =
        std::ranges::find(stand_ins, module, [](const auto& named) -> const void* { return &named.second; });
    return found != stand_ins.end() ? found->first : std::string_view();
  }
  std::vector<std::string> folders() {
    const os::Locked locked(mutex);
    std::vector<std::string> all;
    for (const auto& [cookie, folder] : added_folders) all.push_back(folder);
    return all;
  }

  os::Mutex mutex;
  std::map<std::string, IMAGE_DOS_HEADER> stand_ins;
  // Windows does not tell what AddDllDirectory has been given.
  std::vector<std::pair<DLL_DIRECTORY_COOKIE, std::string>> added_folders;
};

// A name without an extension is given ".dll", unless it ends in a dot.
std::string name_for_loader(std::wstring_view given) {
  std::string name = platform::narrow(given);
  if (name.ends_with('.')) return name.substr(0, name.size() - 1);
  return file_name_of(name).find('.') == name.npos ? name + ".dll" : name;
}

HMODULE own_module(ModuleLoader& caller, const std::string& name, Hold hold) {
  if (caller.is_provided_by_host(name) && !is_shared_name(name)) return ModuleTables::get().stand_in_for(name);
  return static_cast<HMODULE>(caller.find(name, hold));
}

HMODULE load_for(ModuleLoader& caller, const std::wstring& given, DWORD flags) {
  constexpr DWORD without_running = DONT_RESOLVE_DLL_REFERENCES | LOAD_LIBRARY_AS_DATAFILE |
                                    LOAD_LIBRARY_AS_IMAGE_RESOURCE | LOAD_LIBRARY_AS_DATAFILE_EXCLUSIVE;
  constexpr DWORD search_flags = 0x1f00;
  const std::string name = name_for_loader(given);
  if (const HMODULE shared = shared_module(name)) return shared;
  const bool is_systems = !is_path(name) && (flags & search_flags) == LOAD_LIBRARY_SEARCH_SYSTEM32;
  if ((flags & without_running) != 0 || is_systems || caller.is_provided_by_host(name)) {
    const HMODULE own = own_module(caller, name, Hold::counted);
    return own != nullptr ? own : LoadLibraryExW(given.c_str(), nullptr, flags);
  }
  const platform::SearchFlags narrowed(flags & search_flags);
  auto module = caller.load(name, ModuleTables::get().folders());
  return module ? static_cast<HMODULE>(*module) : Failed(error_of_load(module.error().code));
}

template <typename Char>
HMODULE load_library_ex(const Char* name, HANDLE reserved, DWORD flags, const CallerNote* note) {
  if (name == nullptr || *name == 0 || reserved != nullptr) return Failed(ERROR_INVALID_PARAMETER);
  return or_out_of_memory([&] { return load_for(*note->caller, wide_text(name), flags); });
}

template <typename Char>
HMODULE load_library(const Char* name, Unused, Unused, const CallerNote* note) {
  return load_library_ex(name, nullptr, 0, note);
}

template <typename Char>
BOOL get_module_handle_ex(DWORD flags, const Char* name, HMODULE* module, const CallerNote* note) {
  const DWORD counting = flags & ~DWORD{GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS};
  if (name == nullptr || module == nullptr || counting > GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT) {
    return GetModuleHandleExW(flags, nullptr, module);
  }
  const Hold hold = counting == GET_MODULE_HANDLE_EX_FLAG_PIN ? Hold::pinned
                    : counting == 0                           ? Hold::counted
                                                              : Hold::none;
  *module = nullptr;
  return or_out_of_memory([&]() -> BOOL {
    if (counting == flags) {
      const std::wstring given = wide_text(name);
      *module = own_module(*note->caller, name_for_loader(given), hold);
      return *module != nullptr || GetModuleHandleExW(flags, given.c_str(), module);
    }
    const auto view = served_loader().module_at(address_of(name));
    if (!view) return GetModuleHandleExW(flags, reinterpret_cast<const wchar_t*>(name), module);
    *module = static_cast<HMODULE>(view->handle());
    return hold == Hold::none || served_loader().hold(*module, hold);
  });
}

template <typename Char>
HMODULE get_module_handle(const Char* name, Unused, Unused, const CallerNote* note) {
  HMODULE module = nullptr;
  get_module_handle_ex(GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, name, &module, note);
  return module;
}

void* find_symbol(ModuleLoader& caller, HMODULE module, const pe::SymbolName& symbol) {
  const DWORD earlier_error = GetLastError();
  void* address = nullptr;
  if (view_of(module)) {
    address = served_loader().symbol(module, symbol);
  } else if (const std::string_view name = ModuleTables::get().name_of_stand_in(module); !name.empty()) {
    address = caller.system_symbol(name, {}, symbol);
  } else {
    const std::string path = platform::path_of_module(module);
    if (path.empty()) return Failed(ERROR_MOD_NOT_FOUND);
    const Address base = address_of(module != nullptr ? module : GetModuleHandleW(nullptr));
    address = caller.system_symbol(file_name_of(path), link::SystemDlls::Family(base.value), symbol);
  }
  SetLastError(address != nullptr ? earlier_error : ERROR_PROC_NOT_FOUND);
  return address;
}

void* get_proc_address(HMODULE module, const char* name, Unused, const CallerNote* note) {
  const auto symbol = IS_INTRESOURCE(name) ? pe::SymbolName{{}, LOWORD(name)} : pe::SymbolName{name};
  return or_out_of_memory([&] { return find_symbol(*note->caller, module, symbol); });
}

BOOL free_library(HMODULE module) {
  if (view_of(module)) return served_loader().release(module);
  return !ModuleTables::get().name_of_stand_in(module).empty() || FreeLibrary(module);
}

[[noreturn]] void free_library_and_exit_thread(HMODULE module, DWORD exit_code) {
  free_library(module);
  ExitThread(exit_code);
}

BOOL disable_thread_library_calls(HMODULE module) {
  if (!view_of(module)) return DisableThreadLibraryCalls(module);
  return served_loader().disable_thread_events(module) ? TRUE : Failed(ERROR_MOD_NOT_FOUND);
}

BOOL set_default_dll_directories(DWORD flags) {
  if (!SetDefaultDllDirectories(flags)) return FALSE;
  platform::SearchFlags::set_default(flags);
  return TRUE;
}

DLL_DIRECTORY_COOKIE add_dll_directory(const wchar_t* folder) {
  return or_out_of_memory([&] {
    const DLL_DIRECTORY_COOKIE cookie = AddDllDirectory(folder);
    const os::Locked locked(ModuleTables::get().mutex);
    if (cookie != nullptr) ModuleTables::get().added_folders.emplace_back(cookie, platform::narrow(folder));
    return cookie;
  });
}

BOOL remove_dll_directory(DLL_DIRECTORY_COOKIE cookie) {
  const os::Locked locked(ModuleTables::get().mutex);
  std::erase_if(ModuleTables::get().added_folders, [&](const auto& added) { return added.first == cookie; });
  return RemoveDllDirectory(cookie);
}

// The delay-load helper of newer DLLs leaves all its work to this.
void* resolve_delay_loaded_api(HMODULE importer, const void* descriptor, void*, void*, void** slot, ULONG) {
  ModuleLoader* const caller = served_loader().loader_at(address_of(importer));
  if (caller == nullptr) return Failed(ERROR_MOD_NOT_FOUND);
  const auto load = [&](std::string_view dll) { return load_for(*caller, platform::widen(dll), 0); };
  const auto find = [&](ModuleHandle module, const pe::SymbolName& symbol) {
    return find_symbol(*caller, static_cast<HMODULE>(module), symbol);
  };
  return or_out_of_memory([&]() -> void* {
    auto address = bind_delay_import(served_loader(), importer, descriptor, slot, load, find);
    if (!address) windows_runtime().fail_with_backtrace(address.error().message);
    return *address;
  });
}

}  // namespace

std::span<const Interposer> module_interposers() {
  static const Interposer all[] = {
      {"LoadLibraryA", load_library<char>, true},
      {"LoadLibraryW", load_library<wchar_t>, true},
      {"LoadLibraryExA", load_library_ex<char>, true},
      {"LoadLibraryExW", load_library_ex<wchar_t>, true},
      {"GetModuleHandleA", get_module_handle<char>, true},
      {"GetModuleHandleW", get_module_handle<wchar_t>, true},
      {"GetModuleHandleExA", get_module_handle_ex<char>, true},
      {"GetModuleHandleExW", get_module_handle_ex<wchar_t>, true},
      {"GetProcAddress", get_proc_address, true},
      {"FreeLibrary", free_library},
      {"FreeLibraryAndExitThread", free_library_and_exit_thread},
      {"DisableThreadLibraryCalls", disable_thread_library_calls},
      {"SetDefaultDllDirectories", set_default_dll_directories},
      {"AddDllDirectory", add_dll_directory},
      {"RemoveDllDirectory", remove_dll_directory},
      {"ResolveDelayLoadedAPI", resolve_delay_loaded_api},
  };
  return all;
}

}  // namespace dlgraft::windows
