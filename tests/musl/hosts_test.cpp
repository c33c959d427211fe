// Programs that users' own compilers have linked from an installed prefix, without a warning.
#include <dlgraft/status.h>
#include <sys/utsname.h>

#include "support/debugger.h"
#include "support/expect.h"
#include "support/files.h"

namespace dlgraft::test {
namespace {

class MuslHost : public testing::TestWithParam<std::string> {
 protected:
  static bool is_static() { return GetParam().ends_with("static"); }
  static std::string program() { return fixture_path("installed/" + GetParam()); }
  static Finished run_scenario(const std::string& scenario, const std::string& plugin = "") {
    return run_built({program(), scenario, fixture_path("hosts"), output_path("root/lib"), fixture_path("windows")},
                     {.environment = {"PLUGIN=" + plugin}});
  }
  static std::string output(const std::string& scenario, const std::string& plugin = "") {
    const Finished finished = run_scenario(scenario, plugin);
    EXPECT_EQ(finished.status, 0) << finished;
    return finished.out;
  }
};

// Debian has no musl-gcc for another CPU.
std::vector<std::string> hosts() {
  if (is_emulated()) return {"zig_static"};
  return {"musl_gcc", "musl_gcc_static", "musl_gcc_archive"};
}

INSTANTIATE_TEST_SUITE_P(, MuslHost, testing::ValuesIn(hosts()), [](const auto& host) { return host.param; });

TEST_P(MuslHost, RunsPluginsOnItsOwnLibc) {
  EXPECT_EQ(output("zlib"), "1 4000 0 cbf43926\n");
  EXPECT_EQ(output("one_libc"), "errno 1\nstdout 1\nmalloc 1\ncbrt 3\n");
  EXPECT_EQ(output("cxx"), "sum 1092, destroyed 9, from the plugin 2.5\n");
  EXPECT_EQ(output("initial_exec"), "initial value\ninitial value\ninitial value\n");
  EXPECT_EQ(output("unload"), "exit handler\nforked\n");
  for (const std::string model : {"dynamic", "descriptor"}) {
    EXPECT_EQ(output("check", fixture_path("elf/tls_models/lib" + model + ".so")), "ok\n");
  }
}

// musl-gcc gives a program no header by which an unwinder could find dlgraft's frames in it.
TEST_P(MuslHost, SurvivesAnExceptionFromAnInitializer) {
  for (const std::string plugin : {"librefusing.so", "librefusing_alone.so"}) {
    const Finished finished = run_scenario("check", fixture_path("musl/" + plugin));
    EXPECT_EQ(finished.status, DLGRAFT_ERROR_INITIALIZER_FAILED) << finished;
  }
}

TEST_P(MuslHost, LoadsFromAZipFile) {
  const TemporaryFolder folder;
  run({"python3", source_path("fixtures/archives/pack.py"), folder / "app.zip", "--method=deflated",
       "plugin.so=" + fixture_path("elf/tls_models/libdynamic.so")});
  const Finished finished = run_scenario("check", folder / "app.zip!/plugin.so");
  // Debian has no archive of zlib for a cross build to link in.
  EXPECT_CONTAINS(finished.out + finished.err, is_emulated() ? "it is deflated, which takes zlib" : "ok\n");
}

TEST_P(MuslHost, OffersWhatOtherReleasesOfMuslHave) {
  if (!is_static()) GTEST_SKIP() << "a dynamic program has what its own musl has";
  EXPECT_EQ(output("check", fixture_path("musl/libold_and_new.so")), "ok\n");
}

TEST_P(MuslHost, ShowsItsPluginsToGdb) {
  if (is_emulated()) GTEST_SKIP() << "gdb cannot run an emulated program";
  const std::string output =
      debug_at("libc_stdout", {program(), "one_libc", fixture_path("hosts"), output_path("root/lib")});
  EXPECT_CONTAINS(output, "#0  libc_stdout () at fixtures/hosts/libc_user.c:");
  EXPECT_CONTAINS(output, "exited normally");
}

TEST_P(MuslHost, IsJudgedAlikeByTheCommand) {
  if (is_emulated()) GTEST_SKIP() << "only a native run of the suites builds the command";
  utsname machine{};
  uname(&machine);
  const auto check = [&](const std::string& plugin) {
    return run({output_path("../") + machine.machine + "/bin/dlgraft", "check", fixture_path(plugin), "--host",
                program(), "--search", output_path("root/lib")});
  };
  const Finished good = check("hosts/libcxx_plugin.so");
  EXPECT_EQ(good.status, 0) << good;
  EXPECT_CONTAINS(check("musl/libhandlers.so").out, "undefined symbol: host_note");
  EXPECT_EQ(check("musl/libold_and_new.so").status,
            run_scenario("check", fixture_path("musl/libold_and_new.so")).status != 0);
}

TEST(StaticMuslHost, CleansUpInItsFirstFrameHoweverItsLibrariesAreOrdered) {
  if (is_emulated()) GTEST_SKIP() << "Debian has no musl-gcc for another CPU";
  const Finished finished =
      run({fixture_path("installed/cleanup_host"), fixture_path("elf/unwinding/libexceptions.so")},
          {.environment = {"LD_LIBRARY_PATH=" + output_path("root/lib")}});
  EXPECT_EQ(finished.out, "cleaned up\n-1\n") << finished;
}

TEST(GoHost, GivesInitialExecDataToItsOwnThreads) {
  if (is_emulated()) GTEST_SKIP() << "Debian has no musl-gcc for another CPU";
  const std::string plugin = fixture_path("elf/tls_models/libinitial_exec_large.so");
  const Finished finished = run({output_path("languages/go_plain"), "threads", plugin, "check"});
  EXPECT_EQ(finished.out, "ok\nok\nok\nok\nok\nok\nok\nok\n") << finished;
}

}  // namespace
}  // namespace dlgraft::test
