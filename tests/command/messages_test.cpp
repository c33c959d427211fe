// Each way in which a load goes wrong, as the library's error tells it and as `check` does.
#include <dlgraft/dlgraft.h>
#include <unistd.h>

#include "base/demangle.h"
#include "base/text.h"
#include "command/command.h"

namespace dlgraft::test {
namespace {

struct Failure {
  dlgraft_status code;
  std::string message;
};

Failure take(dlgraft_error* error) {
  Failure failure{dlgraft_error_code(error), dlgraft_error_message(error)};
  dlgraft_error_free(error);
  return failure;
}

Failure failure_to_load(const std::string& path, const Words& search = {}) {
  dlgraft_options* options = dlgraft_options_new();
  for (const std::string& folder : search) dlgraft_options_add_search_path(options, folder.c_str());
  dlgraft_error* error = nullptr;
  dlgraft_free_library(dlgraft_load_library(path.c_str(), options, &error));
  dlgraft_options_free(options);
  return take(error);
}

// Gives both messages.
Words expect_told(const std::string& path, dlgraft_status code, const Words& parts, const Words& search = {}) {
  SCOPED_TRACE(path);
  Words words{"check", path};
  for (const std::string& folder : search) words.insert(words.end(), {"--search", folder});
  const Finished checked = run_dlgraft(words);
  EXPECT_EQ(checked.status, 1) << checked;
  const Failure failure = failure_to_load(path, search);
  EXPECT_EQ(failure.code, code) << failure.message;
  // The verdict on the last line names the file in any case.
  Words messages{failure.message, checked.out.substr(0, checked.out.rfind('\n', checked.out.size() - 2) + 1)};
  for (const std::string& message : messages) {
    for (const std::string& part : parts) EXPECT_CONTAINS(message, part);
  }
  return messages;
}

TEST(Messages, SayWhatAFileIsInstead) {
  const std::string licence = "/* " + std::string(2000, 'x') + " INPUT(no.so) */\n";
  const std::pair<std::string, std::string> cases[] = {
      {"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "Git LFS pointer"},
      {"/* GNU ld script */\nGROUP ( /lib/libreal.so.6 AS_NEEDED ( /lib/libmore.so.1 ) )\n",
       "names, /lib/libreal.so.6"},
      {licence + "OUTPUT_FORMAT(elf64-x86-64)\nINPUT(libpart.a,libreal.so.5 -ltinfo)", "names, libreal.so.5"},
      {"INPUT(-lncurses)", "linker script, not a library; load the one that it names, libncurses.so"},
      {"The INPUT was lost.\n", "text file"},
      {"# libx.la\ndlname='libx.so.3'\n", "libtool archive, not a library; load the one that it names, libx.so.3"},
      {"libx.so.3", "symbolic link may have been copied as text"},
      {"!<arch>\n/               0", "static archive"},
      {read_file(output_path("obj/elf/command/libtop.so/command/top.c.o")).substr(0, 200), "truncated"},
      {std::string("\xcf\xfa\xed\xfe\x0c\0\0\x01", 8), "Mach-O"},
      {std::string("\xca\xfe\xba\xbe\0\0\0\x02", 8), "Mach-O"},
      {"\xef\xbb\xbf\n<!DOCTYPE HTML>\n<title>404</title>", "HTML page"},
      {"", "empty file"},
      {std::string(4096, '\0'), "zeros"},
      {read_file(fixture("host")), "executable program"},
  };
  const TemporaryFolder folder;
  for (const auto& [contents, part] : cases) {
    expect_told(folder.write("libx.so", contents), DLGRAFT_ERROR_BAD_IMAGE, {folder / "libx.so", part});
  }
  // To check, an operand that is a folder stands for its plugins.
  const Failure of_folder = failure_to_load(folder.path());
  EXPECT_EQ(of_folder.code, DLGRAFT_ERROR_BAD_IMAGE);
  EXPECT_CONTAINS(of_folder.message, folder.path() + ": it is a folder");
  ASSERT_EQ(symlink("gone.so.1", (folder / "liblink.so").c_str()), 0);
  expect_told(folder / "liblink.so", DLGRAFT_ERROR_FILE_NOT_FOUND, {"liblink.so", "dangling", "gone.so.1"});
  expect_told("liblink.so", DLGRAFT_ERROR_FILE_NOT_FOUND, {"dangling", "gone.so.1"}, {folder.path()});
}

TEST(Messages, SayWhatADependencyIsInstead) {
  const TemporaryFolder folder;
  folder.write("libleaf.so", "version https://git-lfs.github.com/spec/v1\n");
  expect_told(fixture("libtop.so"), DLGRAFT_ERROR_BAD_IMAGE, {folder / "libleaf.so", "Git LFS", "libmiddle.so"},
              {folder.path()});
}

TEST(Messages, NameBothArchitectures) {
  const std::string here(arch::native().name);
  const std::string there(other_architecture().name);
  const auto expect_both = [&](const std::string& path, const std::string& other, const Words& search = {}) {
    for (const auto& message : expect_told(path, DLGRAFT_ERROR_WRONG_ARCHITECTURE, {here, other}, search)) {
      EXPECT_LACKS(message, "o such file");
    }
  };
  const std::string built_for = "built for 64-bit " + there;
  expect_both(foreign_fixture("libleaf.so"), built_for);
  expect_both("libleaf.so", built_for, {foreign_fixture("")});
  expect_both(fixture("unversioned/libmiddle.so"), built_for, {foreign_fixture("")});
  expect_both(fixture("i386/libleaf.so"), "32-bit x86");
  expect_both(fixture("unversioned/libmiddle.so"), "32-bit x86", {fixture("i386")});

  const TemporaryFolder folder;
  std::string bytes = read_file(dll("functions"));
  const uint16_t machine = other_architecture().pe_machine;
  bytes.replace(bytes.find(std::string("PE\0\0", 4)) + 4, 2, reinterpret_cast<const char*>(&machine), 2);
  expect_both(folder.write("other.dll", bytes), there);
  expect_both("/usr/i686-w64-mingw32/lib/zlib1.dll", "32-bit");
}

TEST(Messages, SayThatAFileIsTruncated) {
  const TemporaryFolder folder;
  for (const std::string& original : {fixture("libleaf.so"), dll("functions")}) {
    for (const size_t size : {3U, 40U, 200U, 1500U}) {
      expect_told(folder.write("short", read_file(original).substr(0, size)), DLGRAFT_ERROR_BAD_IMAGE,
                  {folder / "short", "truncated", concat(" ", size, " bytes"), "at least "});
    }
  }
}

TEST(Messages, GiveTheChainAndTheFoldersForAMissingDependency) {
  const TemporaryFolder folder;
  const std::string top = copy_to(folder, "libtop.so", fixture("libtop.so"));
  const std::string middle = copy_to(folder, "libmiddle.so", fixture("libmiddle.so"));
  expect_told(top, DLGRAFT_ERROR_MISSING_DEPENDENCY,
              {"libleaf.so", "needed by " + middle + ", which is needed by " + top, "search path: /first",
               "RUNPATH: " + folder.path(), "ld.so.cache", "/usr/lib"},
              {"/first"});
}

TEST(Messages, ListEveryMissingSymbolWithItsLikelyCause) {
  const std::string needed = "(needed by " + fixture("libconsumer.so") + ")\n";
  const std::string provider = fixture("libprovider.so");
  for (const std::string& message : expect_told(fixture("libconsumer.so"), DLGRAFT_ERROR_UNRESOLVED_IMPORT,
                                                {"undefined symbol: _ZN7greeter7nowhereEdPKc "})) {
    const auto hint_for = [&](const std::string& name) {
      const size_t start = message.find_first_not_of(' ', message.find(needed, message.find(name)) + needed.size());
      return message.substr(start, message.find('\n', start) - start);
    };
    EXPECT_CONTAINS(message, "greeter::nowhere(double, char const*)");
    for (const char* name : {"greeter::greet(", "greeter::motto["}) {
      EXPECT_CONTAINS(hint_for(name), provider + " has it for the other std::string ABI (_GLIBCXX_USE_CXX11_ABI=0)");
    }
    EXPECT_CONTAINS(hint_for("plugin_start"), "_Z12plugin_starti [plugin_start(int)]; declare it extern \"C\" there");
    EXPECT_CONTAINS(hint_for("c_function(int)"), "C symbol c_function; declare it extern \"C\" where it is used");
    EXPECT_CONTAINS(hint_for("greeter::resize(int)"), provider + " has _ZN7greeter6resizeEl [greeter::resize(long)]");
  }
}

TEST(Messages, NameALoadedLibraryThatHasAMissingSymbol) {
  dlgraft_library* leaf = dlgraft_load_library(fixture("libleaf.so").c_str(), nullptr, nullptr);
  EXPECT_CONTAINS(failure_to_load(fixture("libunderlinked.so")).message,
                  fixture("libleaf.so") + " is loaded and has it");
  dlgraft_free_library(leaf);
}

TEST(Messages, ExplainAFailedLookup) {
  dlgraft_library* provider = dlgraft_load_library(fixture("libprovider.so").c_str(), nullptr, nullptr);
  const auto message_for = [&](const char* name) {
    dlgraft_error* error = nullptr;
    EXPECT_EQ(dlgraft_get_symbol(provider, name, &error), nullptr);
    return take(error).message;
  };
  EXPECT_CONTAINS(message_for("plugin_start"), "extern \"C\"");
  EXPECT_CONTAINS(message_for("_ZN7greeter5mottoB5cxx11Ev"), "_GLIBCXX_USE_CXX11_ABI");
  EXPECT_EQ(message_for("plugin"), fixture("libprovider.so") + ": undefined symbol: plugin");
  dlgraft_free_library(provider);
}

TEST(Messages, NameTheVersionNeededAndTheNewestOnOffer) {
  const Words parts{"libmiddle.so needs version LEAF_2.0", "newest in " + fixture("old/libleaf.so") + " is LEAF_1.10"};
  const TemporaryFolder folder;
  expect_told(copy_to(folder, "libmiddle.so", fixture("libmiddle.so")), DLGRAFT_ERROR_VERSION_NOT_FOUND, parts,
              {fixture("old")});
  expect_told(fixture("libtop.so"), DLGRAFT_ERROR_VERSION_NOT_FOUND,
              {fixture("libleaf.so") + ", later on the search path, has it"}, {fixture("old")});
}

TEST(Messages, NameBothCopiesWhenTheFirstLacksASymbol) {
  expect_told(fixture("unversioned/libmiddle.so"), DLGRAFT_ERROR_UNRESOLVED_IMPORT,
              {"leaf_third", fixture("incomplete/libleaf.so") + " was found first and lacks it, but " +
                                 fixture("unversioned/libleaf.so")},
              {fixture("incomplete"), fixture("old"), fixture("unversioned")});
}

TEST(Messages, SayThatTheSystemForbidsNewCode) {
  for (const std::string& library : {fixture("libleaf.so"), dll("functions")}) {
    for (const std::string command : {"load", "check"}) {
      const Finished finished = run_dlgraft(
          {command, library},
          {.environment = {"LD_PRELOAD=" + fixture("libno_new_code.so"), "ASAN_OPTIONS=verify_asan_link_order=0"}});
      if (finished.status == 99) GTEST_SKIP() << "this kernel takes no seccomp filter";
      EXPECT_EQ(finished.status, 1) << finished;
      EXPECT_CONTAINS(finished.out + finished.err, library + ": the system's policy");
      EXPECT_CONTAINS(finished.out + finished.err, "forbids executable mappings");
    }
  }
}

TEST(Messages, SayThatAMountIsNoexec) {
  const TemporaryFolder folder;
  const auto in_noexec_folder = [&](const std::string& script, const std::string& library) {
    return run({"unshare", "-rm", "sh", "-c", R"(mount -t tmpfs -o noexec none "$1" && cp "$2" "$1/x" && )" + script,
                output_path("bin/dlgraft"), folder.path(), library});
  };
  if (in_noexec_folder("true", fixture("libleaf.so")).status != 0) GTEST_SKIP() << "this user may mount nothing";
  for (const std::string& library : {fixture("libleaf.so"), dll("functions")}) {
    for (const std::string command : {"load", "check"}) {
      const Finished finished = in_noexec_folder("\"$0\" " + command + " \"$1/x\" 2>&1", library);
      EXPECT_EQ(finished.status, 1) << finished;
      EXPECT_CONTAINS(finished.out, "mounted noexec");
    }
    EXPECT_EQ(in_noexec_folder(R"("$0" symbols "$1/x")", library).status, 0);
  }
}

// Each level names the one before it twice.
std::string doubling_types(unsigned levels) {
  constexpr std::string_view digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::string types = "1AIiiE";
  for (unsigned level = 0; level < levels; ++level) {
    const std::string last =
        concat("S", level < 36 ? "" : digits.substr(level / 36, 1), digits.substr(level % 36, 1), "_");
    append(types, "S_I", last, last, "E");
  }
  return types;
}

// The same with template parameters, which stand for an empty pack and so print nothing.
std::string doubling_packs(unsigned levels) {
  std::string name = "_Z1fIJEEv";
  for (unsigned level = 0; level < levels; ++level) name += "Z1gIJT_T_EEv";
  for (unsigned level = 0; level < levels; ++level) name += "E1a";
  return name;
}

TEST(Messages, StaySmallForNamesThatWouldExplode) {
  EXPECT_EQ(demangle("_Z1f" + doubling_types(1)), "f(A<int, int>, A<A<int, int>, A<int, int> >)");
  const TemporaryFolder folder;
  for (const std::string& name : {"_Z1f" + doubling_types(14), "_Z1f" + doubling_types(70),
                                  "_Z1fDpF" + doubling_types(70) + "E", doubling_packs(60)}) {
    EXPECT_EQ(demangle(name), name);
    const std::string library = folder.write("libx.so", library_that_imports(name));
    for (const std::string& message : expect_told(library, DLGRAFT_ERROR_UNRESOLVED_IMPORT, {name})) {
      EXPECT_LT(message.size(), 2000U);
    }
  }
}

}  // namespace
}  // namespace dlgraft::test
