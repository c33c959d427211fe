// The tests that cannot run under a sanitizer, and why. Only a sanitized build links this file.
#include <fnmatch.h>
#include <gtest/gtest.h>

extern "C" [[gnu::weak]] void __tsan_init();
extern "C" [[gnu::weak]] void __lsan_disable();
extern "C" [[gnu::weak]] void __lsan_enable();

namespace dlgraft::test {
namespace {

enum class Under { both, address, thread };

struct Skip {
  Under sanitizer;
  const char* pattern;  // for SUITE.TEST
  const char* reason;
};

constexpr Skip skips[] = {
    {Under::both, "Failures.*", "a sanitizer stands in for the functions that this test must replace"},
    {Under::both, "Allocator/*", "a sanitizer stands in for the functions that this test must replace"},
    {Under::both, "Unmodified/*", "it must come before any preloaded library"},
    {Under::both, "*/LinkedHostsWrapper.*", "it wraps dlopen too, and then dlgraft calls no wrapper"},
    {Under::both, "ArchiveInAModule/*", "it cannot come into a process by dlopen"},
    {Under::both, "Answers/*.LibraryForAHigherIsaLevel*", "it does not run under qemu"},
    {Under::both, "Answers/dlgraft.BacktraceSymbols*", "its wrapper of that function asks glibc alone"},
    {Under::both, "Reentry/*.TimerSignal*", "the arena is on the heap, which a signal handler must not use"},
    {Under::address, "Forking/*", "its malloc may stay locked in the child of a fork"},
    {Under::both, "Checkers.*", "neither checker runs beside another sanitizer"},
    {Under::address, "Threads/*.ChildLoadsAfterAForkAtAnyMoment*", "its malloc may stay locked in the child of a fork"},
    {Under::both, "*.OneWithoutRelocations*ItsOwnAddress", "it keeps that address for its shadow memory"},
    {Under::both, "Symbols/*.IndirectFunctionsResolveAfter*", "the test's memcpy is the sanitizer's, and not libc's"},
    {Under::both, "Dlfcn/*.DladdrOutsideLoadedLibraries", "the test's qsort_r is the sanitizer's, and not libc's"},
    {Under::both, "Dlfcn/glibc.Deepbind*", "it refuses glibc's RTLD_DEEPBIND"},
    {Under::both, "RandomGraphs.*", "it refuses glibc's RTLD_DEEPBIND"},
    {Under::both, "PlainNames/glibc.SiblingByTheCallersRunpath", "glibc takes it for the caller of dlopen"},
    {Under::both, "RealLibraries/dlgraft.CxxPluginOnLibstdcxxFromACHost", "it brings libstdc++ into every host"},
    {Under::both, "Load.MapsItsOwnCopyOfWhatTheCommandLinks", "it brings libstdc++ into the command"},
    {Under::both, "Load.KeepsAndUsesPreparedImages", "it brings libm into the command"},
    {Under::both, "Bundle.ProgramsThatAreStarted*", "it must come before any preloaded library"},
    {Under::both, "CheckAllow.CoversTheHostsOwn*", "it must come before any preloaded library"},
    {Under::both, "Reports.OfAJobThatRunsOutOfMemory*", "it needs more address space than the test leaves"},
    {Under::both, "Unwinding/*.InAHostWithoutASharedLibgcc", "it brings libgcc_s into every host"},
    {Under::both, "Faults.AStackOverflowIsSurvived",
     "it is not told of the spare stack that an overflow is handled on"},
    {Under::both, "InsideDlls.HardwareFaults", "it is not told of the spare stack that an overflow is handled on"},
    {Under::thread, "Threads/*.LoadLookUpThrowAndFreeAtOnce", "it cannot see the locks of glibc's dlclose"},
    {Under::thread, "Tls/*.InitialExecWhileThreadsComeAndGo", "the test's own atomics are not instrumented"},
    {Under::both, "InstalledHost.*", "sanitizers cannot be linked into static programs"},
    {Under::both, "StaticHost.*", "sanitizers cannot be linked into static programs"},
    {Under::both, "ElfOnlyHost.*", "they are built from an installed prefix, which has no sanitizer"},
    {Under::both, "CountingHost.*", "a sanitized build has its arena on the heap"},
    {Under::both, "Arena.*", "a sanitized build has its arena on the heap"},
    {Under::both, "Example.*", "the examples are built from an installed prefix, which has no sanitizer"},
};

// These run, but unload a library that leaves its own memory behind, under glibc's loader too.
constexpr const char* leaky_tests[] = {
    "Symbols/*.HostOpensAndClosesLibrariesThroughoutLoads", "Search/*.DefaultFoldersCanBeRuledOut",
    "Unloading/*.WaitsForThreadLocalDestructors",           "RealLibraries/*.OpensslDigests*",
    "Unwinding/*.ByAnUnwinderThatTheHostOpensLater",
};
bool is_in_leaky_test = false;
// So does this one, in the suite's own process, where the leaks of other tests must still be found.
constexpr std::string_view leaky_test_in_process = "OpensslDigestsAndEncrypts";

class Skipper : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    const Under own = __tsan_init != nullptr ? Under::thread : Under::address;
    const std::string name = std::string(test.test_suite_name()) + "." + test.name();
    for (const char* pattern : leaky_tests) is_in_leaky_test |= fnmatch(pattern, name.c_str(), 0) == 0;
    if (test.name() == leaky_test_in_process && __lsan_disable != nullptr) __lsan_disable();
    for (const auto& [sanitizer, pattern, reason] : skips) {
      if ((sanitizer == Under::both || sanitizer == own) && fnmatch(pattern, name.c_str(), 0) == 0) {
        GTEST_SKIP() << name << ": " << reason;
      }
    }
  }

  void OnTestEnd(const testing::TestInfo& test) override {
    is_in_leaky_test = false;
    if (test.name() == leaky_test_in_process && __lsan_enable != nullptr) __lsan_enable();
  }
};

[[gnu::constructor]] void add_skipper() { testing::UnitTest::GetInstance()->listeners().Append(new Skipper); }

}  // namespace
}  // namespace dlgraft::test

// A scenario's own process asks this as it ends.
extern "C" int __lsan_is_turned_off() { return dlgraft::test::is_in_leaky_test; }
