#include "os/address_space.h"

#include <linux/membarrier.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

#include "os/error_check.h"

namespace dlgraft::os {
namespace {

// The start of each line of a file. It allocates nothing, since a new buffer could fill the very gap that is asked
// about.
class LineStarts {
 public:
  explicit LineStarts(const File& file) : file_(file) {}

  // Empty at the end.
  std::string_view next() {
    size_t length = 0;
    for (char letter = take(); letter != '\n'; letter = take()) {
      if (length < sizeof line_) line_[length++] = letter;
    }
    return {line_, length};
  }

 private:
  char take() {
    if (unread_.empty()) {
      const auto count = uninterrupted([&] { return read(file_.descriptor(), block_, sizeof block_); });
      if (count <= 0) return '\n';
      unread_ = {block_, static_cast<size_t>(count)};
    }
    const char letter = unread_.front();
    unread_.remove_prefix(1);
    return letter;
  }

  const File& file_;
  char block_[1024], line_[128];
  std::string_view unread_;
};

}  // namespace

Result<void> map_shared_over(MemoryRange range, const File& file, FileOffset offset, Protection protection) {
  if (mmap(range.data(), range.size(), PROT_NONE, MAP_SHARED | MAP_FIXED, file.descriptor(),
           static_cast<off_t>(offset.value)) == MAP_FAILED) {
    return system_error(errno, "cannot map the file");
  }
  return protect(range, protection);
}

Result<void> flush_mapping(MemoryRange range) {
  return checked(msync(range.data(), range.size(), MS_ASYNC), "cannot flush");
}

Result<void> discard_contents(MemoryRange range) {
  return checked(madvise(range.data(), range.size(), MADV_DONTNEED), "cannot discard pages");
}

Result<void> lock_in_memory(MemoryRange range) { return checked(mlock(range.data(), range.size()), "cannot lock"); }

Result<void> unlock_from_memory(MemoryRange range) {
  return checked(munlock(range.data(), range.size()), "cannot unlock");
}

std::optional<Region> region_around(Address address) {
  int error_number = 0;
  const File maps = File::try_open("/proc/self/maps", error_number);
  if (!maps) return std::nullopt;
  Region found{Address(), Address(UINT64_MAX)};
  LineStarts lines(maps);
  // start-end rwxp offset device inode path
  for (std::string_view line = lines.next(); !line.empty(); line = lines.next()) {
    const Address start(std::strtoull(take_field(line, "-").data(), nullptr, 16));
    const Address end(std::strtoull(take_field(line, " ").data(), nullptr, 16));
    const Protection protection{line.starts_with('r'), line.find('w') == 1, line.find('x') == 2};
    if (found.mapped) {
      if (start != found.end || protection != found.protection) break;
      found.end = end;
    } else if (address < start) {
      found.end = start;
      break;
    } else if (address < end) {
      found = {start, end, true, line.find('/') != std::string_view::npos, protection};
    } else {
      found.start = end;
    }
  }
  return found;
}

void barrier_in_all_threads() {
  const auto ask = [](int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; };
  if (ask(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) return;
  if (ask(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) && ask(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) return;
  // Taking away a right to a page in use interrupts every processor that runs this process.
  if (const auto page = Mapping::anonymous(1, read_write)) {
    *static_cast<volatile std::byte*>(page->data()) = std::byte{1};
    (void)protect(page->range(), no_access);
  }
}

}  // namespace dlgraft::os
