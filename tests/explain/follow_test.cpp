// --follow: the stub, the slot and the search.
#include <elf.h>
#include <algorithm>

#include "explain/support.h"

namespace dlgraft::test {
namespace {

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

}  // namespace
}  // namespace dlgraft::test
