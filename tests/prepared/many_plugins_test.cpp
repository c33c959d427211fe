// What one load with a cache makes of those that came before it.
#include <sys/wait.h>
#include <unistd.h>

#include <memory>
#include <utility>

#include "prepared/images.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

class ManyPlugins : public testing::Test {
 protected:
  using Loaded = std::unique_ptr<dlgraft_library, void (*)(dlgraft_library*)>;

  ManyPlugins() { renew_options(); }
  ~ManyPlugins() override { dlgraft_options_free(options); }

  void renew_options() {
    dlgraft_options_free(std::exchange(options, dlgraft_options_new()));
    dlgraft_options_set_cache_dir(options, cache.c_str());
  }

  std::string new_plugin(const std::string& original = "libbase.so") {
    return folder.write("plugin" + std::to_string(plugin_count++), read_file(fixture_path("prepared/" + original)));
  }

  Loaded load(const std::string& path) const {
    Loaded library(dlgraft_load_library(path.c_str(), options, nullptr), dlgraft_free_library);
    EXPECT_TRUE(library) << path;
    return library;
  }

  static bool is_prepared(const Loaded& library) {
    return dlgraft_library_origin(library.get()) == DLGRAFT_ORIGIN_PREPARED;
  }

  // Zero if it has no image.
  uint64_t image_address(const std::string& path) const {
    for (const Image& image : images_in(cache, false)) {
      if (image.library == path) return image.address;
    }
    return 0;
  }

  bool gets_an_image(const std::string& path) const {
    load(path);
    return image_address(path) != 0;
  }

  const TemporaryFolder folder;
  const std::string cache = folder / "cache";
  dlgraft_options* options = nullptr;
  int plugin_count = 0;
};

TEST_F(ManyPlugins, GroupsOfOneProcessLieNextToEachOther) {
  constexpr uint64_t largest_alignment = 64 << 10;
  uint64_t end = 0;
  for (int index = 0; index < 4; ++index) {
    const std::string path = new_plugin();
    const size_t size = dlgraft_library_size(load(path).get());
    ASSERT_NE(image_address(path), 0U);
    EXPECT_TRUE(index == 0 || image_address(path) - end < largest_alignment) << index;
    end = image_address(path) + size;
  }
}

TEST_F(ManyPlugins, AForkedChildsGroupsDoNotCollideWithItsParents) {
  const std::string before = new_plugin();
  const std::string in_child = new_plugin();
  const std::string after = new_plugin();
  ASSERT_TRUE(gets_an_image(before));
  const pid_t child = fork();
  if (child == 0) _exit(gets_an_image(in_child) ? 0 : 1);
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  ASSERT_EQ(status, 0);
  ASSERT_TRUE(gets_an_image(after));
  const Loaded together[] = {load(before), load(in_child), load(after)};
  for (const Loaded& library : together) EXPECT_TRUE(is_prepared(library));
}

TEST_F(ManyPlugins, AfterEightSmallOnesOnlyALargeOneGetsAnImage) {
  const std::string first = new_plugin();
  EXPECT_TRUE(gets_an_image(first));
  for (int index = 1; index < 8; ++index) EXPECT_TRUE(gets_an_image(new_plugin())) << index;
  EXPECT_FALSE(gets_an_image(new_plugin()));
  EXPECT_FALSE(is_prepared(load(first)));

  const std::string large = new_plugin("libpointers.so");
  EXPECT_TRUE(gets_an_image(large));
  EXPECT_TRUE(is_prepared(load(large)));
  EXPECT_TRUE(gets_an_image(new_plugin())) << "the large one starts the count again";
}

TEST_F(ManyPlugins, AfterEightSmallOnesOneWithADependencyGetsAnImage) {
  for (int index = 0; index < 8; ++index) load(new_plugin());
  const std::string path = fixture_path("prepared/libplugin.so");
  if (read_file(path).size() > 128U << 10) GTEST_SKIP() << "padding for 64 KiB pages makes this plugin a large file";
  EXPECT_TRUE(gets_an_image(path));
}

TEST_F(ManyPlugins, EachOptionsObjectCountsForItself) {
  for (int index = 0; index < 8; ++index) load(new_plugin());
  const std::string path = new_plugin();
  EXPECT_FALSE(gets_an_image(path));
  renew_options();
  EXPECT_TRUE(gets_an_image(path));
}

TEST_F(ManyPlugins, RepeatsOfOneFileDoNotCount) {
  const std::string path = new_plugin();
  ASSERT_TRUE(gets_an_image(path));
  for (int repeat = 0; repeat < 20; ++repeat) EXPECT_TRUE(is_prepared(load(path))) << repeat;
  EXPECT_TRUE(gets_an_image(new_plugin()));
}

}  // namespace
}  // namespace dlgraft::test
