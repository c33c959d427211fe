#pragma once

#include <sstream>
#include <string>
#include <vector>

#include "arch/native.h"
#include "support/expect.h"
#include "support/files.h"
#include "support/process.h"

namespace dlgraft::test {

using Words = std::vector<std::string>;

inline std::string fixture(std::string_view name) { return fixture_path("command/" + std::string(name)); }
inline std::string dll(std::string_view name) { return fixture_path("windows/command_" + std::string(name) + ".dll"); }
inline const std::string mingw_zlib = "/usr/x86_64-w64-mingw32/lib/zlib1.dll";

inline const arch::Architecture& other_architecture() {
  return &arch::native() == &arch::x86_64 ? arch::aarch64 : arch::x86_64;
}
inline std::string foreign_fixture(std::string_view name) {
  return fixture((&other_architecture() == &arch::aarch64 ? "aarch64/" : "x86_64/") + std::string(name));
}

// Gives the copy's path.
inline std::string copy_to(const TemporaryFolder& folder, std::string_view name, const std::string& original) {
  return folder.write(name, read_file(original));
}

// liblong_name.so, importing `name`.
inline std::string library_that_imports(const std::string& name) {
  std::string bytes = read_file(fixture("liblong_name.so"));
  return bytes.replace(bytes.find(std::string(1000, 'x')), name.size() + 1, name + '\0');
}

// Runs a command with --json, and gives what the jq `filter` makes of it, without the last newline.
inline std::string query(Words arguments, const std::string& filter, const RunSettings& settings = {}) {
  arguments.emplace_back("--json");
  const Finished report = run_dlgraft(arguments, settings);
  Finished filtered = run({"jq", "-rc", filter}, {.input = report.out});
  EXPECT_EQ(filtered.status, 0) << filtered << report;
  if (filtered.out.ends_with('\n')) filtered.out.pop_back();
  return filtered.out;
}

// For a script of bash in which $0 is the command.
inline Finished run_shell(const std::string& script, const Words& arguments = {}) {
  Words words{"bash", "-c", script, output_path("bin/dlgraft")};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return run(words);
}

inline Words with_options(Words words, const Words& options) {
  words.insert(words.end(), options.begin(), options.end());
  return words;
}

inline Words command_names() {
  const std::string help = run_dlgraft({"--help"}).out;
  std::istringstream lines(help.substr(help.find("Commands:\n") + 10));
  Words names;
  for (std::string line; std::getline(lines, line) && !line.empty();) {
    if (line[2] != ' ') names.push_back(line.substr(2, line.find(' ', 2) - 2));
  }
  return names;
}

// What bash offers for the last of the words, which follow "dlgraft".
inline std::string complete(const Words& words) {
  return run_shell(R"sh(eval "$("$0" --bash-completion)"; COMP_WORDS=(dlgraft "$@"); COMP_CWORD=$#; _dlgraft
                        echo -n "${COMPREPLY[*]}")sh",
                   words)
      .out;
}

}  // namespace dlgraft::test
