// The summary, bad usage and bad files, and the output that the docs show.
#include <algorithm>
#include <random>
#include <set>
#include <sstream>

#include "explain/support.h"

namespace dlgraft::test {
namespace {

TEST(Summary, SaysWhichShortcutsToTheBiasFail) {
  const auto right = [](const std::string& path) {
    const json summary = report({path, "--summary"});
    std::vector<bool> verdicts;
    for (const json& method : summary["bias_methods"]) verdicts.push_back(method["value"] == summary["bias"]);
    return verdicts;
  };
  EXPECT_EQ(right("libz.so.1"), (std::vector{true, true, true}));
  EXPECT_EQ(right(explained("aarch64", "plugin.so")), (std::vector{true, false, true}));
  EXPECT_EQ(right(explained("x86_64", "linked-high.so")), (std::vector{true, true, false}));
  EXPECT_CONTAINS(explain({explained("x86_64", "linked-high.so"), "--summary"}), "B = -0x8000000000");
  if (has_cross_libraries()) {
    EXPECT_EQ(right(cross_root + "/lib/libgomp.so.1"), (std::vector{true, true, true}));
  }
}

TEST(Summary, AddsUpTheRows) {
  const json whole = report({"libc.so.6"});
  std::set<uint64_t> pages;
  for (const json& row : whole["relocations"]) pages.insert(number(row["offset"]) & ~uint64_t{4095});
  std::set<uint64_t> stated;
  for (const json& page : whole["dirty_pages"]) stated.insert(number(page["address"]));
  EXPECT_EQ(stated, pages);
  for (const char* list : {"by_type", "by_provider"}) {
    size_t count = 0;
    for (const json& entry : whole[list]) count += entry["count"].get<size_t>();
    EXPECT_EQ(count, whole["relocations"].size()) << list;
  }
}

TEST(Summary, FitsAScreen) {
  const std::string text = explain({system_library("libLLVM*.so.*"), "--summary"});
  EXPECT_LE(std::ranges::count(text, '\n'), 32) << text;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) EXPECT_LE(line.size(), 110U) << line;
}

TEST(Summary, IsAllThatATerminalGetsUnasked) {
  const auto on_terminal = [](const std::string& option) {
    return run({"python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])", output_path("bin/dlgraft"), "explain",
                plugin, option},
               {.environment = {"TERM=xterm", "NO_COLOR="}})
        .out;
  };
  EXPECT_LACKS(on_terminal("--demangle"), "B + A");
  EXPECT_CONTAINS(on_terminal("--all"), "B + A");
  EXPECT_CONTAINS(on_terminal("--all"), "\x1b[");
  EXPECT_CONTAINS(explain({plugin}), "B + A");
  EXPECT_LACKS(explain({plugin}), "\x1b");
}

TEST(Explain, KeepsNamesAsText) {
  const std::string odd = explained("x86_64", "odd-names.so");
  for (const std::string& text : {explain({odd}), explain({odd, "--follow", "red\033[31m\nline\342\200\256\377"})}) {
    EXPECT_CONTAINS(text, R"(red\x1b[31m\x0aline\xe2\x80\xae\xff)");
    EXPECT_EQ(text.find_first_of("\033\342\377"), std::string::npos);
  }
  EXPECT_EQ(only_row({odd, "--symbol", "red*"})["symbol"], "red\033[31m\nline\342\200\256\357\277\275");
}

TEST(Explain, RefusesBadUsage) {
  const TemporaryFolder folder;
  const std::string library = folder.write("copy.so", read_file(plugin));
  const std::pair<Strings, const char*> cases[] = {{{plugin, plugin}, "--html"},
                                                   {{plugin, "--base", "0x1234"}, "page size"},
                                                   {{plugin, "--base", "high"}, "takes a number"},
                                                   {{plugin, "--follow", "clamp", "--type", "64"}, "choose one"},
                                                   {{plugin, "--html", folder / "x", "--json"}, "choose one"},
                                                   {{plugin, "--sysroot", "/", "--sysroot", "/"}, "more sysroots"},
                                                   {{"--html", library, plugin}, "would overwrite"}};
  for (const auto& [arguments, message] : cases) {
    const Finished finished = run_explain(arguments);
    EXPECT_EQ(finished.status, 2) << finished;
    EXPECT_CONTAINS(finished.err, message);
  }
  EXPECT_EQ(read_file(library), read_file(plugin));
  EXPECT_EQ(run_explain({plugin, "--html", folder / "absent/page.html"}).status, 1);
}

TEST(Explain, SurvivesDamagedFiles) {
  std::mt19937 random(8);
  const TemporaryFolder folder;
  const Strings modes[] = {{}, {"--json"}, {"--follow", "clamp"}, {"--html", folder / "page.html"}};
  for (const char* machine : machines) {
    for (const char* name : {"plugin.so", "relayed.dll", "player-pie", "libvoices.a"}) {
      const std::string sound = read_file(explained(machine, name));
      for (size_t round = 0; round < 28; ++round) {
        std::string bytes = sound;
        for (int damage = 0; damage < 12; ++damage) bytes[random() % bytes.size()] = static_cast<char>(random());
        Strings arguments = modes[round % std::size(modes)];
        write_file(folder / name, bytes);
        arguments.insert(arguments.end(), {folder / name, "--search", explained(machine, "")});
        const Finished finished = run_explain(arguments);
        EXPECT_LE(finished.status, 1) << machine << " " << name << " " << round << finished;
      }
    }
  }
}

TEST(Manual, ShowsTodaysOutput) {
  if (!has_cross_libraries()) GTEST_SKIP() << "the transcripts name the libraries of an x86-64 host";
  if (read_file(plugin).find("LLD 14.") == std::string::npos) GTEST_SKIP() << "the transcripts show LLD 14's layout";
  const Finished finished = run({"python3", source_path("tests/explain/transcripts.py"), output_path("bin/dlgraft"),
                                 fixture_path("explain"), source_path("docs/relocation.md")});
  EXPECT_EQ(finished.status, 0) << "`make docs-relocation` rewrites it:\n" << finished;
}

}  // namespace
}  // namespace dlgraft::test
