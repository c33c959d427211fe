// What only aarch64 has. Other builds leave this file's scenarios out.
#include <sys/auxv.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include "glibc/scenario.h"

#ifdef DLGRAFT_TEST_AARCH64

namespace dlgraft::test {
namespace {

SCENARIO_SUITE(Aarch64);

constexpr uint64_t hwcap_pointer_authentication = uint64_t{1} << 30;
constexpr uint64_t hwcap2_branch_targets = uint64_t{1} << 17;

bool enforces_branch_targets() { return (getauxval(AT_HWCAP2) & hwcap2_branch_targets) != 0; }

// Without this, a run could pass because the emulator had quietly ignored an option.
TEST(Aarch64Machine, IsWhatItsRunIsNamedFor) {
  if (!is_emulated()) GTEST_SKIP() << "a real machine has the page size and the features that it has";
  const std::string emulator = std::getenv("DLGRAFT_TEST_EMULATOR");
  const size_t option = emulator.find(" -p ");
  EXPECT_EQ(getpagesize(), option == std::string::npos ? 4096 : std::stoi(emulator.substr(option + 4)));
  const bool has_every_feature = emulator.find("-cpu max") != std::string::npos;
  EXPECT_EQ(enforces_branch_targets(), has_every_feature);
  EXPECT_EQ((getauxval(AT_HWCAP) & hwcap_pointer_authentication) != 0, has_every_feature);
}

SCENARIO(Aarch64, BranchTargetsAreGuardedWhereTheImageAsks) {
  const Library guarded(loader, elf_fixture("branch_protection/libguarded.so"));
  const Library unguarded(loader, elf_fixture("branch_protection/libunguarded.so"));
  EXPECT_EQ(guarded.call("with_landing_pad"), 1);
  EXPECT_EQ(unguarded.call("without_landing_pad"), 1);
  const int status = status_of_child([&] {
    std::signal(SIGILL, [](int) { _exit(SIGILL); });
    return guarded.call("without_landing_pad");
  });
  EXPECT_EQ(status, enforces_branch_targets() ? SIGILL : 1);
}

SCENARIO(Aarch64, ExceptionsCrossFramesWithSignedReturnAddresses) {
  for (const std::string key : {"a", "b"}) {
    const Library library(loader, elf_fixture("unwinding/libsigned_" + key + ".so"));
    EXPECT_EQ(library.check("throw_and_catch"), "ok") << key;
    int destroyed = 0;
    EXPECT_THROW(library.call<void>("pass_through", library.address("throw_out"), &destroyed), std::range_error) << key;
    EXPECT_EQ(destroyed, 1) << key;
  }
}

SCENARIO(Aarch64, VariantCallsKeepEveryRegisterEvenInALazyLoad) {
  const std::string caller = elf_fixture("variant_pcs/libcaller.so");
  EXPECT_CONTAINS(loader.refusal(caller, RTLD_LAZY), "unusual") << "no stub may stand in for it";
  loader.must_open(elf_fixture("variant_pcs/libcallee.so"), RTLD_NOW | RTLD_GLOBAL);
  EXPECT_EQ(reinterpret_cast<long (*)()>(loader.find(loader.must_open(caller, RTLD_LAZY), "call_unusual"))(), 123);
}

SCENARIO(Aarch64, IfuncResolversGetTheHardwareCapabilities) {
  const Library library(loader, elf_fixture("ifunc_arguments/libresolver.so"));
  EXPECT_EQ(library.call("indirect"), 1);
  const auto& arguments = library.variable<uint64_t[6]>("arguments");
  EXPECT_EQ(arguments[0], getauxval(AT_HWCAP) | uint64_t{1} << 62);
  EXPECT_GE(arguments[1], 3 * sizeof(uint64_t));
  EXPECT_EQ(arguments[2], getauxval(AT_HWCAP));
  EXPECT_EQ(arguments[3], getauxval(AT_HWCAP2));
  if (!loader.has(Difference::ifunc_argument_is_whole)) return;
  EXPECT_EQ(arguments[1], 5 * sizeof(uint64_t));
  EXPECT_EQ(arguments[4], getauxval(29));  // AT_HWCAP3
  EXPECT_EQ(arguments[5], getauxval(30));
}

}  // namespace
}  // namespace dlgraft::test

#endif
