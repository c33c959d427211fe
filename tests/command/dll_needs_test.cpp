// What the commands tell of the things that a DLL needs.
#include "command/command.h"
#include "support/dlls.h"

namespace dlgraft::test {
namespace {

std::string vendors(const std::string& name) { return dll_path("vendors/" + name); }

TEST(DllNeeds, CheckGroupsMissingImportsAndNamesOrdinals) {
  const std::string shown = run_dlgraft({"check", vendors("probing")}).out;
  EXPECT_CONTAINS(shown,
                  "it imports 3 names from opengl32.dll that dlgraft lacks; a call to one would be fatal\n  "
                  "glGetError, glIsEnabled, glMeasure\n");
  EXPECT_CONTAINS(shown, "it imports #105 (WSAAsyncGetProtoByName) from WS2_32.dll");
  EXPECT_CONTAINS(shown, "would load, 2 warnings");
  EXPECT_EQ(query({"check", vendors("probing")}, R"([.problems[] | .dll + "!" + .subject] | sort)"),
            R"(["WS2_32.dll!#105","opengl32.dll!glGetError","opengl32.dll!glIsEnabled","opengl32.dll!glMeasure"])");
}

TEST(DllNeeds, ReportsChooseTheRuntimeAsALoadDoes) {
  const std::string folder = fixture_path("windows/vendors/runtime");
  EXPECT_CONTAINS(run_dlgraft({"check", vendors("with_library")}).out,
                  "Copy msvcp140.dll, vcruntime140.dll and vcruntime140_1.dll");
  EXPECT_EQ(run_dlgraft({"check", "--strict", vendors("with_library"), "--search", folder}).status, 0);
  EXPECT_CONTAINS(run_dlgraft({"deps", vendors("with_handler"), "--search", folder}).out, "runtime/vcruntime140.dll");
  EXPECT_LACKS(run_dlgraft({"deps", vendors("plain"), "--search", folder}).out, "runtime/vcruntime140.dll");
}

TEST(DllNeeds, OneCallShowsAllThatIsMissing) {
  EXPECT_CONTAINS(run_dlgraft({"call", vendors("probing"), "all_are_zero", "--returns", "int"}).err, "--log-missing");
  const Finished logged =
      run_dlgraft({"call", vendors("probing"), "all_are_zero", "--returns", "int", "--log-missing"});
  EXPECT_EQ(logged.out, "1\n");
  EXPECT_CONTAINS(logged.err, "called glIsEnabled of opengl32.dll");
}

TEST(DllNeeds, TheTraceSaysWhyALoadLibraryFails) {
  for (const auto& [name, reason] : {std::pair{"absent.dll", "absent.dll: no such file; it was sought in"},
                                     {"with_library.dll", "MSVCP140.dll: no such file"},
                                     {"opengl32.dll", "it is a part of Windows of which dlgraft provides nothing"}}) {
    const Finished finished =
        run_dlgraft({"call", vendors("probing"), "loads", name, "--returns", "int"}, {{"DLGRAFT_DEBUG=libs,calls"}});
    EXPECT_EQ(finished.out, "0\n");
    EXPECT_CONTAINS(finished.err,
                    "LoadLibrary(\"" + std::string(name) + "\") fails in " + vendors("probing") + ": " + reason);
    EXPECT_CONTAINS(finished.err, "probing.dll calls LoadLibraryA of kernel32.dll\n");
  }
}

}  // namespace
}  // namespace dlgraft::test
