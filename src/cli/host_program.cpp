#include "cli/host_program.h"

#include "arch/native.h"
#include "cli/execute.h"
#include "cli/hosted_environment.h"
#include "cli/installed.h"
#include "cli/os/programs.h"
#include "inspect/graph.h"
#include "os/process.h"

namespace dlgraft::cli {
namespace {

Result<void> check_privileges(const os::File& file) {
  constexpr uint32_t set_id_bits = 06000;
  DLGRAFT_TRY_ASSIGN(const os::FileInfo info, file.info());
  const bool is_set_id = (info.permissions & set_id_bits) != 0;
  if (!is_set_id && !os::has_capabilities(file)) return {};
  return fail(DLGRAFT_ERROR_UNSUPPORTED, is_set_id ? "it is set-uid or set-gid" : "it has file capabilities",
              ", so no library can be preloaded into it; give a plain copy as the host");
}

Result<void> check_linkage(const inspect::Module& program) {
  if (!program.object) return fail(DLGRAFT_ERROR_UNSUPPORTED, "a host must be a Linux program");
  if (program.architecture != &arch::native())
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "it is for ", program.architecture->name, ", and cannot run here");
  if (const std::string_view system = program.other_system(); !system.empty()) {
    return fail(
        DLGRAFT_ERROR_UNSUPPORTED, "it is built for ", system,
        ", and this command runs only in a host with its own C library; `check`, `deps` and `explain` can judge it");
  }
  const elf::Image& image = program.object->image;
  // Some libraries can be run, as libc can, and an old linker does not mark a PIE.
  const bool has_interpreter = static_cast<bool>(image.layout().find(elf::pt_interp));
  const bool is_library = !program.is_program() && (!has_interpreter || !image.dynamic().soname.empty());
  if (has_interpreter && !is_library) return {};
  return fail(DLGRAFT_ERROR_UNSUPPORTED, is_library ? "it is a library" : "it is statically linked",
              "; --host takes a dynamically linked program");
}

}  // namespace

std::optional<std::string> interpreter_line(const os::File& file) {
  char start[256];
  const auto size = file.read_at(FileOffset(), std::as_writable_bytes(std::span(start)));
  std::string_view text(start, size ? *size : 0);
  if (!text.starts_with("#!")) return std::nullopt;
  return std::string(take_field(text, "\n"));
}

Result<std::string> find_host_program(const std::string& name) {
  const std::string path = program_on_path(name).value_or(name);
  if (path.find('/') == std::string::npos)
    return fail(DLGRAFT_ERROR_FILE_NOT_FOUND, Untrusted{path}, ": there is no such program on PATH");
  DLGRAFT_TRY_ASSIGN(const os::File file, about(path, os::File::open(path.c_str())));
  if (const auto line = interpreter_line(file)) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{path}, ": it is a script (", Untrusted{*line},
                "); give the program that loads the plugins as the host");
  }
  DLGRAFT_TRY(about(path, check_privileges(file)));
  DLGRAFT_TRY_ASSIGN(const auto graph, inspect::Graph::read(path, {}));
  DLGRAFT_TRY(about(path, check_linkage(graph->root())));
  return path;
}

Result<int> run_in_host(const Command& command, const Arguments& arguments) {
  DLGRAFT_TRY_ASSIGN(const std::string program, find_host_program(arguments.value("--host")));
  DLGRAFT_TRY_ASSIGN(const std::string library, preloadable_file(command.hosted_library));
  const std::string_view others = os::environment_variable("LD_PRELOAD");
  std::vector<std::string> environment = hosted_environment(hosted_words(command, arguments));
  environment.push_back(concat("LD_PRELOAD=", library, others.empty() ? "" : ":", others));
  return os::replace_process({program}, environment);
}

}  // namespace dlgraft::cli
