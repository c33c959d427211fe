// The rows of libraries and programs, as text and as JSON.
#include <elf.h>
#include <cstring>
#include <set>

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

}  // namespace
}  // namespace dlgraft::test
