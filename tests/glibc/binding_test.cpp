// Which file a name means, and which definition a reference gets.
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstring>
#include <thread>

#include "glibc/scenario.h"
#include "glibc/synthetic.h"

extern "C" int host_interposed() { return 1; }
extern "C" int host_protected() { return 1; }

namespace dlgraft::test {
namespace {

SCENARIO_SUITE(Symbols);
SCENARIO_SUITE(Search);

std::string versions(const std::string& file) { return elf_fixture("symbol_versions/" + file); }

// What the slot of a synthetic library points at.
std::string bound(const Library& library, const char* slot = "slot") { return library.variable<const char*>(slot); }

SCENARIO(Symbols, TheHostInterposesUnlessADefinitionIsProtected) {
  const Library library(loader, elf_fixture("symbol_binding/libplain.so"));
  EXPECT_EQ(library.call("call_interposed"), 1);
  EXPECT_EQ(library.call("host_interposed"), 2);
  EXPECT_EQ(library.call("call_protected"), 2);
  EXPECT_EQ(library.call("call_missing"), -1);
  EXPECT_EQ(library.find("hidden"), nullptr);
  EXPECT_EQ(library.find("missing_function"), nullptr);
  EXPECT_EQ(library.find("host_note"), nullptr) << "a handle's lookup leaves the program out";
}

SCENARIO(Symbols, AbsoluteSymbolsGetNoBias) {
  void* const library = loader.must_open(elf_fixture("symbol_binding/libplain.so"));
  EXPECT_EQ(loader.find(library, "absolute"), reinterpret_cast<void*>(0x1234));
  EXPECT_EQ(loader.find(library, "absolute_zero"), nullptr);
  EXPECT_STREQ(loader.last_error(), nullptr);
}

SCENARIO(Symbols, SymbolicLibraryPrefersItsOwn) {
  const TemporaryFolder folder;
  SyntheticLibrary symbolic("libsymbolic.so");
  symbolic.with_tag(DT_SYMBOLIC, 0).defines("host_interposed", "own").refers("slot", "host_interposed");
  EXPECT_EQ(bound(Library(loader, symbolic.write(folder))), "own");
}

SCENARIO(Symbols, BreadthFirstAndWeakCountsAsMuchAsStrong) {
  const TemporaryFolder folder;
  const auto deep = SyntheticLibrary("libdeep.so").defines("a", "deep").defines("b", "deep").write(folder);
  const auto left = SyntheticLibrary("libleft.so").needs(deep).defines("b", "left", STB_WEAK).write(folder);
  const auto right = SyntheticLibrary("libright.so").defines("a", "right").defines("b", "right").write(folder);
  const Library top(
      loader,
      SyntheticLibrary("libtop.so").needs(left).needs(right).refers("to_a", "a").refers("to_b", "b").write(folder));
  EXPECT_EQ(bound(top, "to_a"), "right");
  EXPECT_EQ(bound(top, "to_b"), "left");
  EXPECT_STREQ(&top.variable<char>("a"), "right");
}

SCENARIO(Symbols, FilteesComeBeforeTheirFilter) {
  const TemporaryFolder folder;
  const auto real = SyntheticLibrary("libreal.so").defines("name", "real").write(folder);
  const auto through = [&](const std::string& name, int64_t tag, const std::string& filtee) {
    const auto filter = SyntheticLibrary(name).with_name(tag, filtee).defines("name", "stub").write(folder);
    return SyntheticLibrary("user_of_" + name).needs(filter).refers("slot", "name").write(folder);
  };
  EXPECT_EQ(bound(Library(loader, through("filter.so", DT_FILTER, real))), "real");
  EXPECT_EQ(bound(Library(loader, through("auxiliary.so", DT_AUXILIARY, real))), "real");
  EXPECT_EQ(bound(Library(loader, through("lone_auxiliary.so", DT_AUXILIARY, "libabsent.so"))), "stub");
  EXPECT_CONTAINS(loader.refusal(through("lone_filter.so", DT_FILTER, "libabsent.so")), "libabsent.so");
}

SCENARIO(Symbols, EachUserGetsTheVersionItWasLinkedWith) {
  const Library provider(loader, versions("release2/libprovider.so"));
  EXPECT_EQ(Library(loader, versions("libuser0.so")).call("bound_edition"), 21) << "no version means the oldest";
  EXPECT_EQ(Library(loader, versions("libuser1.so")).call("bound_edition"), 21);
  EXPECT_EQ(Library(loader, versions("libuser2.so")).call("bound_edition"), 22);
}

SCENARIO(Symbols, LookupByVersion) {
  const Library provider(loader, versions("release2/libprovider.so"));
  const auto result_of = [](void* function) { return function ? reinterpret_cast<int (*)()>(function)() : 0; };
  EXPECT_EQ(result_of(provider.find("edition")), 22);
  EXPECT_EQ(result_of(provider.find("edition", "V1")), 21);
  EXPECT_EQ(result_of(provider.find("edition", "V2")), 22);
  EXPECT_EQ(result_of(provider.find("edition", "V3")), 0);
  EXPECT_EQ(result_of(provider.find("withdrawn")), 0);
  EXPECT_EQ(result_of(provider.find("withdrawn", "V1")), 23);
}

SCENARIO(Symbols, VersionThatIsTooNew) {
  const Library provider(loader, versions("release1/libprovider.so"));
  const std::string refusal = loader.refusal(versions("libuser2.so"));
  EXPECT_CONTAINS(refusal, "V2");
  EXPECT_CONTAINS(refusal, "libprovider.so");
  EXPECT_CONTAINS(loader.refusal(versions("libuser2.so"), RTLD_LAZY), "V2");
}

SCENARIO(Symbols, DefinitionWithoutAVersionInterposesOnEveryVersion) {
  const Library provider(loader, versions("release2/libprovider.so"));
  loader.must_open(versions("libinterposer.so"), RTLD_NOW | RTLD_GLOBAL);
  EXPECT_EQ(Library(loader, versions("libuser2.so")).call("bound_edition"), -1);
}

SCENARIO(Symbols, IndirectFunctionsResolveAfterTheirLibraryIsRelocated) {
  setenv("FIXTURE_FAST", "1", 1);
  const Library user(loader, elf_fixture("ifunc/libuser.so"));
  EXPECT_EQ(user.call("call_speed"), 2);
  EXPECT_EQ(user.variable<int (*)()>("pointer_to_speed")(), 2);
  EXPECT_EQ(user.call("speed"), 2);
  EXPECT_EQ(user.find("memcpy"), reinterpret_cast<void*>(std::memcpy));
}

SCENARIO(Symbols, IndirectFunctionThatNeedsLibmInAHostWithout) {
  EXPECT_PRINTS(loader.run_host("c_host_shared", {"load", elf_fixture("ifunc/libneeds_libm.so"), "call", "check"}),
                "ok\n");
}

SCENARIO(Symbols, HostWithCopyRelocationsAndCanonicalPltEntries) {
  EXPECT_PRINTS(loader.run_host("cxx_host_fixed_address",
                                {"load", elf_fixture("cxx_runtime/libplugin.so"), "call", "print_255", "load",
                                 elf_fixture("function_identity/libcompare.so"), "call", "check"}),
                "ff\nok\nok\n");
}

SCENARIO(Symbols, LibraryThatTheHostOpenedIsSharedAndKept) {
  const TemporaryFolder folder;
  const auto shared = SyntheticLibrary("libshared.so").with_name(DT_SONAME, "libshared.so.1").defines("name", "shared");
  const std::string path = shared.write(folder);
  void* const hosts = dlopen(path.c_str(), RTLD_NOW);
  Library user(loader, SyntheticLibrary("libuser.so").needs("libshared.so.1").refers("slot", "name").write(folder));
  EXPECT_EQ(user.variable<void*>("slot"), dlsym(hosts, "name"));
  dlclose(hosts);
  EXPECT_EQ(bound(user), "shared");
  user.free();
  EXPECT_FALSE(System::loader.is_loaded(path));
}

TEST(HostLibraries, OneThatTheHostClosesDuringALoadIsNotRead) {
  const auto scenario = [](const Loader&) {
    const TemporaryFolder folder;
    void* hosts =
        System::loader.must_open(SyntheticLibrary("libgoing.so").with_name(DT_SONAME, "libgoing.so").write(folder));
    // A file as large as the one that goes would take its place, and could be read in its stead.
    const auto large = [](const char* name) {
      return SyntheticLibrary(name).defines("name", std::string(1 << 20, 'x'));
    };
    large("libsecond.so").write(folder);
    large("libfirst.so").needs("libsecond.so").write(folder);
    dlgraft_options* const options = dlgraft_options_new();
    dlgraft_options_add_search_path(options, folder.path().c_str());
    const auto close_and_decline = [](const char*, size_t*, void* handle) -> const void* {
      if (void* open = std::exchange(*static_cast<void**>(handle), nullptr)) dlclose(open);
      return nullptr;
    };
    dlgraft_options_set_provider(options, close_and_decline, &hosts);
    EXPECT_NE(dlgraft_load_library("libfirst.so", options, nullptr), nullptr);
    EXPECT_EQ(hosts, nullptr);
    dlgraft_options_free(options);
  };
  run_scenario(scenario, Dlgraft::loader);
}

SCENARIO(Symbols, HostOpensAndClosesLibrariesThroughoutLoads) {
  const TemporaryFolder folder;
  const auto shared = SyntheticLibrary("libshared.so").with_name(DT_SONAME, "libshared.so").defines("name", "shared");
  const std::string user =
      SyntheticLibrary("libuser.so").needs(shared.write(folder)).refers("slot", "name").write(folder);
  std::atomic<bool> is_over = false;
  std::thread host([&] {
    while (!is_over) {
      for (const std::string& path : {folder.path() + "/libshared.so", elf_fixture("unwinding/libstatic_runtime.so")}) {
        Library(System::loader, path).free();
      }
    }
  });
  for (int round = 0; round < (is_emulated() ? 100 : 2000); ++round) EXPECT_EQ(bound(Library(loader, user)), "shared");
  is_over = true;
  host.join();
}

SCENARIO(Symbols, LibraryThatTheHostOpenedAsGlobal) {
  const TemporaryFolder folder;
  const std::string global = SyntheticLibrary("libglobal.so").defines("name", "global").write(folder);
  const std::string user = SyntheticLibrary("libuser.so").refers("slot", "name").write(folder);
  ASSERT_NE(dlopen(global.c_str(), RTLD_NOW | RTLD_GLOBAL), nullptr);
  if (loader.has(Difference::host_opened_libraries_are_local)) {
    EXPECT_CONTAINS(loader.refusal(user), "name");
    EXPECT_EQ(dlgraft_promote_library(dlgraft_load_library(global.c_str(), nullptr, nullptr)), DLGRAFT_OK);
  }
  EXPECT_EQ(bound(Library(loader, user)), "global");
}

SCENARIO(Symbols, PreloadedLibrariesAreGlobal) {
  const TemporaryFolder folder;
  const auto preload = SyntheticLibrary("libpreload.so").defines("name", "preloaded").write(folder);
  const auto user = SyntheticLibrary("libuser.so").refers("slot", "name").defines("done", "bound").write(folder);
  EXPECT_PRINTS(loader.run_host("c_host_shared", {"load", user, "print", "done"},
                                {.environment = {"LD_PRELOAD=" + preload, "ASAN_OPTIONS=verify_asan_link_order=0"}}),
                "bound\n");
}

// A tree in which several folders have a libwanted.so that tells which folder it is in.
class Tree {
 public:
  explicit Tree(const Loader& loader) : loader_(loader) {}

  void offer(const std::string& place) {
    SyntheticLibrary(place + "/libwanted.so").defines("place", place).write(folder);
  }
  // The place that a new process finds by way of `user`.
  std::string found_by(const SyntheticLibrary& user, const std::string& library_path = "/nowhere") {
    const Finished finished = loader_.run_host("c_host_shared", {"load", user.write(folder), "print", "place"},
                                               {.environment = {"LD_LIBRARY_PATH=" + library_path}});
    return finished.status == 0                                     ? finished.out.substr(0, finished.out.size() - 1)
           : finished.err.find("libwanted.so") != std::string::npos ? "nothing"
                                                                    : finished.err;
  }

  TemporaryFolder folder;

 private:
  const Loader& loader_;
};

SyntheticLibrary user(const std::string& name) { return SyntheticLibrary(name).needs("libwanted.so"); }

SCENARIO(Search, RpathThenEnvironmentThenRunpath) {
  Tree tree(loader);
  for (const char* place : {"rpath", "environment", "runpath"}) tree.offer(place);
  const std::string environment = "/nowhere;" + tree.folder / "environment";
  EXPECT_EQ(tree.found_by(user("a.so").with_name(DT_RPATH, "$ORIGIN/rpath"), environment), "rpath");
  EXPECT_EQ(tree.found_by(user("b.so").with_name(DT_RUNPATH, "$ORIGIN/runpath"), environment), "environment");
  EXPECT_EQ(tree.found_by(user("c.so").with_name(DT_RPATH, "$ORIGIN/rpath").with_name(DT_RUNPATH, "${ORIGIN}/runpath")),
            "runpath");
}

SCENARIO(Search, LoadLibraryTriesTheCurrentPathAndThenTheStartingOne) {
  if (!loader.is_dlgraft()) return;
  const TemporaryFolder folder;
  const RunSettings started{.environment = {"LD_LIBRARY_PATH=" + folder / "starting"}};
  folder.write("starting/libboth.so", SyntheticLibrary("").defines("name", "starting").bytes());
  folder.write("starting/libold.so", SyntheticLibrary("").defines("name", "starting").bytes());
  folder.write("current/libboth.so", SyntheticLibrary("").defines("name", "current").bytes());
  EXPECT_PRINTS(loader.run_host("c_host_shared",
                                {"path", folder / "current", "find", "libboth.so", "find", "libold.so"}, started),
                "current\nstarting\n");
}

SCENARIO(Search, RpathIsInheritedAndRunpathIsNot) {
  Tree tree(loader);
  tree.offer("place");
  const std::string plain = user("sub/plain.so").write(tree.folder);
  const std::string with_runpath = user("sub/runpath.so").with_name(DT_RUNPATH, "/nowhere").write(tree.folder);
  EXPECT_EQ(tree.found_by(SyntheticLibrary("a.so").needs(plain).with_name(DT_RPATH, "$ORIGIN/place")), "place");
  EXPECT_EQ(tree.found_by(SyntheticLibrary("b.so").needs(plain).with_name(DT_RUNPATH, "$ORIGIN/place")), "nothing");
  EXPECT_EQ(tree.found_by(SyntheticLibrary("c.so").needs(with_runpath).with_name(DT_RPATH, "$ORIGIN/place")),
            "nothing");
}

SCENARIO(Search, TokensInPathsAndNames) {
  Tree tree(loader);
  const std::string multiarch = own_machine() == EM_X86_64 ? "lib/x86_64-linux-gnu" : "lib/aarch64-linux-gnu";
  for (const std::string& place : {multiarch, std::string("named"), std::string("$ORIGINAL")}) tree.offer(place);
  EXPECT_EQ(tree.found_by(user("a.so").with_name(DT_RUNPATH, "/nowhere:$ORIGIN/$LIB/")), multiarch);
  EXPECT_EQ(tree.found_by(user("b.so").with_name(DT_RUNPATH, "$ORIGIN/$ORIGINAL")), "$ORIGINAL");
  EXPECT_EQ(tree.found_by(SyntheticLibrary("c.so").needs("$ORIGIN/named/libwanted.so")), "named");
}

SCENARIO(Search, FileForAnotherMachineIsPassedOver) {
  Tree tree(loader);
  tree.offer("second");
  std::string foreign = SyntheticLibrary("").bytes();
  reinterpret_cast<Elf64_Ehdr*>(foreign.data())->e_machine = EM_RISCV;
  tree.folder.write("first/libwanted.so", foreign);
  EXPECT_EQ(tree.found_by(user("a.so").with_name(DT_RUNPATH, "$ORIGIN/first:$ORIGIN/second")), "second");
}

SCENARIO(Search, HwcapsFoldersAsGlibcChooses) {
  Tree tree(loader);
  for (const char* level : {"", "/glibc-hwcaps/x86-64-v2", "/glibc-hwcaps/x86-64-v3", "/glibc-hwcaps/x86-64-v4"}) {
    tree.offer(std::string("place") + level);
  }
  const auto asker = user("a.so").with_name(DT_RUNPATH, "$ORIGIN/place");
  const Finished reference =
      System::loader.run_host("c_host_shared", {"load", tree.folder.write("b.so", asker.bytes()), "print", "place"});
  EXPECT_EQ(tree.found_by(asker) + "\n", reference.out);
}

SCENARIO(Search, CurrentFolder) {
  Tree tree(loader);
  tree.offer("here");
  ASSERT_EQ(chdir((tree.folder / "here").c_str()), 0);
  EXPECT_EQ(tree.found_by(user("a.so")), "nothing");
  EXPECT_EQ(tree.found_by(user("b.so"), "."), "here");
  EXPECT_EQ(tree.found_by(user("c.so"), "/nowhere:"),
            loader.has(Difference::current_folder_is_not_searched) ? "nothing" : "here");
}

SCENARIO(Search, OriginIsFixedAtTheLoadAndIgnoresWhereALinkLeads) {
  Tree tree(loader);
  tree.offer("real");
  tree.offer("linked");
  const std::string real = user("real/a.so").with_name(DT_RUNPATH, "$ORIGIN").write(tree.folder);
  ASSERT_EQ(symlink(real.c_str(), (tree.folder / "linked/a.so").c_str()), 0);
  ASSERT_EQ(chdir(tree.folder.path().c_str()), 0);
  void* const library = loader.must_open("linked/a.so");
  ASSERT_EQ(chdir("/"), 0);
  EXPECT_STREQ(static_cast<char*>(loader.find(library, "place")), "linked");
  char origin[PATH_MAX] = "";
  EXPECT_EQ(loader.info(library, RTLD_DI_ORIGIN, origin), 0);
  EXPECT_EQ(origin, tree.folder / "linked");
}

SCENARIO(Search, OneFileIsOneLibraryHoweverItIsNamed) {
  const TemporaryFolder folder;
  const std::string path = SyntheticLibrary("libone.so").with_name(DT_SONAME, "libone.so.1").write(folder);
  ASSERT_EQ(symlink(path.c_str(), (folder / "soft.so").c_str()), 0);
  ASSERT_EQ(link(path.c_str(), (folder / "hard.so").c_str()), 0);
  void* const handle = loader.must_open(path);
  for (const std::string& name :
       {folder / "soft.so", folder / "hard.so", folder / ".//libone.so", std::string("libone.so.1")}) {
    EXPECT_EQ(loader.must_open(name), handle) << name;
  }
  EXPECT_NE(loader.must_open(folder.write("copy.so", read_file(path))), handle);
  EXPECT_CONTAINS(loader.refusal("libone.so"), "libone.so") << "a path gives a library no short name";
}

SCENARIO(Search, LibraryIsKnownByTheNameThatFoundIt) {
  Tree tree(loader);
  tree.offer("first");
  tree.offer("second");
  const Library first(loader, user("a.so").with_name(DT_RUNPATH, "$ORIGIN/first").write(tree.folder));
  const Library second(loader, user("b.so").with_name(DT_RUNPATH, "$ORIGIN/second").write(tree.folder));
  EXPECT_STREQ(&second.variable<char>("place"), "first");
}

SCENARIO(Search, DefaultFoldersCanBeRuledOut) {
  const TemporaryFolder folder;
  EXPECT_CONTAINS(
      loader.refusal(SyntheticLibrary("a.so").needs("libgomp.so.1").with_tag(DT_FLAGS_1, DF_1_NODEFLIB).write(folder)),
      "libgomp.so.1");
  EXPECT_EQ(loader.refusal(SyntheticLibrary("b.so").needs("libgomp.so.1").write(folder)), "");
}

SCENARIO(Search, EveryLibraryOfGlibcItself) {
  const TemporaryFolder folder;
  SyntheticLibrary asker("a.so");
  for (const char* name : {"libpthread.so.0", "libdl.so.2", "librt.so.1", "libutil.so.1", "libanl.so.1", "libm.so.6",
                           "libresolv.so.2", "libnsl.so.1", "libBrokenLocale.so.1", "libnss_files.so.2"}) {
    asker.needs(name);
    // Programs open the ones that are now part of libc for the functions that they once had.
    EXPECT_NE(loader.find(loader.must_open(name), "getpid"), nullptr) << name;
  }
  EXPECT_NE(Library(loader, asker.write(folder)).find("ns_get16"), nullptr);
}

}  // namespace
}  // namespace dlgraft::test
