// Plugins for glibc in musl hosts, beside what they do under glibc.
#include <sys/utsname.h>

#include <csignal>
#include <filesystem>
#include <iterator>

#include "bridge/hosts.h"

namespace dlgraft::test {
namespace {

const std::string glibc_plugin = built("libfor_glibc.so");

// Gives the names that a function of the plugin prints.
Names ask_about(const std::string& host, const std::string& function, Words names) {
  names.insert(names.begin(), {glibc_plugin, function});
  const Finished finished = run_host(host, names);
  EXPECT_EQ(finished.status, 0) << finished;
  std::istringstream lines(finished.out);
  return {std::istream_iterator<std::string>(lines), {}};
}

class GlibcOnMusl : public testing::TestWithParam<std::string> {
 protected:
  static Finished load(const Words& words, const Words& environment = {}) {
    return run_host(GetParam(), words, environment);
  }
};
INSTANTIATE_TEST_SUITE_P(, GlibcOnMusl, testing::Values("dynamic_host", "static_host"),
                         [](const auto& host) { return host.param; });

TEST_P(GlibcOnMusl, AnswersAsUnderGlibc) {
  for (const std::string& section : sections_of(glibc_plugin)) {
    // Debian's glibc for another CPU comes without its converters.
    if (is_emulated() && section == "section_of_charsets") continue;
    const std::string expected = transcript_of(run_host("glibc_host", {glibc_plugin, section}));
    EXPECT_TRUE(expected.ends_with("status 0\n")) << expected;
    EXPECT_EQ(transcript_of(load({glibc_plugin, section})), expected) << section;
  }
}

// glibc binds a function at its first call, and tells of that. An alias needs no call if it is one in glibc too.
TEST(Conformance, CallsEveryBridgedFunction) {
  const TemporaryFolder logs;
  for (const std::string& section : sections_of(glibc_plugin)) {
    run_host("glibc_host", {glibc_plugin, section}, {"LD_DEBUG=bindings", "LD_DEBUG_OUTPUT=" + logs / section});
  }
  Names called;
  for (const auto& file : std::filesystem::directory_iterator(logs.path())) {
    const std::string log = read_file(file.path());
    for (size_t at = 0; (at = log.find("binding file " + glibc_plugin, at)) != std::string::npos;) {
      at = log.find('`', at) + 1;
      called.insert(log.substr(at, log.find('\'', at) - at));
    }
  }
  // glibc has these two on x86-64 alone.
  called.merge(ask_about("glibc_host", "absent_names", {"__issignalingf128", "__secure_getenv"}));
  Words aliases;
  for (const BridgeRow& row : rows_in("glibc_on_musl")) {
    if (called.contains(row.name)) continue;
    EXPECT_EQ(row.kind, "alias") << row.name << " is never called";
    aliases.insert(aliases.end(), {row.name, row.detail});
  }
  EXPECT_EQ(ask_about("glibc_host", "differing_names", aliases), Names());
  EXPECT_EQ(ask_about("static_host", "differing_names", aliases), Names());
}

TEST_P(GlibcOnMusl, HasEverySharedName) {
  Words shared;
  for (const BridgeRow& row : rows_in("")) shared.push_back(row.name);
  // Some are for one CPU alone, and a few are left out by a row.
  Names absent = ask_about(GetParam(), "absent_names", shared);
  for (const std::string& name : ask_about("glibc_host", "absent_names", shared)) {
    EXPECT_CONTAINS(" __stack_chk_guard arch_prctl ioperm iopl pthread_atfork ", " " + name + " ");
    absent.erase(name);
  }
  for (const BridgeRow& row : rows_in("")) {
    if (row.crossings.find("glibc_on_musl") == std::string::npos) absent.erase(row.name);
  }
  EXPECT_EQ(absent, Names());
}

TEST_P(GlibcOnMusl, RunsLibstdcxxAsGlibcDoes) {
  const std::string expected = transcript_of(run_host("glibc_host", {built("libcxx.so"), "report"}));
  EXPECT_CONTAINS(expected, "destroyed first\nseen in passing\ndestroyed second\ndestroyed last\n");
  EXPECT_EQ(transcript_of(load({built("libcxx.so"), "report"})), expected);
  EXPECT_EQ(transcript_of(load({"--namespace", built("libcxx.so"), "report"})), expected);
}

TEST_P(GlibcOnMusl, GivesEachPluginTheCxxRuntimeOfItsOwnCLibrary) {
  const std::string search = "--search=" + output_path("root/lib");
  const std::string for_musl = fixture_path("hosts/libcxx_plugin.so");
  const std::string for_glibc = built("libcxx_plugin.so");
  EXPECT_EQ(load({search, "--first=" + for_musl, for_glibc, "run"}).status, 42);
  EXPECT_EQ(load({search, "--first=" + for_glibc, for_musl, "run"}).status, 42);
}

// musl would take libutil.so for its own.
TEST_P(GlibcOnMusl, FindsADependencyWithANameLikeLibcs) {
  EXPECT_EQ(load({built("libutil_user.so"), "use"}).out, "hello\n");
}

TEST(CutDownTable, HasWhatTheBridgeTakesFromTheHost) {
  const Words words{built("libcxx.so"), "report"};
  EXPECT_EQ(transcript_of(run_host("cut_down_host", words)), transcript_of(run_host("glibc_host", words)));
}

TEST(CxxHost, KeepsItsRuntimeApartAndLetsExceptionsCross) {
  const std::string expected = run_host("glibc_host", {built("libcxx.so"), "report"}).out;
  const Finished finished = run_host("cxx_host", {built("libcxx.so")});
  EXPECT_EQ(finished.out, expected + "destroyed in passing\nfrom the host\ncaught ff\n") << finished;
}

TEST_P(GlibcOnMusl, NamesWhatItLacksAtTheLoadOrAtTheCall) {
  const std::string plugin = built("liblacking.so");
  const std::string left_out = "the bridge from glibc to musl leaves it out: musl's handlers are not told the status";
  const Finished refused = load({plugin});
  EXPECT_EQ(refused.status, DLGRAFT_ERROR_UNRESOLVED_IMPORT) << refused;
  EXPECT_CONTAINS(refused.err, "undefined symbol: on_exit (version GLIBC_2.");
  EXPECT_CONTAINS(refused.err, left_out);
  EXPECT_CONTAINS(refused.err, "undefined symbol: argp_parse");

  EXPECT_EQ(load({"--lazy", plugin, "print_null"}).out, "(nil)\n");
  const Finished called = load({"--lazy", plugin, "use_left_out"});
  EXPECT_EQ(called.status, 128 + SIGABRT);
  EXPECT_CONTAINS(called.err, "called an undefined symbol: on_exit\n  " + left_out);
  EXPECT_CONTAINS(load({"--lazy", plugin, "use_unknown"}).err,
                  "argp_parse\n  the bridge from glibc to musl has no such function");
}

TEST_P(GlibcOnMusl, HoldsBridgedImportsToTheAllowList) {
  const Finished finished = load({"--allow=on_exit", built("liblacking.so")});
  EXPECT_EQ(finished.status, DLGRAFT_ERROR_IMPORT_DENIED) << finished;
  EXPECT_CONTAINS(finished.err, "printf (version GLIBC_2.");
}

TEST_P(GlibcOnMusl, ComesFromAPreparedImageToo) {
  const TemporaryFolder cache;
  const Words words{"--origin", "--cache=" + cache.path(), glibc_plugin, "section_of_ending"};
  const Finished first = load(words);
  ASSERT_TRUE(first.out.starts_with("file\n")) << first;
  EXPECT_EQ(load(words).out, "prepared" + first.out.substr(4));
}

// From an install, as a user's compiler links it, and with Debian's own libraries found by their names.
class InstalledMuslHost : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (is_emulated()) GTEST_SKIP() << "Debian has no musl-gcc for another CPU";
  }
  static std::string program() { return fixture_path("installed/" + GetParam()); }
  static std::string output(const std::string& scenario) {
    const Finished finished = run_host(program(), {scenario, built("")});
    EXPECT_EQ(finished.status, 0) << finished;
    return finished.out;
  }
};
INSTANTIATE_TEST_SUITE_P(, InstalledMuslHost, testing::Values("musl_gcc", "musl_gcc_static"),
                         [](const auto& host) { return host.param; });

TEST_P(InstalledMuslHost, GetsAnswersFromDebiansLibraries) {
  EXPECT_EQ(output("zlib"), "1 4000 0 cbf43926\n");
  EXPECT_EQ(output("sqlite"), "7.0\n");
  EXPECT_EQ(output("openssl"), "ba7816bf8f01cfea 1\n");
  EXPECT_EQ(output("xml"), "6.5 €\n");
  EXPECT_EQ(output("cxx"), "sum 1092, destroyed 9, from the plugin 2.5\n");
}

TEST_P(InstalledMuslHost, RendersAPictureWithMesa) { EXPECT_EQ(output("picture"), "llvmpipe, 0 wrong pixels\n"); }

TEST_P(InstalledMuslHost, SharesItsOneLibc) {
  EXPECT_EQ(output("one_libc"), "errno 1\nstdout 1\nmalloc 1\ncbrt 3\n");
  EXPECT_EQ(output("initial_exec"), "initial value\ninitial value\ninitial value\n");
  EXPECT_EQ(output("unload"), "exit handler\nforked\n");
  EXPECT_EQ(output("name_service"), "found, 0 root, address\n");
}

TEST_P(InstalledMuslHost, IsJudgedAlikeByTheCommand) {
  utsname machine{};
  uname(&machine);
  const auto check = [&](const std::string& plugin) {
    return run({output_path("../") + machine.machine + "/bin/dlgraft", "check", plugin, "--host", program()});
  };
  for (const std::string& plugin : {glibc_plugin, built("libcxx.so"), std::string("libOSMesa.so.8")}) {
    const Finished finished = check(plugin);
    EXPECT_EQ(finished.status, 0) << finished;
  }
  const Finished lacking = check(built("liblacking.so"));
  EXPECT_CONTAINS(lacking.out, "it goes through the bridge from glibc to musl, for printf\n");
  EXPECT_CONTAINS(lacking.out, "leaves it out: musl's handlers");
  EXPECT_CONTAINS(lacking.out, "would not load, 2 errors\n");
}

}  // namespace
}  // namespace dlgraft::test
