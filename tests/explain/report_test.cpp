// The summary, the rows and --follow, as text and as JSON.
#include <elf.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <set>
#include <sstream>

#include "explain/support.h"

namespace dlgraft::test {
namespace {

// Offset, type, symbol and addend. readelf gives only the offset of a packed one.
using Entry = std::tuple<uint64_t, std::string, std::string, uint64_t>;

std::multiset<Entry> entries_by_readelf(const std::string& path) {
  std::multiset<Entry> entries;
  bool is_packed = false;
  for (Strings words : words_by_line(run({"readelf", "--relocs", "--wide", path}).out)) {
    if (words.size() > 2 && words[1] == "section") is_packed = words[2] == "'.relr.dyn'";
    // Since binutils 2.43, a packed one's line may start with an index and the entry, and ends with a symbol.
    if (is_packed && words.size() > 2 && words[0].ends_with(':')) words.erase(words.begin(), words.begin() + 2);
    if (words.empty() || words[0].size() != 16) continue;
    const uint64_t offset = std::stoull(words[0], nullptr, 16);
    if (is_packed) {
      entries.insert({offset, "packed", "", 0});
      continue;
    }
    const bool has_symbol = words.size() > 4;
    const uint64_t addend = std::stoull(words.back(), nullptr, 16);
    entries.insert({offset, words[2], has_symbol ? words[4].substr(0, words[4].find('@')) : "",
                    has_symbol && words[5] == "-" ? -addend : addend});
  }
  return entries;
}

void expect_same_as_readelf(const Strings& arguments) {
  const json whole = report(arguments);
  std::multiset<Entry> entries;
  for (const json& row : whole["relocations"]) {
    const std::string symbol = row["symbol"].is_null() ? "" : row["symbol"];
    entries.insert(row["table"] == "DT_RELR"
                       ? Entry{number(row["offset"]), "packed", "", 0}
                       : Entry{number(row["offset"]), row["type"], symbol, number(row["addend"])});
  }
  EXPECT_FALSE(entries.empty());
  EXPECT_TRUE(entries == entries_by_readelf(whole["path"])) << arguments[0];
  EXPECT_EQ(whole["by_status"]["unresolved"], 0) << arguments[0];
}

std::string real_dll() {
  return words_by_line(run({"x86_64-w64-mingw32-gcc-posix", "-print-file-name=libgomp-1.dll"}).out).at(0).at(0);
}

// A copy of the plugin, beside its dependencies, in which the relocation of `effects[2]` is another.
std::string with_relocation(const TemporaryFolder& folder, uint32_t type, int64_t addend) {
  const uint64_t place = number(only_row({plugin, "--type", "R_X86_64_64"})["offset"]);
  std::string bytes = read_file(plugin);
  for (size_t at = 0; at + sizeof(Elf64_Rela) <= bytes.size(); at += alignof(Elf64_Rela)) {
    Elf64_Rela entry;
    std::memcpy(&entry, &bytes[at], sizeof entry);
    if (entry.r_offset != place || ELF64_R_TYPE(entry.r_info) != R_X86_64_64) continue;
    entry = {place, ELF64_R_INFO(ELF64_R_SYM(entry.r_info), type), addend};
    std::memcpy(&bytes[at], &entry, sizeof entry);
  }
  for (const char* name : {"libmixer.so", "liblegacy.so"}) folder.write(name, read_file(explained("x86_64", name)));
  return folder.write("plugin.so", bytes);
}

std::string without_sections(const TemporaryFolder& folder, const std::string& path) {
  std::string bytes = read_file(path);
  bytes.replace(offsetof(Elf64_Ehdr, e_shoff), sizeof(Elf64_Off), sizeof(Elf64_Off), '\0');
  bytes.replace(offsetof(Elf64_Ehdr, e_shnum), 2 * sizeof(Elf64_Half), 2 * sizeof(Elf64_Half), '\0');
  return folder.write("bare.so", bytes);
}

Strings mnemonics(const json& listing) {
  Strings words;
  for (const std::string& text : column(listing, "text")) words.push_back(text.substr(0, text.find(' ')));
  return words;
}

// "library verdict" for each that has something to say.
Strings verdicts(const json& import) {
  Strings lines;
  for (const json& probe : import["search"]) {
    if (probe["verdict"] != "lacks")
      lines.push_back(std::string(probe["library"]) + " " + std::string(probe["verdict"]));
  }
  return lines;
}

TEST(Rows, AreThoseOfReadelf) {
  for (const char* machine : machines) expect_same_as_readelf({explained(machine, "plugin.so")});
  for (const char* name : {"libz.so.1", "libc.so.6", "libm.so.6", "libgomp.so.1"}) expect_same_as_readelf({name});
}

TEST(Rows, OfACrossBuildAreThoseOfReadelf) {
  if (!has_cross_libraries()) GTEST_SKIP() << "only an x86-64 host has a cross toolchain";
  for (const char* name : {"libc.so.6", "libatomic.so.1", "libgomp.so.1"}) {
    expect_same_as_readelf({name, "--sysroot", cross_root});
  }
  EXPECT_EQ(report({"libm.so.6", "--sysroot", cross_root, "--summary"})["architecture"], "aarch64");
}

TEST(Rows, OfADllAreThoseOfLlvmReadobj) {
  const std::string real = real_dll();
  for (const std::string& path : {explained("x86_64", "plugin.dll"), explained("aarch64", "plugin.dll"), real}) {
    std::vector<uint64_t> places;
    Strings imports;
    std::string type;
    for (const Strings& words : words_by_line(run({"llvm-readobj", "--coff-basereloc", "--coff-imports", path}).out)) {
      if (words.size() < 2) continue;
      if (words[0] == "Type:") type = words[1];
      if (words[0] == "Address:" && type == "DIR64") places.push_back(std::stoull(words[1], nullptr, 16));
      if (words[0] == "Symbol:") imports.push_back(words[1]);
    }
    std::vector<uint64_t> offsets;
    for (const std::string& offset : column(report({path, "--type", "dir64"})["relocations"], "offset")) {
      offsets.push_back(number(offset));
    }
    EXPECT_FALSE(places.empty());
    EXPECT_EQ(offsets, places) << path;
    EXPECT_EQ(column(report({path, "--type", "import"})["relocations"], "symbol"), imports) << path;
  }
}

TEST(Rows, FollowTheBase) {
  const json row = report({plugin, "--base", "0x10000000"})["relocations"][0];
  EXPECT_EQ(number(row["value"]), 0x10000000 + number(row["addend"]));
  EXPECT_EQ(number(row["place"]), 0x10000000 + number(row["offset"]));

  const json lowered = report({explained("aarch64", "plugin.dll"), "--base", "0x10000"});
  EXPECT_EQ(lowered["bias"], "-0x17fff0000");
  EXPECT_EQ(lowered["relocations"][0]["working"], "0x180001000 - 0x17fff0000");
  EXPECT_EQ(lowered["relocations"][0]["before"], "0010008001000000");
  EXPECT_EQ(lowered["relocations"][0]["after"], "0010010000000000");
}

TEST(Rows, KeepSymbolicWhatOnlyARunCanTell) {
  for (const char* type : {"irelative", "tlsdesc", "tls_tprel64"}) {
    const json row = report({explained("aarch64", "plugin.so"), "--type", type})["relocations"].at(0);
    EXPECT_EQ(row["status"], "at_run_time") << row;
    EXPECT_TRUE(row["value"].is_null() && row["after"].is_null()) << row;
  }
  const json indirect = only_row({"libz.so.1", "--symbol", "memcpy"});
  EXPECT_CONTAINS(std::string(indirect["formula"]), "call(S)");
  EXPECT_EQ(indirect["provider"], "libc.so.6");
  EXPECT_TRUE(indirect["value"].is_null());
}

TEST(Rows, WorkOutTheRareTypes) {
  const auto rewritten = [](uint32_t type, int64_t addend) {
    const TemporaryFolder folder;
    return report({with_relocation(folder, type, addend), "--section", ".data.rel.ro"})["relocations"].at(2);
  };
  const json pointer = rewritten(R_X86_64_64, 0);
  const json distance = rewritten(R_X86_64_PC32, -4);
  EXPECT_EQ(distance["formula"], "S + A - P");
  EXPECT_EQ(distance["addend"], "-0x4");
  EXPECT_EQ(distance["working"], std::string(pointer["value"]) + " - 0x4 - " + std::string(pointer["place"]));
  EXPECT_EQ(number(distance["value"]), number(pointer["value"]) - 4 - number(pointer["place"]));
  EXPECT_EQ(distance["before"], "00000000");
  EXPECT_EQ(number(rewritten(R_X86_64_SIZE64, 0x100)["value"]), number(rewritten(R_X86_64_SIZE64, 0)["value"]) + 0x100);
  EXPECT_EQ(rewritten(R_X86_64_NONE, 0)["status"], "ignored");

  const TemporaryFolder folder;
  const Finished too_narrow = run_explain({with_relocation(folder, R_X86_64_32, 0)});
  EXPECT_EQ(too_narrow.status, 1);
  EXPECT_CONTAINS(too_narrow.err, "-fPIC");
}

TEST(Rows, OfAMissingDependencyAreUnresolved) {
  for (const char* name : {"plugin.so", "plugin.dll"}) {
    const TemporaryFolder folder;
    const std::string alone = folder.write(name, read_file(explained("x86_64", name)));
    const json row = only_row({alone, "--symbol", "sample_rate"});
    EXPECT_EQ(row["status"], "unresolved");
    EXPECT_TRUE(row["value"].is_null() && row["provider"].is_null()) << row;
    EXPECT_EQ(report({alone})["relocations"].size(), report({explained("x86_64", name)})["relocations"].size());
    EXPECT_CONTAINS(explain({alone, "--summary"}), "Missing: ");
    EXPECT_CONTAINS(explain({alone, "--follow", "clamp"}), "Nothing defines it");
    EXPECT_EQ(only_row({alone, "--symbol", "sample_rate", "--search", explained("x86_64", "")})["status"], "written");
  }
}

TEST(Rows, OfACrossBuildTakeTheLibcBesideIt) {
  if (!has_cross_libraries()) GTEST_SKIP() << "only an x86-64 host has a cross toolchain";
  const std::string gomp = cross_root + "/lib/libgomp.so.1";
  if (report({gomp, "--sysroot", "/", "--summary"})["by_status"]["unresolved"] == 0) {
    GTEST_SKIP() << "this system has an aarch64 libc of its own";
  }
  const json beside = report({gomp});
  EXPECT_EQ(beside["relocations"], report({gomp, "--sysroot", cross_root})["relocations"]);
  EXPECT_CONTAINS(beside["notes"].dump(), "beside it, " + cross_root + "/lib/libc.so.6");
  EXPECT_CONTAINS(explain({gomp, "--symbol", "free"}), "beside it");

  const TemporaryFolder folder;
  const std::string alone = folder.write("libgomp.so.1", read_file(gomp));
  const char* const why = "unresolved, as no libc for aarch64 was found. Name that system's root folder with --sysroot";
  for (const Strings& arguments :
       {Strings{alone, "--json"}, {alone, "--symbol", "free"}, {alone, "--follow", "free"}}) {
    EXPECT_CONTAINS(explain(arguments), why);
  }
  EXPECT_EQ(report({alone, "--sysroot", cross_root})["notes"], json::array());
}

TEST(Rows, NameThreadLocalsThatHaveNoSymbol) {
  const json own = report({explained("aarch64", "plugin.so"), "--type", "tlsdesc"})["relocations"].at(0);
  EXPECT_TRUE(own["symbol"].is_null());
  EXPECT_EQ(own["target"], "calls");
  EXPECT_EQ(own["tls_offset"], "0x4");
  EXPECT_CONTAINS(explain({explained("aarch64", "plugin.so")}), "(calls, at 0x4 of its TLS block)");

  const json rows = report({plugin, "--type", "tls"})["relocations"];
  EXPECT_EQ(column(rows, "target"), (Strings{"TLS block", "-", "-", "-"}));
  EXPECT_EQ(column(rows, "tls_offset"), (Strings{"-", "0x8", "0x8", "0x0"}));
}

TEST(Rows, OfADllAreRvas) {
  const std::string dll = explained("x86_64", "plugin.dll");
  const json whole = report({dll});
  EXPECT_EQ(number(whole["relocations"][0]["place"]),
            number(whole["base"]) + number(whole["relocations"][0]["offset"]));
  EXPECT_EQ(number(whole["bias"]), number(whole["base"]) - number(whole["image_base"]));
  for (const std::string& text : {explain({dll}), std::string(whole["bias_meaning"])}) {
    EXPECT_CONTAINS(text, "RVAs: add the base to them, not B");
  }
  EXPECT_LACKS(explain({plugin}), "RVA");
}

TEST(Rows, AreFiltered) {
  const auto symbols = [](Strings filters) {
    filters.push_back(plugin);
    return column(report(filters)["relocations"], "symbol");
  };
  EXPECT_EQ(symbols({"--symbol", "cl*"}), (Strings{"clipped", "clipped", "clamp", "clamp"}));
  EXPECT_EQ(symbols({"--symbol", "trace", "--symbol", "depth"}), (Strings{"trace", "depth"}));
  EXPECT_EQ(symbols({"--type", "relative"}), (Strings{"-", "-"}));
  EXPECT_EQ(symbols({"--type", "R_X86_64_GLOB_DAT", "--provider", "libmixer.so"}), Strings{"sample_rate"});
  EXPECT_EQ(symbols({"--section", ".got.plt", "--symbol", "*"}), (Strings{"__tls_get_addr", "clamp"}));
  EXPECT_CONTAINS(explain({plugin, "--symbol", "nothing"}), "None of its 12 relocations matches");

  const std::string odd = explained("x86_64", "odd-names.so");
  EXPECT_CONTAINS(explain({odd, "--symbol", "audio::play(char const*)"}), "_ZN5audio4playEPKc");
  EXPECT_CONTAINS(explain({odd, "--symbol", "audio::*", "--demangle"}), "audio::play(char const*)");
}

TEST(Summary, SaysWhichShortcutsToTheBiasFail) {
  const auto right = [](const std::string& path) {
    const json summary = report({path, "--summary"});
    std::vector<bool> verdicts;
    for (const json& method : summary["bias_methods"]) verdicts.push_back(method["value"] == summary["bias"]);
    return verdicts;
  };
  EXPECT_EQ(right("libz.so.1"), (std::vector{true, true, true}));
  EXPECT_EQ(right(explained("aarch64", "plugin.so")), (std::vector{true, false, true}));
  EXPECT_EQ(right(explained("x86_64", "linked-high.so")), (std::vector{true, true, false}));
  EXPECT_CONTAINS(explain({explained("x86_64", "linked-high.so"), "--summary"}), "B = -0x8000000000");
  if (has_cross_libraries()) {
    EXPECT_EQ(right(cross_root + "/lib/libgomp.so.1"), (std::vector{true, true, true}));
  }
}

TEST(Summary, AddsUpTheRows) {
  const json whole = report({"libc.so.6"});
  std::set<uint64_t> pages;
  for (const json& row : whole["relocations"]) pages.insert(number(row["offset"]) & ~uint64_t{4095});
  std::set<uint64_t> stated;
  for (const json& page : whole["dirty_pages"]) stated.insert(number(page["address"]));
  EXPECT_EQ(stated, pages);
  for (const char* list : {"by_type", "by_provider"}) {
    size_t count = 0;
    for (const json& entry : whole[list]) count += entry["count"].get<size_t>();
    EXPECT_EQ(count, whole["relocations"].size()) << list;
  }
}

TEST(Summary, FitsAScreen) {
  const std::string text = explain({system_library("libLLVM*.so.*"), "--summary"});
  EXPECT_LE(std::ranges::count(text, '\n'), 32) << text;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) EXPECT_LE(line.size(), 110U) << line;
}

TEST(Summary, IsAllThatATerminalGetsUnasked) {
  const auto on_terminal = [](const std::string& option) {
    return run({"python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])", output_path("bin/dlgraft"), "explain",
                plugin, option},
               {.environment = {"TERM=xterm", "NO_COLOR="}})
        .out;
  };
  EXPECT_LACKS(on_terminal("--demangle"), "B + A");
  EXPECT_CONTAINS(on_terminal("--all"), "B + A");
  EXPECT_CONTAINS(on_terminal("--all"), "\x1b[");
  EXPECT_CONTAINS(explain({plugin}), "B + A");
  EXPECT_LACKS(explain({plugin}), "\x1b");
}

TEST(Follow, FindsTheStubInEveryForm) {
  const std::tuple<const char*, const char*, Strings> forms[] = {
      {"x86_64", "plugin.so", {"jmp", "push", "jmp"}},
      {"x86_64", "guarded.so", {"endbr64", "jmp"}},
      {"x86_64", "linked-high.so", {"jmp", "push", "jmp"}},
      {"x86_64", "no-plt.so", {}},
      {"x86_64", "plugin.dll", {"jmp"}},
      {"aarch64", "plugin.so", {"adrp", "ldr", "add", "br"}},
      {"aarch64", "guarded.so", {"adrp", "ldr", "add", "hint", "br"}},
      {"aarch64", "plugin.dll", {"adrp", "ldr", "br"}}};
  for (const auto& [machine, name, stub] : forms) {
    const json slot = report({explained(machine, name), "--follow", "clamp"})["imports"].at(0)["relocations"].at(0);
    Strings found = mnemonics(slot["stub"]);
    std::ranges::replace(found, std::string("autia1716"), std::string("hint"));  // Capstone 5 knows it by name
    EXPECT_EQ(found, stub) << machine << name;
    EXPECT_EQ(slot["use"].at(0)["refers_to"], stub.empty() ? slot["offset"] : slot["stub"][0]["address"]) << slot;
  }
}

TEST(Follow, FindsTheStubsThatObjdumpNames) {
  const std::string path = report({"libz.so.1", "--summary"})["path"];
  size_t count = 0;
  for (const Strings& words : words_by_line(run({"objdump", "--disassemble", "--section=.plt", path}).out)) {
    if (words.size() != 2 || !words[1].ends_with("@plt>:")) continue;
    const std::string symbol = words[1].substr(1, words[1].find('@') - 1);
    const json slot = report({path, "--follow", symbol})["imports"].at(0)["relocations"].at(0);
    EXPECT_EQ(number(slot["stub"].at(0)["address"]), std::stoull(words[0], nullptr, 16)) << symbol;
    EXPECT_FALSE(slot["use"].empty()) << symbol;
    ++count;
  }
  EXPECT_GT(count, 20U);
}

TEST(Follow, KeepsInStepInATableOfThunks) {
  const std::string path = real_dll();
  for (const char* symbol : {"malloc", "free", "memcpy", "strlen", "abort", "fwrite", "realloc", "calloc"}) {
    const json slot = report({path, "--follow", symbol})["imports"].at(0)["relocations"].at(0);
    EXPECT_EQ(mnemonics(slot["stub"]), Strings{"jmp"}) << symbol;
    EXPECT_FALSE(slot["use"].empty()) << symbol;
  }
}

TEST(Follow, NeedsNoSectionHeaders) {
  for (const char* machine : machines) {
    const TemporaryFolder folder;
    const std::string bare = without_sections(folder, explained(machine, "plugin.so"));
    const auto slot_in = [](const std::string& path) {
      return report({path, "--follow", "clamp"})["imports"].at(0)["relocations"].at(0);
    };
    EXPECT_EQ(slot_in(bare)["stub"], slot_in(explained(machine, "plugin.so"))["stub"]);
    EXPECT_TRUE(slot_in(bare)["section"].is_null());
    EXPECT_CONTAINS(explain({bare}), "B + A");
  }
}

TEST(Follow, NamesTheWinnerAndThoseItHid) {
  const auto follow = [](const Strings& arguments) { return verdicts(report(arguments)["imports"].at(0)); };
  EXPECT_EQ(follow({plugin, "--follow", "clamp"}), (Strings{"libmixer.so wins", "liblegacy.so hidden"}));
  EXPECT_EQ(follow({plugin, "--follow", "clamp", "--host", explained("x86_64", "liblegacy.so")}),
            (Strings{"liblegacy.so wins", "libmixer.so hidden"}));
  EXPECT_EQ(follow({plugin, "--follow", "trace"}), Strings{});
  EXPECT_EQ(follow({plugin, "--follow", "__tls_get_addr"}).at(0), "dlgraft wins");
  const std::string version = only_row({"libz.so.1", "--symbol", "free"})["version"];
  EXPECT_EQ(follow({"libz.so.1", "--follow", "free@" + version}), Strings{"libc.so.6 wins"});
}

TEST(Follow, GoesThroughForwarders) {
  for (const char* machine : machines) {
    const std::string relayed = explained(machine, "relayed.dll");
    for (const char* symbol : {"#1", "sample_rate"}) {
      const json import = report({relayed, "--follow", symbol})["imports"].at(0);
      EXPECT_EQ(verdicts(import), (Strings{"relay.dll forwards", "mixer.dll wins"}));
      EXPECT_EQ(import["relocations"][0]["value"], import["search"][1]["address"]);
    }
    const json delayed = only_row({relayed, "--type", "delay_import"});
    EXPECT_EQ(delayed["working"], "at_first_call(&GetCurrentThreadId)");
    EXPECT_EQ(delayed["provider"], "kernel32.dll");
  }
}

TEST(Follow, RefusesWhatIsNoImport) {
  const Finished own = run_explain({plugin, "--follow", "twice"});
  EXPECT_EQ(own.status, 1);
  EXPECT_CONTAINS(own.err, "the library defines it");
  EXPECT_CONTAINS(run_explain({plugin, "--follow", "absent"}).err, "no relocation names absent");
}

TEST(Explain, KeepsNamesAsText) {
  const std::string odd = explained("x86_64", "odd-names.so");
  for (const std::string& text : {explain({odd}), explain({odd, "--follow", "red\033[31m\nline\342\200\256\377"})}) {
    EXPECT_CONTAINS(text, R"(red\x1b[31m\x0aline\xe2\x80\xae\xff)");
    EXPECT_EQ(text.find_first_of("\033\342\377"), std::string::npos);
  }
  EXPECT_EQ(only_row({odd, "--symbol", "red*"})["symbol"], "red\033[31m\nline\342\200\256\357\277\275");
}

TEST(Explain, RefusesBadUsage) {
  const TemporaryFolder folder;
  const std::string library = folder.write("copy.so", read_file(plugin));
  const std::pair<Strings, const char*> cases[] = {{{plugin, plugin}, "--html"},
                                                   {{plugin, "--base", "0x1234"}, "page size"},
                                                   {{plugin, "--base", "high"}, "takes a number"},
                                                   {{plugin, "--follow", "clamp", "--type", "64"}, "choose one"},
                                                   {{plugin, "--html", folder / "x", "--json"}, "choose one"},
                                                   {{plugin, "--sysroot", "/", "--sysroot", "/"}, "more sysroots"},
                                                   {{"--html", library, plugin}, "would overwrite"}};
  for (const auto& [arguments, message] : cases) {
    const Finished finished = run_explain(arguments);
    EXPECT_EQ(finished.status, 2) << finished;
    EXPECT_CONTAINS(finished.err, message);
  }
  EXPECT_EQ(read_file(library), read_file(plugin));
  EXPECT_EQ(run_explain({plugin, "--html", folder / "absent/page.html"}).status, 1);
}

TEST(Program, HasARowForItsCopyRelocation) {
  for (const char* machine : machines) {
    for (const std::string name : {"player-fixed", "player-pie"}) {
      const std::string program = explained(machine, name);
      expect_same_as_readelf({program});
      const json copy = only_row({program, "--type", "copy"});
      EXPECT_EQ(copy["symbol"], "sample_rate");
      EXPECT_EQ(copy["provider"], "libmixer.so");
      EXPECT_EQ(copy["size"], sizeof(int));
      EXPECT_EQ(copy["place"] == copy["offset"], name == "player-fixed");
      EXPECT_CONTAINS(explain({program}), "4 bytes from libmixer.so");

      const json import = report({program, "--follow", "sample_rate"})["imports"].at(0);
      EXPECT_EQ(verdicts(import), Strings{"libmixer.so wins"});
      EXPECT_EQ(copy["working"],
                "memcpy(" + std::string(copy["place"]) + ", " + std::string(import["search"][0]["address"]) + ", 0x4)");
    }
  }
}

TEST(Program, IsItsOwnHost) {
  const TemporaryFolder folder;
  const std::string source = folder.write(
      "main.c", "#include <dlfcn.h>\nextern char** environ; int main(void) { return !dlopen(*environ, RTLD_NOW); }");
  const std::string program = folder / "program";
  ASSERT_EQ(run({"gcc", "-fno-pie", "-no-pie", source, "-o", program}).status, 0);
  expect_same_as_readelf({program});
  EXPECT_EQ(only_row({program, "--type", "copy"})["provider"], "libc.so.6");
  EXPECT_EQ(only_row({program, "--symbol", "dlopen"})["provider"], "libc.so.6");
  const json whole = report({program});
  EXPECT_EQ(whole["libraries"][0]["rank"], 1);
  EXPECT_EQ(whole["bias"], "0x0");
  expect_same_as_readelf({"/bin/ls"});
}

TEST(Program, WithoutItsLibraryHasNothingToCopy) {
  const TemporaryFolder folder;
  const std::string alone = folder.write("player", read_file(explained("x86_64", "player-pie")));
  EXPECT_EQ(only_row({alone, "--type", "copy"})["status"], "unresolved");
  EXPECT_CONTAINS(explain({alone}), "4 bytes, with no library to copy from");
  EXPECT_CONTAINS(run_explain({with_relocation(folder, R_X86_64_COPY, 0)}).err, "only a program may have");
}

TEST(Explain, SurvivesDamagedFiles) {
  std::mt19937 random(8);
  const TemporaryFolder folder;
  const Strings modes[] = {{}, {"--json"}, {"--follow", "clamp"}, {"--html", folder / "page.html"}};
  for (const char* machine : machines) {
    for (const char* name : {"plugin.so", "relayed.dll", "player-pie", "libvoices.a"}) {
      const std::string sound = read_file(explained(machine, name));
      for (size_t round = 0; round < 28; ++round) {
        std::string bytes = sound;
        for (int damage = 0; damage < 12; ++damage) bytes[random() % bytes.size()] = static_cast<char>(random());
        Strings arguments = modes[round % std::size(modes)];
        write_file(folder / name, bytes);
        arguments.insert(arguments.end(), {folder / name, "--search", explained(machine, "")});
        const Finished finished = run_explain(arguments);
        EXPECT_LE(finished.status, 1) << machine << " " << name << " " << round << finished;
      }
    }
  }
}

TEST(Manual, ShowsTodaysOutput) {
  if (!has_cross_libraries()) GTEST_SKIP() << "the transcripts name the libraries of an x86-64 host";
  if (read_file(plugin).find("LLD 14.") == std::string::npos) GTEST_SKIP() << "the transcripts show LLD 14's layout";
  const Finished finished = run({"python3", source_path("tests/explain/transcripts.py"), output_path("bin/dlgraft"),
                                 fixture_path("explain"), source_path("docs/relocation.md")});
  EXPECT_EQ(finished.status, 0) << "`make docs-relocation` rewrites it:\n" << finished;
}

}  // namespace
}  // namespace dlgraft::test
