// Looking at a folder of prepared images, and tampering with files.
#pragma once

#include <dlgraft/cache.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <vector>

#include "support/expect.h"
#include "support/files.h"

namespace dlgraft::test {

struct Image {
  std::string path;
  std::string library;
  uint64_t size;
  uint64_t address;
  dlgraft_prepared_state state;
};

inline std::vector<Image> images_in(const std::string& cache, bool verify) {
  std::vector<Image> found;
  const auto add = [](const dlgraft_prepared_image* image, void* list) {
    static_cast<std::vector<Image>*>(list)->push_back(
        {image->path, image->library, image->size, image->address, image->state});
    return true;
  };
  EXPECT_EQ(dlgraft_cache_list(cache.c_str(), verify, add, &found, nullptr), DLGRAFT_OK);
  return found;
}

// In place, and with its times put back.
inline void overwrite(const std::string& path, const std::string& contents) {
  struct stat before;
  ASSERT_EQ(stat(path.c_str(), &before), 0);
  write_file(path, contents);
  const timespec times[] = {before.st_atim, before.st_mtim};
  ASSERT_EQ(utimensat(AT_FDCWD, path.c_str(), times, 0), 0);
}

}  // namespace dlgraft::test
