// dlgraft looks imports up sixteen at a time. These have more, of every kind, on both sides of each border.
#include "glibc/scenario.h"
#include "glibc/synthetic.h"

namespace dlgraft::test {
namespace {

SCENARIO_SUITE(ManyImports);

constexpr int import_count = 70;

std::string import_name(int index) { return "import" + std::string(index % 19, '_') + std::to_string(index); }

// In turn, an import is defined by neither library, by the first, by the second, and by both. Each has the text of the
// library that defines it. The one at `strong_miss` is the only missing import that is not weak.
std::string write_importer(const TemporaryFolder& folder, int strong_miss = -1) {
  SyntheticLibrary first("libfirst.so");
  SyntheticLibrary second("libsecond.so");
  SyntheticLibrary importer("libimporter.so");
  for (int index = 0; index < import_count; ++index) {
    const std::string name = import_name(index);
    if ((index & 1) != 0) first.defines(name, "first " + name);
    if ((index & 2) != 0) second.defines(name, "second " + name);
    const bool is_weak = index % 4 == 0 ? index != strong_miss : index % 3 == 0;
    importer.refers("slot_" + name, name, is_weak ? STB_WEAK : STB_GLOBAL);
    // The batch has to get past a symbol of the importer's own, and past an import that it has seen.
    if (index % 5 == 0) importer.refers("own_" + name, "slot_" + name).refers("again_" + name, name);
  }
  return importer.needs(first.with_sysv_hash().write(folder)).needs(second.write(folder)).write(folder);
}

SCENARIO(ManyImports, EachGetsItsFirstDefinitionOrNull) {
  const TemporaryFolder folder;
  const Library library(loader, write_importer(folder));
  for (int index = 0; index < import_count; ++index) {
    const std::string name = import_name(index);
    const std::string wanted = (index % 2 != 0 ? "first " : "second ") + name;
    const char* const& slot = library.variable<const char*>(("slot_" + name).c_str());
    EXPECT_STREQ(slot, index % 4 == 0 ? nullptr : wanted.c_str());
    if (index % 5 != 0) continue;
    EXPECT_EQ(library.variable<const void*>(("own_" + name).c_str()), &slot);
    EXPECT_EQ(library.variable<const char*>(("again_" + name).c_str()), slot);
  }
}

SCENARIO(ManyImports, AMissingOneIsNamedWhereverItComes) {
  for (int index = 0; index < import_count; index += 4) {
    const TemporaryFolder folder;
    EXPECT_CONTAINS(loader.refusal(write_importer(folder, index)), ": " + import_name(index));
  }
}

}  // namespace
}  // namespace dlgraft::test
