// What `dlgraft run` does about static TLS, hardened processes and static programs.
#include <sys/stat.h>

#include "run/programs.h"

namespace dlgraft::test {
namespace {

const std::string tls_host = fixture_path("run/tls/host");
const std::string tls_20k = fixture_path("run/tls/lib20000.so");
const std::string tls_30k = fixture_path("run/tls/lib30000.so");
const std::string hardened = fixture_path("run/hardened");
const std::string spare = "glibc.rtld.optional_static_tls=";

RunSettings with_tunables(const std::string& tunables) { return {.environment = {"GLIBC_TUNABLES=" + tunables}}; }

TEST(StaticTls, TheErrorNamesAFlagThatIsEnough) {
  for (const auto& [library, bytes] :
       {std::pair(tls_20k, "24576"), std::pair(fixture_path("run/tls/libaligned.so"), "16384")}) {
    const Finished refused = run_dlgraft({"run", tls_host, library});
    EXPECT_CONTAINS(refused.out, "start the program with `dlgraft run --static-tls " + std::string(bytes) + "`");
    EXPECT_LACKS(refused.out, "DLGRAFT_STATIC_TLS");
    EXPECT_EQ(run_dlgraft({"run", "--static-tls", bytes, tls_host, library}).out, "ok\n");
  }
}

TEST(StaticTls, TheTunableServesAsUnderGlibc) {
  const RunSettings tuned = with_tunables(spare + "1:" + spare + "51200:glibc.malloc.arena_max=2");
  EXPECT_EQ(run({tls_host, tls_20k, tls_30k}, tuned).out, "ok\nok\n");
  EXPECT_EQ(run_dlgraft({"run", tls_host, "clearenv", tls_20k, tls_30k}, tuned).out, "ok\nok\n");
}

TEST(StaticTls, HoldsForChildrenAndWithAReport) {
  const Finished finished =
      run_dlgraft({"run", "--report", "--static-tls", "32768", "sh", "-c", "\"$0\" \"$1\"; true", tls_host, tls_30k});
  EXPECT_EQ(finished.out, "ok\n");
  EXPECT_CONTAINS(finished.err, tls_30k + " (1 mapped)");
}

TEST(StaticTls, GlibcOpensNoPlugin) {
  const Finished finished =
      run_dlgraft({"run", "--static-tls", "32768", tls_host, tls_30k}, {.environment = {"LD_DEBUG=files"}});
  EXPECT_EQ(finished.out, "ok\n");
  EXPECT_CONTAINS(finished.err, "dynamically loaded by");
  EXPECT_LACKS(finished.err, "file=" + tls_30k);
}

TEST(StaticTls, AnUnloadMakesRoomForALargerLibrary) {
  EXPECT_EQ(run_dlgraft({"run", "--static-tls", "32768", tls_host, tls_20k, "close", tls_30k}).out, "ok\nok\n");
  const Finished crowded = run_dlgraft({"run", "--static-tls", "32768", tls_host, tls_20k, tls_30k});
  EXPECT_CONTAINS(crowded.out, "--static-tls 65536");
  // That is the room in one piece, without what the reserve has besides.
  const size_t left = crowded.out.rfind(' ', crowded.out.find(" bytes are left") - 1);
  EXPECT_LE(std::stoi(crowded.out.substr(left)), 32768 - 20000) << crowded;
}

TEST(StaticTls, ALinkedHostIsToldOfTheMacroAndTheTunable) {
  const Finished refused = run_dlgraft({"load", tls_20k});
  EXPECT_CONTAINS(refused.err, "in the host, or start the program with GLIBC_TUNABLES=" + spare + "24576 ");
  EXPECT_EQ(run_dlgraft({"load", tls_20k}, with_tunables(spare + "24576")).status, 0);
}

TEST(StaticTls, WorksWithPreparedImagesAndInAHardenedProcess) {
  const TemporaryFolder cache;
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(run_dlgraft({"run", "--static-tls=32768", "--cache", cache.path(), tls_host, tls_30k}).out, "ok\n");
  }
  EXPECT_EQ(run_dlgraft({"run", "--static-tls=32768", hardened, tls_host, tls_30k}).out, "ok\n");
}

TEST(StaticTls, TheFlagKeepsOtherTunablesAndLowersNothing) {
  const Words command{"run", "--static-tls", "0x2000", "printenv", "GLIBC_TUNABLES"};
  EXPECT_EQ(run_dlgraft(command, with_tunables(spare + "99:glibc.malloc.arena_max=2")).out,
            "glibc.malloc.arena_max=2:" + spare + "8192\n");
  EXPECT_EQ(run_dlgraft(command, with_tunables(spare + "65536")).out, spare + "65536\n");
}

TEST(StaticTls, TheFlagRefusesWhatIsNoSize) {
  for (const char* bytes : {"67108865", "-1", "8k", "99999999999999999999"}) {
    const Finished finished = run_dlgraft({"run", "--static-tls=" + std::string(bytes), "echo", "ran"});
    EXPECT_EQ(finished.status, 2) << finished;
    EXPECT_EQ(finished.out, "");
  }
}

TEST(StaticTls, CtypesUsesTheTunableUnlessFilesAreRuledOut) {
  const std::string script = R"(
import ctypes, sys
from ctypes import byref, c_char_p, c_void_p
dlgraft = ctypes.CDLL(sys.argv[1])
for name in "options_new", "load_memory", "get_symbol", "error_message":
    getattr(dlgraft, "dlgraft_" + name).restype = c_char_p if name == "error_message" else c_void_p
image = open(sys.argv[2], "rb").read()
for opens_files in False, True:
    options, error = c_void_p(dlgraft.dlgraft_options_new()), c_void_p()
    dlgraft.dlgraft_options_set_open_files(options, opens_files)
    library = dlgraft.dlgraft_load_memory(image, ctypes.c_size_t(len(image)), b"plugin", options, byref(error))
    check = library and ctypes.CFUNCTYPE(c_char_p)(dlgraft.dlgraft_get_symbol(c_void_p(library), b"check", None))
    print((check() if check else dlgraft.dlgraft_error_message(error)).decode())
)";
  const Finished finished =
      run({python, "-c", script, output_path("lib/libdlgraft.so"), tls_30k}, with_tunables(spare + "32768"));
  EXPECT_CONTAINS(finished.out, spare + "32768 in its environment and let the options open files");
  EXPECT_TRUE(finished.out.ends_with("the options allow no file to be opened.\nok\n")) << finished;
}

TEST(Memfd, LetsAHardenedProgramOpenALibraryWithTextRelocations) {
  const Words program{hardened, opener, fixture_path("hardened/libtext.so"), "run"};
  const auto output_with = [&](Words command) {
    command.insert(command.end(), program.begin(), program.end());
    return run_dlgraft(command).out;
  };
  EXPECT_CONTAINS(output_with({"run"}), "memfd");
  EXPECT_EQ(output_with({"run", "--memfd"}), "42\n");
  EXPECT_CONTAINS(output_with({"run", "--memfd", output_path("bin/dlgraft"), "run"}), "memfd");
}

std::string write_script(const TemporaryFolder& folder, const std::string& name, const std::string& interpreter) {
  std::string path = folder.write(name, "#!" + interpreter + "\n");
  chmod(path.c_str(), 0755);
  return path;
}

TEST(StaticProgram, IsNamedInOneLineAndStillRuns) {
  for (const std::string name : {"static", "static_pie"}) {
    const Finished finished = run_dlgraft({"run", name, "hello"}, {.environment = {"PATH=" + fixture_path("run")}});
    EXPECT_EQ(finished.status, 7);
    EXPECT_EQ(finished.out, "hello\n");
    EXPECT_EQ(finished.err, "dlgraft: " + name +
                                ": it is statically linked, so `run` can do nothing for it; running it all the same\n");
  }
}

TEST(MuslProgram, IsNamedInOneLineAndStillRuns) {
  const std::string program = fixture_path("musl/program");
  const Finished finished = run_dlgraft({"run", program, "hello"});
  EXPECT_EQ(finished.status, 7);
  EXPECT_EQ(finished.out, "hello\n");
  EXPECT_EQ(finished.err, "dlgraft: " + program +
                              ": it is built for musl, so `run` can do nothing for it; running it all the same\n");
}

TEST(MuslProgram, RunsAsAChildAndItsSiblingsAreStillServed) {
  const Finished finished = run_dlgraft({"run", "--report", "--static-tls", "4096", "sh", "-c",
                                         "$0 hello; echo $?; python3 -c 'import _ssl'", fixture_path("musl/program")});
  EXPECT_EQ(finished.out, "hello\n7\n") << finished;
  EXPECT_CONTAINS(finished.err, "_ssl.");
  EXPECT_LACKS(finished.err, "Error");
}

TEST(StaticProgram, CountsAsAnInterpreter) {
  const TemporaryFolder folder;
  const std::string interpreter = fixture_path("run/static");
  const std::string direct = write_script(folder, "direct", " " + interpreter + " -x");
  for (const std::string& script :
       {direct, write_script(folder, "nested", direct), write_script(folder, "sought", "/usr/bin/env -S static -x")}) {
    const Finished finished = run_dlgraft({"run", script, "hello"}, {.environment = {"PATH=" + fixture_path("run")}});
    EXPECT_EQ(finished.out, "hello\n");
    EXPECT_CONTAINS(finished.err, script + ": its interpreter " + interpreter + " is statically linked");
  }
}

TEST(StaticProgram, NothingElseIsTakenForOne) {
  const TemporaryFolder folder;
  EXPECT_EQ(run_dlgraft({"run", write_script(folder, "shell", "/bin/sh")}).err, "");
  const Finished through_loader = run_dlgraft({"run", "/usr/bin/ld.so", opener, plugin, "plugin_entry"});
  EXPECT_EQ(through_loader.out + through_loader.err, "42\n");
  // A file that cannot be run hides nothing on PATH.
  copy_to(folder, "true", fixture_path("run/static"));
  EXPECT_EQ(run_dlgraft({"run", "true"}, {.environment = {"PATH=" + folder.path() + ":/usr/bin:/bin"}}).err, "");
  const Finished endless = run_dlgraft({"run", write_script(folder, "endless", folder / "endless")});
  EXPECT_EQ(endless.status, 1);
  EXPECT_LACKS(endless.err, "statically");
}

}  // namespace
}  // namespace dlgraft::test
