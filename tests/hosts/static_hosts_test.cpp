// Programs that were linked from an installed prefix, with the linker's warnings as errors.
#include <dlgraft/status.h>

#include <set>
#include <sstream>

#include "support/expect.h"
#include "support/files.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

Finished run_host(const std::string& host, const std::string& scenario) {
  // A cross build has Debian's libraries in a folder of its own.
  return run_built({fixture_path("installed/" + host), scenario, fixture_path("hosts"), output_path("debian/lib"),
                    fixture_path("windows")},
                   {.timeout_seconds = 60});
}

std::string output_of(const std::string& host, const std::string& scenario) {
  const Finished finished = run_host(host, scenario);
  EXPECT_EQ(finished.status, 0) << finished;
  return finished.out;
}

size_t size_of(const std::string& host) { return read_file(fixture_path("installed/" + host)).size(); }

constexpr const char* cxx_report = "sum 1092, destroyed 9, from the plugin 2.5\n";

class InstalledHost : public testing::TestWithParam<std::string> {
 protected:
  static std::string output(const std::string& scenario) { return output_of(GetParam(), scenario); }
};

// The last is a dynamic program with libdlgraft.a, which shows what the right answers are.
INSTANTIATE_TEST_SUITE_P(, InstalledHost, testing::Values("static", "static_pie", "elf_static", "archive"),
                         [](const auto& host) { return host.param; });

TEST_P(InstalledHost, NeedsNoSharedDlgraftOrCxxRuntime) {
  const std::string headers = run({"readelf", "-ld", fixture_path("installed/" + GetParam())}).out;
  EXPECT_EQ(headers.find("INTERP") != std::string::npos, GetParam() == "archive") << headers;
  EXPECT_LACKS(headers, "libdlgraft");
  EXPECT_LACKS(headers, "libstdc++");
}

TEST_P(InstalledHost, RunsZlib) { EXPECT_EQ(output("zlib"), "1 4000 0 cbf43926\n"); }
TEST_P(InstalledHost, RunsSqlite) { EXPECT_EQ(output("sqlite"), "7.0\n"); }
TEST_P(InstalledHost, RunsOpenSsl) { EXPECT_EQ(output("openssl"), "ba7816bf8f01cfea 1\n"); }
TEST_P(InstalledHost, RunsAStaticArchive) { EXPECT_EQ(output("object_code"), "8\n"); }
TEST_P(InstalledHost, RunsCxxWithThreadsAndExceptions) { EXPECT_EQ(output("cxx"), cxx_report); }

TEST_P(InstalledHost, GivesEachNamespaceItsOwnCxxRuntime) {
  EXPECT_EQ(output("cxx_in_namespaces"), std::string(cxx_report) + cxx_report);
}

TEST_P(InstalledHost, SharesItsOwnLibc) { EXPECT_EQ(output("one_libc"), "errno 1\nstdout 1\nmalloc 1\ncbrt 3\n"); }

TEST_P(InstalledHost, GivesInitialExecDataToOldAndNewThreads) {
  EXPECT_EQ(output("initial_exec"), "initial value\ninitial value\ninitial value\n");
}

TEST_P(InstalledHost, ForgetsTheHandlersOfAnUnloadedPlugin) { EXPECT_EQ(output("unload"), "exit handler\nforked\n"); }
TEST_P(InstalledHost, ServesOldSymbolVersions) {
  EXPECT_EQ(output("old_versions"), "1024 2.718 0 /\n7 10002 10002\n/tmp/file\n");
}

TEST_P(InstalledHost, HonoursAnAllowList) {
  const Finished finished = run_host(GetParam(), "allow_list");
  EXPECT_EQ(finished.status, DLGRAFT_ERROR_IMPORT_DENIED) << finished;
  EXPECT_CONTAINS(finished.err, "malloc");
  EXPECT_LACKS(finished.err, "memcpy");
}

using StaticHost = InstalledHost;

TEST_F(StaticHost, RefusesAnOldVersionWithAnotherAbi) {
  const Finished finished = run_host("static", "old_abi");
  EXPECT_EQ(finished.status, DLGRAFT_ERROR_UNRESOLVED_IMPORT) << finished;
  EXPECT_CONTAINS(finished.err, "totalorder");
  EXPECT_CONTAINS(finished.err, "GLIBC_2.25");
}

TEST_F(StaticHost, InCxxCatchesWhatItsPluginThrows) {
  for (const std::string form : {"static", "static-pie"}) {
    const Finished finished = run_built(
        {fixture_path("installed/cxx_" + form), fixture_path("hosts/libcxx_plugin.so"), output_path("debian/lib")});
    EXPECT_EQ(finished.out, "42\nfrom the plugin\n") << finished;
  }
}

TEST_F(StaticHost, HasTheNameServiceOnlyWhenAsked) {
  EXPECT_EQ(output_of("static", "name_service"), "none, 0 none, EAI_FAIL\n");
  EXPECT_EQ(output_of("name_service", "name_service"), "found, 0 root, address\n");
}

TEST_F(StaticHost, ACutDownTableServesItsPluginAndNoMore) {
  EXPECT_EQ(output_of("cut_down", "cxx"), cxx_report);
  const Finished finished = run_host("cut_down", "one_libc");
  EXPECT_EQ(finished.status, DLGRAFT_ERROR_UNRESOLVED_IMPORT) << finished;
  EXPECT_CONTAINS(finished.err, "dlgraft-static-exports");
  EXPECT_LT(size_of("cut_down"), size_of("static"));
}

TEST_F(StaticHost, ACutDownTableSavesATenth) { EXPECT_LT(size_of("cut_down"), size_of("static") * 9 / 10); }

TEST_F(StaticHost, MayNameItsOwnAllocatorAfterThePackage) {
  EXPECT_EQ(output_of("own_allocator", "cxx"), cxx_report);
  EXPECT_CONTAINS(read_file(fixture_path("installed/own_allocator")), "bump_heap");
}

TEST_F(StaticHost, TheGeneratorSaysWhatIsWrong) {
  const std::string generator = output_path("stage/libexec/dlgraft-static-exports");
  const Finished lost = run({generator, fixture_path("hosts/libuser.so")});
  EXPECT_EQ(lost.status, 1);
  EXPECT_CONTAINS(lost.err, "needs 'libcounter.so.1', which was not found");
  const Finished bad = run({generator, source_path("Makefile")});
  EXPECT_EQ(bad.status, 1);
  EXPECT_CONTAINS(bad.err, "Makefile");
  EXPECT_LACKS(bad.err, "Traceback");
}

using ElfOnlyHost = InstalledHost;

TEST_F(ElfOnlyHost, RunsElfLibraries) {
  EXPECT_EQ(output_of("elf_archive", "zlib"), "1 4000 0 cbf43926\n");
  EXPECT_EQ(output_of("elf_archive", "cxx"), cxx_report);
}

TEST_F(StaticHost, LoadsADll) { EXPECT_EQ(output_of("static", "dll"), "loaded\n"); }

TEST_F(ElfOnlyHost, SaysWhyItRefusesADll) {
  EXPECT_EQ(output_of("archive", "dll"), "loaded\n");
  for (const char* host : {"elf_archive", "elf_static"}) {
    const Finished finished = run_host(host, "dll");
    EXPECT_EQ(finished.status, DLGRAFT_ERROR_UNSUPPORTED) << finished;
    EXPECT_CONTAINS(finished.err, "plugin.dll: it is a Windows DLL, and this host was linked without the PE backend");
  }
}

TEST_F(ElfOnlyHost, IsSmall) {
#ifdef __aarch64__
  // The block of thunks fills the largest page, and both it and the end of RELRO are aligned as far.
  constexpr size_t padding = 3 * 65536;
#else
  constexpr size_t padding = 0;
#endif
  EXPECT_LT(size_of("elf_archive"), 900'000 + padding);
}

TEST_F(ElfOnlyHost, HasEveryPublicFunction) {
  const auto functions_of = [](const std::string& archive) {
    const std::string listing = run({"readelf", "-sW", output_path("stage/lib/" + archive)}).out;
    std::set<std::string> names;
    std::istringstream lines(listing);
    for (std::string line; std::getline(lines, line);) {
      const bool is_public = line.find("FUNC    GLOBAL DEFAULT") != std::string::npos;
      if (const size_t name = line.find(" dlgraft_"); is_public && name != std::string::npos)
        names.insert(line.substr(name));
    }
    return names;
  };
  EXPECT_TRUE(functions_of("libdlgraft-elf.a").contains(" dlgraft_guarded_call"));
  EXPECT_EQ(functions_of("libdlgraft-elf.a"), functions_of("libdlgraft.a"));
}

using CountingHost = InstalledHost;

TEST_F(CountingHost, SeesNoCallOfItsAllocatorInAnElfLoad) {
  const auto calls = [](const std::string& cache) {
    return run_built({fixture_path("hosts/counting_host"), cache, "libz.so.1", "libsqlite3.so.0"},
                     {.environment = {"LD_LIBRARY_PATH=" + output_path("debian/lib")}})
        .out;
  };
  EXPECT_EQ(calls(""), "0\n0\n");
  const TemporaryFolder cache;
  EXPECT_LACKS(calls(cache.path()), "prepared");
  EXPECT_EQ(calls(cache.path()), "0 prepared\n0 prepared\n");
}

using Example = InstalledHost;

TEST_F(Example, PluginHost) {
  EXPECT_EQ(run_built({output_path("examples/plugin_host"), output_path("examples/plugins")}).out,
            "libgreeter1.so: hello\nlibgreeter2.so: good morning\nlibgreeter2.so: good night\n");
  const Finished others = run_built({output_path("examples/plugin_host"), fixture_path("hosts")});
  EXPECT_CONTAINS(others.out, "liblibc_user.so is no greeter");
  EXPECT_CONTAINS(others.out, "cannot load " + fixture_path("hosts/libclient.so"));
}

TEST_F(Example, Embedded) { EXPECT_EQ(run_built({output_path("examples/embedded")}).out, "good morning\n"); }

TEST_F(Example, HotReload) {
  const std::string greeter = output_path("examples/plugins/libgreeter");
  const Finished finished = run_built({output_path("examples/hot_reload")},
                                      {.input = greeter + "1.so\n" + greeter + "3.so\n" + greeter + "2.so\n"});
  EXPECT_CONTAINS(finished.out, "hello\nkeeping the old build: " + greeter + "3.so");
  EXPECT_CONTAINS(finished.out, "\nhello\ngood morning\n");
}

}  // namespace
}  // namespace dlgraft::test
