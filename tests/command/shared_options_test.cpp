// One option has one name and one meaning, in every command and wherever it is described. tests/run has the options
// that start other programs.
#include <iterator>
#include <map>
#include <set>

#include "command/command.h"

namespace dlgraft::test {
namespace {

// Each label, such as "-o, --output FILE", with its description.
using Described = std::map<std::string, std::string>;

Described options_in_help(const std::string& command) {
  const std::string help = run_dlgraft({command, "--help"}).out;
  std::istringstream lines(help.substr(help.find("Options:\n") + 9));
  Described options;
  std::string label;
  for (std::string line; std::getline(lines, line) && !line.empty();) {
    if (line[2] != ' ') label = line.substr(2, line.find("  ", 2) - 2);
    const size_t start = line.find_first_not_of(' ', line[2] != ' ' ? 2 + label.size() : 0);
    std::string& text = options[label];
    if (start != std::string::npos) text += (text.empty() ? "" : " ") + line.substr(start);
  }
  EXPECT_EQ(options.erase("-h, --help"), 1U);
  return options;
}

Described options_in_manual(const std::string& command) {
  std::istringstream lines(
      run_shell(
          R"("$0" --man-page | sed 's/\\&//; s/\\-/-/g; s/\\(aq/\x27/g' | sed -n "/^.SS dlgraft $1 /,/^.S[SH]/p")",
          {command})
          .out);
  Described options;
  for (std::string line, text; std::getline(lines, line);) {
    if (line.starts_with(".B -") && std::getline(lines, text))
      options[line.substr(3)] = text.substr(0, text.size() - 1);
  }
  return options;
}

std::set<std::string> option_names_in(const std::string& text) {
  std::set<std::string> names;
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    if (word.starts_with('-')) names.insert(word.substr(0, word.find_first_of(",[`")));
  }
  return names;
}

// For each option's name, the commands that take it.
std::map<std::string, std::set<std::string>> commands_by_option() {
  std::map<std::string, std::set<std::string>> takers;
  for (const std::string& command : command_names()) {
    for (const auto& option : options_in_help(command)) {
      for (const std::string& name : option_names_in(option.first)) takers[name].insert(command);
    }
  }
  return takers;
}

TEST(SharedOptions, HaveOneValueNameAndOneMeaning) {
  std::map<std::string, std::pair<std::string, std::string>> first_seen;
  for (const std::string& command : command_names()) {
    for (const auto& [label, text] : options_in_help(command)) {
      const auto& first = first_seen.try_emplace(*option_names_in(label).begin(), label, text).first->second;
      EXPECT_EQ(first, std::pair(label, text)) << command;
    }
  }
  EXPECT_EQ(first_seen["--search"].first, "--search DIR");
  std::set<std::string> meanings;
  for (const auto& [name, option] : first_seen) EXPECT_TRUE(meanings.insert(option.second).second) << name;
}

TEST(SharedOptions, AreTheSameInHelpManualAndCompletion) {
  for (const std::string& command : command_names()) {
    SCOPED_TRACE(command);
    const Described options = options_in_help(command);
    EXPECT_TRUE(options.contains("--json"));
    EXPECT_EQ(options_in_manual(command), options);
    std::string labels = "--help";
    for (const auto& option : options) labels += " " + option.first;
    EXPECT_EQ(option_names_in(complete({command, "-"})), option_names_in(labels));
  }
}

// A row is | `--name VALUE` | effect | `command`, `command` |
TEST(SharedOptions, AreInTheTableOfTheDocsWithTheirCommands) {
  const std::string page = read_file(source_path("docs/commands.md"));
  for (const auto& [name, commands] : commands_by_option()) {
    EXPECT_CONTAINS(page, "`" + name);
    if (commands.size() == 1) continue;
    const size_t row = page.find("\n| `" + name, page.find("## Shared options"));
    ASSERT_NE(row, std::string::npos) << name;
    const std::string line = page.substr(row + 1, page.find('\n', row + 1) - row - 1);
    const std::string cell = line.substr(line.rfind(" | "));
    for (const std::string& command : command_names()) {
      const bool is_named = cell.find("`" + command + "`") != std::string::npos;
      EXPECT_EQ(is_named != cell.starts_with(" | all"), commands.contains(command)) << name << " " << command;
    }
  }
}

TEST(SharedOptions, AreCompletedByTheirValueNames) {
  const TemporaryFolder folder;
  const std::string file = folder.write("a.so", "");
  folder.write("sub/b.so", "");
  const std::string all = file + " " + folder / "sub";
  const std::map<std::string, std::string> offers{
      {"DIR", folder / "sub"}, {"LIB", all}, {"FILE", all}, {"PROGRAM", folder / "sub"}};
  for (const std::string& command : command_names()) {
    for (const auto& [label, text] : options_in_help(command)) {
      const std::string value = label.substr(label.rfind(' ') + 1);
      if (value.starts_with('-')) continue;
      for (const std::string& name : option_names_in(label)) {
        std::istringstream offered(complete({command, name, folder.path() + "/"}));
        std::string sorted;
        for (const std::string& word : std::set<std::string>(std::istream_iterator<std::string>(offered), {}))
          sorted += (sorted.empty() ? "" : " ") + word;
        EXPECT_EQ(sorted, offers.contains(value) ? offers.at(value) : "") << command << " " << name;
      }
    }
  }
}

TEST(Completion, KnowsWhichWordItIsAt) {
  const TemporaryFolder folder;
  const std::string file = folder.write("in file", "");
  folder.write("in side/a.so", "");
  EXPECT_EQ(complete({"help", "be"}), "bench");
  EXPECT_EQ(complete({"cache", "--json", ""}), "list verify clear");
  EXPECT_EQ(complete({"cache", "--cache", "x", "v"}), "verify");
  EXPECT_EQ(complete({"cache", "list", "veri"}), "");
  EXPECT_EQ(complete({"cache", "list", folder / "in"}), folder / "in side");
  EXPECT_EQ(complete({"call", "--search", "=", "x", folder / "in f"}), file);
  EXPECT_EQ(complete({"call", "libz.so.1", folder / "in f"}), "");
  EXPECT_EQ(complete({"call", "x", "--returns", "=", "do"}), "double");
  EXPECT_CONTAINS(complete({"call", "x", "--returns", "="}), "void int");
  EXPECT_EQ(complete({"deps", "--search", "=", folder / "in"}), folder / "in side");
  EXPECT_EQ(complete({"deps", "--", "--js"}), "");
  EXPECT_EQ(complete({"run", "cat", "--js"}), "");
  EXPECT_EQ(complete({"run", "--", "cat", folder / "in f"}), file);
}

TEST(SharedOptions, AMistakeGetsAdvice) {
  const std::pair<Words, const char*> cases[] = {
      {{"deps", "a", "--strict"}, "deps has no option --strict; it is for check\n"},
      {{"run", "--need=a", "true"}, "run has no option --need; it is for load, call, deps"},
      {{"load", "a", "--serach", "b"}, "did you mean --search?"},
      {{"load", "a", "--needs", "b"}, "did you mean --need?"},
      {{"symbols", "a", "--demagle"}, "did you mean --demangle?"},
      {{"symbols", "-C", "a"}, "symbols has no option -C\n"},
      {{"load", "a", "--\x1b[2J"}, "no option --\\x1b[2J"},
      {{"load", "a", "--search"}, "--search needs a value, DIR"},
      {{"load", "a", "--json=1"}, "--json takes no value"},
      {{"load", "a", "--provide", ""}, "--provide was given an empty name"},
      {{"--json", "deps", "a"}, "the command comes first"},
      {{"check", "a", "--static-tls", "1M"}, "--static-tls takes a number"},
      {{"load", "a", "--static-tls", "0x4000001"}, "--static-tls takes 67108864 at most"},
  };
  for (const auto& [words, advice] : cases) {
    const Finished finished = run_dlgraft(words);
    EXPECT_EQ(finished.status, 2) << finished;
    EXPECT_CONTAINS(finished.err, advice);
  }
}

TEST(SharedOptions, ProvideHoldsForSymbolsAndExplain) {
  const std::string library = fixture("unversioned/libmiddle.so");
  const std::string source = R"(first(.symbols[] | select(.name == "leaf_first")).library)";
  const Words search{"--search", fixture("unversioned")};
  const Words provided = with_options(search, {"--provide", "libleaf.so"});
  EXPECT_EQ(query(with_options({"symbols", library}, search), source), "libleaf.so");
  EXPECT_EQ(query(with_options({"symbols", library}, provided), source), "null");
  const std::string read = R"(any(.libraries[]; .name == "libleaf.so" and .path != null))";
  EXPECT_EQ(query(with_options({"explain", library}, search), read), "true");
  EXPECT_EQ(query(with_options({"explain", library}, provided), read), "false");
}

TEST(SharedOptions, BridgeHoldsForSymbols) {
  const Words words{"symbols", fixture_path("musl/libplugin.so"), "--dynamic"};
  const std::string from_glibc = R"(any(.symbols[]; .library == "libc.so.6"))";
  EXPECT_EQ(query(words, from_glibc), "false");
  EXPECT_EQ(query(with_options(words, {"--bridge"}), from_glibc), "true");
}

TEST(SharedOptions, ABundleLeavesOutWhatItsHostHas) {
  const TemporaryFolder folder;
  const Words words{"bundle", fixture("libtop.so"), "-o", folder / "top.zip"};
  EXPECT_EQ(query(words, "[.entries[].name]"), R"(["libleaf.so","libmiddle.so","libtop.so"])");
  EXPECT_EQ(query(with_options(words, {"--host", fixture("host")}), "[.entries[].name]"),
            R"(["libmiddle.so","libtop.so"])");
  EXPECT_EQ(run_dlgraft({"check", folder / "top.zip!/libtop.so", "--host", fixture("host")}).status, 0);
}

TEST(SharedOptions, CallReportsInJson) {
  const auto result = [](const Words& words) {
    return query(with_options({"call", fixture("libfunctions.so")}, words),
                 "[.ok, .error.code, .symbol, .type, .value]");
  };
  EXPECT_EQ(result({"same", "18446744073709551615", "--returns", "uint64"}),
            R"([true,null,"same","uint64","18446744073709551615"])");
  EXPECT_EQ(result({"echo", "a\nb", "--returns", "string"}), R"([true,null,"echo","string","a\nb"])");
  EXPECT_EQ(result({"echo", "pointer:null", "--returns", "string"}), R"([true,null,"echo","string",null])");
  EXPECT_EQ(result({"same", "1", "--returns", "void"}), R"([true,null,"same","void",null])");
  EXPECT_EQ(result({"absent", "--returns", "int"}), R"([false,"symbol_not_found",null,null,null])");
  EXPECT_EQ(query({"call", dll("user"), "beep", "--returns", "int"}, ".ok"), "false");
}

TEST(SharedOptions, CallKeepsPreparedImages) {
  const TemporaryFolder cache;
  EXPECT_EQ(run_dlgraft({"call", fixture("libtop.so"), "top", "--returns", "int", "--cache", cache.path()}).out,
            "42\n");
  EXPECT_EQ(query({"load", fixture("libtop.so"), "--cache", cache.path()}, ".loads[0].libraries[0].origin"),
            "prepared");
}

TEST(Prepare, SaysThatAnObjectFileHasNoImage) {
  const TemporaryFolder cache;
  const Words options{"--need", fixture("libleaf.so"), "--cache", cache.path()};
  const Words both = with_options({"prepare", fixture("middle.o"), fixture("libtop.so")}, options);
  EXPECT_CONTAINS(run_dlgraft(both).err, "middle.o: an object file or a static archive is linked at each load");
  EXPECT_EQ(query(both, "[.ok, .error.code, (.images | length)]"), R"([false,"unsupported",1])");
  const Finished library = run_dlgraft(with_options({"prepare", fixture("libtop.so")}, options));
  EXPECT_EQ(library.status, 0);
  EXPECT_CONTAINS(library.err, "--need changes no image");
}

// A link would read what the object needs, and with it the host.
TEST(Symbols, ListsAnObjectFileWithoutLinkingIt) {
  const std::string object = fixture("middle.o");
  EXPECT_EQ(query({"symbols", object, "--host", "/absent"},
                  R"([.symbols[] | select(.section == "UND").name | select(startswith("leaf"))])"),
            R"(["leaf_first","leaf_third"])");
  EXPECT_CONTAINS(run_dlgraft({"symbols", object, "--dynamic"}).err, "it has no dynamic symbols");
}

}  // namespace
}  // namespace dlgraft::test
