// `dlgraft bundle`, and the other commands on libraries inside archives.
#include <array>
#include <cstring>
#include <filesystem>

#include "command/command.h"

namespace dlgraft::test {
namespace {

namespace fs = std::filesystem;

std::string host_fixture(const std::string& name) { return fixture_path("hosts/" + name); }
std::string windows_fixture(const std::string& name) { return fixture_path("windows/" + name); }

class Bundle : public testing::Test {
 protected:
  Finished bundle(Words arguments) const {
    arguments.insert(arguments.begin(), {"bundle", "-o", zip_});
    return run_dlgraft(arguments);
  }

  // The names of the entries, as unzip lists them.
  std::string names_after(const Words& arguments) const {
    const Finished made = bundle(arguments);
    EXPECT_EQ(made.status, 0) << made;
    const Finished tested = run({"unzip", "-tq", zip_});
    EXPECT_EQ(tested.status, 0) << tested;
    return run({"unzip", "-Z1", zip_}).out;
  }

  std::string answer_of(const std::string& entry, const std::string& function = "run") const {
    const Finished called = run_dlgraft({"call", zip_ + "!/" + entry, function, "--returns", "int"});
    return called.out + called.err;
  }

  // Of each entry that is no link, where its bytes start.
  std::vector<size_t> offsets_of(const std::string& magic) const {
    const std::string bytes = read_file(zip_);
    std::vector<size_t> offsets;
    for (size_t at = 0; bytes.compare(at, 4, "PK\3\4") == 0;) {
      struct [[gnu::packed]] {
        uint32_t size;
        uint16_t name, extra;
      } lengths;
      std::memcpy(&lengths, &bytes[at + 22], sizeof lengths);
      at += size_t{30} + lengths.name + lengths.extra;
      if (bytes.compare(at, magic.size(), magic) == 0) offsets.push_back(at);
      at += lengths.size;
    }
    return offsets;
  }

  // The bundle of libuser.so, and the same as zip writes it.
  std::array<std::string, 2> stored_and_deflated() const {
    names_after(user_);
    const std::string deflated = folder_ / "deflated.zip";
    EXPECT_EQ(run_shell(R"(unzip -qd "$1.d" "$1"; zip -qj "$2" "$1.d"/*)", {zip_, deflated}).status, 0);
    return {zip_, deflated};
  }

  static void expect_output(const Words& arguments, const std::string& part) {
    const Finished finished = run_dlgraft(arguments);
    EXPECT_EQ(finished.status, 0) << arguments[0] << finished;
    EXPECT_CONTAINS(finished.out, part);
  }

  TemporaryFolder folder_;
  const std::string zip_ = folder_ / "app.zip";
  const Words user_{host_fixture("libuser.so"), "--search", host_fixture("v1")};
};

TEST_F(Bundle, HasAllButTheCRuntime) {
  EXPECT_EQ(names_after({host_fixture("libcxx_plugin.so")}), "libcxx_plugin.so\nlibstdc++.so.6\n");
  EXPECT_EQ(answer_of("libcxx_plugin.so"), "42\n");
  EXPECT_EQ(query({"load", zip_ + "!/libcxx_plugin.so"}, "[.. | .path? // empty | select(contains(\"stdc\"))][0]"),
            zip_ + "!/libstdc++.so.6");
  EXPECT_EQ(run({"unzip", "-p", zip_, "libcxx_plugin.so"}).out, read_file(host_fixture("libcxx_plugin.so")));
  EXPECT_CONTAINS(run({"unzip", "-z", zip_}).out, "dlgraft bundle 1\n");
}

TEST_F(Bundle, IsAlignedWhateverRoomTheNamesLeave) {
  // Each length of the first name leaves the second entry another gap, down to those too small for a field.
  const std::string library = read_file(host_fixture("v1/libcounter.so.1"));
  for (size_t gap = 0; gap < 8; ++gap) {
    const size_t header = 30 + std::string("b.so").size();
    const std::string padded = library + std::string((2 * 4096 - header - gap - library.size() % 4096) % 4096, '\0');
    folder_.write(std::to_string(gap) + "/a.so", padded);
    names_after({folder_ / std::to_string(gap) + "/a.so", copy_to(folder_, std::to_string(gap) + "/b.so", user_[0])});
    const std::vector<size_t> offsets = offsets_of("\177ELF");
    ASSERT_EQ(offsets.size(), 2U);
    for (const size_t offset : offsets) EXPECT_EQ(offset % 4096, 0U);
    EXPECT_EQ(answer_of("b.so"), "101\n");
  }
}

TEST_F(Bundle, IsAlignedForTheLargestPageOfAarch64) {
  names_after({&arch::native() == &arch::aarch64 ? host_fixture("v1/libcounter.so.1") : foreign_fixture("libleaf.so")});
  const std::vector<size_t> offsets = offsets_of("\177ELF");
  ASSERT_FALSE(offsets.empty());
  for (const size_t offset : offsets) EXPECT_EQ(offset % 65536, 0U);
}

TEST_F(Bundle, DependsOnTheLibrariesBytesAlone) {
  const std::string counter = host_fixture("v1/libcounter.so.1");
  names_after({user_[0], counter});
  const std::string first = read_file(zip_);
  const std::string copy = copy_to(folder_, "elsewhere/libuser.so", user_[0]);
  fs::permissions(copy, fs::perms::owner_read);
  fs::last_write_time(copy, fs::file_time_type::clock::now() - std::chrono::hours(999));
  ASSERT_EQ(run_dlgraft({"bundle", counter, copy, "-o", zip_}, {.environment = {"TZ=Asia/Tokyo"}}).status, 0);
  EXPECT_TRUE(read_file(zip_) == first);
}

TEST_F(Bundle, AGivenLibraryStandsForItsSoname) {
  Words arguments = user_;
  arguments.push_back(copy_to(folder_, "libcounter.so.1.5", host_fixture("v2/libcounter.so.1")));
  EXPECT_EQ(names_after(arguments), "libcounter.so.1\nlibcounter.so.1.5\nlibuser.so\n");
  EXPECT_EQ(answer_of("libuser.so"), "201\n");
  ASSERT_EQ(run({"unzip", "-qd", folder_ / "out", zip_}).status, 0);
  EXPECT_EQ(fs::read_symlink(folder_ / "out/libcounter.so.1"), "libcounter.so.1.5");
}

TEST_F(Bundle, TheOrderOfTheOperandsDoesNotMatter) {
  // The first finds libcounter.so.1 by its run path, and the second would not.
  copy_to(folder_, "libs/libcounter.so.1", host_fixture("v1/libcounter.so.1"));
  fs::create_symlink("libs/libcounter.so.1", folder_ / "alias.so");
  Words operands{copy_to(folder_, "pkg/core/a.so", fixture_path("archives/libwheel.so")), user_[0]};
  EXPECT_EQ(names_after(operands), "a.so\nlibcounter.so.1\nlibuser.so\n");
  std::ranges::reverse(operands);
  EXPECT_EQ(names_after(operands), "a.so\nlibcounter.so.1\nlibuser.so\n");

  names_after({folder_ / "alias.so", folder_ / "libs/libcounter.so.1"});
  const std::string first = read_file(zip_);
  names_after({folder_ / "libs/libcounter.so.1", folder_ / "alias.so"});
  EXPECT_TRUE(read_file(zip_) == first);
}

TEST_F(Bundle, AGivenDependencyNeedsNoRunPathOfItsOwn) {
  const std::string heir = copy_to(folder_, "in/libheir.so", fixture_path("archives/libheir.so"));
  copy_to(folder_, "in/private/libcounter.so.1", host_fixture("v1/libcounter.so.1"));
  EXPECT_EQ(names_after({copy_to(folder_, "in/private/libuser.so", user_[0]), heir}),
            "libcounter.so.1\nlibheir.so\nlibuser.so\n");
}

TEST_F(Bundle, TakesNoBuildForThisMachinesCpuAlone) {
  if (arch::hwcaps_folders().empty()) GTEST_SKIP() << "this CPU has no glibc-hwcaps folder";
  const std::string variants = "in/glibc-hwcaps/" + std::string(arch::hwcaps_folders().front());
  copy_to(folder_, variants + "/libcounter.so.1", host_fixture("v2/libcounter.so.1"));
  copy_to(folder_, "in/libcounter.so.1", host_fixture("v1/libcounter.so.1"));
  expect_output({"call", user_[0], "run", "--returns", "int", "--search", folder_ / "in"}, "201");
  names_after({user_[0], "--search", folder_ / "in"});
  EXPECT_EQ(answer_of("libuser.so"), "101\n");
}

TEST_F(Bundle, ADependencyThatIsNamedByItsPathGoesToTheTop) {
  copy_to(folder_, "in/below/libby_path.so", fixture_path("archives/libby_path.so"));
  EXPECT_EQ(names_after({copy_to(folder_, "in/a.so", fixture_path("archives/libneeds_path.so"))}),
            "a.so\nlibby_path.so\n");
  fs::remove_all(folder_ / "in");
  EXPECT_EQ(answer_of("a.so"), "301\n");
}

TEST_F(Bundle, TakesDllsAndLeavesWindowsOut) {
  const Words arguments{windows_fixture("importer.dll")};
  EXPECT_EQ(names_after(arguments), "BASIC.DLL\nforwarder.dll\nimporter.dll\n");
  EXPECT_CONTAINS(bundle(arguments).err, "absent.dll is left out");
  EXPECT_EQ(answer_of("importer.dll", "by_name"), "42\n");
}

TEST_F(Bundle, LeavesOutWhatTheHostProvides) {
  EXPECT_EQ(names_after({user_[0], "--provide", "libcounter.so.1"}), "libuser.so\n");
  const std::string entry = zip_ + "!/libuser.so";
  EXPECT_EQ(query({"deps", entry, "--provide", "libcounter.so.1"}, ".libraries[0].needs[0].rule"), "provided");
  EXPECT_EQ(query({"check", entry, "--provide", "libcounter.so.1"}, "[.problems[].code] | unique"),
            "[\"unresolved_import\"]");
  EXPECT_EQ(query({"load", entry, "--provide", "libcounter.so.1"}, "[.. | .code? // empty][0]"), "unresolved_import");
}

TEST_F(Bundle, CanBeMadeFromAnotherArchive) {
  names_after(user_);
  const std::string first = read_file(zip_);
  names_after({zip_ + "!/libuser.so"});
  EXPECT_TRUE(read_file(zip_) == first);
}

TEST_F(Bundle, AFailureLeavesTheOldFile) {
  folder_.write("app.zip", "old");
  const std::string other = copy_to(folder_, "other/libuser.so", host_fixture("libcxx_plugin.so"));
  const std::pair<Words, const char*> failures[] = {{{user_[0]}, "libcounter.so.1: no such file"},
                                                    {{user_[0], other}, "both would be libuser.so"},
                                                    {{"libm.so.6"}, "a part of the C runtime"},
                                                    {{"/bin/sh"}, "an executable program"},
                                                    {{other, foreign_fixture("libleaf.so")}, "it is built for"}};
  for (const auto& [arguments, words] : failures) {
    const Finished failed = bundle(arguments);
    EXPECT_EQ(failed.status, 1);
    EXPECT_CONTAINS(failed.err, words);
  }
  const Finished full = run_shell("trap '' XFSZ; ulimit -f 8; \"$0\" bundle libz.so.1 -o \"$1\"", {zip_});
  EXPECT_CONTAINS(full.err, "app.zip: cannot write: File too large");
  EXPECT_EQ(read_file(zip_), "old");
  EXPECT_EQ(run({"ls", folder_.path()}).out, "app.zip\nother\n");
  EXPECT_EQ(run_dlgraft({"bundle", "libz.so.1", "-o", "-"}).status, 2);
  EXPECT_CONTAINS(run_dlgraft({"bundle", "libz.so.1", "-o", other}).err, "would overwrite this library");
}

TEST_F(Bundle, ListsItsEntriesAsJson) {
  EXPECT_EQ(query({"bundle", "-o", zip_, user_[0], user_[1], user_[2]}, "[.entries[] | .name, .link_to]"),
            "[\"libcounter.so.1\",null,\"libuser.so\",null]");
}

TEST_F(Bundle, EveryCommandTakesAnEntry) {
  for (const std::string& zip : stored_and_deflated()) {
    const std::string entry = zip + "!/libuser.so";
    expect_output({"load", entry}, zip + "!/libcounter.so.1");
    expect_output({"call", "libuser.so", "run", "--returns", "int", "--search", zip + "!/"}, "101");
    expect_output({"deps", entry}, zip + "!/libcounter.so.1 [beside its importer]");
    expect_output({"symbols", entry}, "user_version");
    expect_output({"check", entry}, "would load");
    expect_output({"check", zip + "!/"}, zip + "!/libcounter.so.1: would load");
    expect_output({"explain", entry, "--follow", "counter_next"}, "libcounter.so.1");
  }
}

TEST_F(Bundle, ProgramsThatAreStartedTakeOneToo) {
  for (const std::string& zip : stored_and_deflated()) {
    const std::string entry = zip + "!/libuser.so";
    expect_output({"bench", entry, "--runs", "2"}, "dlgraft");
    expect_output({"bench", zip + "!/", "--runs", "2"}, "dlgraft");
    expect_output({"run", "python3", "-c", "import ctypes; print(ctypes.CDLL('" + entry + "').run())"}, "101");
  }
}

TEST_F(Bundle, OnlyAMappedEntryIsPreparedAndTheTraceSaysSo) {
  const auto prepare = [&](const std::string& entry) {
    return run_dlgraft({"prepare", "--cache", folder_ / "cache", entry}, {.environment = {"DLGRAFT_DEBUG=libs"}});
  };
  const auto [stored, deflated] = stored_and_deflated();
  EXPECT_EQ(prepare(stored + "!/libuser.so").status, 0);
  ASSERT_EQ(run({"zip", "-qj", deflated, windows_fixture("basic.dll")}).status, 0);
  for (const std::string& entry : {deflated + "!/libuser.so", deflated + "!/basic.dll"}) {
    EXPECT_CONTAINS(prepare(entry).err, entry + " gets no prepared image, as it cannot be mapped from a file");
  }
}

// A load maps such an entry without reading it.
TEST_F(Bundle, CheckFindsDamageInAnAlignedEntry) {
  names_after(user_);
  std::string bytes = read_file(zip_);
  bytes[bytes.find("GCC: (")] ^= 1;
  const Finished checked = run_dlgraft({"check", folder_.write("damaged.zip", bytes) + "!/libuser.so"});
  EXPECT_EQ(checked.status, 1);
  EXPECT_CONTAINS(checked.out, "does not match its CRC");
}

}  // namespace
}  // namespace dlgraft::test
