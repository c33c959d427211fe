// Exceptions that stay inside DLLs. Each fixture prints what it observes; `make test-wine` shows that Wine prints the
// same, but for the cases that the fixtures mark as beyond it.
#include <sstream>

#include "support/dlls.h"
#include "support/expect.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

#ifdef __x86_64__
const std::string own_prefix = "x64: ";
#else
const std::string own_prefix = "arm64: ";
#endif

// A line that starts with the name of an architecture is expected there alone.
std::string expected_output(const std::string& name) {
  std::istringstream lines(read_file(source_path("fixtures/seh/expected/" + name + ".txt")));
  std::string text;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(own_prefix)) text += line.substr(own_prefix.size()) + "\n";
    if (!line.starts_with("x64: ") && !line.starts_with("arm64: ")) text += line + "\n";
  }
  return text;
}

void expect_output(const std::string& dll, const std::string& expected) {
  Finished finished = run_built({fixture_path("windows/run-dll"), dll_path(dll)}, {.environment = {"BEYOND_WINE=1"}});
  std::erase(finished.out, '\r');
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_EQ(finished.out, expected_output(expected));
}

TEST(InsideDlls, StructuredExceptions) { expect_output("seh_structured", "structured"); }
TEST(InsideDlls, HandlersOfALinkedInRuntime) { expect_output("seh_frame_handlers", "frame_handlers"); }
TEST(InsideDlls, HardwareFaults) { expect_output("seh_faults", "faults"); }
TEST(InsideDlls, UnwindingFromEveryInstruction) { expect_output("seh_every_instruction", "every_instruction"); }
TEST(InsideDlls, LongJumps) { expect_output("seh_long_jump", "long_jump"); }
TEST(InsideDlls, MsvcExceptions) { expect_output("seh_msvc_exceptions", "msvc_exceptions"); }
TEST(InsideDlls, MsvcTypeInformation) { expect_output("seh_msvc_types", "msvc_types"); }
TEST(InsideDlls, RarerEntryPoints) { expect_output("seh_entry_points", "entry_points"); }
#ifdef __x86_64__  // MinGW's GCC has no other target
TEST(InsideDlls, MingwExceptions) { expect_output("seh_mingw/exceptions", "mingw_exceptions"); }
TEST(InsideDlls, MingwExceptionsWithTheRuntimeLinkedIn) { expect_output("seh_mingw_static", "mingw_exceptions"); }
#endif

}  // namespace
}  // namespace dlgraft::test
