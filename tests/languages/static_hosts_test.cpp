// Go and Rust programs that were linked with each of the static packages.
#include "support/expect.h"
#include "support/files.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

Finished call_in(const std::string& host, const std::string& way, const std::string& library, const char* function) {
  return run({output_path("languages/" + host), way, fixture_path(library), function});
}

const std::string ok_in_every_thread = "ok\nok\nok\nok\nok\nok\nok\nok\n";
const std::string large_initial_exec = "elf/tls_models/libinitial_exec_large.so";

using ForeignHost = testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, ForeignHost,
                         testing::Values("go_plain", "go_elf", "go_nss", "rust_plain", "rust_elf", "rust_nss"),
                         [](const auto& host) { return host.param; });

TEST_P(ForeignHost, IsStatic) {
  const std::string headers = run({"readelf", "-ld", output_path("languages/" + GetParam())}).out;
  EXPECT_CONTAINS(headers, "LOAD");
  EXPECT_LACKS(headers, "INTERP");
  EXPECT_LACKS(headers, "NEEDED");
}

TEST_P(ForeignHost, RunsCxxWithThreadsAndExceptions) {
  const Finished finished = call_in(GetParam(), "report", "hosts/libcxx_plugin.so", "cxx_report");
  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_EQ(finished.out, "sum 1092, destroyed 9, from the plugin 2.5\n");
}

TEST_P(ForeignHost, GivesEveryModelOfTlsToOlderAndNewerThreads) {
  for (const std::string model : {"dynamic", "descriptor", "initial_exec"}) {
    const Finished finished = call_in(GetParam(), "threads", "elf/tls_models/lib" + model + ".so", "check");
    EXPECT_EQ(finished.out, ok_in_every_thread) << model << finished;
  }
}

TEST_P(ForeignHost, HasTheNameServiceOnlyWhenAsked) {
  EXPECT_EQ(call_in(GetParam(), "report", "hosts/liblibc_user.so", "libc_report_name_service").out,
            GetParam().ends_with("nss") ? "found, 0 root, address\n" : "none, 0 none, EAI_FAIL\n");
}

TEST(GoHost, HasTheStaticTlsThatItsPreambleAsksFor) {
  EXPECT_EQ(call_in("go_plain", "threads", large_initial_exec, "check").out, ok_in_every_thread);
}

TEST(RustHost, IsToldWhereTheMacroGoes) {
  const Finished finished = call_in("rust_plain", "threads", large_initial_exec, "check");
  EXPECT_EQ(finished.status, 1);
  EXPECT_CONTAINS(finished.err, "put DLGRAFT_STATIC_TLS(45056); in a C or C++ file of this static program");
}

TEST(Example, ChecksumInGoAndInRust) {
  for (const std::string language : {"go", "rust"}) {
    const std::string program = output_path("languages/example_" + language);
    EXPECT_EQ(run({program}).out, "cbf43926\n") << language;
    EXPECT_LACKS(run({"readelf", "-l", program}).out, "INTERP");
  }
}

}  // namespace
}  // namespace dlgraft::test
