// What a command that runs on glibc makes of files that are built for musl.
#include <sys/stat.h>
#include <sys/utsname.h>

#include <filesystem>

#include "command/command.h"

namespace dlgraft::test {
namespace {

class Musl : public testing::Test {
 protected:
  Musl() { uname(&machine_); }

  std::string cpu() const { return machine_.machine; }
  std::string loader() const { return "/lib/ld-musl-" + cpu() + ".so.1"; }
  // A copy of the plugin that needs another name in place of libc.so, which has no more letters.
  std::string needing(const std::string& name) const {
    std::string bytes = read_file(plugin);
    return folder.write(name + "-user.so", bytes.replace(bytes.find("libc.so"), name.size() + 1, name + '\0'));
  }
  // As Alpine lays it out.
  std::string alpine_root() const {
    copy_to(folder, "root" + loader(), loader());
    copy_to(folder, "root/usr/lib/libplugin.so", plugin);
    return folder / "root";
  }

  const std::string plugin = fixture_path("musl/libplugin.so");
  const std::string program = fixture_path("musl/program");
  const TemporaryFolder folder;

 private:
  utsname machine_{};
};

TEST_F(Musl, ALoadNamesTheCause) {
  const std::string musl_folder = std::filesystem::canonical(loader()).parent_path();
  for (const Words& words : {Words{"load", plugin}, {"load", plugin, "--search", musl_folder}, {"load", loader()}}) {
    const Finished finished = run_dlgraft(words);
    EXPECT_EQ(finished.status, 1) << finished;
    EXPECT_CONTAINS(finished.err, "musl, but the host's C library is glibc");
    EXPECT_LACKS(finished.err, "linker script");
  }
}

TEST_F(Musl, CheckJudgesALibraryForItsOwnSystemAndSaysSo) {
  const std::string problems = "[.ok, (.problems[] | .code, .subject)]";
  EXPECT_EQ(query({"check", plugin}, problems), R"([true,"other_libc",null])");
  EXPECT_EQ(query({"check", fixture_path("musl/libunbound.so")}, problems),
            R"([false,"unresolved_import","host_note","other_libc",null])");
  EXPECT_EQ(query({"check", plugin, "--host", program}, problems), "[true]");
  EXPECT_EQ(query({"check", plugin, "--host", "/bin/sh"}, problems), R"([false,"unsupported","libc.so"])");
}

TEST_F(Musl, AStaticProgramWithoutATableIsToldHowToLink) {
  const Finished finished = run_dlgraft({"check", plugin, "--host", fixture_path("musl/static_program")});
  EXPECT_CONTAINS(finished.out, "a static program without an export table");
  EXPECT_LACKS(finished.out, "glibc");
}

TEST_F(Musl, ASysrootTellsTheSystem) {
  const std::string root = alpine_root();
  const std::string needs = "[.libc, .libraries[0].needs[].path]";
  EXPECT_EQ(query({"deps", "libplugin.so", "--sysroot", root}, needs), R"(["musl",")" + root + loader() + R"("])");
  EXPECT_EQ(query({"deps", needing("libm.so"), "--sysroot", root}, needs), R"([null,")" + root + loader() + R"("])");
  EXPECT_CONTAINS(run_dlgraft({"check", system_library("libz.so.1"), "--sysroot", root}).out, "no such file");

  folder.write("root/etc/ld-musl-" + cpu() + ".path", "/opt/lib\n");
  EXPECT_FALSE(run_dlgraft({"check", "libplugin.so", "--sysroot", root}).status == 0);
  copy_to(folder, "root/opt/lib/libplugin.so", plugin);
  EXPECT_EQ(run_dlgraft({"check", "libplugin.so", "--sysroot", root, "--strict"}).status, 0);

  const Finished foreign = run_dlgraft(
      {"check", std::filesystem::canonical("/usr/lib/" + cpu() + "-linux-gnu/libz.so.1"), "--sysroot", root});
  EXPECT_CONTAINS(foreign.out, "it goes through the bridge from glibc to musl");
}

TEST_F(Musl, WithoutMuslOnlyThatIsReported) {
  std::filesystem::create_directory(folder / "empty");
  const Words words{"check", plugin, "--sysroot", folder / "empty"};
  EXPECT_EQ(query(words, "[.problems[].code]"), R"(["missing_dependency"])");
  EXPECT_CONTAINS(run_dlgraft(words).out, "musl is not installed");
}

TEST_F(Musl, DepsAndExplainNameIt) {
  EXPECT_EQ(run_dlgraft({"deps", plugin}).out, plugin + " [built for musl]\n└── libc.so => " + loader() + " [path]\n");
  const Finished explained = run_dlgraft({"explain", plugin, "--symbol", "stdout"});
  EXPECT_CONTAINS(explained.out, " and musl, as if loaded at");
  EXPECT_CONTAINS(explained.out, "ld-musl-");
  EXPECT_EQ(query({"deps", system_library("libz.so.1")}, ".libc"), "glibc");
}

}  // namespace
}  // namespace dlgraft::test
