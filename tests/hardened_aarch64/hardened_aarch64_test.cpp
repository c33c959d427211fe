// BTI, and pages of each size, where every mprotect that names execution is refused.
#include <sys/auxv.h>

#include <csignal>
#include <sstream>

#include "support/expect.h"
#include "support/files.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

using Words = std::vector<std::string>;

const std::string guarded = fixture_path("elf/branch_protection/libguarded.so");
const Words lazy_calls{"lazy", fixture_path("hardened/libcaller.so"), fixture_path("hardened/libdefiner.so")};

bool has_bti() {
  constexpr unsigned long hwcap2_bti = 1 << 17;
  return (getauxval(AT_HWCAP2) & hwcap2_bti) != 0;
}

Finished refusing_new_code(Words arguments, Words environment = {}) {
  arguments.insert(arguments.begin(), fixture_path("hardened/host"));
  environment.push_back("LD_PRELOAD=" + fixture_path("hardened/librefuse_new_code.so"));
  return run_built(arguments, {.environment = environment});
}

TEST(BranchGuard, HoldsFromAFileAPreparedImageAndAMemfd) {
  if (!has_bti()) GTEST_SKIP() << "this CPU has no BTI";
  const TemporaryFolder cache;
  const std::pair<Words, std::string> loads[] = {{{}, "1\n"},
                                                 {{"-c", cache.path()}, "1\n"},
                                                 {{"-c", cache.path()}, "prepared\n1\n"},
                                                 {{"-m", "-s", "memory"}, "1\n"}};
  for (auto [arguments, answer] : loads) {
    arguments.insert(arguments.end(), {"call", guarded, "with_landing_pad"});
    EXPECT_EQ(refusing_new_code(arguments).out, answer);
    arguments.back() = "without_landing_pad";
    EXPECT_EQ(refusing_new_code(arguments).status, 128 + SIGILL);
  }
}

TEST(BranchGuard, IsAskedOfMmap) {
  if (!has_bti() || !is_emulated()) GTEST_SKIP() << "it takes an emulator that has BTI and traces system calls";
  const Finished traced = run_built({"-strace", fixture_path("hardened/host"), "call", guarded, "with_landing_pad"});
  ASSERT_EQ(traced.out, "1\n") << traced;
  // qemu has no name for PROT_BTI.
  const std::string guarded_code = "PROT_EXEC|PROT_READ|0x10";
  size_t guarded_mappings = 0;
  std::istringstream calls(traced.err.substr(traced.err.find(guarded)));
  for (std::string call; std::getline(calls, call);) {
    if (!contains(call, guarded_code)) continue;
    EXPECT_CONTAINS(call, " mmap(");
    ++guarded_mappings;
  }
  EXPECT_EQ(guarded_mappings, 1U) << traced;
}

TEST(Thunks, AreMappedAgainByMremapOrFromTheFile) {
  for (const Words& environment : {Words{}, Words{"REFUSE_MREMAP=1"}}) {
    const Finished lazy = refusing_new_code(lazy_calls, environment);
    EXPECT_EQ(lazy.out, "130816\n") << lazy;
    EXPECT_EQ(refusing_new_code({"crowd", fixture_path("hardened/libopener.so"), "40"}, environment).out, "40\n");
  }
}

TEST(Memfd, ServesDllsAndTextRelocations) {
  for (const std::string& library : {fixture_path("windows/plugin.dll"), fixture_path("hardened/libtext.so")}) {
    EXPECT_CONTAINS(refusing_new_code({"call", library, "run"}).out, "dlgraft_options_set_use_memfd");
    EXPECT_EQ(refusing_new_code({"-m", "call", library, "run"}).out, "42\n");
  }
}

}  // namespace
}  // namespace dlgraft::test
