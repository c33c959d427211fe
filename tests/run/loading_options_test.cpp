// The options for loading mean the same to every command that loads, also inside another program.
#include "run/programs.h"

namespace dlgraft::test {
namespace {

const std::string large_tls = fixture_path("run/tls/lib30000.so");

// Null, or why dlgraft could not load it.
std::string bench_problem(const Words& words) {
  return query(with_options({"bench", "--runs", "1"}, words), ".results[0].dlgraft.problem");
}

TEST(LoadingOptions, BenchLinksAnObjectFileToWhatItNeeds) {
  const std::string object = fixture("middle.o");
  EXPECT_CONTAINS(bench_problem({object}), "undefined symbol: leaf_first");
  EXPECT_EQ(bench_problem({object, "--need", fixture("libleaf.so"), "--call", "middle"}), "null");
  EXPECT_EQ(bench_problem({object, "--need", fixture("libleaf.so"), "--host", service_host}), "null");
}

TEST(LoadingOptions, BenchGoesThroughTheBridge) {
  const std::string library = fixture_path("musl/libplugin.so");
  EXPECT_CONTAINS(bench_problem({library}), "musl");
  EXPECT_EQ(query({"bench", library, "--bridge", "--runs", "1"},
                  ".results[0] | [.glibc, .dlgraft, .prepared | .problem | type]"),
            R"(["string","null","null"])");
}

TEST(LoadingOptions, BenchAndRunKeepToAnAllowList) {
  EXPECT_CONTAINS(bench_problem({"libz.so.1", "--allow", ""}), "malloc");
  EXPECT_CONTAINS(bench_problem({"libz.so.1", "--allow", "[!m]*", "--allow", "mem*"}), "malloc");
  EXPECT_EQ(bench_problem({"libz.so.1", "--allow", "[!m]*", "--allow", "m*"}), "null");
  const Words program{opener, "libz.so.1", "zlibCompileFlags"};
  EXPECT_CONTAINS(run_dlgraft(with_options({"run", "--allow", ""}, program)).out, "malloc");
  EXPECT_CONTAINS(run_dlgraft(with_options({"run", "--allow", "mem*", "--allow", "[!m]*"}, program)).out, "malloc");
  EXPECT_EQ(run_dlgraft(with_options({"run", "--allow", "m*", "--allow", "[!m]*"}, program)).status, 0);
}

TEST(LoadingOptions, BenchAndRunSeekNoProvidedLibrary) {
  const TemporaryFolder folder;
  std::string bytes = read_file(fixture("unversioned/libmiddle.so"));
  const std::string library = folder.write("libmiddle.so", bytes.replace(bytes.find("libleaf.so"), 10, "libgone.so"));
  const std::string leaf = fixture("unversioned/libleaf.so");
  EXPECT_CONTAINS(bench_problem({library, "--global", leaf}), "libgone.so");
  EXPECT_EQ(bench_problem({library, "--global", leaf, "--provide", "libgone.so"}), "null");
  const RunSettings with_leaf{.environment = {"LD_PRELOAD=" + leaf}};
  EXPECT_CONTAINS(run_dlgraft({"run", opener, library, "middle"}, with_leaf).out, "libgone.so");
  EXPECT_EQ(run_dlgraft({"run", "--provide", "libgone.so", opener, library, "middle"}, with_leaf).status, 0);
}

TEST(LoadingOptions, BenchLogsMissingImports) {
  EXPECT_NE(bench_problem({dll("user"), "--call", "beep"}), "null");
  EXPECT_EQ(bench_problem({dll("user"), "--call", "beep", "--log-missing"}), "null");
}

TEST(LoadingOptions, BenchKeepsItsImagesWhereItIsTold) {
  const TemporaryFolder folder;
  const std::string other = folder.write("notes.txt", "mine");
  EXPECT_EQ(query({"bench", plugin, "--runs", "1", "--cache", folder.path()}, ".results[0].prepared.problem"), "null");
  EXPECT_EQ(query({"cache", "list", folder.path()}, "[.images[].library]"), "[\"" + plugin + "\"]");
  EXPECT_EQ(read_file(other), "mine");
}

TEST(LoadingOptions, PrepareWritesTheImageThatALoadWithThemUses) {
  const std::pair<std::string, Words> cases[] = {
      {"libz.so.1", {"--allow", "m*", "--allow", "[!m]*", "--allow", "m*"}},
      {fixture("libtop.so"), {"--allow", ""}},
      {"libz.so.1", {"--provide", "libgone.so"}},
      {fixture("libunderlinked.so"), {"--global", fixture("libleaf.so")}},
      {large_tls, {"--static-tls", "32768"}},
  };
  for (const Words& host : {Words{}, {"--host", service_host}, {"--host", service_host, "--namespace"}}) {
    for (const auto& [library, options] : cases) {
      const TemporaryFolder cache;
      const Words words = with_options(with_options({library, "--cache", cache.path()}, options), host);
      SCOPED_TRACE(testing::PrintToString(words));
      const Finished prepared = run_dlgraft(with_options({"prepare"}, words));
      EXPECT_EQ(prepared.status, 0) << prepared;
      EXPECT_EQ(query(with_options({"load"}, words), ".loads[0].libraries[0].origin"), "prepared");
    }
  }
}

TEST(LoadingOptions, PrepareStartsNoHostForAnObjectFileAlone) {
  const TemporaryFolder folder;
  const Finished finished = run_dlgraft({"prepare", fixture("middle.o"), "--cache", folder.path(), "--host", "touch"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_CONTAINS(finished.err, "no prepared image");
  EXPECT_LACKS(finished.err, "touch");
}

TEST(LoadingOptions, StaticTlsMakesRoomInEveryCommand) {
  for (const std::string& library : {large_tls, fixture_path("run/tls/libaligned.so")}) {
    for (const Words& host : {Words{}, {"--host", service_host}}) {
      for (const Words& command : {Words{"load", library}, {"bench", library, "--runs", "1"}}) {
        const Words words = with_options(command, host);
        EXPECT_CONTAINS(run_dlgraft(words).err, "static TLS");
        const Finished finished = run_dlgraft(with_options(words, {"--static-tls", "32768"}));
        EXPECT_EQ(finished.status, 0) << finished;
      }
    }
  }
}

TEST(LoadingOptions, StaticTlsKeepsTheOtherWordsAndTheInput) {
  const Words words{"call", "--static-tls=32768", "--global",  large_tls, "--allow=-x", "--allow", "",   "--allow",
                    "*",    "--new-namespace",    "--returns", "string",  "-",          "echo",    "--", "--json"};
  const Finished finished = run_dlgraft(words, {.input = read_file(fixture("libfunctions.so"))});
  EXPECT_EQ(finished.out, "--json\n") << finished;
}

TEST(LoadingOptions, RunTellsHowToNameTheReportsFile) {
  EXPECT_CONTAINS(run_dlgraft({"run", "--report", "absent.txt", "true"}).err, "write --report=FILE");
}

TEST(Host, DemanglesRustWithoutOfferingLibiberty) {
  const TemporaryFolder folder;
  const std::string library = folder.write("libx.so", library_that_imports("_RNvC5audio4play"));
  EXPECT_CONTAINS(run_dlgraft({"load", library, "--host", service_host}).err, "[audio::play]");
  const std::string user = folder.write("liby.so", library_that_imports("rust_demangle_callback"));
  EXPECT_CONTAINS(run_dlgraft({"load", user, "--host", service_host}).err, "undefined symbol: rust_demangle_callback");
}

}  // namespace
}  // namespace dlgraft::test
