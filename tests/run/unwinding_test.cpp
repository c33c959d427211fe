// The preload library has an unwinder of its own, and must work beside whichever the program and its plugins bring.
#include <sstream>

#include "run/programs.h"

namespace dlgraft::test {
namespace {

std::string file(const std::string& name) { return fixture_path("run/unwinding/" + name); }

std::string output_of(const std::string& host, Words steps) {
  steps.insert(steps.begin(), {"run", "--", file(host)});
  const Finished finished = run_dlgraft(steps);
  EXPECT_EQ(finished.status, 0) << host << finished;
  return finished.out;
}

std::string refusal_of(const std::string& name) {
  return file(name) + ": an initialiser threw an exception: no licence\n";
}

// libgcc_s comes late to the first. The last is linked to LLVM's unwinder.
const Words all_hosts{"c_host", "cxx_host", "llvm_host"};
// glibc unwinds its own frames with libgcc_s, so beside LLVM's unwinder these cases crash without dlgraft too.
const Words libgcc_hosts{"c_host", "cxx_host"};

TEST(PreloadUnwinding, NeedsNoLibraryButLibc) {
  std::istringstream lines(run({"readelf", "-d", output_path("lib/dlgraft/libdlgraft-preload.so")}).out);
  Words needed;
  for (std::string line; std::getline(lines, line);) {
    if (contains(line, "(NEEDED)") && !contains(line, "[ld-linux")) needed.push_back(line.substr(line.find('[')));
  }
  EXPECT_EQ(needed, Words{"[libc.so.6]"});
}

TEST(PreloadUnwinding, ACProgramGetsLibgccOnlyWithAPluginThatNeedsIt) {
  EXPECT_EQ(output_of("c_host",
                      {"open", plugin, "is_mapped", "libgcc_s", "open", file("libframes.so"), "is_mapped", "libgcc_s"}),
            "opened\nnot mapped\nopened\nmapped\n");
}

TEST(PreloadUnwinding, ACProgramsFirstBacktracePassesThroughACPlugin) {
  EXPECT_EQ(output_of("tracing_host", {file("libcalling_back.so")}), "1\n");
}

TEST(PreloadUnwinding, AnInitialiserThatThrowsIsAnError) {
  for (const std::string& host : all_hosts) {
    for (const std::string name : {"libthrowing.so", "libthrowing_llvm.so"}) {
      EXPECT_EQ(output_of(host, {"open", file(name), "open", file(name), "open", plugin}),
                refusal_of(name) + refusal_of(name) + "opened\n");
    }
  }
}

TEST(PreloadUnwinding, AnInitialiserOpensALibraryWhoseInitialiserThrows) {
  for (const std::string& host : all_hosts) {
    EXPECT_EQ(output_of(host, {"open", file("libopening.so")}), refusal_of("libthrowing.so") + "opened\n");
  }
}

TEST(PreloadUnwinding, AThreadThatEndsInAnInitialiserRunsTheDestructorsAboveDlopen) {
  for (const std::string& host : libgcc_hosts) {
    EXPECT_EQ(output_of(host, {"open", file("libframes.so"), "open_in_thread", file("libexiting.so"), "open_in_thread",
                               file("libcancelling.so"), "open_in_thread", plugin}),
              "opened\nunwound\nexited\nunwound\ncancelled\nopened\nunwound\nreturned\n");
  }
}

TEST(PreloadUnwinding, AnExceptionLeavesAWalkOfTheModules) {
  for (const std::string& host : libgcc_hosts) {
    EXPECT_EQ(output_of(host, {"open", file("libframes.so"), "throw_out_of_walk", "caught", "open_in_thread", plugin}),
              "opened\nunwound\ncaught\nopened\nunwound\nreturned\n");
  }
  EXPECT_EQ(output_of("cxx_host", {"throw_out_of_walk", "before any load"}), "unwound\nbefore any load\n");
}

TEST(PreloadUnwinding, RunningOutOfMemoryIsAnErrorBeforeAndAfterLibgccComes) {
  for (const std::string& host : all_hosts) {
    EXPECT_EQ(output_of(host, {"open_without_memory", "/", "open", plugin, "open_without_memory", "/", "open",
                               file("libframes.so"), "open_without_memory", "/"}),
              "out of memory\nopened\nout of memory\nopened\nout of memory\n");
  }
}

}  // namespace
}  // namespace dlgraft::test
