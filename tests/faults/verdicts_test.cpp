// Kinds of damage that only a late step of a load meets. The mutations of damage_test.cpp try all the others.
#include "faults/verdicts.h"

#include "faults/fields.h"
#include "faults/harness.h"
#include "faults/mutation.h"
#include "glibc/synthetic.h"

namespace dlgraft::test {
namespace {

std::string trapping_library() { return read_file(fixture_path("faults/libtrapping.so")); }

dlgraft_status agreed_verdict(const std::string& path, const std::vector<std::string>& folders = {}) {
  const Verdicts verdicts = compare_verdicts(path, folders);
  EXPECT_EQ(verdicts.disagreement, "");
  return verdicts.load;
}

void expect_verdict(dlgraft_status expected, const std::string& image) {
  const TemporaryFolder folder;
  in_child([&] { EXPECT_EQ(agreed_verdict(folder.write("library.so", image)), expected); });
}

// Its first segment is linked at zero, so there an address is an offset.
std::span<Elf64_Rela> relocations_of(std::string& image) {
  return {&at<Elf64_Rela>(image, tag(image, DT_RELA)), tag(image, DT_RELASZ) / sizeof(Elf64_Rela)};
}

TEST(Verdicts, TheSoundLibraryLoads) { expect_verdict(DLGRAFT_OK, trapping_library()); }

TEST(Verdicts, RelroOutsideTheImageIsRefusedBeforeAnIfuncResolverRuns) {
  for (const auto field : {&Elf64_Phdr::p_vaddr, &Elf64_Phdr::p_memsz}) {
    std::string image = trapping_library();
    segment(image, PT_GNU_RELRO).*field = 1 << 30;
    expect_verdict(DLGRAFT_ERROR_BAD_IMAGE, image);
  }
}

TEST(Verdicts, AnInitializerOutsideTheImageIsRefusedWhereverThatLeads) {
  for (int64_t distance = -(32 << 20); distance <= 32 << 20; distance += distance < 0 ? 1 << 20 : 16 << 20) {
    std::string image = trapping_library();
    for (Elf64_Rela& entry : relocations_of(image)) {
      if (entry.r_offset == tag(image, DT_INIT_ARRAY)) entry.r_addend += distance;
    }
    expect_verdict(distance == 0 ? DLGRAFT_OK : DLGRAFT_ERROR_BAD_IMAGE, image);
  }
}

TEST(Verdicts, AgreeOnEachChangedByteOfTheHashAndSymbolTables) {
  in_child([] {
    const TemporaryFolder folder;
    std::string image = trapping_library();
    const uint64_t start = tag(image, DT_GNU_HASH);
    const uint64_t end = tag(image, DT_STRTAB) + tag(image, DT_STRSZ);
    ASSERT_LT(start, tag(image, DT_SYMTAB));
    ASSERT_LT(tag(image, DT_SYMTAB), end);
    size_t loaded = 0;
    size_t refused = 0;
    for (uint64_t place = start; place < end && !HasFailure(); place += is_emulated() ? 7 : 1) {
      for (const char change : {'\x01', '\x10', '\xff'}) {
        SCOPED_TRACE(place);
        image[place] ^= change;
        const std::string path = folder.write("library.so", image);
        ++(agreed_verdict(path) == DLGRAFT_OK ? loaded : refused);
        std::remove(path.c_str());
        image[place] ^= change;
      }
    }
    EXPECT_GT(loaded, 10U);
    EXPECT_GT(refused, 10U);
  });
}

TEST(Verdicts, ADamagedForwarderIsRefusedIfItIsImported) {
  const auto verdict_with = [](std::string_view forwarder, std::string_view replacement) {
    const TemporaryFolder folder;
    std::string image = read_file(dll_path("forwarder"));
    folder.write("forwarder.dll", image.replace(image.find(forwarder), forwarder.size(), replacement));
    return agreed_verdict(plugin_dll_path(), {folder.path(), fixture_path("windows")});
  };
  in_child([&] {
    EXPECT_EQ(verdict_with("basic.zebra", "basic_zebra"), DLGRAFT_ERROR_BAD_IMAGE);
    EXPECT_EQ(verdict_with("basic.zebra", "basis.zebra"), DLGRAFT_ERROR_MISSING_DEPENDENCY);
    EXPECT_EQ(verdict_with("absent.anything", "absent_anything"), DLGRAFT_OK);
  });
}

TEST(Verdicts, AgreeOnMutationsOfADependencyWithForwarders) {
  in_child([] {
    const TemporaryFolder folder;
    const std::string image = read_file(dll_path("forwarder"));
    size_t loaded = 0;
    for (size_t seed = 0; seed < scaled(1000) && !HasFailure(); ++seed) {
      SCOPED_TRACE(seed);
      std::string damaged = image;
      mutate(damaged, 1 + seed % 4, seed);
      const std::string path = folder.write("forwarder.dll", damaged);
      loaded += agreed_verdict(plugin_dll_path(), {folder.path(), fixture_path("windows")}) == DLGRAFT_OK;
      std::remove(path.c_str());
    }
    EXPECT_GT(loaded, scaled(100));
  });
}

TEST(Verdicts, ASecondCRuntimeIsRefused) {
  expect_verdict(DLGRAFT_ERROR_UNSUPPORTED, SyntheticLibrary("x").with_name(DT_SONAME, "ld-linux-other.so").bytes());
}

TEST(Verdicts, AStaticTlsOffsetThatFitsNowhereIsRefusedByTheCheckToo) {
  std::string image = read_file(fixture_path("faults/libbase.so"));
  if (at<Elf64_Ehdr>(image, 0).e_machine != EM_X86_64) GTEST_SKIP() << "only x86-64 has a narrow one";
  Elf64_Rela& entry = relocations_of(image).back();
  entry = {entry.r_offset, ELF64_R_INFO(0, R_X86_64_TPOFF32), int64_t{1} << 40};
  const TemporaryFolder folder;
  const auto findings = errors_of_check(folder.write("library.so", image), {});
  EXPECT_CONTAINS(findings, "cannot hold");
}

TEST(Verdicts, AnAuxiliaryFilteeMayBeAbsentButNotDamaged) {
  const TemporaryFolder folder;
  std::string image = trapping_library();
  dynamic_entry(image, DT_SONAME).d_tag = DT_AUXILIARY;
  const std::string path = folder.write("filter.so", image);
  in_child([&] { EXPECT_EQ(agreed_verdict(path, {folder.path()}), DLGRAFT_OK); });
  folder.write("libtrapping.so", image.substr(0, 100));
  in_child([&] { EXPECT_EQ(agreed_verdict(path, {folder.path()}), DLGRAFT_ERROR_BAD_IMAGE); });
}

}  // namespace
}  // namespace dlgraft::test
