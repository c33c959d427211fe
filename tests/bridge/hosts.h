// Running the plugins of fixtures/bridge.
#pragma once

#include <dlgraft/status.h>

#include <set>
#include <sstream>

#include "support/expect.h"
#include "support/files.h"
#include "support/process.h"

namespace dlgraft::test {

using Words = std::vector<std::string>;
using Names = std::set<std::string>;

inline std::string built(const std::string& name) { return fixture_path("bridge/" + name); }

// In an empty folder, and with none of the variables that choose a locale.
inline Finished run_host(const std::string& host, const Words& words, Words environment = {}) {
  const TemporaryFolder folder;
  Words command{"env", "-C", folder.path(), "-u", "LANG", "-u", "LC_ALL", "-u", "LC_CTYPE"};
  command.insert(command.end(), environment.begin(), environment.end());
  for (const std::string& word : emulator()) command.push_back(word);
  command.push_back(host.starts_with('/') ? host : built(host));
  command.insert(command.end(), words.begin(), words.end());
  return run(command);
}

// All that a section leaves.
inline std::string transcript_of(const Finished& finished) {
  return finished.out + finished.err + "status " + std::to_string(finished.status) + "\n";
}

inline Names dynamic_symbols(const std::string& library, bool are_imports) {
  Names names;
  std::istringstream listing(run({"readelf", "--wide", "--dyn-syms", library}).out);
  for (std::string line; std::getline(listing, line);) {
    if (line.find(" GLOBAL ") == std::string::npos && line.find(" WEAK ") == std::string::npos) continue;
    const size_t end = std::min(line.find('@'), line.size());
    const size_t start = line.rfind(' ', end) + 1;
    if ((line.find(" UND ") != std::string::npos) == are_imports) names.insert(line.substr(start, end - start));
  }
  return names;
}

inline Words sections_of(const std::string& plugin) {
  Words sections;
  for (const std::string& name : dynamic_symbols(plugin, false)) {
    if (name.starts_with("section_of_")) sections.push_back(name);
  }
  EXPECT_FALSE(sections.empty());
  return sections;
}

struct BridgeRow {
  std::string name, kind, folder, crossings, since, before, detail;
};

// Those that one folder of src/bridge has, or with an empty name the shared ones.
inline std::vector<BridgeRow> rows_in(const std::string& folder) {
  std::vector<BridgeRow> rows;
  std::istringstream table(read_file(output_path("obj/bridge.tsv")));
  for (std::string line; std::getline(table, line);) {
    std::istringstream fields(line);
    BridgeRow row;
    for (auto* field : {&row.name, &row.kind, &row.folder, &row.crossings, &row.since, &row.before, &row.detail}) {
      std::getline(fields, *field, '\t');
    }
    if (row.folder == folder && row.kind != "left_out") rows.push_back(row);
  }
  EXPECT_FALSE(rows.empty());
  return rows;
}

}  // namespace dlgraft::test
