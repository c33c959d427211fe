// Object files and archives, as text and as JSON.
#include <map>
#include <set>

#include "explain/support.h"

namespace dlgraft::test {
namespace {

const std::string cross_gcc = "/usr/lib/gcc-cross/aarch64-linux-gnu/12/";

json object_report(const std::string& machine, const std::string& name, Strings options = {}) {
  options.insert(options.end(), {explained(machine, name), "--need", explained(machine, "libmixer.so")});
  return report(options);
}

std::string native_archive(const std::string& name) {
  return words_by_line(run({"gcc", "-print-file-name=" + name}).out).at(0).at(0);
}

// Hex digits in the order of memory.
uint64_t word_from(const json& digits) {
  const std::string text = digits;
  uint64_t word = 0;
  for (size_t at = 0; at < text.size(); at += 2) word |= std::stoull(text.substr(at, 2), nullptr, 16) << 4 * at;
  return word;
}

std::string text_or_dash(const json& text) { return text.is_null() ? "-" : text; }

// Member, table, offset, type, symbol and addend.
using Listed = std::tuple<std::string, std::string, uint64_t, std::string, std::string, uint64_t>;

std::vector<Listed> listed_by_readelf(const std::string& path) {
  std::vector<Listed> entries;
  std::string member = "-";
  std::string table;
  for (const Strings& words : words_by_line(run({"readelf", "--relocs", "--wide", path}).out)) {
    if (words.size() == 2 && words[0] == "File:") {
      member = words[1].substr(path.size() + 1, words[1].size() - path.size() - 2);
    } else if (words.size() > 2 && words[1] == "section") {
      table = words[2].substr(1, words[2].size() - 2);
    } else if (words.size() == 7 && words[0].size() == 16) {
      const uint64_t addend = std::stoull(words[6], nullptr, 16);
      entries.emplace_back(member, table, std::stoull(words[0], nullptr, 16), words[2], words[4],
                           words[5] == "-" ? -addend : addend);
    }
  }
  return entries;
}

// "Page(0x1234 + 0x8) - Page(0x20)", from the left.
uint64_t evaluate_working(const std::string& working) {
  uint64_t total = 0;
  uint64_t term = 0;
  bool is_in_page = false;
  bool subtracts = false;
  bool subtracts_term = false;
  const Strings words = words_by_line(working).at(0);
  for (std::string word : words) {
    if (word == "+" || word == "-") {
      subtracts = word == "-";
      continue;
    }
    if (!is_in_page) subtracts_term = std::exchange(subtracts, false);
    if (word.starts_with("Page(")) word.erase(0, 5), is_in_page = true;
    term += subtracts ? -number(word) : number(word);
    if (word.ends_with(')')) term &= ~uint64_t{4095}, is_in_page = false;
    if (!is_in_page) total += subtracts_term ? -std::exchange(term, 0) : std::exchange(term, 0);
  }
  return total;
}

// The working gives the value, and the picture's bits of that are what the link has put in the place.
void expect_sound_numbers(const json& row) {
  const uint64_t value = number(row["value"]);
  const uint64_t before = word_from(row["before"]);
  uint64_t after = before & ~number(row["field"]["mask"]);
  for (const json& run : row["field"]["bits"]) {
    for (unsigned bit = run["low"], at = run["at"]; bit <= run["high"]; ++bit, ++at) after |= (value >> bit & 1) << at;
  }
  if (evaluate_working(row["working"]) != value || word_from(row["after"]) != after ||
      number(row["changed_bits"]) != (before ^ after)) {
    ADD_FAILURE() << row;
  }
}

void expect_sound_rows(const json& whole) {
  std::vector<Listed> entries;
  for (const json& row : whole["relocations"]) {
    entries.emplace_back(text_or_dash(row["member"]), row["table"], number(row["offset"]), row["type"], row["symbol"],
                         number(row["addend"]));
    if (!row["value"].is_null()) expect_sound_numbers(row);
  }
  EXPECT_FALSE(entries.empty());
  EXPECT_TRUE(entries == listed_by_readelf(whole["path"])) << whole["path"];
}

// The types of each sequence, without their prefix, by the symbol of its first row.
std::map<std::string, Strings> sequences_in(const json& whole) {
  std::map<std::string, Strings> sequences;
  std::map<uint64_t, std::string> names;
  for (const json& row : whole["relocations"]) {
    if (row["sequence"].is_null()) continue;
    const std::string type = row["type"];
    const std::string name = row["target"].is_null() ? row["symbol"] : row["target"];
    sequences[names.try_emplace(number(row["sequence"]["start"]), name).first->second].push_back(
        type.substr(type.find("64_") + 3));
  }
  return sequences;
}

TEST(Objects, HaveTheRowsOfReadelf) {
  for (const char* machine : machines) {
    for (const char* name : {"plugin.o", "direct.o", "large.o", "alto.o", "libvoices.a"}) {
      expect_sound_rows(object_report(machine, name));
    }
  }
  expect_sound_rows(report({native_archive("libz.a")}));
}

TEST(Objects, OfGccForAarch64HaveTheRowsOfReadelf) {
  if (run({"test", "-d", cross_gcc}).status != 0) GTEST_SKIP() << "it needs GCC 12's cross toolchain";
  const TemporaryFolder folder;
  const std::string archive = folder / "some.a";
  ASSERT_EQ(
      run({"ar", "x", "--output", folder / "", cross_gcc + "libsupc++.a", "eh_personality.o", "eh_globals.o"}).status,
      0);
  ASSERT_EQ(run({"ar", "x", "--output", folder / "", cross_gcc + "libgomp.a", "team.o"}).status, 0);
  ASSERT_EQ(run({"ar", "rc", archive, folder / "eh_personality.o", folder / "eh_globals.o", folder / "team.o"}).status,
            0);
  const json whole = report({archive, "--sysroot", cross_root});
  expect_sound_rows(whole);

  // Each :lo12: has found an ADRP, with which it makes the address that the two instructions give.
  std::map<std::pair<std::string, uint64_t>, std::string> pages;
  size_t pairs = 0;
  for (const json& row : whole["relocations"]) {
    const std::string type = row["type"];
    const std::string section = std::string(row["member"]) + std::string(row["section"]);
    if (row["instruction_after"].is_null()) continue;
    const std::string text = row["instruction_after"]["text"];
    if (text.starts_with("adrp")) pages[{section, number(row["offset"])}] = text;
    if (type.find("LO12") == std::string::npos) continue;
    ASSERT_FALSE(row["sequence"].is_null()) << row;
    const std::string adrp = pages.at({section, number(row["sequence"]["start"])});
    const size_t low = text.find('#');
    EXPECT_EQ(number(whole["bias"]) + number(adrp.substr(adrp.find('#') + 1)) +
                  (low == std::string::npos ? 0 : number(text.substr(low + 1))),
              number(row["sequence"]["value"]))
        << row;
    ++pairs;
  }
  EXPECT_GT(pairs, 20U);
}

TEST(Objects, HaveTheInstructionsOfObjdump) {
  const std::string archive = native_archive("libz.a");
  std::vector<uint64_t> distances;  // of each relocation from the start of its instruction
  uint64_t instruction = 0;
  for (const Strings& words : words_by_line(run({"objdump", "-dr", "--no-show-raw-insn", archive}).out)) {
    if (words.size() < 2 || !words[0].ends_with(':') ||
        words[0].find_first_not_of("0123456789abcdef:") != std::string::npos)
      continue;
    words[1].starts_with("R_") ? distances.push_back(number(words[0]) - instruction)
                               : void(instruction = number(words[0]));
  }
  const json whole = report({archive, "--section", ".text*"});
  std::vector<uint64_t> found;
  for (const json& row : whole["relocations"]) {
    found.push_back(number(row["place"]) - number(whole["bias"]) - number(row["instruction_before"]["address"]));
    EXPECT_CONTAINS(std::string(row["instruction_before"]["bytes"]), std::string(row["before"]));
    EXPECT_CONTAINS(std::string(row["instruction_after"]["bytes"]), std::string(row["after"]));
  }
  EXPECT_GT(found.size(), 100U);
  EXPECT_EQ(found, distances);
}

TEST(Objects, ShowWhatMakesOneAddress) {
  using Sequences = std::map<std::string, Strings>;
  const Strings got = {"ADR_GOT_PAGE", "LD64_GOT_LO12_NC"};
  const Strings descriptor = {"TLSDESC_ADR_PAGE21", "TLSDESC_LD64_LO12", "TLSDESC_ADD_LO12", "TLSDESC_CALL"};
  const Strings wide = {"MOVW_UABS_G0_NC", "MOVW_UABS_G1_NC", "MOVW_UABS_G2_NC", "MOVW_UABS_G3"};
  EXPECT_EQ(
      sequences_in(object_report("aarch64", "scale.o")),
      (Sequences{{"sample_rate", got}, {"calls", {"ADR_PREL_PG_HI21", "LDST32_ABS_LO12_NC", "LDST32_ABS_LO12_NC"}}}));
  EXPECT_EQ(sequences_in(object_report("aarch64", "large.o")), (Sequences{{"sample_rate", wide}, {"calls", wide}}));
  const Sequences plugin_of_arm = sequences_in(object_report("aarch64", "plugin.o"));
  EXPECT_EQ(plugin_of_arm.at("clipped"), descriptor);
  EXPECT_EQ(plugin_of_arm.at("depth"), (Strings{"TLSIE_ADR_GOTTPREL_PAGE21", "TLSIE_LD64_GOTTPREL_LO12_NC"}));
  EXPECT_EQ(sequences_in(object_report("aarch64", "direct.o")).at("depth"),
            (Strings{"TLSLE_ADD_TPREL_HI12", "TLSLE_ADD_TPREL_LO12_NC"}));
  const Sequences plugin_of_x86 = sequences_in(object_report("x86_64", "plugin.o"));
  EXPECT_EQ(plugin_of_x86.at("clipped"), (Strings{"TLSGD", "PLT32"}));
  EXPECT_EQ(Strings(plugin_of_x86.at("calls").begin(), plugin_of_x86.at("calls").begin() + 3),
            (Strings{"TLSLD", "PLT32", "DTPOFF32"}));
}

TEST(Objects, ShowEachSlotAndStub) {
  for (const char* machine : machines) {
    const json whole = object_report(machine, "plugin.o");
    std::set<uint64_t> used;
    std::set<uint64_t> listed;
    for (const json& row : whole["relocations"]) {
      if (!row["got_slot"].is_null()) used.insert(number(row["got_slot"]));
    }
    for (const json& slot : whole["got_slots"]) {
      listed.insert(number(slot["address"]));
      EXPECT_EQ(slot["filled_by"].at(0)["offset"], slot["address"]);
    }
    EXPECT_EQ(used, listed);

    const json call = object_report(machine, "plugin.o", {"--symbol", "clamp", "--section", ".text"});
    const json stub = call["stubs"].at(0);
    EXPECT_TRUE(
        std::string(call["relocations"].at(0)["instruction_after"]["text"]).ends_with(std::string(stub["address"])));
    EXPECT_EQ(column(call["got_slots"], "address"), Strings{stub["got_slot"]});
    EXPECT_EQ(column(call["load_relocations"], "provider"), Strings{"libmixer.so"});
    EXPECT_EQ(
        object_report(machine, "plugin.o", {"--follow", "clamp"})["imports"].at(0)["relocations"].at(0)["stub"].at(
            0)["address"],
        stub["address"]);
    EXPECT_EQ(object_report(machine, "plugin.o", {"--symbol", "gain"})["relocations"].at(0)["formula"], "L + A - P");
  }
  EXPECT_CONTAINS(run_explain({explained("x86_64", "plugin.o"), "--follow", "gain"}).err, "is no import");
}

TEST(Objects, InAnArchiveKeepTheirMembersApart) {
  for (const char* machine : machines) {
    const json rows = object_report(machine, "libvoices.a",
                                    {"--member", "bass.o", "--section", ".text._ZN5VoiceIiE4nextEv"})["relocations"];
    EXPECT_FALSE(rows.empty());
    for (const json& row : rows) {
      EXPECT_EQ(row["status"], "ignored");
      EXPECT_CONTAINS(std::string(row["meaning"]), "COMDAT");
    }
    EXPECT_EQ(object_report(machine, "libvoices.a",
                            {"--member", "bass.o", "--symbol", "vtable for Voice<int>"})["relocations"]
                  .at(0)["defined_in"],
              "alto.o");
    EXPECT_TRUE(
        object_report(machine, "libvoices.a", {"--section", ".debug_info"})["relocations"].at(0)["place"].is_null());
    const std::string text = explain({explained(machine, "libvoices.a")});
    for (const char* part : {"archive of 2 objects", "\nIn bass.o:\n", "(\"a voice is loaded\")"})
      EXPECT_CONTAINS(text, part);
  }
}

TEST(Objects, SayWhatIsOutOfReach) {
  // The program holds the variable, at its low fixed address.
  const auto far_from_host = [](const std::string& machine) {
    return Strings{explained(machine, "direct.o"), "--symbol", "sample_rate", "--host",
                   explained(machine, "player-fixed")};
  };
  EXPECT_FALSE(only_row(far_from_host("x86_64"))["detour"].is_null());
  EXPECT_CONTAINS(explain(far_from_host("x86_64")), "moves to a detour");
  const Finished finished = run_explain(far_from_host("aarch64"));
  EXPECT_EQ(finished.status, 1);
  EXPECT_CONTAINS(finished.err, "overflows");
  EXPECT_CONTAINS(explain({explained("x86_64", "scale.o")}),
                  "Some imports are unresolved, as no library defines them. Name one that does with --need");
}

}  // namespace
}  // namespace dlgraft::test
