// symbols, deps and check.
#include <elf.h>

#include <cstring>
#include <random>
#include <sstream>

#include "command/command.h"

namespace dlgraft::test {
namespace {

std::string system_library(const std::string& name) { return query({"deps", name}, ".path"); }

// readelf's rows, with the section's name for its number and without what it adds in brackets.
std::string rows_from_readelf(const std::string& path) {
  Words sections;
  std::istringstream headers(run({"readelf", "-SW", path}).out);
  for (std::string line; std::getline(headers, line);) {
    const size_t bracket = line.find("] ");
    if (!line.starts_with("  [") || line.starts_with("  [Nr]")) continue;
    sections.push_back(line.substr(bracket + 2, line.find(' ', bracket + 2) - bracket - 2));
  }
  std::ostringstream rows;
  std::istringstream symbols(run({"readelf", "-sW", path}).out);
  for (std::string line; std::getline(symbols, line);) {
    std::istringstream fields(line);
    std::string number, value, size, type, binding, visibility, section, name;
    fields >> number >> value >> size >> type >> binding >> visibility >> section;
    if (!number.ends_with(':') || number == "Num:") continue;
    if (section.starts_with('[')) fields >> section;  // a flag in st_other
    fields >> name;
    if (std::isdigit(section[0]) != 0) section = sections.at(std::stoul(section));
    rows << number << " 0x" << std::hex << std::stoull(value, nullptr, 16) << std::dec << " "
         << std::stoull(size, nullptr, 0) << " " << type << " " << binding << " " << visibility << " " << section << " "
         << name << "\n";
  }
  return rows.str();
}

// readelf leaves the version off the symbol that stands for a version.
const char* const as_readelf = R"jq(.symbols[] | "\(.number): \(.value) \(.size) \(.type) \(.binding) \(.visibility) "
  + "\(.section) \(.name)" + if .version and .version != .name then (if .default_version then "@@" else "@" end)
  + .version else "" end)jq";

TEST(Symbols, AgreeWithReadelf) {
  for (const std::string& path :
       {system_library("libc.so.6"), system_library("libstdc++.so.6"), fixture("libconsumer.so"), fixture("host"),
        fixture("libleaf.so"), fixture("i386/libleaf.so"), fixture("i386/libmiddle.so"),
        foreign_fixture("libmiddle.so"), output_path("obj/elf/command/libprovider.so/command/provider.cpp.o"),
        std::string("/bin/bash")}) {
    const std::string expected = rows_from_readelf(path);
    ASSERT_NE(expected, "") << path;
    std::istringstream ours(query({"symbols", path}, as_readelf));
    std::istringstream theirs(expected + "\n");
    for (std::string row, expected_row; std::getline(theirs, expected_row); row.clear()) {
      std::getline(ours, row);
      ASSERT_EQ(row, expected_row) << path;
    }
  }
}

TEST(Symbols, NameTheLibraryOfAnImport) {
  const std::string filter = R"([.symbols[] | select(.name == "leaf_third") | [.table, .version, .library]])";
  EXPECT_EQ(query({"symbols", fixture("libmiddle.so")}, filter),
            R"([[".dynsym","LEAF_2.0","libleaf.so"],[".symtab","LEAF_2.0","libleaf.so"]])");
  EXPECT_EQ(query({"symbols", fixture("i386/libmiddle.so"), "--dynamic"}, filter),
            R"([[".dynsym","LEAF_2.0","libleaf.so"]])");
  EXPECT_EQ(query({"symbols", fixture("unversioned/libmiddle.so"), "--dynamic", "--search", fixture("")}, filter),
            R"([[".dynsym",null,"libleaf.so"]])");
  EXPECT_EQ(query({"symbols", fixture("libguest.so"), "--dynamic", "--host", fixture("host")},
                  R"(.symbols[] | select(.name == "host_service").library)"),
            "host");
}

TEST(Symbols, AreWholeAndDemangledOnRequest) {
  EXPECT_CONTAINS(run_dlgraft({"symbols", fixture("liblong_name.so")}).out, " " + std::string(1000, 'x') + "\n");
  EXPECT_CONTAINS(run_dlgraft({"symbols", fixture("libprovider.so")}).out, " _ZN7greeter6resizeEl\n");
  EXPECT_CONTAINS(run_dlgraft({"symbols", fixture("libprovider.so"), "--demangle"}).out, " greeter::resize(long)\n");
  // GCC 16's demangler cannot read the requires-clause of its own string constructors.
  EXPECT_EQ(query({"symbols", "libstdc++.so.6", "--demangle"},
                  R"([.symbols[] | select(.name | contains("EvQ26is_default_constructible_v") | not))"
                  R"( | select((.name | startswith("_Z")) and .name == .demangled)] | length)"),
            "0");
}

TEST(Symbols, NeedNoSectionHeaders) {
  std::string bytes = read_file(fixture("libleaf.so"));
  std::memset(&bytes[offsetof(Elf64_Ehdr, e_shoff)], 0, 8);
  std::memset(&bytes[offsetof(Elf64_Ehdr, e_shnum)], 0, 4);
  const TemporaryFolder folder;
  const std::string filter = "[.symbols[] | del(.section)]";
  EXPECT_EQ(query({"symbols", folder.write("bare.so", bytes)}, filter),
            query({"symbols", fixture("libleaf.so"), "--dynamic"}, filter));
}

TEST(Symbols, OfADll) {
  EXPECT_EQ(query({"symbols", dll("functions")}, R"([.exports[] | select(.ordinal < 10 or .type != "FUNC")
                    | [.name, .type, .section, .forwarder]])"),
            R"([["add","FUNC",".text",null],[null,"FUNC",".text",null],)"
            R"(["length","FORWARDER",null,"msvcrt.strlen"],["variable","OBJECT",".data",null]])");
  EXPECT_EQ(query({"symbols", dll("user")}, "[.imports[] | .name // .ordinal] | sort"),
            R"([9,"ChooseColorA","add","length","withdrawn"])");
  const Finished reference =
      run_shell(R"(llvm-readobj --coff-exports --coff-imports "$1" | awk '$1 == "Symbol:" { print $2 }
                   /^Export/ { exports = 1 } exports && $1 == "Name:" { print $2 }')",
                {mingw_zlib});
  EXPECT_EQ(query({"symbols", mingw_zlib}, ".imports[].name, .exports[].name") + "\n", reference.out);
  EXPECT_CONTAINS(run_dlgraft({"symbols", dll("functions")}).out, "length -> msvcrt.strlen");
}

std::string rule_for(const Words& words, const std::string& name, const RunSettings& settings = {}) {
  return query(words, "first(.libraries[].needs[] | select(.name == \"" + name + "\")).rule", settings);
}

TEST(Deps, DrawsTheTree) {
  const Finished finished = run_dlgraft({"deps", fixture("libtop.so")});
  EXPECT_EQ(finished.status, 0);
  EXPECT_CONTAINS(finished.out,
                  "├── libmiddle.so => " + fixture("libmiddle.so") + " [RUNPATH]\n│   ├── libleaf.so => ");
  EXPECT_CONTAINS(finished.out, "└── libc.so.6 (see above)\n");
}

TEST(Deps, NamesTheRuleThatFoundEachFile) {
  const RunSettings library_path{.environment = {"LD_LIBRARY_PATH=" + fixture("")}};
  EXPECT_EQ(rule_for({"deps", fixture("libtop.so")}, "libmiddle.so"), "runpath");
  EXPECT_EQ(rule_for({"deps", fixture("libtop.so")}, "libmiddle.so", library_path), "ld_library_path");
  EXPECT_EQ(rule_for({"deps", fixture("libtop_rpath.so")}, "libmiddle.so", library_path), "rpath");
  EXPECT_EQ(rule_for({"deps", fixture("libtop.so"), "--search", fixture("")}, "libmiddle.so"), "search_path");
  EXPECT_EQ(rule_for({"deps", fixture("libtop.so")}, "libc.so.6"), "ld_so_cache");
  EXPECT_EQ(rule_for({"deps", fixture("libtop.so"), "--host", fixture("host")}, "libleaf.so"), "host");
  EXPECT_EQ(rule_for({"deps", fixture("host")}, "libleaf.so"), "runpath");
  EXPECT_EQ(rule_for({"deps", dll("user")}, "COMMAND_FUNCTIONS.DLL"), "beside");
  EXPECT_EQ(rule_for({"deps", dll("user")}, "COMDLG32.dll"), "windows");
  EXPECT_EQ(rule_for({"deps", mingw_zlib}, "KERNEL32.dll"), "built_in");
}

TEST(Deps, FindsWhatGlibcFinds) {
  const std::string library = system_library("libelf.so.1");
  EXPECT_EQ(query({"deps", library}, R"([.libraries[1:][].path | select(contains("/ld-") | not)] | sort[])") + "\n",
            run_shell(R"(ldd "$1" | awk '$2 == "=>" { print $3 }' | LC_ALL=C sort)", {library}).out);
}

TEST(Deps, SaysWhereAMissingOneWasSought) {
  const TemporaryFolder folder;
  const std::string top = copy_to(folder, "libtop.so", fixture("libtop.so"));
  const Finished finished = run_dlgraft({"deps", top, "--search", "/first"});
  EXPECT_EQ(finished.status, 1);
  for (const std::string& part : Words{"libmiddle.so => not found", "search path: /first", "RUNPATH: " + folder.path(),
                                       "/etc/ld.so.cache", "libc.so.6 => /"}) {
    EXPECT_CONTAINS(finished.out, part);
  }
  EXPECT_EQ(query({"deps", top}, "[.ok, .libraries[0].needs[0].error.code]"), R"([false,"file_not_found"])");
}

TEST(Reports, ReadAnotherArchitectureBelowASysroot) {
  const TemporaryFolder root;
  const std::string library = foreign_fixture("libmiddle.so");
  EXPECT_EQ(query({"check", library, "--sysroot", root.path()}, "[.problems[].code]"), R"(["missing_dependency"])");
  const std::string folder = "usr/lib/" + std::string(other_architecture().multiarch);
  const std::string leaf = copy_to(root, folder + "/libleaf.so", foreign_fixture("libleaf.so"));
  EXPECT_EQ(query({"deps", library, "--sysroot", root / ""}, ".architecture, .libraries[1].path"),
            std::string(other_architecture().name) + "\n" + leaf);
  EXPECT_EQ(query({"symbols", "libleaf.so", "--sysroot", root.path()}, ".path"), leaf);
  EXPECT_EQ(run_dlgraft({"check", library, "--sysroot", root.path()}).status, 0);
  EXPECT_EQ(run_dlgraft({"check", library, "--sysroot", root / "absent"}).status, 1);
}

TEST(Reports, FollowAbsoluteLinksWithinTheSysroot) {
  const TemporaryFolder root;
  copy_to(root, "opt/leaf/libleaf.so.2", foreign_fixture("libleaf.so"));
  ASSERT_EQ(run_shell(R"(mkdir "$1/usr"; ln -s /usr "$1/lib"; ln -s /opt/leaf/libleaf.so.2 "$1/usr/libleaf.so")",
                      {root.path()})
                .status,
            0);
  const Finished finished = run_dlgraft({"check", foreign_fixture("libmiddle.so"), "--sysroot", root.path()});
  EXPECT_EQ(finished.status, 0) << finished;
}

TEST(Check, PassesSoundLibraries) {
  const Finished finished =
      run_dlgraft({"check", "--strict", fixture("libtop.so"), "libstdc++.so.6", "libc.so.6", dll("functions")});
  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_CONTAINS(finished.out, "libstdc++.so.6: would load\n");
}

TEST(Check, WarnsWithoutFailing) {
  const std::string library = fixture("libhazards.so");
  EXPECT_EQ(query({"check", library}, "[.ok, (.problems[] | .severity + \" \" + .code)]"),
            R"([true,"warning text_relocations","warning executable_stack","warning static_tls"])");
  const Finished finished = run_dlgraft({"check", library});
  EXPECT_EQ(finished.status, 0);
  EXPECT_CONTAINS(finished.out, "200 bytes of static TLS");
  EXPECT_EQ(run_dlgraft({"check", library, "--strict"}).status, 1);
}

TEST(Check, JudgesForAHost) {
  const std::string filter = R"([.problems[] | .code + " " + .subject] | sort)";
  EXPECT_EQ(query({"check", fixture("libguest.so")}, filter),
            R"(["unresolved_import host_service","unresolved_import leaf_first"])");
  const Words in_host{"check", fixture("libguest.so"), "--host", fixture("host")};
  EXPECT_EQ(query(in_host, filter), R"(["overridden_symbol helper"])");
  EXPECT_EQ(run_dlgraft(in_host).status, 0);
  EXPECT_EQ(
      query({"check", fixture("libguest.so"), "--host", "host"}, filter, {.environment = {"PATH=" + fixture("")}}),
      R"(["overridden_symbol helper"])");
  EXPECT_EQ(query({"check", foreign_fixture("libleaf.so"), "--host", fixture("host")}, ".problems[].code"),
            "wrong_architecture");
}

TEST(Check, TellsEveryProblemAtOnce) {
  const TemporaryFolder folder;
  copy_to(folder, "libleaf.so", fixture("old/libleaf.so"));
  const Words words{"check", copy_to(folder, "libconsumer.so", fixture("libconsumer.so")), fixture("libtop.so"),
                    copy_to(folder, "libmiddle.so", fixture("libmiddle.so"))};
  EXPECT_EQ(run_dlgraft(words).status, 1);
  EXPECT_EQ(query(words, "[.problems[].code] | group_by(.) | map([.[0], length])"),
            R"([["missing_dependency",1],["unresolved_import",7],["version_not_found",1]])");
}

TEST(Check, JudgesDlls) {
  EXPECT_EQ(query({"check", dll("user")}, R"([.ok, ([.problems[] | .code + " " + .subject] | sort[])])"),
            R"([true,"missing_windows_import ChooseColorA","missing_windows_import withdrawn"])");
  const TemporaryFolder folder;
  const std::string alone = copy_to(folder, "user.dll", dll("user"));
  EXPECT_EQ(query({"check", alone}, ".problems[0] | [.code, .subject]"),
            R"(["missing_dependency","COMMAND_FUNCTIONS.DLL"])");
  std::string bytes = read_file(dll("user"));
  bytes.replace(bytes.find("COMMAND_FUNCTIONS.DLL"), 13, std::string("MSVCP140.dll") + '\0');
  EXPECT_CONTAINS(run_dlgraft({"check", folder.write("cxx.dll", bytes)}).out, "Microsoft's Visual C++ Redistributable");
}

TEST(Reports, AllStartWithOkAndError) {
  const TemporaryFolder folder;
  const std::string library = fixture("libleaf.so");
  for (const Words& words : {Words{"load", library}, Words{"deps", library}, Words{"symbols", library},
                             Words{"symbols", dll("user")}, Words{"check", library}, Words{"explain", library},
                             Words{"explain", fixture("libtop.so"), "--follow", "middle"},
                             Words{"prepare", library, "--cache", folder.path()},
                             Words{"cache", "verify", folder.path()}, Words{"cache", "clear", folder.path()}}) {
    EXPECT_EQ(query(words, "[keys_unsorted[:2], .ok, .error]"), R"([["ok","error"],true,null])") << words[0];
  }
}

TEST(Reports, OfAFailedJobAreOneObjectWithTheCause) {
  const TemporaryFolder folder;
  const std::string text = folder.write("text.so", "no library");
  const std::string absent = folder / "absent";
  ASSERT_EQ(run({"ln", "-s", "loop", folder / "loop"}).status, 0);
  const std::pair<Words, std::string> cases[] = {
      {{"deps", text}, "bad_image"},
      {{"deps", absent}, "file_not_found"},
      {{"symbols", text}, "bad_image"},
      {{"symbols", absent}, "file_not_found"},
      {{"symbols", fixture("libleaf.so"), "--host", absent}, "file_not_found"},
      {{"explain", text}, "bad_image"},
      {{"explain", absent}, "file_not_found"},
      {{"explain", fixture("libleaf.so"), "--follow", "absent"}, "symbol_not_found"},
      {{"check", text}, "bad_image"},
      {{"check", text, "--sysroot", absent}, "file_not_found"},
      {{"load", text}, "bad_image"},
      {{"prepare", text, "--cache", folder / "cache"}, "bad_image"},
      {{"prepare", text, "--cache", folder / "cache", "--host", absent}, "file_not_found"},
      {{"cache", "list", folder / "loop"}, "system"},
  };
  for (auto [words, code] : cases) {
    EXPECT_EQ(query(words, "[.ok, (.error // .loads[0].error // .problems[0] | .code, .message != \"\")]"),
              "[false,\"" + code + "\",true]")
        << words[0];
    words.emplace_back("--json");
    EXPECT_EQ(run_dlgraft(words).status, 1) << words[0];
  }
  EXPECT_EQ(run_dlgraft({"explain", text, "--base", "x", "--json"}).out, "");
}

TEST(Reports, OfAJobThatRunsOutOfMemoryAreOneObjectToo) {
  const Finished finished = run_shell(R"(ulimit -v 200000; "$0" load - --json </dev/zero)");
  EXPECT_EQ(finished.status, 1) << finished;
  EXPECT_EQ(run({"jq", "-c", "[.ok, .error.code]"}, {.input = finished.out}).out, "[false,\"out_of_memory\"]\n");
}

TEST(Reports, StopAtTheDepthThatALoadStopsAt) {
  const TemporaryFolder folder;
  const std::string middle = read_file(fixture("unversioned/libmiddle.so"));
  const auto name_of = [](int depth) { return "l" + std::to_string(100000 + depth) + ".so"; };
  constexpr int limit = 4096;
  for (int depth = 0; depth <= limit; ++depth) {
    folder.write(name_of(depth), std::string(middle).replace(middle.find("libleaf.so"), 10, name_of(depth + 1)));
  }
  copy_to(folder, name_of(limit + 1), fixture("unversioned/libleaf.so"));
  for (const std::string command : {"check", "load"}) {
    const Finished beyond = run_dlgraft({command, name_of(0), "--search", folder.path()});
    EXPECT_EQ(beyond.status, 1) << command;
    EXPECT_CONTAINS(beyond.out + beyond.err, "the limit of 4096");
    EXPECT_EQ(run_dlgraft({command, name_of(1), "--search", folder.path()}).status, 0) << command;
  }
}

TEST(Reports, SurviveDamagedFiles) {
  std::mt19937 random(8);
  const TemporaryFolder folder;
  for (const std::string& original : {fixture("i386/libmiddle.so"), foreign_fixture("libmiddle.so"), dll("user")}) {
    const std::string sound = read_file(original);
    for (int round = 0; round < 25; ++round) {
      std::string bytes = sound;
      for (int count = 0; count < 12; ++count) bytes[4 + random() % (bytes.size() - 4)] = static_cast<char>(random());
      const std::string path = folder.write("damaged", bytes);
      for (const std::string command : {"symbols", "deps", "check"}) {
        const Finished finished = run_dlgraft({command, path, "--sysroot", folder.path()});
        ASSERT_LE(finished.status, 1) << command << " " << original << ", round " << round << "\n" << finished;
      }
    }
  }
}

}  // namespace
}  // namespace dlgraft::test
