// Calls of the loader from where a lock may be held: malloc, callbacks, signal handlers, forks and glibc's own loads.
#include <iconv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <csignal>
#include <filesystem>
#include <mutex>

#include "elf/host.h"
#include "glibc/scenario.h"
#include "glibc/synthetic.h"
#include "glibc/worker.h"

namespace dlgraft::test {
namespace {

SCENARIO_SUITE(Allocator);
SCENARIO_SUITE(Reentry);
SCENARIO_SUITE(Forking);

std::string small_plugin() { return elf_fixture("link_options/libbfd.so"); }

// Repeats a job on a thread of its own.
std::jthread repeating(std::function<void()> job) {
  return std::jthread([job = std::move(job)](const std::stop_token& stop) {
    while (!stop.stop_requested()) job();
  });
}

int walk(const Loader& loader, std::function<int(dl_phdr_info&)> visit) {
  return loader.iterate(
      [](dl_phdr_info* info, size_t, void* context) { return (*static_cast<decltype(visit)*>(context))(*info); },
      &visit);
}

SCENARIO(Allocator, LookupsFromInsideItCallItNoMore) {
  for (const char* host : {"allocator/shared", "allocator/archive"}) {
    EXPECT_PRINTS(run_built({elf_fixture(host), loader.name, "look-up", small_plugin(), "check"}), "ok 0\n");
  }
}

SCENARIO(Allocator, LoadsFromInsideEachOfItsCalls) {
  if (!loader.has(Difference::malloc_may_load)) return;
  const TemporaryFolder folder;
  const auto enter = [&](const std::string& outer, const std::string& inner, const std::string& cache = "") {
    return run_built({elf_fixture("allocator/archive"), loader.name, "enter", outer, inner, cache});
  };
  const std::string user = fixture_path("faults/libplugin.so");
  const std::string base = fixture_path("faults/libbase.so");
  EXPECT_PRINTS(enter(user, base), "loads, never calls malloc\n");
  EXPECT_PRINTS(enter(SyntheticLibrary("a").needs(base).needs("libabsent.so").write(folder), base), "fails, ok\n");
  EXPECT_PRINTS(run_built({elf_fixture("allocator/shared"), loader.name, "enter", folder / "a", base, ""}),
                "fails, never calls malloc\n");
  if (is_emulated()) GTEST_SKIP() << "the rest takes hundreds of forks";
  EXPECT_PRINTS(enter(SyntheticLibrary("b").needs(base).refers("slot", "absent").write(folder), user), "fails, ok\n");
  EXPECT_PRINTS(enter(user, base, folder / "cache"), "loads, ok\n");
  EXPECT_PRINTS(enter(user, user, folder / "cache"), "loads, ok\n");
  const std::string dll = fixture_path("windows/faults_plugin.dll");
  EXPECT_PRINTS(enter(dll, dll), "loads, ok\n");
  EXPECT_PRINTS(enter(dll, fixture_path("windows/basic.dll")), "loads, ok\n");
}

SCENARIO(Reentry, WalksCallbackLooksUpWhileAnotherThreadDoes) {
  const Library library(loader, small_plugin());
  const auto look_up = [&] {
    Dl_info info{};
    EXPECT_NE(loader.locate(library.address("check"), &info), 0);
    EXPECT_NE(loader.find(RTLD_DEFAULT, "qsort"), nullptr);
  };
  const std::jthread other = repeating(look_up);
  for (int round = 0; round < (is_emulated() ? 20 : 300); ++round) {
    walk(loader, [&](const dl_phdr_info& module) {
      Dl_info info{};
      EXPECT_NE(loader.locate(module.dlpi_phdr, &info), 0) << module.dlpi_name;
      return look_up(), 0;
    });
  }
}

SCENARIO(Reentry, CallbacksOfTwoWalksNeverOverlap) {
  const Library library(loader, small_plugin());
  std::atomic<int> inside = 0;
  const auto walk_slowly = [&] {
    walk(loader, [&](const dl_phdr_info&) {
      EXPECT_EQ(++inside, 1);
      usleep(100);
      return --inside;
    });
    usleep(100);
  };
  const std::jthread other = repeating(walk_slowly);
  for (int round = 0; round < 20; ++round) walk_slowly();
}

SCENARIO(Reentry, WalksCallbackWaitsForAThreadThatReopensAndLooksUp) {
  const Library library(loader, small_plugin());
  void* const late = dlsym(dlopen(elf_fixture("link_options/libgold.so").c_str(), RTLD_NOW), "check");
  Worker worker;
  loader.close(loader.must_open("libc.so.6"));
  walk(loader, [&](const dl_phdr_info&) {
    worker.run([&] {
      Dl_info info{};
      EXPECT_NE(loader.locate(late, &info), 0);
      EXPECT_NE(loader.open(nullptr, RTLD_NOW), nullptr);
      EXPECT_TRUE(loader.is_loaded(small_plugin()));
    });
    return 1;
  });
}

SCENARIO(Reentry, WalksCallbackLoadsWhileAnotherThreadDoes) {
  if (!loader.has(Difference::lookups_wait_for_no_load)) return;
  const std::jthread other = repeating([&] { Library(loader, elf_fixture("link_options/libgold.so")).free(); });
  for (int round = 0; round < (is_emulated() ? 3 : 30); ++round) {
    walk(loader, [&](const dl_phdr_info&) { return Library(loader, small_plugin()).check() != "ok"; });
  }
  EXPECT_LACKS(read_file("/proc/self/maps"), small_plugin());
}

SCENARIO(Reentry, LookupsGoOnWhileAnotherThreadIsLinking) {
  if (!loader.has(Difference::lookups_wait_for_no_load)) return;
  const TemporaryFolder folder;
  void* const global =
      loader.must_open(SyntheticLibrary("g").defines("name", "global").write(folder), RTLD_NOW | RTLD_GLOBAL);
  const Library caller(loader, elf_fixture("plain_dlfcn/libcaller.so"));
  void* const late = dlopen(elf_fixture("link_options/libgold.so").c_str(), RTLD_NOW);
  void* const program = loader.open(nullptr, RTLD_NOW);
  static Semaphore entered;
  static Semaphore may_leave;
  const std::jthread linking([&] {
    dlgraft_options* const options = dlgraft_options_new();
    const auto provide = [](const char*, size_t*, void*) -> const void* {
      return entered.post(), may_leave.wait(), nullptr;
    };
    dlgraft_options_set_provider(options, provide, nullptr);
    EXPECT_EQ(dlgraft_load_library("libabsent.so", options, nullptr), nullptr);
    dlgraft_options_free(options);
  });
  entered.wait();
  Dl_info info{};
  Lmid_t space = -1;
  EXPECT_STREQ(caller.call<const char*>("call_dlsym", RTLD_DEFAULT, "name"), "global");
  EXPECT_NE(caller.call<void*>("call_dlsym", RTLD_NEXT, "layer"), nullptr);
  EXPECT_NE(caller.call<void*>("call_dlsym", RTLD_DEFAULT, "dlmopen"), nullptr);
  EXPECT_NE(loader.find(global, "name"), nullptr);
  EXPECT_NE(loader.locate(loader.find(late, "check"), &info), 0);
  EXPECT_NE(loader.locate(caller.address("layer"), &info), 0);
  EXPECT_EQ(loader.info(global, RTLD_DI_LMID, &space), 0);
  std::array<char, PATH_MAX> origin{};
  EXPECT_EQ(loader.info(program, RTLD_DI_ORIGIN, origin.data()), 0);
  EXPECT_EQ(origin.data(), std::filesystem::canonical("/proc/self/exe").parent_path());
  EXPECT_EQ(walk(loader, [&](const dl_phdr_info& module) { return module.dlpi_addr == uintptr_t(info.dli_fbase); }), 1);
  may_leave.post();
  // The caller's lookup has bound it to the provider.
  loader.close(global);
  EXPECT_TRUE(loader.is_loaded(folder / "g"));
}

SCENARIO(Reentry, TimerSignalLooksUpInTheMiddleOfAnyCall) {
  if (!loader.has(Difference::lookups_wait_for_no_load)) return;
  static const Loader* used = &loader;
  static const Library library(loader, small_plugin());
  static void* const late = dlsym(dlopen(elf_fixture("link_options/libgold.so").c_str(), RTLD_NOW), "check");
  static std::atomic<int> signals = 0;
  static std::atomic<int> mistakes = 0;
  const auto look_up = [](int) {
    Dl_info info{};
    void* const function = library.find("check");
    mistakes += !used->locate(late, &info) || !used->locate(function, &info) || !used->find(RTLD_DEFAULT, "qsort");
    const auto is_it = [](dl_phdr_info* module, size_t, void* base) -> int {
      return module->dlpi_addr == uintptr_t(base);
    };
    mistakes += used->iterate(is_it, info.dli_fbase) != 1;
    ++signals;
  };
  struct sigaction action {};
  action.sa_handler = look_up;
  action.sa_flags = SA_RESTART;
  sigaction(SIGUSR1, &action, nullptr);
  // Not pthread_kill: after a fork, qemu may leave glibc the parent's id for this thread.
  const pid_t self = gettid();
  const std::jthread timer = repeating([&] {
    const int before = signals;
    syscall(SYS_tgkill, getpid(), self, SIGUSR1);
    for (int pauses = 0; signals == before && pauses < 1000; ++pauses) usleep(20);
  });
  while (signals < (is_emulated() ? 100 : 3000)) {
    Library(loader, elf_fixture("tls_models/libinitial_exec.so")).free();
    for (int round = 0; round < 2000; ++round) loader.iterate([](dl_phdr_info*, size_t, void*) { return 1; }, nullptr);
  }
  EXPECT_EQ(mistakes, 0);
}

// The initialiser does what takes glibc's load lock, which the other thread holds while it waits for that initialiser.
SCENARIO(Reentry, InitializerThatGlibcRunsLoadsWhatAnotherThreadIsInitializing) {
  static const Loader* used = &loader;
  static std::string slow;
  static Semaphore entered;
  static const Library destructor(loader, elf_fixture("unloading/libthread_destructor.so"));
  const auto initialize = [] {
    entered.post();
    usleep(100000);
    destructor.check("touch");
    iconv_close(iconv_open("KOI8-R", "UTF-8"));
    host_note("initialised");
  };
  const auto load = [] { used->must_open(slow), host_note("loaded"); };
  const TemporaryFolder folder;
  slow = SyntheticLibrary("slow").with_routines(initialize, nullptr).write(folder);
  Semaphore may_end;
  const std::jthread other([&] { loader.must_open(slow), may_end.wait(); });
  entered.wait();
  System::loader.must_open(SyntheticLibrary("module").with_routines(load, nullptr).write(folder));
  EXPECT_EQ(take_notes(), "initialised loaded");
  may_end.post();
}

int forks() { return is_emulated() ? 4 : 40; }

SCENARIO(Forking, ChildLoadsWhileAnotherThreadLooksUp) {
  const std::jthread other = repeating([&] { loader.find(RTLD_DEFAULT, "qsort"); });
  for (int round = 0; round < forks(); ++round) {
    EXPECT_EQ(status_of_child([&] { return Library(loader, small_plugin()).check() != "ok"; }), 0);
  }
}

SCENARIO(Forking, ChildOfAProcessInWhichAnotherThreadIsWalking) {
  for (const Loader* walker : {&System::loader, &loader}) {
    Semaphore entered;
    Semaphore may_leave;
    const std::jthread other(
        [&] { walk(*walker, [&](dl_phdr_info&) { return entered.post(), may_leave.wait(), 1; }); });
    entered.wait();
    EXPECT_EQ(status_of_child([&] { return loader.find(RTLD_DEFAULT, "qsort") == nullptr; }), 0);
    if (loader.has(Difference::child_of_fork_can_always_load)) {
      EXPECT_EQ(status_of_child([&] { return Library(loader, small_plugin()).check() != "ok"; }), 0);
    }
    may_leave.post();
  }
}

SCENARIO(Forking, ChildLoadsWhileAnotherThreadOpensAndClosesWithGlibc) {
  if (is_emulated()) GTEST_SKIP() << "qemu's own lock on paths does not survive a fork among threads";
  if (!loader.has(Difference::child_of_fork_can_always_load)) return;
  const TemporaryFolder folder;
  const std::string path = SyntheticLibrary("passing").write(folder);
  const std::string plain = SyntheticLibrary("plain").defines("name", "plain").write(folder);
  const std::jthread other = repeating([&] { dlclose(dlopen(path.c_str(), RTLD_NOW)); });
  for (int round = 0; round < 200; ++round) {
    EXPECT_EQ(status_of_child([&] { return Library(loader, plain).find("name") == nullptr; }), 0);
  }
}

SCENARIO(Forking, HandlerTakesALockThatAnotherThreadHoldsAroundItsLoads) {
  static std::mutex mutex;
  pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  const std::jthread other = repeating([&] {
    usleep(100);
    const std::lock_guard lock(mutex);
    Library(loader, small_plugin()).free();
  });
  for (int round = 0; round < forks(); ++round) {
    EXPECT_EQ(status_of_child([&] { return Library(loader, small_plugin()).check() != "ok"; }), 0);
  }
}

}  // namespace
}  // namespace dlgraft::test
