// The commands' --bridge, and what the generator of export tables makes of a glibc that has moved on.
#include "bridge/hosts.h"

namespace dlgraft::test {
namespace {

const std::string counter = built("libcounter_for_musl.so");

TEST(BridgeOption, LetsACommandLoad) {
  EXPECT_EQ(run_dlgraft({"call", counter, "count_up", "--bridge", "--returns", "int"}).out, "1\n");
  EXPECT_EQ(run_dlgraft({"load", counter, "--bridge", "--host", "/bin/sh"}).status, 0);
  const TemporaryFolder cache;
  EXPECT_EQ(run_dlgraft({"prepare", built("libfor_musl.so"), "--bridge", "--cache", cache.path()}).status, 0);
}

TEST(BridgeOption, ServesAnUnmodifiedProgram) {
  const Words program{"--", built("glibc_host"), counter, "say_hello"};
  Words words{"run"};
  words.insert(words.end(), program.begin(), program.end());
  EXPECT_CONTAINS(run_dlgraft(words).err, "--bridge");
  words.insert(words.begin() + 1, "--bridge");
  EXPECT_EQ(run_dlgraft(words).out, "hello\n");

  // Under RTLD_LAZY, what is missing is named at its call.
  const Finished lazy = run_dlgraft({"run", "--bridge", "--", built("glibc_host"), built("future/sinpi.so"), "use"});
  EXPECT_CONTAINS(lazy.err, "called an undefined symbol: sinpi\n  the bridge to an older glibc leaves it out");
}

TEST(BridgeOption, MakesCheckTellWhatIsBridgedAndWhatIsMissing) {
  const Finished good = run_dlgraft({"check", built("libfor_musl.so"), "--bridge", "--strict", "--json"});
  EXPECT_EQ(
      run({"jq", "-c", R"(.problems[] | [.severity, .code, (.symbols | index("regcomp") != null, index("puts"))])"},
          {.input = good.out})
          .out,
      "[\"note\",\"bridged\",true,null]\n");
  EXPECT_EQ(good.status, 0) << good;

  const Finished bad = run_dlgraft({"check", built("future/getpgrp.so"), "--bridge"});
  EXPECT_EQ(bad.status, 1);
  EXPECT_CONTAINS(bad.out, "later than glibc 2.43");
}

TEST(BridgeOption, ShowsInDepsAndExplain) {
  const std::string tree = run_dlgraft({"deps", counter, "--bridge"}).out;
  EXPECT_CONTAINS(tree, "/libc.so.6");
  EXPECT_CONTAINS(tree, "/libm.so.6");
  const auto follow = [](const std::string& name) {
    return run_dlgraft({"explain", built("libfor_musl.so"), "--bridge", "--follow", name}).out;
  };
  EXPECT_CONTAINS(follow("regcomp"), "the bridge from musl to glibc");
  EXPECT_CONTAINS(follow("pthread_cond_init"), "version GLIBC_2.");
  EXPECT_LACKS(follow("pthread_cond_init"), "GLIBC_2.2.5");
}

Finished generate_table(const std::string& compiler, const std::string& output) {
  return run({"python3", output_path("libexec/dlgraft-static-exports"), "--cc", compiler, "-o", output});
}

// On a glibc that has given a function a new version, this fails until the generator is told what became of the old.
TEST(OldVersions, AreAllKnownToTheGenerator) {
  const TemporaryFolder folder;
  const Finished finished = generate_table("gcc", folder / "table.c");
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(finished.err, "");
}

TEST(OldVersions, AreServedOrWarnedOfWhenGlibcReplacesThem) {
  const TemporaryFolder folder;
  std::string source;
  for (const std::string name : {"sqrtf", "cfsetispeed", "cbrt"}) {
    for (const std::string version : {"@GLIBC_2.17", "@@GLIBC_2.99"}) {
      const std::string own = name + std::to_string(version.size());
      source += "void " + own + "(void) {} __asm__(\".symver " + own + "," + name + version + "\");\n";
    }
  }
  const std::string script =
      folder.write("map", "GLIBC_2.17 { global: sqrtf; cfsetispeed; cbrt; local: *; }; GLIBC_2.99 {};");
  ASSERT_EQ(
      run({"gcc", "-shared", folder.write("m.c", source), "-Wl,--version-script=" + script, "-o", folder / "libm.so.6"})
          .status,
      0);
  const Finished finished = generate_table("gcc -B" + folder.path(), folder / "table.c");
  EXPECT_EQ(finished.err, "warning: cbrt@GLIBC_2.17 is left out: today's version may have another ABI\n");
  EXPECT_CONTAINS(read_file(folder / "table.c"), "at_dlgraft_static_old_cfsetispeed");
}

}  // namespace
}  // namespace dlgraft::test
