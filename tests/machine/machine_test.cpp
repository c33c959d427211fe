#include "support/dlls.h"
#include "support/expect.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

// These DLLs pass under Wine too: see `make test-wine`.
class EmptyMachine : public testing::TestWithParam<const char*> {};

TEST_P(EmptyMachine, AnswersAsWindowsDoes) {
  for (const char* form : {"_narrow", "_wide"}) {
    const TemporaryFolder folder;
    const Finished finished =
        run_built({fixture_path("windows/run-dll"), dll_path(std::string("machine_") + GetParam() + form)},
                  {.environment = {"TMP=" + folder.path()}});
    EXPECT_EQ(finished.status, 0) << finished;
    EXPECT_CONTAINS(finished.out, "ok ");
  }
}

INSTANTIATE_TEST_SUITE_P(Topic, EmptyMachine, testing::Values("probes", "identity", "values", "paths"),
                         [](const auto& topic) { return topic.param; });

}  // namespace
}  // namespace dlgraft::test
