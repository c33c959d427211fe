// Exceptions, cancellation and backtraces through loaded code.
#include <stdexcept>

#include "glibc/scenario.h"
#include "glibc/synthetic.h"

namespace dlgraft::test {
namespace {

SCENARIO_SUITE(Unwinding);

constexpr const char* forms_of_linking[] = {"shared", "archive", "indirect", "dlopen"};

std::string unwinding(const std::string& name) { return elf_fixture("unwinding/lib" + name + ".so"); }

void throw_seven() { throw 7; }

void expect_exceptions_to_cross(const Library& library) {
  EXPECT_EQ(library.check("throw_and_catch"), "ok");
  EXPECT_THROW(library.call<void>("throw_out"), std::range_error);
  EXPECT_EQ(library.call("catch_from", throw_seven), 7);
  int destroyed = 0;
  EXPECT_THROW(library.call<void>("pass_through", throw_seven, &destroyed), int);
  EXPECT_EQ(destroyed, 1);
}

SCENARIO(Unwinding, ExceptionsInBothDirectionsAndAfterAReload) {
  for (int round = 0; round < 3; ++round) {
    expect_exceptions_to_cross(Library(loader, unwinding("exceptions")));
    // It takes the place that the other has left.
    EXPECT_EQ(Library(loader, unwinding("cleanups")).check("trace_back"), "ok");
  }
  EXPECT_THROW(throw_seven(), int);
}

SCENARIO(Unwinding, FromOneLibraryToAnother) {
  const TemporaryFolder folder;
  const Library thrower(loader, unwinding("exceptions"));
  const Library catcher(loader, folder.write("libcatcher.so", read_file(unwinding("exceptions"))));
  EXPECT_EQ(catcher.call("catch_from", thrower.address("throw_out")), -1);
}

SCENARIO(Unwinding, InInitializersAndFinalizers) {
  static const Library* thrower;
  const Library library(loader, unwinding("exceptions"));
  thrower = &library;
  const auto routine = [] { expect_exceptions_to_cross(*thrower); };
  const TemporaryFolder folder;
  const Library user(loader, SyntheticLibrary("libuser.so").with_routines(routine, routine).write(folder));
}

SCENARIO(Unwinding, ByAnUnwinderThatTheHostOpensLater) {
  const Library library(loader, unwinding("exceptions"));
  // Two unwinders can share a throw only once each has been used.
  EXPECT_EQ(library.check("throw_and_catch"), "ok");
  const Library latecomer(System::loader, unwinding("static_runtime"));
  // Any further load or lookup shows dlgraft that the host has changed.
  const Library further(loader, unwinding("cleanups"));
  static const Library* crossed = &library;
  static void* thrower = latecomer.address("throw_out");
  static int destroyed = 0;
  const auto cross = +[] { crossed->call<void>("pass_through", thrower, &destroyed); };
  EXPECT_EQ(latecomer.call("catch_from", cross), -1);
  EXPECT_EQ(destroyed, 1);
}

SCENARIO(Unwinding, CLibraryInEveryKindOfHost) {
  for (const std::string language : {"c", "cxx"}) {
    for (const char* form : forms_of_linking) {
      SCOPED_TRACE(language + " " + form);
      EXPECT_PRINTS(loader.run_host(language + "_host_" + form, {"load", unwinding("cleanups"), "call", "cancel_thread",
                                                                 "call", "exit_thread", "call", "trace_back"}),
                    "ok\nok\nok\n");
    }
  }
}

SCENARIO(Unwinding, InAHostWithoutASharedLibgcc) {
  for (const auto& [library, function] :
       {std::pair{"no_cleanups", "trace_back"}, {"cleanups", "cancel_thread"}, {"exceptions", "throw_and_catch"}}) {
    EXPECT_PRINTS(loader.run_host("c_host_without_libgcc",
                                  {"lacks", "libgcc_s.so.1", "load", unwinding(library), "call", function}),
                  "ok\nok\n");
  }
}

SCENARIO(Unwinding, CxxLibrariesInEveryKindOfCHost) {
  for (const std::string form : forms_of_linking) {
    SCOPED_TRACE(form);
    EXPECT_PRINTS(loader.run_host("c_host_" + form, {"load", unwinding("static_runtime"), "call", "throw_and_catch",
                                                     "load", unwinding("exceptions"), "call", "throw_and_catch"}),
                  "ok\nok\n");
  }
}

SCENARIO(Unwinding, CxxLibraryInEveryKindOfCxxHost) {
  std::vector<std::string> forms(std::begin(forms_of_linking), std::end(forms_of_linking));
  forms.insert(forms.end(), {"fixed_address", "static_runtime"});
  // Debian has no LLVM unwinder among its cross-compiling packages.
  if (!is_emulated()) forms.emplace_back("llvm_unwinder");
  for (const std::string& form : forms) {
    SCOPED_TRACE(form);
    EXPECT_PRINTS(loader.run_host("cxx_host_" + form, {"load", unwinding("exceptions"), "call", "throw_and_catch",
                                                       "visit", "pass_through"}),
                  "ok\nok\n");
  }
}

}  // namespace
}  // namespace dlgraft::test
