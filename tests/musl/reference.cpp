// musl's loader as the reference of the shared scenarios, and where dlgraft departs from it.
#include <fnmatch.h>
#include <unistd.h>

#include <sstream>
#include <stdexcept>

#include "glibc/scenario.h"

namespace dlgraft::test {
namespace {

struct Shortfall {
  const char* subject;  // its first cell in the table of docs/musl.md
  std::vector<const char*> scenarios;
};

// What dlgraft passes and musl's loader does not.
const Shortfall shortfalls[] = {
    {"Unloading",
     {"Dlfcn.GlobalLibraryLeaves*", "Dlfcn.CloseOfALibrary*", "Dlfcn.LazyFunctionMayArriveLater", "Dlfcn.IteratePhdr",
      "Dlfcn.DladdrOutside*", "Initializers.MayLoadAndFree", "Initializers.Finalizer*", "Unloading.WaitsForTheLast*",
      "Unloading.ForkHandlersGo", "Unloading.LibraryThatOthers*", "Unloading.DependencyThat*", "Unloading.SiblingThat*",
      "Unloading.FinalizerStill*", "Threads.InitializersAndFinalizersOfOneFile*",
      "Threads.InitializerAndFinalizerWait*", "Unwinding.InInitializersAndFinalizers", "MuslUnloading.*"}},
    {"Initial-exec TLS",
     {"Tls.InitialValues*", "Tls.InitialExecLoadedBy*", "Tls.InitialExecWhile*", "Tls.VariablesOfAnother*",
      "Tls.InitialExecReferenceToALibrary*", "Tls.UsableFrom*", "Tls.SurvivesFork", "Threads.LoadLookUpThrow*",
      "Threads.ChildLoadsAfterAForkDuring*", "Staying.NothingThatIsClosed*", "MuslTls.InitialExec*"}},
    {"Other TLS", {"Tls.MissingWeak*"}},
    {"IFUNCs and rare relocation types",
     {"Symbols.IndirectFunctionsResolve*", "Mapping.TextRelocations*", "Mapping.RelocationTypes*",
      "Mapping.NarrowRelocation*", "Mapping.PackedRelative*", "Aarch64.IfuncResolvers*"}},
    {"Symbol versions",
     {"Symbols.EachUserGets*", "Symbols.LookupByVersion", "Symbols.VersionThatIsTooNew", "Symbols.DefinitionWithout*",
      "Dlfcn.Dlvsym"}},
    {"Protected and absolute symbols, `DT_SYMBOLIC`, filters",
     {"Symbols.TheHostInterposes*", "Symbols.AbsoluteSymbols*", "Symbols.SymbolicLibrary*", "Symbols.Filtees*"}},
    {"glibc's additions to `<dlfcn.h>`",
     {"Dlfcn.Deepbind*", "Dlfcn.DladdrNames*", "Dlfcn.DlinfoOfALibrary", "Dlfcn.DlinfoLists*", "Dlfcn.Dlmopen*",
      "Search.OriginIsFixed*", "PlainNames.LoadedCodeFindsItself", "PlainNames.LoadsStay*",
      "Staying.NodeleteOutlastsIts*"}},
    {"`dlerror`, and an empty name", {"Dlfcn.ErrorsArePer*", "Dlfcn.NoloadCounts*", "Dlfcn.TheProgramsHandleSees*"}},
    {"The caller of `dlopen` and `dlsym`",
     {"PlainNames.SiblingBy*", "PlainNames.DefaultAndNext*", "PlainNames.DlopenThat*"}},
    {"A library's soname", {"Search.OneFileIsOneLibrary*"}},
    {"A function that is missing under `RTLD_LAZY`",
     {"Dlfcn.LazyFunctionMayComeFrom*", "Dlfcn.LazyFunctionThatIsStill*", "Aarch64.VariantCalls*"}},
    {"Initialisers",
     {"Initializers.OrderWithin*", "Initializers.DiamondAndCycle", "Threads.InitializerMayExit",
      "MuslUnwinding.OutOfAnInitializer"}},
    {"Unusual and damaged files",
     {"Search.FileForAnotherMachine*", "Mapping.ManyProgramHeaders*", "Mapping.SegmentsAligned*",
      "Mapping.ProgramHeadersAtTheEnd*", "Mapping.WhatIsNoLibrary*"}},
    {"Branch protection on aarch64", {"Aarch64.BranchTargets*"}},
};

}  // namespace

// musl has no dlmopen, dlvsym or dladdr1.
const Loader System::loader{"musl",
                            dlopen,
                            [](Lmid_t, const char*, int) -> void* { return nullptr; },
                            dlsym,
                            [](void*, const char*, const char*) -> void* { return nullptr; },
                            dlclose,
                            dlerror,
                            dladdr,
                            [](const void*, Dl_info*, void**, int) { return 0; },
                            dlinfo,
                            dl_iterate_phdr};
const char* const System::libc_file = "ld-musl-";

std::string System::default_folder() { return output_path("root/lib"); }

// musl keeps no count, so this is all that is resident.
size_t System::bytes_in_use() {
  size_t pages = 0;
  std::istringstream(read_file("/proc/self/statm")) >> pages >> pages;
  return pages * static_cast<size_t>(getpagesize());
}

bool glibc_finalizes_users_first() { return true; }

bool System::must_fail() {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  const std::string suite = test.test_suite_name();
  const std::string name = suite.substr(0, suite.find('/')) + "." + test.name();
  for (const auto& [subject, scenarios] : shortfalls) {
    for (const char* pattern : scenarios) {
      if (fnmatch(pattern, name.c_str(), 0) != 0) continue;
      if (read_file(source_path("docs/musl.md")).find(std::string("\n| ") + subject + " |") != std::string::npos)
        return true;
      throw std::runtime_error(std::string("docs/musl.md has no row for: ") + subject);
    }
  }
  return false;
}

// In these, musl does as dlgraft does.
bool Loader::has(Difference difference) const {
  using enum Difference;
  return is_dlgraft() || difference == current_folder_is_not_searched || difference == stack_never_becomes_executable ||
         difference == a_path_means_the_file_that_is_there_now || difference == descriptors_keep_vector_registers;
}

}  // namespace dlgraft::test
