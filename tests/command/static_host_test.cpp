// The reports with a static --host. tests/static_check compares their verdicts with loads.
#include <elf.h>

#include <random>

#include "command/command.h"

namespace dlgraft::test {
namespace {

const std::string fixed_host = fixture_path("installed/static");
const std::string movable_host = fixture_path("installed/static_pie");

uint64_t number_from(const std::string& hex) { return std::stoull(hex, nullptr, 16); }

uint64_t link_address_of(const std::string& symbol, const std::string& program) {
  return number_from(run_shell(R"(nm "$1" | awk -v name="$2" '$3 == name { print $1 }')", {program, symbol}).out);
}

TEST(StaticHost, GivesTheCRuntimeInPlaceOfTheMachines) {
  const TemporaryFolder empty;
  for (const std::string& host : {fixed_host, movable_host}) {
    const Finished check = run_dlgraft({"check", fixture("libtop.so"), "libm.so.6", "libpthread.so.0", "--host", host,
                                        "--sysroot", empty.path(), "--search", fixture("")});
    EXPECT_EQ(check.status, 0) << check;
    const Words deps{"deps", fixture("libleaf.so"), "--host", host};
    EXPECT_EQ(run_dlgraft(deps).out, fixture("libleaf.so") + "\n└── libc.so.6 [in the host's export table]\n");
    EXPECT_EQ(query(deps, "[(.libraries[0].needs[] | .rule, .path), (.libraries[1] | .name, .path)]"),
              R"(["export_table",null,"libc.so.6",null])");
    EXPECT_EQ(run_dlgraft({"deps", fixture("libleaf.so"), "--host", host, "--list"}).out, fixture("libleaf.so") + "\n");
  }
}

TEST(StaticHost, WithoutATableIsToldHowToLink) {
  const Finished finished = run_dlgraft({"deps", "libz.so.1", "--host", fixture_path("static_check/no_table")});
  EXPECT_EQ(finished.status, 1);
  EXPECT_CONTAINS(finished.out, "libc.so.6 => unusable");
  EXPECT_CONTAINS(finished.out, "`pkg-config --libs dlgraft-static`");
}

TEST(StaticHost, HasNoDependenciesItself) {
  EXPECT_EQ(run_dlgraft({"deps", fixed_host, movable_host, "--list"}).out, fixed_host + "\n" + movable_host + "\n");
  EXPECT_CONTAINS(run_dlgraft({"explain", fixed_host}).err, "no dynamic section");
  EXPECT_CONTAINS(run_dlgraft({"check", fixed_host}).out, "it is an executable program");
  std::string bytes = read_file(fixed_host);
  reinterpret_cast<Elf64_Ehdr*>(bytes.data())->e_shoff = reinterpret_cast<Elf64_Ehdr*>(bytes.data())->e_shnum = 0;
  const TemporaryFolder folder;
  EXPECT_EQ(query({"symbols", folder.write("no_sections", bytes)}, ".symbols"), "[]");
}

TEST(StaticHost, ThatWasLinkedDynamicallyIsToldSo) {
  const Finished finished = run_dlgraft({"check", "libz.so.1", "--host", fixture_path("installed/not_static")});
  EXPECT_EQ(finished.status, 1);
  EXPECT_CONTAINS(finished.out, "cannot start; add -static");
}

TEST(StaticHost, IsExplainedWithItsOwnAddresses) {
  for (const std::string& host : {fixed_host, movable_host}) {
    const Words explain{"explain", "libz.so.1", "--host", host, "--symbol", "malloc"};
    EXPECT_EQ(query(explain, ".relocations[].provider"), "libc.so.6");
    const uint64_t bias =
        host == fixed_host ? 0 : number_from(query(explain, ".libraries[] | select(.rank == 1).base"));
    EXPECT_EQ(number_from(query(explain, ".relocations[].value")), bias + link_address_of("malloc", host)) << host;
  }
  const Finished own = run_dlgraft({"explain", "libm.so.6", "--host", fixed_host});
  EXPECT_EQ(own.status, 1);
  EXPECT_CONTAINS(own.err, "libm.so.6: it is in the host's export table");
}

// The linker gives an IFUNC a PLT entry, or leaves its place empty until the program starts.
TEST(StaticHost, LeavesItsIfuncsToTheRun) {
  EXPECT_EQ(query({"explain", "libz.so.1", "--host", movable_host, "--symbol", "memset"}, ".relocations[].status"),
            "at_run_time");
  EXPECT_EQ(query({"explain", "libsqlite3.so.0", "--host", fixed_host},
                  R"([.relocations[] | select(.status == "written" and .symbol and .value == "0x0").symbol])"),
            "[]");
}

TEST(StaticHost, WithADamagedTableGetsAClearError) {
  const TemporaryFolder folder;
  std::string bytes = read_file(fixed_host);
  const std::string owner("dlgraft\0", 8);
  bytes.replace(bytes.find(owner) + owner.size(), 4, "\xf0\xff\xff\x7f");
  const std::string host = folder.write("host", bytes);
  EXPECT_EQ(query({"check", "libz.so.1", "--host", host}, ".problems[] | .code, .message"),
            "bad_image\n" + host + ": its export table: the list of libraries is damaged, or lies outside the program");
}

TEST(StaticHost, SurvivesDamage) {
  std::mt19937 random(17);
  const TemporaryFolder folder;
  for (const std::string& original : {fixed_host, movable_host}) {
    ASSERT_EQ(run({"strip", original, "-o", folder / "host"}).status, 0);
    const std::string sound = read_file(folder / "host");
    // The program's headers and notes, and each stand-in's, with its dynamic section.
    std::vector<size_t> targets{0, 512};
    const std::string first_header = std::string("\1\0\0\0\4", 5) + std::string(27, '\0');
    for (size_t at = 4096; (at = sound.find(first_header, at)) != std::string::npos; ++at) targets.push_back(at);
    ASSERT_GT(targets.size(), 5U);
    int refusals = 0;
    for (int round = 0; round < 40; ++round) {
      std::string bytes = sound;
      const size_t target = targets[random() % targets.size()];
      for (int count = 0; count < 4; ++count) bytes[target + random() % 320] = static_cast<char>(random());
      const Finished finished =
          run_dlgraft({round % 2 == 0 ? "check" : "explain", "libz.so.1", "--host", folder.write("host", bytes)});
      ASSERT_LE(finished.status, 1) << original << ", round " << round << "\n" << finished;
      refusals += finished.status;
    }
    EXPECT_GT(refusals, 0);
  }
}

}  // namespace
}  // namespace dlgraft::test
