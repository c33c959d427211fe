// The command line, the terminal, and the two commands that run code.
#include "command/command.h"

namespace dlgraft::test {
namespace {

std::string call(const std::string& library, Words words, const std::string& returned) {
  words.insert(words.begin(), {"call", library, "--returns", returned});
  const Finished finished = run_dlgraft(words);
  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_EQ(finished.err, "");
  return finished.out;
}

TEST(Usage, VersionAndHelpGoToStandardOutput) {
  EXPECT_EQ(run_dlgraft({"--version"}).out, "dlgraft " DLGRAFT_VERSION_STRING "\n");
  ASSERT_GE(command_names().size(), 5U);
  for (const std::string& name : command_names()) {
    const Finished help = run_dlgraft({name, "--help"});
    EXPECT_EQ(help.status, 0) << help;
    EXPECT_CONTAINS(help.out, "Usage: dlgraft " + name);
    EXPECT_CONTAINS(help.out.substr(help.out.find("Examples:")), "dlgraft " + name + " ");
    EXPECT_EQ(run_dlgraft({"help", name}).out, help.out);
  }
}

TEST(Usage, BadUsageIsStatusTwoAndSaysWhat) {
  const std::pair<Words, const char*> cases[] = {
      {{}, "a command is required"},
      {{"lod"}, "lod is no command"},
      {{"load"}, "LIB is required"},
      {{"load", "a", "--frobnicate"}, "--frobnicate"},
      {{"load", "a", "--search"}, "--search"},
      {{"load", "a", "--search", ""}, "--search was given an empty name"},
      {{"symbols", "a", "b"}, "\"b\" is one operand too many"},
      {{"deps", "a", "--host", "b", "--host", "c"}, "only once"},
      {{"call", "a", "f"}, "--returns is required"},
      {{"call", "a", "f", "--returns", "quad"}, "not \"quad\""},
      {{"call", "a", "f", "int8:128", "--returns", "int"}, "no value of the type int8"},
      {{"call", "a", "f", "uint:-1", "--returns", "int"}, "no value of the type uint"},
      {{"call", "a", "f", "18446744073709551616", "--returns", "int"}, "no value"},
      {{"call", "a", "f", "double:1x", "--returns", "int"}, "no value of the type double"},
  };
  for (const auto& [words, complaint] : cases) {
    const Finished finished = run_dlgraft(words);
    EXPECT_EQ(finished.status, 2) << finished;
    EXPECT_EQ(finished.out, "");
    EXPECT_CONTAINS(finished.err, complaint);
  }
}

TEST(Usage, TheManualPageIsCleanAndCoversEveryCommand) {
  const Finished page = run_shell("\"$0\" --man-page | groff -man -ww -Tascii -P-cbou");
  EXPECT_EQ(page.err, "");
  for (const std::string& name : command_names()) EXPECT_CONTAINS(page.out, "dlgraft " + name + " [OPTION...]");
  EXPECT_CONTAINS(page.out, "--sysroot DIR");
}

TEST(Usage, BashCompletesCommandsOptionsAndValues) {
  const TemporaryFolder folder;
  const std::string file = folder.write("in side/a.so", "");
  folder.write("in file", "");
  EXPECT_EQ(complete({"sy"}), "symbols");
  EXPECT_EQ(complete({"symbols", "x", "--de"}), "--demangle");
  EXPECT_EQ(complete({"call", "x", "--returns", "do"}), "double");
  EXPECT_EQ(complete({"deps", "--search", folder / "in"}), folder / "in side");
  EXPECT_EQ(complete({"run", "--report", "=", folder / "in side/"}), file);
  EXPECT_EQ(complete({"run", "--report", "dirnam"}).substr(0, 7), "dirname");
  EXPECT_EQ(complete({"load", folder / "in side/"}), file);
}

TEST(Terminal, OnlyATerminalGetsColour) {
  const auto on_terminal = [](const std::string& setting) {
    return run_shell("TERM=xterm NO_COLOR= " + setting + R"( script -qec "'$0' check libz.so.1" /dev/null)").out;
  };
  EXPECT_CONTAINS(on_terminal(""), "\x1b[32mwould load\x1b[0m");
  EXPECT_EQ(on_terminal("NO_COLOR=1"), "libz.so.1: would load\r\n");
  EXPECT_EQ(on_terminal("TERM=dumb"), "libz.so.1: would load\r\n");
  EXPECT_EQ(run_dlgraft({"check", "libz.so.1"}).out, "libz.so.1: would load\n");
}

TEST(Terminal, AClosedPipeEndsQuietly) {
  for (const std::string disposition : {"", "trap '' PIPE;"}) {
    const Finished finished = run_shell(disposition + R"("$0" symbols libstdc++.so.6 --json | head -1)");
    EXPECT_EQ(finished.out, "{\n");
    EXPECT_EQ(finished.err, "");
  }
}

TEST(Terminal, OutputThatIsLostIsAFailure) {
  const Finished finished = run_shell(R"("$0" --version >/dev/full)");
  EXPECT_EQ(finished.status, 1);
  EXPECT_CONTAINS(finished.err, "No space left");
}

TEST(Terminal, NamesFromAFileStayText) {
  const TemporaryFolder folder;
  const std::string library = folder.write("a\x1b[2J.so", library_that_imports("\x1b]0;\"\\\n\xff\u202e\u00e9"));
  for (const std::string command : {"symbols", "check", "deps", "load"}) {
    for (const Finished& finished : {run_dlgraft({command, library}), run_dlgraft({command, library, "--json"})}) {
      for (const char* raw : {"\x1b", "\xff", "\xe2\x80\xae"}) EXPECT_LACKS(finished.out + finished.err, raw);
    }
    EXPECT_EQ(query({command, library}, "type"), "object");
  }
  EXPECT_CONTAINS(run_dlgraft({"symbols", library}).out, "\\x1b]0;\"\\\\x0a\\xff\\xe2\\x80\\xae\u00e9\n");
  EXPECT_EQ(query({"check", library}, ".problems[0].subject"), "\x1b]0;\"\\\n\ufffd\u202e\u00e9");
}

TEST(Load, MapsItsOwnCopyOfWhatTheCommandLinks) {
  for (const std::string library : {"libz.so.1", "libelf.so.1", "libm.so.6", "libstdc++.so.6"}) {
    EXPECT_EQ(query({"load", library}, ".loads[0].libraries[0] | [.name, .origin, .mapped]"),
              "[\"" + library + "\",\"file\",true]");
  }
}

TEST(Load, ShowsPlacesAndPhases) {
  const Words words{"load", fixture("libtop.so"), fixture("libmiddle.so")};
  EXPECT_EQ(query(words, "[.loads[] | [.libraries[] | select(.mapped).name]]"),
            R"([["libtop.so","libmiddle.so","libleaf.so"],[]])");
  EXPECT_EQ(query(words,
                  ".loads[0].libraries[0] | [.base == .segments[0].address, .phases_ns.map > 0, "
                  "any(.segments[]; .access == \"r-x\"), (.phases_ns | keys_unsorted)]"),
            R"([true,true,true,["search","map","relocate","bind","initialize"]])");
  const Finished text = run_dlgraft(words);
  EXPECT_EQ(text.status, 0) << text;
  for (const char* part : {"mapped 3 libraries in", "r-x", "libleaf.so", "Relocate", "earlier", "host"}) {
    EXPECT_CONTAINS(text.out, part);
  }
}

TEST(Load, GoesOnAfterAFailure) {
  const Words words{"load", "./no-such.so", fixture("libleaf.so")};
  const Finished finished = run_dlgraft(words);
  EXPECT_EQ(finished.status, 1);
  EXPECT_CONTAINS(finished.err, "no-such.so");
  EXPECT_CONTAINS(finished.out, "mapped 1 library");
  EXPECT_EQ(query(words, "[.ok, .loads[].error.code]"), R"([false,"file_not_found",null])");
}

TEST(Load, TakesStandardInputAndASearchPath) {
  const RunSettings input{.input = read_file(fixture("libtop.so"))};
  EXPECT_EQ(run_dlgraft({"load", "-"}, input).status, 1);
  EXPECT_EQ(query({"load", "-", "--search", fixture("")}, ".loads[0].libraries[0].origin", input), "memory");
  const Finished piped = run_shell(R"(cat "$1"libtop.so | "$0" call - top --search "$1" --returns int)", {fixture("")});
  EXPECT_EQ(piped.out, "42\n") << piped;
}

TEST(Load, BindsOnlyWhatIsAllowed) {
  const Finished refused = run_dlgraft({"load", "libz.so.1", "--allow", "[m]em*", "--allow", "strlen"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_CONTAINS(refused.err, "malloc");
  EXPECT_LACKS(refused.err, "memcpy");
  EXPECT_LACKS(refused.err, "strlen");
  EXPECT_EQ(run_dlgraft({"call", "libz.so.1", "zlibVersion", "--returns", "string", "--allow", ""}).status, 1);
  EXPECT_EQ(run_dlgraft({"load", "libz.so.1", "--allow", "*"}).status, 0);
  EXPECT_EQ(run_dlgraft({"load", fixture("libtop.so"), "--allow", ""}).status, 0);
}

TEST(Load, KeepsAndUsesPreparedImages) {
  const TemporaryFolder folder;
  const Words words{"load", "libstdc++.so.6", "--cache", folder / "cache"};
  EXPECT_EQ(query(words, ".loads[0].libraries[0].origin"), "file");
  EXPECT_EQ(query(words, ".loads[0].libraries[0].origin"), "prepared");
}

TEST(Prepare, TakesADll) {
  const TemporaryFolder folder;
  const std::string cache = folder / "cache";
  EXPECT_EQ(query({"prepare", dll("functions"), "--cache", cache}, ".images[0].library"), dll("functions"));
  EXPECT_EQ(query({"load", dll("functions"), "--cache", cache}, ".loads[0].libraries[0].origin"), "prepared");
  EXPECT_EQ(query({"cache", "verify", cache}, ".images[0].state"), "usable");
  EXPECT_EQ(run_dlgraft({"cache", "clear", cache}).status, 0);
  EXPECT_EQ(query({"cache", "list", cache}, ".images"), "[]");
}

TEST(Load, RunsNoCodeIfAsked) {
  EXPECT_CONTAINS(run_dlgraft({"load", fixture("libnoisy.so")}).err, "initialised");
  for (Words words : {Words{"load", "--no-run"}, Words{"check"}, Words{"deps"}, Words{"symbols"}}) {
    words.push_back(fixture("libnoisy.so"));
    const Finished finished = run_dlgraft(words);
    EXPECT_EQ(finished.status, 0);
    EXPECT_EQ(finished.err, "");
  }
}

TEST(Load, ListsADllsMissingImports) {
  EXPECT_EQ(query({"load", dll("user")}, "[.loads[0] | .libraries[0].format, ([.missing_imports[].name] | sort)]"),
            R"(["pe",["ChooseColorA","withdrawn"]])");
}

TEST(Call, PassesEveryKindOfValueInBothConventions) {
  for (const std::string& library : {fixture("libfunctions.so"), dll("functions")}) {
    SCOPED_TRACE(library);
    EXPECT_EQ(call(library, {"add", "-5", "0x10"}, "int"), "11\n");
    EXPECT_EQ(call(library, {"same", "-9223372036854775808"}, "int64"), "-9223372036854775808\n");
    EXPECT_EQ(call(library, {"same", "18446744073709551615"}, "uint64"), "18446744073709551615\n");
    EXPECT_EQ(call(library, {"same", "0x1ff"}, "int8"), "-1\n");
    EXPECT_EQ(call(library, {"same", "0x1ff"}, "pointer"), "0x1ff\n");
    EXPECT_EQ(call(library, {"same", "bool:true"}, "bool"), "true\n");
    EXPECT_EQ(call(library, {"same", "1"}, "void"), "");
    EXPECT_EQ(call(library, {"same_long", "long:-3"}, "long"), "-3\n");
    EXPECT_EQ(call(library, {"halve", "float:0.2"}, "float"), "0.1\n");
    EXPECT_EQ(call(library, {"weigh", "1", "0.5", "A", "float:0.25", "-2", "1e1", "int8:-1", "1", "2", "3", "4", "5"},
                   "double"),
              "401\n");
    EXPECT_EQ(call(library, {"echo", "pointer:null"}, "string"), "(null)\n");
    EXPECT_EQ(call(library, {"echo", "string:42"}, "string"), "42\n");
    for (const std::string text : {"", "1.2.3", "[a,b]", "check", "http://x", "++", "-", "e", "two\nlines"}) {
      EXPECT_EQ(call(library, {"echo", text}, "string"), text + "\n");
    }
    EXPECT_EQ(call(library, {"echo", "--", "--help"}, "string"), "--help\n");
  }
}

TEST(Call, GetsRealAnswers) {
  EXPECT_EQ(call("libz.so.1", {"crc32", "0", "hello", "5"}, "ulong"), "907060870\n");
  EXPECT_EQ(call("libz.so.1", {"zlibVersion"}, "string").substr(0, 2), "1.");
  EXPECT_EQ(call("libm.so.6", {"pow", "2.0", "0.5"}, "double"), "1.4142135623730951\n");
  EXPECT_EQ(call("libc.so.6", {"printf", "%s %d %.1f ", "a", "1", "2.5"}, "int"), "a 1 2.5 8\n");
  if (&arch::native() == &arch::x86_64) {
    EXPECT_EQ(call(mingw_zlib, {"crc32", "0", "hello", "5"}, "ulong"), "907060870\n");
  }
}

TEST(Call, FindsVersionsAndOrdinals) {
  EXPECT_EQ(call(fixture("libleaf.so"), {"leaf_third@LEAF_2.0"}, "int"), "40\n");
  EXPECT_EQ(call(dll("functions"), {"#9", "4"}, "int"), "-4\n");
  EXPECT_EQ(call(dll("user"), {"compute"}, "int"), "3\n");
}

TEST(Call, AMistakeIsAMessageAndNoCrash) {
  const std::pair<Words, const char*> cases[] = {
      {{fixture("libfunctions.so"), "absent"}, "absent"},
      {{fixture("libleaf.so"), "leaf_third@LEAF_1.9"}, "in version LEAF_2.0"},
      {{fixture("libfunctions.so"), "variable"}, "variable is data"},
      {{dll("functions"), "variable"}, "variable is data"},
      {{"libc.so.6", "errno@GLIBC_PRIVATE"}, "is data"},
      {{fixture("libfunctions.so"), "same", "42"}, "returned 0x2a, where there is no string"},
      {{fixture("libprovider.so"), "throws"}, "threw an exception: out of \\x1b[31mpaper"},
      {{dll("functions"), "weigh", "1", "2.0", "pointer:null"}, "command_functions.dll+0x"},
      {{dll("user"), "beep"}, "ChooseColorA"},
  };
  for (auto [words, complaint] : cases) {
    words.insert(words.begin(), {"call", "--returns", "string"});
    const Finished finished = run_dlgraft(words);
    EXPECT_EQ(finished.status, 1) << finished;
    EXPECT_CONTAINS(finished.err, complaint);
  }
  EXPECT_CONTAINS(run_dlgraft({"call", "libm.so.6", "cos", "0", "--returns", "double"}).err, "write 2.0");
}

}  // namespace
}  // namespace dlgraft::test
