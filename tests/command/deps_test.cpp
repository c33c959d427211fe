// deps of several files, its compact tree and its list.
#include <filesystem>

#include "command/command.h"

namespace dlgraft::test {
namespace {

// The lines of libc and what it needs.
std::string c_runtime_files() { return run_dlgraft({"deps", "libc.so.6", "--list"}).out; }

TEST(DepsOfSeveral, ShowsEachAsIfAlone) {
  const std::string top = fixture("libtop.so");
  const Finished finished = run_dlgraft({"deps", top, dll("user")});
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(finished.out, run_dlgraft({"deps", top}).out + "\n" + run_dlgraft({"deps", dll("user")}).out);
  EXPECT_EQ(query({"deps", top, dll("user")}, "[.ok, .error], (.results[] | del(.library))"),
            "[true,null]\n" + query({"deps", top}, ".") + "\n" + query({"deps", dll("user")}, "."));
  EXPECT_EQ(query({"deps", top}, "keys_unsorted"),
            R"(["ok","error","path","format","architecture","libc","libraries"])");
}

TEST(DepsOfSeveral, GoOnAfterAFailure) {
  const TemporaryFolder folder;
  const std::string text = folder.write("text.so", "no library");
  const std::string alone = copy_to(folder, "libtop.so", fixture("libtop.so"));
  for (const std::string& failing : {text, alone}) {
    const Finished finished = run_dlgraft({"deps", failing, fixture("libtop.so")});
    EXPECT_EQ(finished.status, 1);
    EXPECT_CONTAINS(finished.out, run_dlgraft({"deps", fixture("libtop.so")}).out);
    EXPECT_EQ(finished.err, run_dlgraft({"deps", failing}).err);
    EXPECT_EQ(run_dlgraft({"deps", failing, fixture("libtop.so"), "--json"}).status, 1);
  }
  EXPECT_EQ(query({"deps", text, alone, "libz.so.1"},
                  "[.ok, .error, (.results[] | [.ok, .error.code]), .results[2].library]"),
            R"([false,null,[false,"bad_image"],[false,null],[true,null],"libz.so.1"])");
}

TEST(DepsCompact, ShowsEachLibraryOnceBelowTheFirstToNeedIt) {
  const Finished finished = run_dlgraft({"deps", fixture("libtop.so"), "--compact"});
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(finished.out, fixture("libtop.so") + "\n├── libmiddle.so\n│   └── libleaf.so\n└── libc.so.6\n    └── " +
                              query({"deps", "libc.so.6"}, ".libraries[1].name") + "\n");
  EXPECT_EQ(run_dlgraft({"deps", mingw_zlib, "--compact"}).out, mingw_zlib + "\n├── KERNEL32.dll\n└── msvcrt.dll\n");
}

TEST(DepsCompact, StillShowsWhatIsMissing) {
  const TemporaryFolder folder;
  const TemporaryFolder empty;
  const std::string top = copy_to(folder, "libtop.so", fixture("libtop.so"));
  copy_to(folder, "libmiddle.so", fixture("libmiddle.so"));
  const std::string leaf = folder.write("libleaf.so", "no library");
  const Finished finished = run_dlgraft({"deps", top, "--compact", "--sysroot", empty.path()});
  EXPECT_EQ(finished.status, 1);
  EXPECT_EQ(finished.out, top + "\n├── libmiddle.so\n│   └── libleaf.so => unusable\n└── libc.so.6 => not found\n");
}

TEST(DepsList, HasTheFilesInTheOrderOfALoad) {
  const Finished finished = run_dlgraft({"deps", fixture("libtop.so"), "--list"});
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(finished.err, "");
  const std::string names = R"("$0" deps "$1" --list | xargs -d '\n' -n 1 basename)";
  EXPECT_EQ(run_shell(names, {fixture("libtop.so")}).out,
            query({"load", fixture("libtop.so")}, R"(.loads[0].libraries[].path | sub(".*/"; ""))") + "\n");
  EXPECT_EQ(run_dlgraft({"deps", mingw_zlib, "--list"}).out, mingw_zlib + "\n");
}

TEST(DepsList, HasEachFileOnceAcrossAllOperands) {
  const TemporaryFolder folder;
  std::filesystem::create_symlink(fixture("libleaf.so"), folder / "alias.so");
  EXPECT_EQ(
      run_dlgraft({"deps", fixture("libleaf.so"), fixture("libtop.so"), folder / "alias.so", "--list"}).out,
      fixture("libleaf.so") + "\n" + c_runtime_files() + fixture("libtop.so") + "\n" + fixture("libmiddle.so") + "\n");
}

TEST(DepsList, LeavesProblemsToStandardError) {
  const TemporaryFolder folder;
  const std::string top = copy_to(folder, "libtop.so", fixture("libtop.so"));
  const Finished finished = run_dlgraft({"deps", folder / "absent.so", top, "--list"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_EQ(finished.out, top + "\n" + c_runtime_files());
  for (const std::string& part : Words{"absent.so", "libmiddle.so", "It is needed by " + top}) {
    EXPECT_CONTAINS(finished.err, part);
  }
}

TEST(DepsList, HasNoLineThatLooksLikeAnOption) {
  const TemporaryFolder folder;
  std::string bytes = read_file(fixture("unversioned/libmiddle.so"));
  folder.write("middle.so", bytes.replace(bytes.find("libleaf.so"), 10, "-t/leaf.so"));
  copy_to(folder, "-t/leaf.so", fixture("unversioned/libleaf.so"));
  EXPECT_EQ(run_shell(R"(cd "$1" && "$0" deps middle.so --list)", {folder.path()}).out,
            "middle.so\n./-t/leaf.so\n" + c_runtime_files());
}

TEST(Deps, KeepsNamesAsTextInEveryForm) {
  const TemporaryFolder folder;
  const std::string name = "l\x1b[2J\nf.so";
  std::string bytes = read_file(fixture("unversioned/libmiddle.so"));
  const std::string middle = folder.write("middle.so", bytes.replace(bytes.find("libleaf.so"), name.size(), name));
  copy_to(folder, "found/" + name, fixture("unversioned/libleaf.so"));
  for (const std::string form : {"--compact", "--list"}) {
    for (const std::string& search : {folder / "found", folder / "absent"}) {
      const Finished finished = run_dlgraft({"deps", middle, form, "--search", search});
      EXPECT_CONTAINS(finished.out + finished.err, "l\\x1b[2J\\x0af.so");
      EXPECT_LACKS(finished.out + finished.err, "\x1b");
    }
  }
}

TEST(Deps, TakesOneFormAtATime) {
  for (const std::string other : {"--compact", "--json"}) {
    const Finished finished = run_dlgraft({"deps", "libz.so.1", "--list", other});
    EXPECT_EQ(finished.status, 2);
    EXPECT_CONTAINS(finished.err, "only one of --compact, --list, --json");
  }
}

}  // namespace
}  // namespace dlgraft::test
