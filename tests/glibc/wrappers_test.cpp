// Wrappers of dlopen and dlsym in hosts that link dlgraft. Those under `dlgraft run` are in unmodified_test.cpp.
#include <unistd.h>

#include "glibc/scenario.h"

namespace dlgraft::test {
namespace {

struct Place {
  const char* name;
  const char* host;
  bool is_preloaded;
};

void PrintTo(const Place& place, std::ostream* stream) { *stream << place.name; }

std::string fixture(const std::string& name) { return elf_fixture("wrappers/" + name); }

class LinkedHostsWrapper : public testing::TestWithParam<Place> {
 protected:
  void SetUp() override {
    if (GetParam().is_preloaded && is_emulated() && getpagesize() != 4096) {
      GTEST_SKIP() << "glibc cannot start this program on qemu's larger pages";
    }
  }

  static Finished run_with(const std::string& way) {
    const std::string preload = GetParam().is_preloaded ? fixture("libwrapper.so") : "";
    return run_built({fixture(GetParam().host), fixture("libplugin.so"), fixture("private/libleaf.so")},
                     {.environment = {"WAY=" + way, "LD_PRELOAD=" + preload}});
  }
};

TEST_P(LinkedHostsWrapper, SeesEachCallOnce) {
  for (const char* way : {"nowhere", "variable"}) {
    EXPECT_PRINTS(run_with(way), "dlopen\ndlsym\nok\ndlopen\ndlsym\nok\ndlopen\ndlsym\n");
  }
}

TEST_P(LinkedHostsWrapper, MayRefuse) { EXPECT_PRINTS(run_with("deny"), "dlopen\nrefused\ndlopen\nrefused\ndlopen\n"); }

TEST_P(LinkedHostsWrapper, IsPassedByIfItsPointersAreOutOfReach) {
  EXPECT_PRINTS(run_with("heap"), "dlopen\nok\nok\ndlopen\ndlsym\n");
}

INSTANTIATE_TEST_SUITE_P(In, LinkedHostsWrapper,
                         testing::Values(Place{"Program", "shared", false},
                                         Place{"ProgramWithArchive", "archive", false},
                                         Place{"LinkedLibrary", "linked", false}, Place{"Preload", "plain", true}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace dlgraft::test
