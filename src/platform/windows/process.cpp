// platform.h, as far as a host without an ELF loader has it.
#include <cstring>

#include "os/process.h"
#include "platform/platform.h"
#include "platform/windows/os/lasting_text.h"
#include "platform/windows/system.h"
#include "platform/windows/thread_word.h"

namespace dlgraft::platform {
namespace {

constinit windows::ThreadWord own_search_flags;
constinit std::atomic<DWORD> default_search_flags{0};

constexpr SearchRule windows_search_order[] = {SearchRule::option, SearchRule::beside, SearchRule::rpath,
                                               SearchRule::runpath, SearchRule::library_path};

// A run path was written on Linux, and so has colons between its folders.
constexpr SystemProfile windows_profile{.name = "Windows",
                                        .libraries = {},
                                        .libc = {},
                                        .libm = {},
                                        .unwinder = {},
                                        .zlib = "zlib1.dll",
                                        .loader_prefix = {},
                                        .has_spare_tls = false,
                                        .search_order = windows_search_order,
                                        .default_folders = {},
                                        .separators = ":",
                                        .library_path_separators = ";"};

}  // namespace

const SystemProfile& native_profile() { return windows_profile; }

ProgramArguments program_arguments() { return {__argc, __argv, _environ}; }

SearchFlags::SearchFlags(DWORD flags) : outer_(own_search_flags.get()) { own_search_flags.set(flags); }
SearchFlags::~SearchFlags() { own_search_flags.set(outer_); }
void SearchFlags::set_default(DWORD flags) { default_search_flags = flags; }

// LoadLibrary's order, without the current folder. Programs change PATH in order to steer it, so it is read each time.
std::string_view starting_library_path() {
  const uintptr_t flags = own_search_flags.get() != 0 ? own_search_flags.get() : default_search_flags.load();
  const auto has = [&](DWORD flag) { return flags == 0 || (flags & (flag | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)) != 0; };
  const auto chosen_folder = [](wchar_t* text, DWORD size) { return GetDllDirectoryW(size, text); };
  std::string list;
  if (has(LOAD_LIBRARY_SEARCH_APPLICATION_DIR)) append(list, directory_of(path_of_module(nullptr)), ";");
  if (has(LOAD_LIBRARY_SEARCH_USER_DIRS)) append(list, narrow(text_from(chosen_folder)), ";");
  if (has(LOAD_LIBRARY_SEARCH_SYSTEM32)) append(list, system_folder(), ";");
  if (flags == 0) list += os::environment_variable("PATH");
  return os::lasting_text(std::move(list));
}

const char* describe_errno(int error_number) { return std::strerror(error_number); }

std::string_view system_prefix() { return {}; }
arena::String lib_folder() { return {}; }

// Windows has no call that tells. But only the holder gets through the loader while no new thread can start.
bool holds_load_lock() {
  constexpr DWORD longest_start_ms = 500;
  if (InsideSystemLoader::is_this_thread()) return true;
  const HANDLE thread = CreateThread(
      nullptr, 0, [](void*) -> DWORD { return 0; }, nullptr, 0, nullptr);
  if (thread == nullptr) return false;
  const ScopeExit close([&] { CloseHandle(thread); });
  // Twice, as another thread may have taken the lock in between.
  for (int round = 0; round < 2; ++round) {
    LoadLibraryExW(L"dlgraft-no-such-file.dll", nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
    if (WaitForSingleObject(thread, longest_start_ms / 2) != WAIT_TIMEOUT) return false;
  }
  return true;
}

// Windows does not say who waits for its loader's lock, and has no way to lend it.
bool is_blocking_other_loads() { return false; }
void with_load_lock_lent(FunctionRef<void()> body) { body(); }

}  // namespace dlgraft::platform
