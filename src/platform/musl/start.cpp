// How the process was started. musl gives initialisers no arguments, so they are read from the first stack.
#include <sys/auxv.h>
#include <unistd.h>

#include "os/file.h"
#include "os/process.h"
#include "platform/musl/musl.h"

namespace dlgraft::platform {
namespace {

// The kernel leaves argc, argv, envp and the auxiliary vector there, and above them the bytes of AT_RANDOM.
const uint64_t* find_argument_count() {
  constexpr uint64_t most_types = 64;
  constexpr uint64_t most_arguments = uint64_t{1} << 24;  // and below any pointer into the stack
  const uint64_t random = getauxval(AT_RANDOM);
  const auto* word = pointer_to<const uint64_t>(align_down(Address(random), sizeof random)) - 2;
  while (word[0] != AT_RANDOM || word[1] != random) --word;
  while (word[-2] - 1 < most_types) word -= 2;
  do --word;
  while (*word - 1 >= most_arguments);
  return word;
}

const uint64_t* argument_count() {
  static constinit std::atomic<const uint64_t*> known{nullptr};
  if (known == nullptr) known = find_argument_count();
  return known;
}

// As in `ld-musl-x86_64.so.1 PROGRAM`, where the kernel has loaded no interpreter.
bool is_started_through_loader() { return getauxval(AT_BASE) == 0 && musl::system_debug() != nullptr; }

// musl takes its own options out of argv, but their text stays in front of the program's path.
[[gnu::cold]] std::optional<std::string_view> library_path_option() {
  constexpr std::string_view option = "--library-path";
  int error_number = 0;
  const os::File file = os::File::try_open("/proc/self/cmdline", error_number);
  static constinit char text[16 << 10]{};
  if (!file || !file.read_at({}, std::as_writable_bytes(std::span(text)))) return std::nullopt;
  std::optional<std::string_view> path;
  std::string_view words(text, sizeof text);
  const auto take_word = [&] { return take_field(words, {"\0", 1}); };
  take_word();
  for (std::string_view word; (word = take_word()).starts_with("--") && word != "--";) {
    const size_t equals = word.find('=');
    const std::string_view value = equals != std::string_view::npos ? word.substr(equals + 1) : take_word();
    if (word.substr(0, equals) == option) path = value;
  }
  return path;
}

// The path is copied now, as servers write their process title over the environment.
[[gnu::constructor(101), gnu::section(".text.startup")]] void remember_start() try {
  argument_count();
  starting_library_path();
} catch (const std::bad_alloc&) {
  return;
}

}  // namespace

ProgramArguments program_arguments() {
  const uint64_t* const count = argument_count();
  return {static_cast<int>(*count), pointer_to<char*>(address_of(count + 1)), environ};
}

Address first_stack_end() { return address_of(argument_count()); }

std::string_view starting_library_path() {
  static constinit std::atomic<const char*> known{nullptr};
  if (known == nullptr) {
    const auto option = is_started_through_loader() ? library_path_option() : std::nullopt;
    const std::string_view path = option ? *option : os::environment_variable("LD_LIBRARY_PATH");
    char* const copy = path.empty() ? nullptr : static_cast<char*>(arena::allocate(path.size() + 1));
    if (copy != nullptr) copy[path.copy(copy, path.size())] = '\0';
    known = copy != nullptr ? copy : "";
  }
  return known.load();
}

// musl leaves no sign of having run them.
bool is_starting() { return !has_export_table(); }

arena::String origin_of_module(Address /*address*/, std::string_view path) {
  if (path.empty() && !is_started_through_loader()) {
    const auto executable = os::executable_path();
    return arena::String(executable ? directory_of(*executable) : "");
  }
  return os::absolute_path(directory_of(path.empty() ? musl::program_info().dlpi_name : path));
}

// The loader lies in PREFIX/lib.
std::string_view system_prefix() {
  const musl::DebugRecord* const debug = musl::system_debug();
  const auto loader = debug != nullptr ? module_at(Address(debug->loader_base)) : std::nullopt;
  return loader ? prefix_of_loader(loader->path) : "";
}

arena::String lib_folder() { return {}; }

}  // namespace dlgraft::platform
