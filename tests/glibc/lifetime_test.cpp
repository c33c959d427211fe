// Initialisers, finalisers and unloading, also with threads and fork.
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <deque>

#include "elf/host.h"
#include "glibc/scenario.h"
#include "glibc/synthetic.h"
#include "glibc/worker.h"

namespace dlgraft::test {
namespace {

SCENARIO_SUITE(Initializers);
SCENARIO_SUITE(Unloading);
SCENARIO_SUITE(Threads);

std::string announcer(const std::string& name) { return elf_fixture("initializers/lib" + name + ".so"); }
std::string unloading(const std::string& name) { return elf_fixture("unloading/lib" + name + ".so"); }

// A library that notes +X when it is initialised, and -X when it is finalised.
template <char Name>
SyntheticLibrary noted() {
  return SyntheticLibrary({Name})
      .with_name(DT_RUNPATH, "$ORIGIN")
      .with_routines(
          [] {
            host_note(std::string{'+', Name}.c_str());
          },
          [] {
            host_note(std::string{'-', Name}.c_str());
          });
}

// A library whose initialiser and finaliser do what a scenario gives them to do.
std::function<void()> on_initialize;
std::function<void()> on_finalize;
SyntheticLibrary hooked() {
  return SyntheticLibrary("libhooked.so")
      .with_name(DT_RUNPATH, "$ORIGIN")
      .defines("name", "hooked")
      .with_routines([] { on_initialize ? on_initialize() : void(); }, [] { on_finalize ? on_finalize() : void(); });
}

SCENARIO(Initializers, OrderWithinALibraryAndTheProcesssArguments) {
  setenv("SET_AFTER_THE_START", "1", 1);
  Library library(loader, announcer("kinds"));
  EXPECT_EQ(take_notes(), "DT_INIT init201 init202");
  const std::string command_line = read_file("/proc/self/cmdline");
  EXPECT_EQ(library.variable<int>("seen_argc"), std::count(command_line.begin(), command_line.end(), '\0'));
  EXPECT_EQ(library.variable<char**>("seen_argv")[0], program_invocation_name);
  EXPECT_EQ(library.variable<char**>("seen_envp"), environ);
  library.free();
  EXPECT_EQ(take_notes(), "fini202 fini201 DT_FINI");
}

SCENARIO(Initializers, DiamondAndCycle) {
  const TemporaryFolder folder;
  noted<'d'>().write(folder);
  noted<'c'>().needs("d").write(folder);
  noted<'b'>().needs("d").write(folder);
  Library(loader, noted<'a'>().needs("b").needs("c").write(folder)).free();
  EXPECT_EQ(take_notes(), "+d +c +b +a -a -b -c -d");
  noted<'z'>().needs("x").write(folder);
  noted<'y'>().needs("z").write(folder);
  Library cycle(loader, noted<'x'>().needs("y").write(folder));
  EXPECT_EQ(take_notes(), "+z +y +x");
  cycle.free();
  // Within a cycle, glibc's own order of finalisers changes from release to release.
  const std::string finalized = take_notes();
  EXPECT_TRUE(std::ranges::is_permutation(finalized, std::string("-x -y -z"))) << finalized;
}

SCENARIO(Initializers, InitFirstFlag) {
  const TemporaryFolder folder;
  noted<'b'>().with_tag(DT_FLAGS_1, DF_1_INITFIRST).write(folder);
  noted<'c'>().write(folder);
  const Library library(loader, noted<'a'>().needs("b").needs("c").write(folder));
  EXPECT_EQ(take_notes(), "+b +c +a");
}

SCENARIO(Initializers, MayLoadAndFree) {
  const TemporaryFolder folder;
  const std::string self = hooked().write(folder);
  const std::string other = noted<'o'>().needs(self).write(folder);
  const std::string passing = noted<'p'>().write(folder);
  void* kept = nullptr;
  on_initialize = [&] {
    host_note("begin");
    loader.close(loader.must_open(self));
    loader.close(loader.must_open(other));
    kept = loader.must_open(passing);
    host_note("end");
  };
  on_finalize = [&] { loader.close(kept); };
  Library library(loader, self);
  EXPECT_EQ(take_notes(), "begin +o -o +p end");
  library.free();
  EXPECT_EQ(take_notes(), "-p");
  EXPECT_FALSE(loader.is_loaded(passing));
}

SCENARIO(Initializers, FinalizerFindsWhatGoesWithItUntilThatHasEnded) {
  const TemporaryFolder folder;
  const std::string caller = elf_fixture("plain_dlfcn/libcaller.so");
  SyntheticLibrary("b").defines("below", "b").write(folder);
  hooked().needs(caller).needs("b").write(folder);
  const std::string top =
      SyntheticLibrary("a").with_name(DT_RUNPATH, "$ORIGIN").needs("libhooked.so").defines("above", "a").write(folder);
  void* const handle = loader.must_open(top, RTLD_NOW | RTLD_GLOBAL);
  const auto call_dlsym = reinterpret_cast<const char* (*)(void*, const char*)>(loader.find(handle, "call_dlsym"));
  on_finalize = [&] {
    for (const char* name : {"above", "name", "below"}) {
      const char* const found = call_dlsym(RTLD_DEFAULT, name);
      host_note(found != nullptr ? found : "none");
    }
  };
  loader.close(handle);
  EXPECT_EQ(take_notes(), "none hooked b");
}

SCENARIO(Initializers, LoadOfALibraryThatIsMappedButWaitsItsTurn) {
  const TemporaryFolder folder;
  const std::string waiting = noted<'w'>().write(folder);
  on_initialize = [&] {
    loader.must_open(waiting);
    host_note("loaded");
  };
  const Library library(loader, noted<'a'>().needs(waiting).needs(hooked().write(folder)).write(folder));
  EXPECT_EQ(take_notes(), "+w loaded +a");
}

SCENARIO(Initializers, ExceptionFailsTheLoad) {
  const TemporaryFolder folder;
  const std::string path = hooked().needs(noted<'b'>().write(folder)).write(folder);
  on_initialize = [] { throw std::runtime_error("no licence"); };
  if (!loader.has(Difference::exception_from_an_initializer_is_an_error)) return;
  EXPECT_CONTAINS(loader.refusal(path), "no licence");
  EXPECT_EQ(std::uncaught_exceptions(), 0);
  EXPECT_EQ(take_notes(), "+b -b");
  on_initialize = nullptr;
  EXPECT_EQ(loader.refusal(path), "");
}

SCENARIO(Initializers, FinalizerMayLoad) {
  const TemporaryFolder folder;
  const std::string other = noted<'o'>().write(folder);
  on_finalize = [&] { loader.close(loader.must_open(other)); };
  Library(loader, hooked().write(folder)).free();
  EXPECT_EQ(take_notes(), "+o -o");
}

SCENARIO(Unloading, WaitsForTheLastHandleAndRunsAtexitHandlers) {
  Library first(loader, announcer("top"));
  Library second(loader, announcer("top"));
  Library base(loader, announcer("base"));
  EXPECT_EQ(take_notes(), "+base +top");
  first.free();
  EXPECT_EQ(take_notes(), "");
  second.free();
  EXPECT_EQ(take_notes(), "-top atexit:top");
  base.free();
  EXPECT_EQ(take_notes(), "-base atexit:base");
  EXPECT_LACKS(read_file("/proc/self/maps"), "/initializers/");
}

SCENARIO(Unloading, WhatIsStillLoadedIsFinalizedAtExit) {
  for (const std::string form :
       {"shared", "archive", "archive_gold", "archive_lld", "archive_mold", "indirect", "dlopen"}) {
    EXPECT_PRINTS(loader.run_host("c_host_" + form, {"load", announcer("top")}),
                  "+base\n+top\natexit:top\natexit:base\n-top\n-base\n");
  }
}

SCENARIO(Unloading, FinalizedAtExitBeforeTheHostsLibraryThatItUses) {
  // A preloaded library comes before dlgraft in glibc's order.
  EXPECT_PRINTS(
      loader.run_host("c_host_shared", {"load", announcer("top")},
                      {.environment = {"LD_PRELOAD=" + announcer("base"), "ASAN_OPTIONS=verify_asan_link_order=0"}}),
      "+base\n+top\natexit:top\n-top\n-base\natexit:base\n");
}

SCENARIO(Unloading, NodeleteByFlagAndByMode) {
  EXPECT_PRINTS(loader.run_host("c_host_shared", {"load", announcer("nodelete"), "free", announcer("nodelete"), "load",
                                                  announcer("nodelete")}),
                "+nodelete\natexit:nodelete\n-nodelete\n");
  loader.close(loader.must_open(announcer("top"), RTLD_NOW | RTLD_NODELETE));
  EXPECT_EQ(take_notes(), "+base +top");
  EXPECT_TRUE(loader.is_loaded(announcer("base")));
}

SCENARIO(Unloading, ForkHandlersGo) {
  Library library(loader, unloading("fork_handlers"));
  EXPECT_EQ(status_of_child([] { return 0; }), 0);
  EXPECT_EQ(take_notes(), "prepare parent");
  library.free();
  EXPECT_EQ(status_of_child([] { return 0; }), 0);
  EXPECT_EQ(take_notes(), "");
}

SCENARIO(Unloading, UniqueSymbolsStartAfresh) {
  EXPECT_EQ(Library(loader, unloading("unique")).call("increment"), 1);
  EXPECT_EQ(Library(loader, unloading("unique")).call("increment"),
            loader.has(Difference::unique_symbols_do_not_pin) ? 1 : 2);
}

SCENARIO(Unloading, UniqueSymbolIsSharedByLocalLibrariesAndKeepsItsOwnerForThem) {
  Library owner(loader, unloading("unique"));
  Library sharer(loader, unloading("unique_too"));
  EXPECT_EQ(owner.call("increment"), 1);
  EXPECT_EQ(sharer.call("increment"), 2);
  EXPECT_EQ(sharer.find("_ZZ12shared_countvE5count"), owner.address("_ZZ12shared_countvE5count"));
  owner.free();
  EXPECT_EQ(sharer.call("increment"), 3);
  sharer.free();
  EXPECT_EQ(loader.is_loaded(unloading("unique")), !loader.has(Difference::unique_symbols_do_not_pin));
}

SCENARIO(Unloading, WaitsForThreadLocalDestructors) {
  for (const char* name : {"thread_destructor", "thread_destructor_static"}) {
    SCOPED_TRACE(name);
    Library library(loader, unloading(name));
    void* const code = library.address("touch");
    {
      Worker worker;
      worker.run([&] { library.check("touch"); });
      library.free();
      EXPECT_EQ(take_notes(), "");
      EXPECT_TRUE(is_readable(code));
    }
    if (loader.has(Difference::unloads_when_the_last_thread_destructor_has_run)) {
      EXPECT_EQ(take_notes(), "~thread_local ~library");
      EXPECT_LACKS(read_file("/proc/self/maps"), unloading(name));
    } else {
      EXPECT_EQ(take_notes(), "~thread_local");
      Library(loader, unloading(name)).free();
      take_notes();
    }
  }
}

SCENARIO(Unloading, MainThreadsThreadLocalDestructorsRunAtExit) {
  const std::string library = unloading("thread_destructor");
  for (const char* host : {"c_host_shared", "cxx_host_shared"}) {
    EXPECT_PRINTS(loader.run_host(host, {"load", library, "call", "touch", "free", library}),
                  "ok\n~thread_local\n~library\n");
  }
}

SCENARIO(Unloading, LibraryThatOthersHaveBoundToStays) {
  const TemporaryFolder folder;
  void* const provider = loader.must_open(noted<'p'>().defines("name", "here").write(folder), RTLD_NOW | RTLD_GLOBAL);
  Library user(loader, noted<'u'>().refers("slot", "name").write(folder));
  loader.close(provider);
  EXPECT_EQ(take_notes(), "+p +u");
  EXPECT_STREQ(user.variable<char*>("slot"), "here");
  user.free();
  EXPECT_EQ(take_notes(), "-u -p");
}

SCENARIO(Unloading, DependencyThatHasBoundToItsUserKeepsIt) {
  const TemporaryFolder folder;
  const std::string below = noted<'b'>().refers("slot", "name").write(folder);
  Library top(loader, noted<'t'>().needs(below).defines("name", "top").write(folder));
  Library dependency(loader, below);
  top.free();
  EXPECT_EQ(take_notes(), "+b +t");
  EXPECT_STREQ(dependency.variable<char*>("slot"), "top");
  dependency.free();
  if (!loader.is_dlgraft() && !glibc_finalizes_users_first()) GTEST_SKIP() << "this glibc has another order";
  EXPECT_EQ(take_notes(), "-t -b");
}

SCENARIO(Unloading, SiblingThatIsBoundToWithoutBeingNeededOutlastsItsUser) {
  const TemporaryFolder folder;
  noted<'p'>().defines("name", "provided").write(folder);
  noted<'u'>().refers("slot", "name").write(folder);
  Library(loader, noted<'t'>().needs("p").needs("u").write(folder)).free();
  EXPECT_EQ(take_notes(), "+u +p +t -t -u -p");
}

SCENARIO(Unloading, FinalizerStillFindsASiblingThatGoesWithIt) {
  const TemporaryFolder folder;
  const std::string caller = elf_fixture("plain_dlfcn/libcaller.so");
  const std::string sibling = SyntheticLibrary("sibling").defines("beside", "here").write(folder);
  Library library(loader, hooked().needs(caller).needs(sibling).write(folder));
  const auto find = reinterpret_cast<char* (*)(void*, const char*)>(library.address("call_dlsym"));
  on_finalize = [&] { host_note(find(RTLD_NEXT, "beside") != nullptr ? "found" : "lost"); };
  library.free();
  EXPECT_EQ(take_notes(), "found");
}

SCENARIO(Unloading, FileThatIsReplacedWhileItsLibraryIsOpen) {
  const TemporaryFolder folder;
  const std::string path = SyntheticLibrary("libplugin.so").defines("edition", "old").write(folder);
  const Library old(loader, path);
  ASSERT_EQ(std::rename(SyntheticLibrary("new").defines("edition", "new").write(folder).c_str(), path.c_str()), 0);
  EXPECT_STREQ(&Library(loader, path).variable<char>("edition"),
               loader.has(Difference::a_path_means_the_file_that_is_there_now) ? "new" : "old");
  EXPECT_STREQ(&old.variable<char>("edition"), "old");
}

SCENARIO(Unloading, RebuiltFileReloadsWithItsNewContents) {
  const TemporaryFolder folder;
  const std::string path = folder / "libplugin.so";
  for (const std::string edition : {"one", "two", "six"}) {
    write_file(path, SyntheticLibrary("").defines("edition", edition).bytes());
    EXPECT_EQ(&Library(loader, path).variable<char>("edition") + std::string(), edition);
  }
}

SCENARIO(Unloading, CxxRuntimeOfACHostComesAndGoes) {
  const std::string plugin = elf_fixture("cxx_runtime/libplugin.so");
  EXPECT_PRINTS(loader.run_host("c_host_shared", {"load", plugin, "call", "check", "call", "print_255", "free", plugin,
                                                  "load", plugin, "call", "check", "call", "print_255"}),
                "ok\n255\nok\nok\n255\nok\n");
}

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
