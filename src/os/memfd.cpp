#include "os/memfd.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "os/descriptor.h"
#include "os/error_check.h"
#include "os/memory.h"
#include "os/private_files.h"

namespace dlgraft::os {
namespace {

Result<File> create_executable_memfd(std::string_view name) {
  constexpr size_t longest_name = 249;
  constexpr unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
  // MFD_EXEC states the purpose, so that vm.memfd_noexec can refuse it. Linux before 6.3 knows neither.
  constexpr unsigned mfd_exec = 0x10;
  const arena::String label(name.substr(0, longest_name));
  int descriptor = memfd_create(label.c_str(), flags | mfd_exec);
  if (descriptor < 0 && errno == EINVAL) descriptor = memfd_create(label.c_str(), flags);
  if (descriptor >= 0) return File::adopt(descriptor);
  const bool is_forbidden = errno == EACCES || errno == EPERM || errno == ENOSYS;
  return system_error(errno, is_forbidden ? "the system's policy (vm.memfd_noexec, seccomp or the like) forbids a "
                                            "memfd for code: memfd_create"
                                          : "cannot create a memfd");
}

bool is_all_zeros(Bytes page) {
  return page.data()[0] == std::byte{0} && std::memcmp(page.data(), page.data() + 1, page.size() - 1) == 0;
}

}  // namespace

Result<Memfd> Memfd::for_code(std::string_view name, uint64_t size) {
  if (size > largest_writable_file()) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "a memfd of ", size, " bytes is beyond the process's RLIMIT_FSIZE");
  }
  DLGRAFT_TRY_ASSIGN(File file, create_executable_memfd(name));
  DLGRAFT_TRY(about("memfd", resize(file, size)));
  return Memfd(std::move(file));
}

// Pages of zeros stay holes, so that a small file with a huge empty segment cannot use up the memory.
Result<void> Memfd::write(FileOffset offset, Bytes pages) const {
  const size_t page = page_size();
  for (size_t start = 0, end = 0; start < pages.size(); start = end += page) {
    while (end < pages.size() && !is_all_zeros({pages.data() + end, page})) end += page;
    DLGRAFT_TRY(about("memfd", write_fully(file_, {pages.data() + start, end - start}, offset.value + start)));
  }
  return {};
}

Result<File> Memfd::seal() && {
  constexpr int seals = F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL;
  DLGRAFT_TRY(checked(fcntl(file_.descriptor(), F_ADD_SEALS, seals), "cannot seal a memfd"));
  return std::move(file_);
}

}  // namespace dlgraft::os
