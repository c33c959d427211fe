// The tests of the shared suites that are about glibc, or that cannot run in a static program, and why.
#include <fnmatch.h>
#include <gtest/gtest.h>
#include <sys/auxv.h>

#include "support/process.h"

namespace dlgraft::test {
namespace {

enum class Where { anywhere, in_static_programs, under_emulation };
using enum Where;

struct Skip {
  const char* pattern;  // for SUITE.TEST
  const char* reason;
  Where where = anywhere;
};

constexpr const char* glibcs_search = "it has glibc's rules of search; MuslSearch has musl's";
constexpr const char* glibcs_unwinding = "it needs backtrace or forced unwinding; MuslUnwinding has the rest";
constexpr const char* host_never_unloads = "it needs the system's loader to unload";
constexpr const char* private_runtime = "the tests' C++ runtime cannot share its data with another copy";
constexpr const char* not_for_musl = "Debian has no build of that library for musl";
constexpr const char* no_versions = "musl has no symbol versions";
constexpr const char* types_by_address = "libc++ tells types apart by address, and the plugin has another copy of it";
constexpr const char* no_shared_libraries = "it needs a shared library that the host has loaded";
constexpr const char* few_objects = "only some of the object files are built for musl";
constexpr const char* by_chance = "musl's loader passes or fails by chance";
constexpr const char* hidden_threads = "qemu does not tell where the lock on the threads is";

constexpr Skip skips[] = {
    {"Allocator/*", "its host wraps glibc's malloc"},
    {"Search/*.Rpath*", glibcs_search},
    {"Search/*.TokensInPathsAndNames", glibcs_search},
    {"Search/*.DefaultFoldersCanBeRuledOut", glibcs_search},
    {"Search/*.EveryLibraryOfGlibcItself", glibcs_search},
    {"Unwinding/*.CLibraryInEveryKindOfHost", glibcs_unwinding},
    {"Unwinding/*.InAHostWithoutASharedLibgcc", glibcs_unwinding},
    {"Unwinding/*.ExceptionsInBothDirections*", glibcs_unwinding},
    {"Unwinding/*.CxxLibraryInEveryKindOfCxxHost", private_runtime},
    {"Unwinding/*.ByAnUnwinderThatTheHostOpensLater", private_runtime},
    {"Symbols/*.HostWithCopyRelocations*", private_runtime},
    {"Symbols/*.LibraryThatTheHostOpenedIsSharedAndKept", host_never_unloads},
    {"PlainNames/*.HandleFromTheSystemLoaderStillWorks", host_never_unloads},
    {"Symbols/*.IndirectFunctionThatNeedsLibm*", "musl's mathematical functions set no errno"},
    {"Tls/*.ErrnoThroughALookup", "musl has no symbol for errno"},
    {"Tls/*.EveryModelHoweverDlgraftIsLinked", "it needs libgomp; MuslTls has the rest"},
    {"ArchiveInAModule/*", "a module that musl opens has no static TLS; MuslTls has the rest"},
    {"Unloading/*.UniqueSymbolIsShared*", "no compiler for musl makes GNU_UNIQUE symbols"},
    {"Unloading/*.FinalizedAtExitBeforeTheHostsLibrary*", "musl runs the host's atexit handlers in another order"},
    {"Reentry/*.CallbacksOfTwoWalksNeverOverlap", "on musl, dl_iterate_phdr holds no lock"},
    {"Threads/musl.TwoInitializersThatLoad*", "musl's loader waits for ever"},
    {"Threads/musl.LoadWaitsForTheInitializerOfAGlobal*", by_chance},
    {"Mapping/musl.SegmentAlignmentAbove*", by_chance},
    {"Tls/musl.LargeBlocksAligned*", by_chance},
    {"Mapping/musl.PackedRelative*", "GNU ld packs no relocations for aarch64", under_emulation},
    {"Dlfcn/*.DlinfoOfTheHostsModules", "without a vDSO, musl's list ends with itself", under_emulation},
    {"Tls/*.BlocksAreReclaimed*", "the emulator's own memory would count", under_emulation},
    {"Tls/*.InitialValues*", hidden_threads, under_emulation},
    {"Tls/*.InitialExecLoadedByAThread*", hidden_threads, under_emulation},
    {"Tls/*.InitialExecWhileThreads*", hidden_threads, under_emulation},
    {"Tls/*.VariablesOfAnotherLibrary*", hidden_threads, under_emulation},
    {"Threads/*.LoadLookUpThrowAndFree*", hidden_threads, under_emulation},
    {"Threads/*.ChildLoadsAfterAForkAtAnyMoment*", hidden_threads, under_emulation},
    {"Reentry/*.TimerSignalLooksUp*", hidden_threads, under_emulation},
    {"Staying/*.NothingThatIsClosedWhile*", hidden_threads, under_emulation},
    {"Staying/*.LibraryThatAWalkIsIn*", hidden_threads, under_emulation},

    {"InstalledHost.RunsSqlite/*", not_for_musl},
    {"InstalledHost.RunsOpenSsl/*", not_for_musl},
    {"InstalledHost.ServesOldSymbolVersions/*", no_versions},
    {"StaticHost.RefusesAnOldVersion*", no_versions},
    {"StaticHost.HasTheNameServiceOnly*", "musl's name service is always there"},
    {"StaticHost.InCxxCatchesWhat*", types_by_address},
    {"StaticHost.ACutDownTableSavesATenth", "the bridge from glibc needs much of musl in any case"},
    {"ElfOnlyHost.IsSmall", "the archive has a C++ runtime in it"},
    {"CountingHost.*", "its host wraps glibc's malloc"},
    {"Plugins.ThousandsOfLookups*", "it needs libstdc++'s thousands of functions"},
    {"PreparedAndLdCache.*", "musl has no ld.so.cache"},
    {"Prepared.AnotherCpuOrPageSize*", "musl's search does not depend on the CPU's level"},
    {"Archives.ZlibIsLoadedOnFirstNeed*", "zlib is linked in, or Debian has none for musl"},
    {"Memory.ExceptionsLeaveIt", types_by_address, in_static_programs},
    {"Prepared.EverythingThatDependsOn*", types_by_address, in_static_programs},
    {"Prepared.GivesTheSameMemory*", no_shared_libraries, in_static_programs},
    {"Namespaces.APluginCanHaveANewer*", "it needs libstdc++'s symbol versions"},
    {"Namespaces.ShareOneCout*", no_shared_libraries, in_static_programs},
    {"Namespaces.SeeNeitherTheHosts*", host_never_unloads},
    {"Providing.ALibraryThatTheHostOpened*", no_shared_libraries, in_static_programs},

    {"CompiledOnce.StandardContainers", few_objects},
    {"CompiledOnce.UnwindEntries*", few_objects},
    {"CompiledOnce.AVariableThatCannotBeShared*", few_objects},
    {"CompiledOnce.WhatOnlyALinkerKnows", few_objects},
    {"*.*Lto*", few_objects},
    {"Compiled.ExceptionsInBothDirections/*", types_by_address, in_static_programs},
    {"CompiledOnce.HelpersThat*", "a static program has no libgcc_s to tell it about the processor",
     in_static_programs},
    {"DebianArchive.*", not_for_musl},
    {"ObjectCommand.*", "the command needs glibc"},
};

class Skipper : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    const std::string name = std::string(test.test_suite_name()) + "." + test.name();
    for (const auto& [pattern, reason, where] : skips) {
      if ((where == in_static_programs && getauxval(AT_BASE) != 0) || (where == under_emulation && !is_emulated()))
        continue;
      if (fnmatch(pattern, name.c_str(), 0) == 0) GTEST_SKIP() << name << ": " << reason;
    }
  }
};

[[gnu::constructor]] void add_skipper() { testing::UnitTest::GetInstance()->listeners().Append(new Skipper); }

}  // namespace
}  // namespace dlgraft::test
