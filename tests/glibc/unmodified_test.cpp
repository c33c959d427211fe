// Programs that know nothing of dlgraft, with and without the library that `dlgraft run` preloads.
#include <link.h>
#include <unistd.h>

#include <filesystem>

#include "glibc/scenario.h"
#include "glibc/synthetic.h"

namespace dlgraft::test {
namespace {

SCENARIO_SUITE(Unmodified);

std::string unmodified(const std::string& name) { return elf_fixture("unmodified/" + name); }

// There glibc's own start-up fails to take a second preload, or a relative search path.
bool has_emulated_pages() { return is_emulated() && getpagesize() != 4096; }

SCENARIO(Unmodified, DefaultAndNextLackWhatGlibcOpenedForItself) {
  if (is_emulated()) GTEST_SKIP() << "the cross libc has no iconv modules";
  const std::string missing = unmodified("program") + ": undefined symbol: gconv_init\n";
  EXPECT_PRINTS(loader.run_unmodified({unmodified("program"), "iconv", "KOI8-R", "default", "gconv_init", "next",
                                       "gconv_init", "next", "qsort"}),
                missing + missing + "found\n");
}

SCENARIO(Unmodified, DefaultFromASymbolicLibraryFindsItsOwn) {
  for (const char* program : {"program", "linked_to_opener"}) {
    EXPECT_PRINTS(loader.run_unmodified({unmodified(program), "open", unmodified("libopener.so"), "call", "ask_whose"},
                                        {.environment = {"LD_LIBRARY_PATH=" + unmodified("")}}),
                  "the library's\n");
  }
}

SCENARIO(Unmodified, WrappersSeeThePluginsCalls) {
  if (has_emulated_pages()) GTEST_SKIP() << "glibc cannot start this program on qemu's larger pages";
  const std::pair<std::string, std::string> places[] = {
      {"wrapping", ""}, {"program", unmodified("libwrapper.so")}, {"linked_to_wrapper", ""}};
  for (const auto& [program, preload] : places) {
    const auto run_with = [&, program = program, preload = preload](const char* open, const char* function) {
      return loader.run_unmodified({unmodified(program), open, unmodified("libopener.so"), "call", function}, {},
                                   preload);
    };
    const std::string seen = "the wrapper sees dlopen\nthe wrapper sees dlsym\nok\n";
    EXPECT_PRINTS(run_with("open", "open_through_wrapper"), seen);
    if (!loader.has(Difference::wrappers_keep_the_caller)) continue;
    EXPECT_PRINTS(run_with("open-apart", "open_through_wrapper"), seen);
    EXPECT_PRINTS(run_with("open", "open_by_run_path"), "ok\n");
    EXPECT_PRINTS(run_with("open", "ask_whose"), "the library's\n");
  }
}

SCENARIO(Unmodified, WrapperLeavesAnAllowListInForce) {
  if (!loader.has(Difference::wrappers_keep_the_caller)) return;
  const std::vector<std::string> command{unmodified("confining_host"), unmodified("libopener.so")};
  for (const Finished& run : {loader.run_unmodified(command), run_built(command)}) {
    EXPECT_CONTAINS(run.out, "hidden\nthe wrapper sees dlopen\n1 import is not on the allow-list:\n  getpid");
  }
}

SCENARIO(Unmodified, OpeningFromAStartUpConstructorInitializes) {
  const TemporaryFolder folder;
  SyntheticLibrary("libuser.so").needs("libleaf.so").write(folder);
  for (const std::string name : {"libleaf.so", "libuser.so"}) {
    EXPECT_PRINTS(loader.run_unmodified({unmodified("opening_early")},
                                        {.environment = {"OPEN_EARLY=" + name, "LD_LIBRARY_PATH=" + folder.path()}}),
                  "initialised\n");
  }
}

SCENARIO(Unmodified, ForkHandlersOfALinkedLibraryMayWaitForALoadAndLoad) {
  EXPECT_PRINTS(loader.run_unmodified({unmodified("forking"), "open", "libfork_handlers.so", "call", "fork_meanwhile"},
                                      {.environment = {"IN_CHILD=" + elf_fixture("tls_models/libdynamic.so")}}),
                "ok\n");
}

SCENARIO(Unmodified, LibraryPathIsAsItWasAtTheStart) {
  const std::string program = unmodified("program");
  const RunSettings given{.environment = {"LD_LIBRARY_PATH=" + unmodified("")}};
  for (const char* later : {"", "/absent"}) {
    EXPECT_PRINTS(loader.run_unmodified({program, "path", later, "open", "libleaf.so", "call", "leaf"}, given),
                  "initialised\n");
  }
  EXPECT_CONTAINS(loader.run_unmodified({program, "path", unmodified(""), "open", "libleaf.so"}).out,
                  "libleaf.so: cannot open shared object file");
}

SCENARIO(Unmodified, StartedThroughTheSystemLoader) {
  if (is_emulated()) GTEST_SKIP() << "the emulator does not look for the system loader in the cross libc's folder";
  Dl_info system_loader{};
  ASSERT_NE(dladdr(reinterpret_cast<void*>(_r_debug.r_brk), &system_loader), 0);
  EXPECT_PRINTS(loader.run_unmodified({system_loader.dli_fname, "--argv0", "renamed", "--library-path", unmodified(""),
                                       unmodified("program"), "open", "libleaf.so", "call", "leaf", "open",
                                       "libprivate.so", "call", "leaf"}),
                "initialised\ninitialised\n");
}

SCENARIO(Unmodified, RelativePathsAfterAChangeOfFolder) {
  if (has_emulated_pages()) GTEST_SKIP() << "glibc cannot start this program on qemu's larger pages";
  std::filesystem::current_path(elf_fixture(""));
  const std::string library = "unmodified/libopener.so";
  const TemporaryFolder folder;
  // The host's copy is not initialised again, and neither is one that it has opened.
  const std::string noisy = "initializers/libbase.so";
  EXPECT_PRINTS(loader.run_unmodified({unmodified("linked_to_opener"), "chdir", folder.path(), "open", library, "call",
                                       "open_by_run_path", "open", elf_fixture(noisy), "open", noisy},
                                      {.environment = {"LD_LIBRARY_PATH=unmodified"}}, noisy),
                "+base\nok\n-base\natexit:base\n");
  EXPECT_PRINTS(loader.run_unmodified({unmodified("program"), "open", library, "chdir", folder.path(), "open", library,
                                       "call", "open_by_run_path"}),
                "ok\n");
}

SCENARIO(Unmodified, LoadsOnASmallStack) {
  const TemporaryFolder folder;
  const std::string program = unmodified("program");
  EXPECT_PRINTS(loader.run_unmodified({program, "small", elf_fixture("cxx_runtime/libplugin.so"), "call", "check"}),
                "ok\n");
  EXPECT_CONTAINS(loader.run_unmodified({program, "small", "libabsent.so"}).out, "cannot open shared object file");
  const std::string name = "_Z1f" + std::string(600, 'i');
  EXPECT_CONTAINS(
      loader.run_unmodified({program, "small", SyntheticLibrary("a").refers("slot", name).write(folder)}).out,
      "undefined symbol: " + name);
}

}  // namespace
}  // namespace dlgraft::test
