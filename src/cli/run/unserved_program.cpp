#include "cli/run/unserved_program.h"

#include "cli/host_program.h"
#include "cli/installed.h"
#include "cli/output.h"
#include "inspect/linkage.h"

namespace dlgraft::cli {
namespace {

// Empty after the last.
std::string_view take_word(std::string_view& line) {
  std::string_view word;
  while (word.empty() && !line.empty()) word = take_field(line, " \t");
  return word;
}

std::optional<std::string> path_to_run(std::string_view name) {
  return name.find('/') != std::string_view::npos ? std::string(name) : program_on_path(name);
}

// Nothing unless the file is a script. It sees through `env NAME`.
std::optional<std::string> interpreter_of(const std::string& path) {
  const auto file = os::File::open(path.c_str());
  const auto line = file ? interpreter_line(*file) : std::nullopt;
  if (!line) return std::nullopt;
  std::string_view words = std::string_view(*line).substr(2);
  const std::string_view interpreter = take_word(words);
  if (file_name_of(interpreter) != "env") return std::string(interpreter);
  std::string_view name = take_word(words);
  while (name.starts_with('-') || name.find('=') != std::string_view::npos) name = take_word(words);
  return path_to_run(name);
}

}  // namespace

void warn_if_unserved(const std::string& name) {
  constexpr unsigned most_scripts = 5;  // Linux follows no longer a chain
  std::optional<std::string> path = path_to_run(name);
  for (unsigned scripts = 0; path && scripts <= most_scripts; ++scripts, path = interpreter_of(*path)) {
    // To read a pipe would take input from the program.
    if (const auto info = os::file_info(path->c_str()); !info || info->kind != os::FileKind::regular) return;
    const std::string obstacle = inspect::obstacle_to_preloading(*path);
    if (obstacle.empty()) continue;
    return print_error(concat(Untrusted{name}, ": ", scripts == 0 ? "it" : concat("its interpreter ", Untrusted{*path}),
                              " is ", obstacle, ", so `run` can do nothing for it; running it all the same"));
  }
}

}  // namespace dlgraft::cli
