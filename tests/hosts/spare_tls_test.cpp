// Initial-exec TLS beyond the reserve, in a host that has opened dlgraft with dlopen.
#include "support/expect.h"
#include "support/files.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

const std::string tls_20k = fixture_path("run/tls/lib20000.so");
const std::string tls_30k = fixture_path("run/tls/lib30000.so");
const std::string spare = "glibc.rtld.optional_static_tls=";

Finished run_late_host(const std::string& tunables, std::vector<std::string> steps) {
  steps.insert(steps.begin(), fixture_path("run/tls/late_host"));
  return run_built(steps, {.environment = {"GLIBC_TUNABLES=" + tunables}});
}

TEST(SpareTls, TheErrorNamesASettingThatIsEnough) {
  const std::string tunables = "glibc.malloc.arena_max=2:" + spare + "24576";
  const Finished refused = run_late_host("glibc.malloc.arena_max=2", {tls_20k});
  EXPECT_CONTAINS(refused.out, "start the program with GLIBC_TUNABLES=" + tunables + " in its environment");
  EXPECT_LACKS(refused.out, "DLGRAFT_STATIC_TLS");
  EXPECT_EQ(run_late_host(tunables, {tls_20k}).out, "ok\n");
}

TEST(SpareTls, IsClaimedForOneLibraryAfterAnotherUntilItRunsOut) {
  EXPECT_EQ(run_late_host(spare + "0xd000", {tls_20k, tls_30k}).out, "ok\nok\n");
  const Finished finished = run_late_host(spare + "32768", {tls_20k, tls_30k});
  EXPECT_TRUE(finished.out.starts_with("ok\n" + tls_30k + ": cannot allocate memory in static TLS block")) << finished;
  EXPECT_CONTAINS(finished.out, spare + "65536 ");
}

TEST(SpareTls, IsUsedAgainAfterAnUnload) {
  EXPECT_EQ(run_late_host(spare + "32768", {tls_30k, "close", tls_20k, "close", tls_30k}).out, "ok\nok\nok\n");
}

TEST(SpareTls, OutlastsTheEnvironment) { EXPECT_EQ(run_late_host(spare + "32768", {"clearenv", tls_20k}).out, "ok\n"); }

TEST(SpareTls, IsNoRemedyForALargeAlignment) {
  const Finished finished = run_late_host(spare + "65536", {fixture_path("run/tls/libaligned.so")});
  EXPECT_CONTAINS(finished.out, "bytes are left; rebuild the library");
}

}  // namespace
}  // namespace dlgraft::test
