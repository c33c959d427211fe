#include "os/private_files.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "os/error.h"

namespace dlgraft::os {

Result<void> make_private_directories(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string folder = path.substr(0, end);
    if (file_info(folder.c_str())) continue;
    if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) return system_error(errno, "cannot make the folder");
  }
  return {};
}

Result<File> create_private_file(const char* path) {
  File file = File::adopt(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file) return system_error(errno, "cannot create");
  return file;
}

void discard_file(const char* path) noexcept { unlink(path); }

uint64_t largest_writable_file() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

}  // namespace dlgraft::os
