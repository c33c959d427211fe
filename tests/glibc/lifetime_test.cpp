// Initialisers, finalisers and unloading.
#include <unistd.h>

#include <algorithm>

#include "elf/host.h"
#include "glibc/lifetime.h"
#include "glibc/scenario.h"
#include "glibc/synthetic.h"
#include "glibc/worker.h"

namespace dlgraft::test {
namespace {

SCENARIO_SUITE(Initializers);
SCENARIO_SUITE(Unloading);

std::string announcer(const std::string& name) { return elf_fixture("initializers/lib" + name + ".so"); }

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

}  // namespace
}  // namespace dlgraft::test
