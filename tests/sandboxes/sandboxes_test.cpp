// The lists of system calls here are those of docs/sandboxes.md.
#include <dlfcn.h>
#include <dlgraft/status.h>

#include <csignal>
#include <sstream>

#include "support/debugger.h"
#include "support/expect.h"
#include "support/files.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

using Words = std::vector<std::string>;

const std::string for_memory = "mmap mprotect munmap brk";
const std::string for_exceptions = " futex";
const std::string for_descriptor = for_memory + " newfstatat fstat pread64 madvise fstatfs";
// The hosts have $ORIGIN in their run path.
const std::string for_path = for_descriptor + " openat close readlink readlinkat";
const std::string for_dll = " madvise gettid getpid prlimit64 arch_prctl";

const std::string counter = fixture_path("hosts/v1/libcounter.so.1");
const std::string user = fixture_path("hosts/libuser.so");
const std::string cxx_plugin = fixture_path("hosts/libcxx_plugin.so");
const std::string dll = fixture_path("windows/plugin.dll");
constexpr int killed = 128 + SIGSYS;

// Besides `calls`, the host may only print its answer and exit.
Finished confined(const std::string& host, const std::string& calls, const Words& arguments) {
  Words command{fixture_path("confined/" + host)};
  std::istringstream words(calls.empty() ? "" : calls + " write exit_group");
  for (std::string call; words >> call;) command.insert(command.end(), {"-a", call});
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run(command);
}

std::string answer(const Finished& finished) {
  EXPECT_EQ(finished.status, 0) << finished;
  return finished.out;
}

std::string libstdcxx_path() {
  Dl_info info{};
  dladdr(dlsym(RTLD_NEXT, "__cxa_demangle"), &info);
  return info.dli_fname;
}

TEST(Seccomp, TheFilterKills) {
  EXPECT_EQ(confined("c_host", "mmap munmap brk", {counter}).status, killed);
  EXPECT_EQ(confined("c_host", for_memory, {"-s", "path", counter}).status, killed);
  EXPECT_EQ(confined("c_host", for_memory, {"-g", counter}).status, killed);
}

TEST(Seccomp, MemoryLoadIsTheFirstCall) {
  EXPECT_EQ(answer(confined("c_host", for_memory, {counter})), "8\n");
  EXPECT_EQ(answer(confined("c_host", for_memory, {"-n", counter})), "8\n");
}

TEST(Seccomp, AProviderSuppliesDependencies) {
  EXPECT_EQ(answer(confined("c_host", for_memory, {"-n", user, counter})), "101\n");
}

TEST(Seccomp, CxxPluginOnTheHostsRuntime) {
  EXPECT_EQ(answer(confined("cxx_host", for_memory + for_exceptions, {cxx_plugin})), "42\n");
  EXPECT_EQ(answer(confined("cxx_host", for_memory + for_exceptions, {"-n", cxx_plugin})), "42\n");
}

TEST(Seccomp, CxxPluginWithItsRuntimeFromMemory) {
  EXPECT_EQ(answer(confined("math_host", for_memory + for_exceptions, {"-n", cxx_plugin, libstdcxx_path()})), "42\n");
}

TEST(Seccomp, DllFromMemory) {
  EXPECT_EQ(answer(confined("c_host", for_memory + for_dll, {dll})), "42\n");
  EXPECT_EQ(answer(confined("c_host", for_memory + for_dll, {"-n", dll})), "42\n");
}

TEST(Seccomp, ADllsPathOnAnotherDriveTouchesNoDisk) {
  EXPECT_EQ(answer(confined("c_host", for_memory + for_dll, {fixture_path("windows/opener.dll")})), "-1\n");
}

TEST(Seccomp, FailuresAreErrors) {
  const auto status = [](const Words& arguments) { return confined("c_host", for_memory, arguments).status; };
  EXPECT_EQ(status({source_path("Makefile")}), DLGRAFT_ERROR_BAD_IMAGE);
  EXPECT_EQ(status({fixture_path("hosts/libclient.so")}), DLGRAFT_ERROR_UNRESOLVED_IMPORT);
  EXPECT_EQ(status({"-x", user}), DLGRAFT_ERROR_MISSING_DEPENDENCY);
  EXPECT_EQ(status({"-x", fixture_path("hosts/libold_abi.so")}), DLGRAFT_ERROR_MISSING_DEPENDENCY);
  EXPECT_EQ(status({"-x", "-s", "path", dll}), DLGRAFT_ERROR_FILE_NOT_FOUND);
}

TEST(Seccomp, OtherKindsOfLoad) {
  EXPECT_EQ(answer(confined("c_host", for_descriptor, {"-s", "descriptor", counter})), "8\n");
  EXPECT_EQ(answer(confined("c_host", for_descriptor + for_dll, {"-s", "descriptor", dll})), "42\n");
  EXPECT_EQ(answer(confined("c_host", for_path, {"-s", "path", counter})), "8\n");
  EXPECT_EQ(answer(confined("c_host", for_path + for_exceptions, {"-s", "path", cxx_plugin})), "42\n");
  EXPECT_EQ(answer(confined("c_host", for_memory + " memfd_create getpid close", {"-g", counter})), "8\n");
}

TEST(Seccomp, StaticArchivesNeedNoFurtherCall) {
  const std::string archive = fixture_path("hosts/libcounter.a");
  EXPECT_EQ(answer(confined("c_host", for_memory, {archive})), "8\n");
  EXPECT_EQ(answer(confined("c_host", for_descriptor, {"-s", "descriptor", archive})), "8\n");
  EXPECT_EQ(answer(confined("c_host", for_path, {"-s", "path", archive})), "8\n");
}

TEST(Seccomp, ThroughAMemfd) {
  const std::string for_memfd = " memfd_create prlimit64 ftruncate pwrite64 fcntl close";
  EXPECT_EQ(answer(confined("c_host", for_memory + for_memfd, {"-m", counter})), "8\n");
  EXPECT_EQ(answer(confined("c_host", for_memory + for_dll + for_memfd, {"-m", dll})), "42\n");
}

TEST(Seccomp, Archives) {
  const TemporaryFolder folder;
  const auto pack = [&](const std::string& way) {
    const std::string path = folder / way.substr(2);
    run({"python3", source_path("fixtures/archives/pack.py"), path, way, "plugin.so=" + user,
         "libcounter.so.1=" + counter});
    return path;
  };
  for (const std::string& zip : {pack("--align=4096"), pack("--method=stored")}) {
    EXPECT_EQ(answer(confined("c_host", for_path, {"-s", "path", zip + "!/plugin.so"})), "101\n");
    EXPECT_EQ(answer(confined("c_host", for_memory, {"-x", "-s", "zip", zip})), "101\n");
    // The host has $ORIGIN in its run path.
    EXPECT_EQ(answer(confined("c_host", for_memory + " readlink readlinkat", {"-s", "zip", zip})), "101\n");
  }
  const std::string deflated = pack("--method=deflated");
  EXPECT_EQ(confined("c_host", for_memory, {"-x", "-s", "zip", deflated}).status, DLGRAFT_ERROR_UNSUPPORTED);
  EXPECT_EQ(answer(confined("c_host", for_path, {"-s", "zip", deflated})), "101\n");
}

class SelfContainedHost : public testing::TestWithParam<const char*> {};

TEST_P(SelfContainedHost, RunsItsBundleHardenedInAnEmptyRoot) {
  const TemporaryFolder root;
  const Finished finished = run({fixture_path("bundled/self_contained_host"), GetParam(), root.path()});
  if (finished.status == 101) GTEST_SKIP() << "this system cannot confine the host: " << finished.err;
  EXPECT_EQ(answer(finished), "42.0\nsum 1092, destroyed 9, from the plugin 2.5\n");
  const Finished refused = run({fixture_path("bundled/self_contained_host"), GetParam(), root.path(), "no-memfd"});
  EXPECT_EQ(refused.status, DLGRAFT_ERROR_PERMISSION_DENIED);
  EXPECT_CONTAINS(refused.err, "dlgraft_options_set_use_memfd");
}
INSTANTIATE_TEST_SUITE_P(, SelfContainedHost, testing::Values("prctl", "seccomp"));

TEST(Debugger, SeesAnImageFromAnArchive) {
  const TemporaryFolder folder;
  run({"python3", source_path("fixtures/archives/pack.py"), folder / "app.zip", "plugin.so=" + counter});
  EXPECT_CONTAINS(debug_at("counter_next", {fixture_path("confined/c_host"), "-g", "-s", "zip", folder / "app.zip"}),
                  "#0  counter_next () at fixtures/hosts/counter.c:");
}

TEST(Seccomp, TheGuidesExample) {
  const auto given = [](const std::string& path) {
    return run({output_path("examples/sandboxed")}, {.input = read_file(path)});
  };
  EXPECT_EQ(answer(given(output_path("examples/plugins/libgreeter2.so"))), "good morning\n");
  EXPECT_CONTAINS(given(counter).err, "not on the allow-list");
}

TEST(EmptyRoot, LoadsFromMemoryAndDescriptors) {
  const TemporaryFolder root;
  const Finished first = confined("c_host", "", {"-r", root.path(), "-n", user, counter});
  if (first.status == 101) GTEST_SKIP() << "this system allows neither chroot nor user namespaces: " << first.err;
  EXPECT_EQ(answer(first), "101\n");
  EXPECT_EQ(answer(confined("c_host", "", {"-r", root.path(), "-s", "descriptor", counter})), "8\n");
  EXPECT_EQ(answer(confined("cxx_host", "", {"-r", root.path(), "-n", cxx_plugin})), "42\n");
  EXPECT_EQ(answer(confined("c_host", "", {"-r", root.path(), dll})), "42\n");
  EXPECT_EQ(confined("c_host", "", {"-r", root.path(), "-s", "path", counter}).status, DLGRAFT_ERROR_FILE_NOT_FOUND);
}

TEST(Debugger, SeesAnImageFromMemory) {
  const std::string output = debug_at("counter_next", {fixture_path("confined/c_host"), "-g", counter});
  EXPECT_CONTAINS(output, "#0  counter_next () at fixtures/hosts/counter.c:");
  EXPECT_CONTAINS(output, " in main ");
}

TEST(Debugger, SeesThePluginsOfAStaticHost) {
  for (const std::string host : {"static", "static_pie"}) {
    EXPECT_CONTAINS(debug_at("libc_stdout", {fixture_path("installed/" + host), "one_libc", fixture_path("hosts")}),
                    "#0  libc_stdout () at fixtures/hosts/libc_user.c:");
  }
}

}  // namespace
}  // namespace dlgraft::test
