// LoadLibrary and its kin.
#include "win32/kernel32/modules.h"

#include <algorithm>
#include <list>
#include <map>

#include "os/file.h"
#include "os/process.h"
#include "os/thread.h"
#include "pe/names.h"
#include "runtime/fatal.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/process.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/threads.h"
#include "win32/module_loader.h"
#include "windows/loading.h"

namespace dlgraft::win32 {

constinit thread_local ModuleLoader* win32_calling_dll = nullptr;

bool needs_calling_dll(const ExportRecord& function) {
  const std::string_view name = function.name();
  return name.starts_with("LoadLibrary") || name.starts_with("GetModuleHandle") || name == "GetProcAddress" ||
         name.find("EnumProcessModules") != std::string_view::npos || name == "CreateToolhelp32Snapshot" ||
         name == "ResolveDelayLoadedAPI";
}

namespace {

// The handles of the system's DLLs, and last that of the host program. Code that looks for headers there finds zeros.
struct alignas(64) StandIn {
  std::byte bytes[64];
};
constinit StandIn stand_ins[static_cast<size_t>(Provider::none) + 1]{};

HMODULE stand_in_for(Provider provider) { return &stand_ins[static_cast<size_t>(provider)]; }
HMODULE program_module() { return stand_in_for(Provider::none); }

// The handles of the DLLs that the host provides. Each is the program under another name, and lasts for good.
class HostDlls {
 public:
  static HostDlls& get() {
    static Immortal<HostDlls> dlls;
    return *dlls;
  }

  HMODULE handle_of(std::string_view name) {
    const os::Locked locked(mutex_);
    return &by_name_[pe::lower_case(name)];
  }

  // Empty for any other handle.
  std::string_view name_of(HMODULE module) {
    const os::Locked locked(mutex_);
    const auto found = std::ranges::find(by_name_, module, [](const auto& named) { return &named.second; });
    return found != by_name_.end() ? found->first : std::string_view();
  }

 private:
  os::Mutex mutex_;
  std::map<std::string, StandIn> by_name_;
};

std::optional<ModuleView> view_of(HMODULE module) {
  const auto view = loader().module_at(address_of(module));
  return view && view->handle() == module ? view : std::nullopt;
}

std::optional<Provider> provider_behind(HMODULE module) {
  const uint64_t offset = address_of(module) - address_of(stand_ins);
  if (offset < sizeof(stand_ins) && offset % sizeof(StandIn) == 0)
    return static_cast<Provider>(offset / sizeof(StandIn));
  return view_of(module) || HostDlls::get().name_of(module).empty() ? std::nullopt : std::optional(Provider::none);
}

// What SetDllDirectory and AddDllDirectory have asked for. An added folder's cookie is the address of its string.
struct DllFolders {
  os::Mutex mutex;
  std::list<std::string> added;
  std::string chosen;

  static DllFolders& get() {
    static Immortal<DllFolders> folders;
    return *folders;
  }

  std::vector<std::string> all() {
    const os::Locked locked(mutex);
    std::vector<std::string> folders(added.begin(), added.end());
    if (!chosen.empty()) folders.push_back(chosen);
    return folders;
  }
};

struct ModuleName {
  std::string for_loader;  // empty if it can name no file
  std::optional<Provider> provider;
};

// A name without an extension is given ".dll", unless it ends in a dot.
ModuleName module_name(std::string name) {
  const size_t file_start = name.find_last_of("/\\:") + 1;
  if (name.ends_with('.')) {
    name.pop_back();
  } else if (name.find('.', file_start) == std::string::npos) {
    name += ".dll";
  }
  const auto provider = provider_of(name.substr(file_start));
  return {file_start == 0 || provider ? name : host_path_of_module(name), provider};
}

// Nothing for a name that is the loader's to seek. A part of Windows of which nothing is provided counts as absent.
std::optional<HMODULE> stand_in_named(const ModuleName& name, const ModuleLoader& caller) {
  if (name.provider.value_or(Provider::none) != Provider::none) return stand_in_for(*name.provider);
  if (caller.is_provided_by_host(name.for_loader)) return HostDlls::get().handle_of(name.for_loader);
  if (!name.provider) return std::nullopt;
  set_last_error(ERROR_MOD_NOT_FOUND);
  return nullptr;
}

constexpr DWORD without_running = 0x1 | 0x2 | 0x20 | 0x40;  // DONT_RESOLVE_DLL_REFERENCES, and as data or resources
constexpr DWORD search_system32 = 0x800;
constexpr DWORD search_flags = 0x1f00;

HMODULE load_for(ModuleLoader& caller, const std::string& given, DWORD flags) {
  const ModuleName name = module_name(given);
  const auto refuse = [&](ErrorCode code, std::string_view reason) {
    caller.trace_failed_load(given, reason);
    return failure(code);
  };
  if (const auto stand_in = stand_in_named(name, caller)) {
    if (*stand_in != nullptr) return *stand_in;
    return refuse(ERROR_MOD_NOT_FOUND, "it is a part of Windows of which dlgraft provides nothing");
  }
  if (name.for_loader.empty()) return refuse(ERROR_MOD_NOT_FOUND, "no file can have that path");
  const bool is_path = name.for_loader.starts_with('/');
  if ((flags & without_running) != 0 || (!is_path && (flags & search_flags) == search_system32)) {
    if (HMODULE loaded = caller.find(name.for_loader, Hold::counted)) return loaded;
    if ((flags & without_running) != 0) return refuse(ERROR_NOT_SUPPORTED, "dlgraft cannot load a file as data alone");
    return refuse(ERROR_MOD_NOT_FOUND, "it is sought only in System32, and is no part of Windows that dlgraft knows");
  }
  const auto module = caller.load(name.for_loader, DllFolders::get().all());
  if (!module) return failure(static_cast<ErrorCode>(windows::error_of_load(module.error().code)));
  return *module;
}

template <typename Char>
HMODULE load_library_ex(const Char* name, HANDLE reserved, DWORD flags) {
  if (name == nullptr || *name == 0 || reserved != nullptr) return failure(ERROR_INVALID_PARAMETER);
  return load_for(*win32_calling_dll, narrow(name), flags);
}

template <typename Char>
HMODULE load_library(const Char* name) {
  return load_library_ex(name, nullptr, 0);
}

template <typename Char>
HMODULE find_by_name(const Char* given, Hold hold) {
  if (given == nullptr) return program_module();
  ModuleLoader& caller = *win32_calling_dll;
  const ModuleName name = module_name(narrow(given));
  if (const auto stand_in = stand_in_named(name, caller)) return *stand_in;
  if (HMODULE module = name.for_loader.empty() ? nullptr : caller.find(name.for_loader, hold)) return module;
  return failure(ERROR_MOD_NOT_FOUND);
}

HMODULE find_by_address(const void* address, Hold hold) {
  if (address == nullptr) return program_module();
  const auto module = loader().module_at(address_of(address));
  if (module && loader().hold(module->handle(), hold)) return module->handle();
  return failure(ERROR_MOD_NOT_FOUND);
}

template <typename Char>
HMODULE get_module_handle(const Char* name) {
  return find_by_name(name, Hold::none);
}

template <typename Char>
BOOL get_module_handle_ex(DWORD flags, const Char* name, HMODULE* module) {
  constexpr DWORD pin = 1, unchanged_count = 2, from_address = 4;
  store_if_wanted(module, nullptr);
  const DWORD counting = flags & ~from_address;
  if (module == nullptr || counting > unchanged_count) return failure(ERROR_INVALID_PARAMETER);
  const Hold hold = counting == pin ? Hold::pinned : counting == unchanged_count ? Hold::none : Hold::counted;
  *module = (flags & from_address) != 0 ? find_by_address(name, hold) : find_by_name(name, hold);
  return *module != nullptr;
}

std::optional<std::string> path_of(HMODULE module) {
  const auto provider = provider_behind(module);
  if (module == nullptr || provider == Provider::none) return windows_path(os::executable_path().value_or("/"));
  if (provider) return concat("C:\\Windows\\System32\\", dll_name_of(*provider));
  if (const auto view = view_of(module)) return full_path(view->path);
  return std::nullopt;
}

// A name that does not fit is cut short, and still terminated.
template <typename Char>
DWORD get_module_file_name(HMODULE module, Char* buffer, DWORD capacity) {
  const auto path = path_of(module);
  if (!path) return failure(ERROR_MOD_NOT_FOUND);
  if (capacity == 0) return failure(ERROR_INSUFFICIENT_BUFFER);
  const auto text = text_as<Char>(*path);
  buffer[text.copy(buffer, capacity - 1)] = 0;
  const bool fitted = text.size() < capacity;
  set_last_error(fitted ? ERROR_SUCCESS : ERROR_INSUFFICIENT_BUFFER);
  return fitted ? static_cast<DWORD>(text.size()) : capacity;
}

std::string_view name_of_stand_in(HMODULE module, Provider provider) {
  const std::string_view provided = provider == Provider::none ? HostDlls::get().name_of(module) : "";
  return provided.empty() ? dll_name_of(provider) : provided;
}

void* find_symbol(ModuleLoader& caller, HMODULE module, const pe::SymbolName& symbol) {
  void* address = nullptr;
  if (view_of(module)) {
    address = loader().symbol(module, symbol);
  } else if (const auto provider = provider_behind(module != nullptr ? module : program_module())) {
    const auto family = static_cast<link::SystemDlls::Family>(*provider);
    address = caller.system_symbol(name_of_stand_in(module, *provider), family, symbol);
  } else {
    return failure(ERROR_MOD_NOT_FOUND);
  }
  if (address == nullptr) return failure(ERROR_PROC_NOT_FOUND);
  return address;
}

template <typename Char>
BOOL set_dll_directory(const Char* folder) {
  const auto path = folder == nullptr || *folder == 0 ? std::string() : host_path(narrow(folder));
  if (!path) return FALSE;
  const os::Locked locked(DllFolders::get().mutex);
  DllFolders::get().chosen = *path;
  return TRUE;
}

}  // namespace

std::optional<std::string> path_of_module(HMODULE module) { return path_of(module); }

std::vector<HMODULE> modules_seen_by_caller() {
  std::vector<HMODULE> all = win32_calling_dll->modules();
  all.insert(all.begin(), program_module());
  return all;
}

std::optional<ModuleExtent> extent_of_module(HMODULE module) {
  const pe::Image* image = loader().image(module);
  if (image == nullptr && !provider_behind(module)) return std::nullopt;
  if (image == nullptr) return ModuleExtent{module, sizeof(StandIn), nullptr};
  const uint64_t entry = image->headers().entry_point.value;
  return ModuleExtent{module, image->headers().image_size,
                      entry != 0 ? pointer_to(address_of(module) + entry) : nullptr};
}

WIN32_EXPORT_A_AND_W(kernel32, LoadLibrary, load_library);
WIN32_EXPORT_A_AND_W(kernel32, LoadLibraryEx, load_library_ex);
WIN32_EXPORT_A_AND_W(kernel32, GetModuleHandle, get_module_handle);
WIN32_EXPORT_A_AND_W(kernel32, GetModuleHandleEx, get_module_handle_ex);
WIN32_EXPORT_A_AND_W(kernel32, GetModuleFileName, get_module_file_name);
WIN32_EXPORT_A_AND_W(kernel32, SetDllDirectory, set_dll_directory);

WIN32_EXPORT(kernel32, void*, GetProcAddress, (HMODULE module, const char* name)) {
  const uint64_t number = address_of(name).value;
  const auto symbol = number <= UINT16_MAX ? pe::SymbolName{{}, static_cast<uint32_t>(number)} : pe::SymbolName{name};
  return find_symbol(*win32_calling_dll, module, symbol);
}

WIN32_EXPORT(kernel32, BOOL, FreeLibrary, (HMODULE module)) {
  if (provider_behind(module) || loader().release(module)) return TRUE;
  return failure(module == nullptr ? ERROR_INVALID_HANDLE : ERROR_MOD_NOT_FOUND);
}

WIN32_EXPORT(kernel32, void, FreeLibraryAndExitThread, (HMODULE module, DWORD exit_code)) {
  api_FreeLibrary(module);
  exit_thread(exit_code);
}

WIN32_EXPORT(kernel32, BOOL, DisableThreadLibraryCalls, (HMODULE module)) {
  if (loader().disable_thread_events(module)) return TRUE;
  return failure(ERROR_MOD_NOT_FOUND);
}

WIN32_EXPORT(kernel32, void*, AddDllDirectory, (const WCHAR* folder)) {
  const std::string given = narrow(folder);
  if (given.find_first_of("/\\") != 0 && given.find(':') != 1) return failure(ERROR_INVALID_PARAMETER);
  const auto path = host_path(given);
  if (!path) return nullptr;
  // Only the loader can look into an archive.
  const bool may_be_in_archive = (*path + "/").find("!/") != std::string::npos;
  if (!may_be_in_archive && !os::file_info(path->c_str())) return failure(ERROR_FILE_NOT_FOUND);
  const os::Locked locked(DllFolders::get().mutex);
  return &DllFolders::get().added.emplace_back(*path);
}

WIN32_EXPORT(kernel32, BOOL, RemoveDllDirectory, (void* cookie)) {
  const os::Locked locked(DllFolders::get().mutex);
  if (DllFolders::get().added.remove_if([&](const std::string& folder) { return &folder == cookie; }) != 0) return TRUE;
  return failure(ERROR_INVALID_PARAMETER);
}

// The delay-load helper of newer DLLs leaves all its work to this.
WIN32_EXPORT(kernel32, void*, ResolveDelayLoadedAPI,
             (HMODULE importer, const void* descriptor, void*, void*, void** slot, ULONG)) {
  ModuleLoader& caller = *win32_calling_dll;
  if (!view_of(importer)) return failure(ERROR_MOD_NOT_FOUND);
  const auto load = [&](std::string_view dll) { return load_for(caller, std::string(dll), 0); };
  const auto find = [&](HMODULE module, const pe::SymbolName& symbol) { return find_symbol(caller, module, symbol); };
  auto address = windows::bind_delay_import(loader(), importer, descriptor, slot, load, find);
  if (!address) runtime::fatal_error(address.error().message);
  return *address;
}

}  // namespace dlgraft::win32
