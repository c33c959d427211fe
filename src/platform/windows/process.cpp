// platform.h, as far as a host without an ELF loader has it.
#include <cstring>

#include "os/process.h"
#include "platform/platform.h"
#include "platform/windows/os/lasting_text.h"
#include "platform/windows/system.h"

namespace dlgraft::platform {
namespace {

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

// LoadLibrary's order, without the current folder. Programs change PATH in order to steer it, so it is read each time.
std::string_view starting_library_path() {
  return os::lasting_text(
      concat(directory_of(path_of_module(nullptr)), ";",
             narrow(text_from([](wchar_t* text, DWORD size) { return GetDllDirectoryW(size, text); })), ";",
             system_folder(), ";", os::environment_variable("PATH")));
}

const char* describe_errno(int error_number) { return std::strerror(error_number); }

std::string_view system_prefix() { return {}; }
arena::String lib_folder() { return {}; }

// Windows does not say who waits for its loader's lock, and has no way to lend it.
bool is_blocking_other_loads() { return false; }
void with_load_lock_lent(FunctionRef<void()> body) { body(); }

}  // namespace dlgraft::platform
