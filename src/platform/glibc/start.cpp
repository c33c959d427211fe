// How the process was started, and what glibc's loader took from that.
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "arch/native.h"
#include "os/file.h"
#include "os/process.h"
#include "platform/glibc/state.h"

namespace dlgraft::platform {
namespace {

constexpr std::string_view nul_separator{"\0", 1};

// As in `ld.so PROGRAM`, where the kernel has loaded no interpreter.
bool is_started_through_loader() {
  if (getauxval(AT_BASE) != 0) return false;
  const std::span headers(pointer_to<const elf::ProgramHeader>(Address(getauxval(AT_PHDR))), getauxval(AT_PHNUM));
  return std::ranges::count(headers, elf::pt_interp, &elf::ProgramHeader::p_type) != 0;
}

// glibc takes its own options out of argv, so they are read from the kernel's copy.
[[gnu::cold]] std::optional<arena::String> library_path_option() {
  int error_number = 0;
  const os::File file = os::File::try_open("/proc/self/cmdline", error_number);
  arena::String text(size_t{256} << 10, '\0');
  if (!file || !file.read_at({}, std::as_writable_bytes(std::span(text)))) return std::nullopt;
  std::optional<arena::String> path;
  std::string_view words = text;
  take_field(words, nul_separator);
  for (std::string_view option; (option = take_field(words, nul_separator)).starts_with("--") && option != "--";) {
    if (option == "--inhibit-cache") continue;  // the only one without a value that lets the program run
    const std::string_view value = take_field(words, nul_separator);
    if (option == "--library-path") path.emplace(value);
  }
  return path;
}

// setenv and unsetenv leave the kernel's strings alone. Those lie after the arguments, and before the program's path.
__attribute__((no_sanitize("address"))) std::string_view first_library_path_variable() {
  constexpr std::string_view prefix = "LD_LIBRARY_PATH=";
  const ProgramArguments arguments = program_arguments();
  const Address end(getauxval(AT_EXECFN));
  Address last_argument;
  for (const char* argument : std::span(arguments.values, static_cast<size_t>(arguments.count))) {
    if (address_of(argument) > address_of(arguments.values) && address_of(argument) < end) {
      last_argument = std::max(last_argument, address_of(argument));
    }
  }
  if (last_argument == Address() || is_started_through_loader()) return os::environment_variable("LD_LIBRARY_PATH");
  std::string_view strings(pointer_to<const char>(last_argument), end - last_argument);
  std::string_view value;
  for (size_t at = 0; (at = strings.find('\0')) != std::string_view::npos;) {
    strings.remove_prefix(at + 1);
    if (strings.starts_with(prefix)) value = strings.data() + prefix.size();
  }
  return value;
}

// glibc shows the arguments to initialisers, and to nobody else. The path is copied now, as servers write their
// process title over the environment.
[[gnu::section(".text.startup")]] void remember_start(int count, char** values, char** /*environment*/) try {
  glibc::state.arguments = {count, values, nullptr};
  requested_spare_tls();
  starting_library_path();
} catch (const std::bad_alloc&) {
  return;
}
[[gnu::used, gnu::section(".init_array.00100")]] auto* const remember_start_entry = &remember_start;

bool ask_system_loader(elf::LinkMap* map, int request, void* result) {
  return map != nullptr && describe_handle(map, request, result) == 0;
}

}  // namespace

ProgramArguments program_arguments() {
  if (glibc::state.arguments.values != nullptr || has_export_table()) {
    return {glibc::state.arguments.count, glibc::state.arguments.values, environ};
  }
  // Another library's initialiser has come first. The stack starts with argc and argv.
  auto* const start = pointer_to<char*>(first_stack_end());
  return {static_cast<int>(address_of(start[0]).value), start + 1, environ};
}

std::string_view starting_library_path() {
  static constinit std::atomic<const char*> known{nullptr};
  if (known == nullptr) {
    const auto option = is_started_through_loader() ? library_path_option() : std::nullopt;
    const std::string_view path = option ? *option : os::is_privileged() ? "" : first_library_path_variable();
    char* const copy = path.empty() ? nullptr : static_cast<char*>(arena::allocate(path.size() + 1));
    if (copy != nullptr) copy[path.copy(copy, path.size())] = '\0';
    known = copy != nullptr ? copy : "";
  }
  return known.load();
}

// The program's entry point runs after those initialisers, and calls libc at once. From then on, the address that
// this call returns to lies at the top of the first stack.
__attribute__((no_sanitize("address", "thread"))) bool is_starting() {
  constexpr uint64_t longest_entry_code = 128;
  constexpr uint64_t address_bits = (uint64_t{1} << 48) - 1;  // without aarch64's signature
  constexpr ptrdiff_t words_of_top_frames = 32;
  // Valgrind would report the words that nothing has written.
  if (has_export_table() || os::is_under_valgrind()) return false;
  const uint64_t entry = getauxval(AT_ENTRY);
  const auto* const top = pointer_to<const volatile uint64_t>(first_stack_end());
  for (ptrdiff_t word = 1; word <= words_of_top_frames; ++word) {
    if ((top[-word] & address_bits) - entry - 1 < longest_entry_code) return false;
  }
  return true;
}

arena::String origin_of_module(Address address, std::string_view path) {
  if (path.starts_with('/')) return arena::String(directory_of(path));
  if (path.empty() && !is_started_through_loader()) {
    const auto executable = os::executable_path();
    return arena::String(executable ? directory_of(*executable) : "");
  }
  // The folder that was current at the load, and then a relative path.
  arena::String origin(2 * size_t{PATH_MAX}, '\0');
  if (ask_system_loader(link_map_at(address), RTLD_DI_ORIGIN, origin.data())) return origin.c_str();
  return os::absolute_path(directory_of(path));
}

std::string_view system_prefix() { return {}; }

// glibc's search ends in the folders that it was built for. Debian has four, the first of them its multiarch folder.
// Elsewhere $LIB is the last part of each.
arena::String lib_folder() {
  elf::LinkMap* const loader = link_map_at(glibc::system_loader_base());
  elf::SearchInfo sizes{};
  if (!ask_system_loader(loader, RTLD_DI_SERINFOSIZE, &sizes) || sizes.dls_cnt == 0) return {};
  arena::Vector<elf::SearchInfo> buffer(sizes.dls_size / sizeof sizes + 1, sizes);
  if (!ask_system_loader(loader, RTLD_DI_SERINFO, buffer.data())) return {};
  const std::span folders(reinterpret_cast<const elf::SearchFolder*>(buffer.data() + 1), sizes.dls_cnt);
  constexpr size_t debian_count = 4;
  if (folders.size() >= debian_count &&
      file_name_of(folders.last(debian_count)[0].dls_name) == arch::native().multiarch) {
    return {};
  }
  return arena::String(file_name_of(folders.back().dls_name));
}

}  // namespace dlgraft::platform
