// Loads, initialisers and finalisers among threads, and across fork and exit.
#include <unistd.h>
#include <atomic>
#include <deque>
#include "elf/host.h"
#include "glibc/lifetime.h"
#include "glibc/scenario.h"
#include "glibc/synthetic.h"
#include "glibc/worker.h"

namespace dlgraft::test {
namespace {

SCENARIO_SUITE(Threads);

SCENARIO(Threads, LoadLookUpThrowAndFreeAtOnce) {
  const int rounds = is_emulated() ? 15 : 150;
  std::deque<std::thread> threads;
  for (int number = 0; number < 8; ++number) {
    threads.emplace_back([&, number] {
      for (int round = 0; round < rounds; ++round) {
        const Library thrower(loader, elf_fixture("unwinding/libexceptions.so"));
        EXPECT_EQ(thrower.check("throw_and_catch"), "ok");
        const Library user(
            loader, elf_fixture(number % 2 ? "tls_models/libdynamic_user.so" : "tls_models/libdescriptor_user.so"));
        EXPECT_EQ(*user.call<int*>("others_counter_address"), 42);
        const Library fixed(loader, elf_fixture("tls_models/libinitial_exec.so"));
        EXPECT_EQ(*fixed.call<int*>("counter_address"), 42);
        Dl_info info{};
        EXPECT_NE(loader.locate(thrower.address("throw_out"), &info), 0);
        // The host's own list changes meanwhile.
        if (number == 0) Library(System::loader, elf_fixture("link_options/libgold.so")).free();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_FALSE(loader.is_loaded(elf_fixture("tls_models/libdynamic.so")));
}

SCENARIO(Threads, NoLoadReturnsBeforeTheInitializerHasFinished) {
  const TemporaryFolder folder;
  const std::string slow = hooked().write(folder);
  const std::string user = SyntheticLibrary("libuser.so").needs(slow).write(folder);
  std::atomic<int> finished = 0;
  on_initialize = [&] {
    usleep(50000);
    ++finished;
  };
  std::deque<std::thread> threads;
  for (int number = 0; number < 6; ++number) {
    threads.emplace_back([&, number] {
      loader.must_open(number % 2 ? slow : user);
      EXPECT_EQ(finished, 1);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

SCENARIO(Threads, LoadWaitsForTheInitializerOfAGlobalLibraryThatItBindsTo) {
  const TemporaryFolder folder;
  Semaphore entered;
  on_initialize = [&] { entered.post(), usleep(50000), host_note("provider"); };
  const std::string provider = hooked().write(folder);
  std::thread other([&] { loader.must_open(provider, RTLD_NOW | RTLD_GLOBAL); });
  entered.wait();
  loader.must_open(noted<'u'>().refers("slot", "name").write(folder));
  other.join();
  EXPECT_EQ(take_notes(), "provider +u");
}

SCENARIO(Threads, InitializersAndFinalizersOfOneFileNeverOverlap) {
  const TemporaryFolder folder;
  const std::string path = hooked().write(folder);
  std::atomic<int> instances = 0;
  on_initialize = [&] { EXPECT_EQ(++instances, 1); };
  on_finalize = [&] {
    usleep(200);
    --instances;
  };
  std::deque<std::thread> threads;
  for (int number = 0; number < 3; ++number) {
    threads.emplace_back([&] {
      for (int round = 0; round < 100; ++round) loader.close(loader.must_open(path));
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(instances, 0);
}

SCENARIO(Threads, InitializerAndFinalizerWaitForAThread) {
  const TemporaryFolder folder;
  const Library thrower(loader, elf_fixture("unwinding/libexceptions.so"));
  const Library variables(loader, elf_fixture("tls_models/libdynamic.so"));
  const Library destructor(loader, unloading("thread_destructor"));
  const auto throw_and_catch = reinterpret_cast<const char* (*)()>(thrower.address("throw_and_catch"));
  const auto check_variables = reinterpret_cast<const char* (*)()>(variables.address("check"));
  int runs = 0;
  on_initialize = on_finalize = [&] {
    Worker().run([&] {
      EXPECT_STREQ(throw_and_catch(), "ok");
      EXPECT_STREQ(check_variables(), "ok");
      ++runs;
      // Each of these would wait for glibc's one lock.
      if (!loader.has(Difference::initializers_block_no_other_thread)) return;
      EXPECT_NE(loader.find(RTLD_DEFAULT, "puts"), nullptr);
      destructor.check("touch");
      EXPECT_EQ(Library(loader, elf_fixture("link_options/libbfd.so")).check(), "ok");
    });
  };
  Library(loader, hooked().write(folder)).free();
  EXPECT_EQ(runs, 2);
}

SCENARIO(Threads, TwoInitializersThatLoadEachOthersLibrary) {
  static const Loader* used = &loader;
  static std::string paths[2];
  const TemporaryFolder folder;
  constexpr auto load = [](int which) {
    usleep(30000);
    used->must_open(paths[which]);
    host_note("done");
  };
  paths[0] = SyntheticLibrary("0").with_routines([] { decltype(load)()(1); }, nullptr).write(folder);
  paths[1] = SyntheticLibrary("1").with_routines([] { decltype(load)()(0); }, nullptr).write(folder);
  std::thread other([&] { loader.must_open(paths[0]); });
  loader.must_open(paths[1]);
  other.join();
  EXPECT_EQ(take_notes(), "done done");
}

SCENARIO(Threads, ChildLoadsAfterAForkDuringAnotherThreadsInitializer) {
  const TemporaryFolder folder;
  const std::string path = hooked().write(folder);
  Semaphore entered;
  Semaphore may_leave;
  on_initialize = [&] {
    entered.post();
    may_leave.wait();
  };
  std::thread loading([&] { loader.must_open(path); });
  entered.wait();
  EXPECT_EQ(status_of_child([&] {
              const bool works = Library(loader, elf_fixture("link_options/libbfd.so")).check() == "ok" &&
                                 Library(loader, elf_fixture("tls_models/libinitial_exec.so")).check() == "ok";
              // The other thread's run of the initialiser will never finish here, and must not be waited for.
              on_initialize = nullptr;
              return works && loader.open(path.c_str(), RTLD_NOW) ? 0 : 1;
            }),
            0);
  may_leave.post();
  loading.join();
}

SCENARIO(Threads, ChildLoadsAfterAForkAtAnyMomentOfAnotherThreadsLoad) {
  // glibc's child may inherit a list that is half changed.
  if (!loader.has(Difference::child_of_fork_can_always_load)) return;
  std::atomic<bool> stop = false;
  std::thread churn([&] {
    while (!stop) Library(loader, elf_fixture("tls_models/libinitial_exec_user.so")).free();
  });
  for (int round = 0; round < (is_emulated() ? 8 : 60); ++round) {
    EXPECT_EQ(status_of_child([&] { return Library(loader, elf_fixture("link_options/libbfd.so")).check() != "ok"; }),
              0);
  }
  stop = true;
  churn.join();
}

SCENARIO(Threads, InitializerMayFork) {
  const TemporaryFolder folder;
  on_initialize = [&] {
    EXPECT_EQ(status_of_child([&] { return Library(loader, elf_fixture("link_options/libbfd.so")).check() != "ok"; }),
              0);
    host_note("forked");
  };
  const Library library(loader, hooked().write(folder));
  EXPECT_EQ(take_notes(), "forked");
}

SCENARIO(Threads, InitializerMayExit) {
  const TemporaryFolder folder;
  on_initialize = [] { std::exit(5); };
  on_finalize = [] { _exit(6); };
  const std::string path = hooked().write(folder);
  EXPECT_EQ(status_of_child([&] { return loader.open(path.c_str(), RTLD_NOW) ? 0 : 1; }), 6);
}

}  // namespace

}  // namespace dlgraft::test
