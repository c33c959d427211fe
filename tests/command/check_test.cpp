// check with an allow-list, and of a folder.
#include <dlgraft/plugins.h>

#include <filesystem>

#include "command/command.h"

namespace dlgraft::test {
namespace {

// Expects one verdict from `check` and `load`, and gives the names of the denied imports as a sorted JSON array.
std::string denied_imports(const std::string& library, const Words& options) {
  SCOPED_TRACE(library + " " + testing::PrintToString(options));
  const Words check = with_options({"check", library}, options);
  const Words load = with_options({"load", library, "--no-run"}, options);
  EXPECT_EQ(query(check, R"([.ok, first(.problems[] | select(.severity == "error").code) // null])"),
            query(load, "[.ok, .loads[0].error.code]"));
  const std::string denied = R"([.problems[] | select(.code == "import_denied")])";
  const std::string count = query(check, denied + " | length");
  if (count != "0") {
    EXPECT_EQ(query(load, R"jq(.loads[0].error.message | capture("(?<count>[0-9]+) import").count)jq"), count);
  }
  return query(check, denied + " | map(.subject) | sort");
}

TEST(CheckAllow, DeniesWhatALoadDenies) {
  for (const std::string& library : {std::string("libz.so.1"), mingw_zlib}) {
    EXPECT_EQ(denied_imports(library, {"--allow", "*"}), "[]");
    EXPECT_EQ(denied_imports(library, {"--allow", "[!m]*", "--allow", "memcpy", "--allow", "mems*", "--allow", ""}),
              R"(["malloc","memchr","memmove"])");
    const std::string all = denied_imports(library, {"--allow", ""});
    EXPECT_CONTAINS(all, R"("free")");
    EXPECT_CONTAINS(all, R"("memcpy")");
    EXPECT_LACKS(all, "__cxa_finalize");
    EXPECT_LACKS(all, "_initterm");
  }
}

TEST(CheckAllow, NamesEachImportAndWhoNeedsIt) {
  const Finished finished = run_dlgraft({"check", mingw_zlib, "libz.so.1", "--allow", "[!m]*", "--allow", "mem*"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_CONTAINS(finished.out, "error: not on the allow-list: malloc of msvcrt.dll (needed by " + mingw_zlib + ")\n");
  EXPECT_CONTAINS(finished.out, "error: not on the allow-list: malloc (version GLIBC_");
  EXPECT_CONTAINS(finished.out, "libz.so.1: would not load, 1 error\n");
}

TEST(CheckAllow, IsNotAboutWhatLibrariesTakeFromEachOther) {
  EXPECT_EQ(denied_imports(fixture("libtop.so"), {"--allow", ""}), "[]");
  EXPECT_EQ(run_dlgraft({"check", dll("user"), "--allow", ""}).status, 0);
}

TEST(CheckAllow, CoversDependenciesButNotTheCRuntimeItself) {
  EXPECT_EQ(denied_imports("libsqlite3.so.0", {"--allow", "[!p]*", "--allow", "p[!o]*", "--allow", "posix*"}),
            R"(["pow"])");
  EXPECT_CONTAINS(denied_imports("libsqlite3.so.0", {"--allow", ""}), R"("pow")");
  EXPECT_EQ(query({"check", "libelf.so.1", "--allow", ""},
                  R"([.problems[].path | select(contains("/libz.so") or contains("/libm.so"))] | unique | length)"),
            "1");
}

TEST(CheckAllow, CoversTheHostsOwnSymbolsAndLibraries) {
  const std::string guest = fixture("libguest.so");
  EXPECT_EQ(denied_imports(guest, {"--host", fixture("host"), "--allow", ""}), R"(["host_service","leaf_first"])");
  EXPECT_EQ(denied_imports(guest, {"--host", fixture("host"), "--allow", "host_*", "--allow", "leaf_*"}), "[]");
}

TEST(CheckAllow, PutsDeniedImportsBeforeMissingOnes) {
  const TemporaryFolder folder;
  std::string bytes = read_file(query({"deps", "libz.so.1"}, ".path"));
  const std::string library = folder.write("libz.so", bytes.replace(bytes.find("strerror"), 8, "absent__"));
  const Words options{"--allow", "[!m]*", "--allow", "mem*"};
  EXPECT_EQ(denied_imports(library, options), R"(["malloc"])");
  EXPECT_EQ(query(with_options({"check", library}, options), "[.problems[].code]"),
            R"(["import_denied","unresolved_import"])");
}

TEST(CheckFolder, JudgesWhatALoadOfItTakesInThatOrder) {
  const TemporaryFolder folder;
  for (const char* name : {"b.so", "a.so.1.2", ".hidden.so", "c.so.debug", "notes.txt", "below/d.so"}) {
    copy_to(folder, name, fixture("libleaf.so"));
  }
  copy_to(folder, "Z.DLL", dll("functions"));
  folder.write("broken.so", "no library");
  folder.write("nested.so/inner.so", "");
  std::filesystem::create_symlink("b.so", folder / "same.so");
  std::filesystem::create_symlink("absent", folder / "dangling.so");

  std::string loads;
  const auto note = [](const char* path, dlgraft_library* library, const dlgraft_error*, void* text) {
    *static_cast<std::string*>(text) +=
        std::string(path) + (library != nullptr ? ": would load\n" : ": would not load\n");
    return true;
  };
  ASSERT_EQ(dlgraft_load_folder(folder.path().c_str(), nullptr, note, &loads, nullptr), DLGRAFT_OK);
  EXPECT_EQ(std::ranges::count(loads, '\n'), 6) << loads;
  EXPECT_EQ(run_shell(R"("$0" check "$1" | grep -o '.*: would.* load')", {folder.path()}).out, loads);
  EXPECT_EQ(query({"check", folder.path()}, R"([.ok, (.problems[].library | sub(".*/"; ""))])"),
            R"([false,"broken.so","dangling.so","nested.so"])");
}

TEST(CheckFolder, MixesWithFilesAndKeepsNamesAsText) {
  const TemporaryFolder folder;
  copy_to(folder, "\x1b[2J.so", fixture("libleaf.so"));
  const Finished finished = run_dlgraft({"check", folder.path(), fixture("libtop.so")});
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(finished.out, folder / "\\x1b[2J.so: would load\n" + fixture("libtop.so") + ": would load\n");
}

TEST(CheckFolder, WithNoPluginsIsAnError) {
  const TemporaryFolder folder;
  folder.write("notes.txt", "");
  const Finished finished = run_dlgraft({"check", folder.path(), fixture("libtop.so")});
  EXPECT_EQ(finished.status, 1);
  EXPECT_CONTAINS(finished.out, "error: " + folder.path() + ": the folder has no plugins");
  EXPECT_CONTAINS(finished.out, "libtop.so: would load\n");
  EXPECT_EQ(query({"check", folder.path()}, ".ok, (.problems[] | .code, .library)"),
            "false\nfile_not_found\n" + folder.path());
}

TEST(CheckOverride, AdvisesANamespaceOnlyWhereOneWouldHelp) {
  EXPECT_CONTAINS(run_dlgraft({"check", fixture("libguest.so"), "--host", fixture("host")}).out, "a new namespace");
  const std::string report = run_dlgraft({"check", fixture("libown_rand.so")}).out;
  EXPECT_CONTAINS(report, "its rand would be overridden");
  EXPECT_LACKS(report, "namespace");
  EXPECT_NE(run_dlgraft({"call", fixture("libown_rand.so"), "roll", "--namespace", "--returns", "int"}).out, "4\n");
}

}  // namespace
}  // namespace dlgraft::test
