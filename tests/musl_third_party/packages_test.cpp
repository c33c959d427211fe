#include <cstdlib>
#include <dlgraft/dlgraft.hpp>

#include "support/expect.h"
#include "support/files.h"

namespace dlgraft::test {
namespace {

// One of them is a module of Node.js, whose functions no test here calls.
Library load_package(const std::string& name) {
  const dlgraft_resolver resolver = [](const char* symbol, const char*, const char*, void*) -> void* {
    return std::string_view(symbol).starts_with("napi_") ? reinterpret_cast<void*>(std::abort) : nullptr;
  };
  return Library::load(output_path("../third-party/musl/" + name), Options().set_resolver(resolver, nullptr)).value();
}

// zig has built it, with Yoga's layout engine in C++.
TEST(MuslPackages, OpenTuiLaysOutBoxes) {
  const Library library = load_package("opentui.so");
  const auto new_box = library.symbol<void*()>("YGNodeNew").value();
  void* const column = new_box();
  void* const boxes[] = {new_box(), new_box()};
  for (size_t index = 0; index < 2; ++index) {
    library.symbol<void(void*, float)>("YGNodeStyleSetFlexGrow").value()(boxes[index], index == 0 ? 1.F : 3.F);
    library.symbol<void(void*, void*, size_t)>("YGNodeInsertChild").value()(column, boxes[index], index);
  }
  library.symbol<void(void*, float, float, int)>("YGNodeCalculateLayout").value()(column, 80.F, 24.F, 1);
  const auto height_of = library.symbol<float(void*)>("YGNodeLayoutGetHeight").value();
  EXPECT_EQ(height_of(boxes[0]), 6);
  EXPECT_EQ(height_of(boxes[1]), 18);
  library.symbol<void(void*)>("YGNodeFreeRecursive").value()(column);
}

// It needs libc by Alpine's name.
TEST(MuslPackages, SqliteVectorMeasuresADistance) {
  const float from[] = {1, 2, 3};
  const float to[] = {4, 6, 15};
  const Library vector = load_package("vector.so");
  EXPECT_EQ(vector.symbol<float(const void*, const void*, int)>("float32_distance_l2_cpu").value()(from, to, 3), 13);
}

// It is in Rust, and asks for libgcc_s.so.1 by versions.
TEST(MuslPackages, ResvgLoadsOnTheProgramsOwnUnwinderAndGoes) {
  {
    const Library resvg = load_package("resvg.so");
    EXPECT_TRUE(resvg.symbol<void()>("napi_register_module_v1"));
    EXPECT_CONTAINS(read_file("/proc/self/maps"), "resvg.so");
    EXPECT_LACKS(read_file("/proc/self/maps"), "libgcc_s");
  }
  EXPECT_LACKS(read_file("/proc/self/maps"), "resvg.so");
}

}  // namespace
}  // namespace dlgraft::test
