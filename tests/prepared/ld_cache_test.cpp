// A prepared image remembers what ld.so.cache has said. Each run here sees a cache of the test's own.
#include <cstdint>

#include "support/expect.h"
#include "support/files.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

// With an entry for either architecture.
std::string cache_with(const std::string& name, const std::string& path) {
  constexpr uint32_t strings_at = 48 + 2 * 24;
  const uint32_t path_at = strings_at + static_cast<uint32_t>(name.size()) + 1;
  const uint32_t words[] = {2,     0,          0,       0, 0, 0, 0,  // the header, after its magic
                            0x303, strings_at, path_at, 0, 0, 0,     //
                            0xa03, strings_at, path_at, 0, 0, 0};
  return "glibc-ld.so.cache1.1" + std::string(reinterpret_cast<const char*>(words), sizeof words) + name + '\0' + path +
         '\0';
}

class PreparedAndLdCache : public testing::Test {
 protected:
  void SetUp() override {
    if (is_emulated()) GTEST_SKIP() << "the emulator decides which files the process sees";
    if (run({"unshare", "--map-root-user", "--mount", "true"}).status != 0) {
      GTEST_SKIP() << "this system allows no mount namespace";
    }
  }

  // Two processes in turn, with `cache` for their ld.so.cache.
  std::string twice(const std::string& library, const std::string& cache) {
    const std::string file = folder.write("ld.so.cache." + std::to_string(++caches_), cache);
    const char* const script = R"(mount --bind "$1" /etc/ld.so.cache && shift && "$@" && printf ', ' && "$@")";
    const Finished finished = run({"unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", file,
                                   fixture_path("prepared/host"), folder / "images", library});
    return finished.out + finished.err;
  }

  std::string copy(const std::string& fixture, const std::string& name) const {
    return folder.write(name, read_file(fixture_path("prepared/" + fixture)));
  }

  TemporaryFolder folder;

 private:
  int caches_ = 0;
};

TEST_F(PreparedAndLdCache, ADependencyThatItNowFindsElsewhereIsSeen) {
  const std::string plugin = copy("libplugin.so", "libplugin.so");
  const std::string first = cache_with("libbase.so", copy("libbase.so", "first/libbase.so"));
  const std::string second = cache_with("libbase.so", copy("other/libbase.so", "second/libbase.so"));
  EXPECT_EQ(twice(plugin, first), "plain 1, prepared 1");
  EXPECT_EQ(twice(plugin, first), "prepared 1, prepared 1");
  EXPECT_EQ(twice(plugin, second), "plain 2, prepared 2");
}

TEST_F(PreparedAndLdCache, ARootThatItNoLongerFindsBesideLibcIsSeen) {
  const std::string system = read_file("/etc/ld.so.cache");
  EXPECT_EQ(twice("libz.so.1", system), "plain 0, prepared 0");
  EXPECT_EQ(twice("libz.so.1", cache_with("libz.so.1", copy("libpointers.so", "own/libz.so.1"))),
            "plain 1, prepared 1");
  EXPECT_EQ(twice("libz.so.1", system), "prepared 0, prepared 0");
}

}  // namespace
}  // namespace dlgraft::test
