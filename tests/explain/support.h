#pragma once

#include <iterator>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "support/expect.h"
#include "support/files.h"
#include "support/process.h"

namespace dlgraft::test {

inline constexpr const char* machines[] = {"x86_64", "aarch64"};

inline std::string explained(const std::string& machine, const std::string& name) {
  return fixture_path("explain/" + machine + "/" + name);
}

inline Finished run_explain(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "explain");
  return run_dlgraft(std::move(arguments));
}

// The output of a run that must succeed.
inline std::string explain(const std::vector<std::string>& arguments) {
  const Finished finished = run_explain(arguments);
  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_EQ(finished.err, "");
  return finished.out;
}

using nlohmann::json;
using Strings = std::vector<std::string>;

inline const std::string cross_root = "/usr/aarch64-linux-gnu";
inline const std::string plugin = explained("x86_64", "plugin.so");

inline json report(Strings arguments) {
  arguments.push_back("--json");
  return json::parse(explain(arguments));
}

inline uint64_t number(const json& hex) { return std::stoull(hex.get<std::string>(), nullptr, 16); }

// One field of each element, with "-" for null.
inline Strings column(const json& list, const char* field) {
  Strings values;
  for (const json& element : list) values.push_back(element[field].is_null() ? "-" : element[field]);
  return values;
}

inline json only_row(const Strings& arguments) {
  const json rows = report(arguments)["relocations"];
  EXPECT_EQ(rows.size(), 1U) << rows;
  return rows.at(0);
}

inline std::vector<Strings> words_by_line(const std::string& text) {
  std::vector<Strings> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    std::istringstream words(line);
    lines.emplace_back(std::istream_iterator<std::string>(words), std::istream_iterator<std::string>());
  }
  return lines;
}

inline std::string real_dll() {
  return words_by_line(run({"x86_64-w64-mingw32-gcc-posix", "-print-file-name=libgomp-1.dll"}).out).at(0).at(0);
}

// "library verdict" for each that has something to say.
inline Strings verdicts(const json& import) {
  Strings lines;
  for (const json& probe : import["search"]) {
    if (probe["verdict"] != "lacks")
      lines.push_back(std::string(probe["library"]) + " " + std::string(probe["verdict"]));
  }
  return lines;
}

inline bool has_cross_libraries() { return run({"uname", "-m"}).out == "x86_64\n"; }

}  // namespace dlgraft::test
