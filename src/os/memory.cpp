#include "os/memory.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "base/lifetime.h"
#include "os/error.h"

namespace dlgraft::os {
namespace {

constexpr int anonymous_flags = MAP_PRIVATE | MAP_ANONYMOUS;

int native(Protection protection) {
  return (protection.read ? PROT_READ : 0) | (protection.write ? PROT_WRITE : 0) |
         (protection.execute ? PROT_EXEC : 0) | protection.machine_flags;
}

[[gnu::cold]] Error mapping_error(int error_number, Protection protection, const File* file) {
  if (!protection.execute || (error_number != EPERM && error_number != EACCES)) {
    return system_error(error_number, "cannot map memory");
  }
  if (file != nullptr && file->is_on_noexec_mount()) return noexec_mount_error();
  return system_error(error_number, "the system's policy (SELinux, seccomp or the like) forbids executable mappings");
}

Result<void*> map(void* address, size_t size, Protection protection, int flags, const File* file = nullptr,
                  FileOffset offset = {}) {
  void* start =
      mmap(address, size, native(protection), flags, file ? file->descriptor() : -1, static_cast<off_t>(offset.value));
  if (start == MAP_FAILED) return mapping_error(errno, protection, file);
  return start;
}

}  // namespace

Error noexec_mount_error() {
  return system_error(EPERM, "it is on a file system mounted noexec; move it to one that allows programs");
}

size_t page_size() { return static_cast<size_t>(getpagesize()); }

Mapping::~Mapping() {
  if (!range_.empty()) munmap(data(), size());
}

Result<Mapping> Mapping::anonymous(size_t size, Protection protection, size_t alignment, size_t skew) {
  size = align_up(size, page_size());
  const size_t slack = alignment > page_size() ? alignment - page_size() : 0;
  DLGRAFT_TRY_ASSIGN(void* start, map(nullptr, size + slack, protection, anonymous_flags));
  Mapping whole(start, size + slack);
  if (slack != 0) whole.split_front((skew - address_of(start).value) & (alignment - 1));
  return whole.split_front(size);
}

Result<Mapping> Mapping::at(Address address, size_t size, Protection protection, const File* file, FileOffset offset) {
  // A hint, which is also all that older kernels and emulators make of MAP_FIXED_NOREPLACE.
  const int flags = file != nullptr ? MAP_PRIVATE : anonymous_flags;
  DLGRAFT_TRY_ASSIGN(void* start, map(pointer_to(address), size, protection, flags, file, offset));
  Mapping mapping(start, align_up(size, page_size()));
  if (address_of(start) != address) return system_error(EEXIST, "the address is taken");
  return mapping;
}

Mapping Mapping::if_free(Address address, size_t size, Protection protection, const File* file, FileOffset offset) {
  const int flags = MAP_FIXED_NOREPLACE | (file != nullptr ? MAP_PRIVATE : anonymous_flags);
  const ScopedValue<int> keep_errno(errno, errno);
  void* const start = mmap(pointer_to(address), size, native(protection), flags, file ? file->descriptor() : -1,
                           static_cast<off_t>(offset.value));
  if (start == MAP_FAILED) return {};
  Mapping mapping(start, size);
  if (address_of(start) != address) return {};
  return mapping;
}

Result<Mapping> Mapping::anonymous_at(Address address, size_t size, Protection protection) {
  return at(address, size, protection, nullptr, {});
}

Result<Mapping> Mapping::of_file_at(Address address, const File& file, FileOffset offset, size_t size,
                                    Protection protection) {
  return at(address, size, protection, &file, offset);
}

Result<Mapping> Mapping::of_file(const File& file, FileOffset offset, size_t size, Protection protection) {
  DLGRAFT_TRY_ASSIGN(void* start, map(nullptr, size, protection, MAP_PRIVATE, &file, offset));
  return Mapping(start, size);
}

// The first mapping stays, and gets its pages from the file again.
Result<Mapping> Mapping::duplicate_of(Bytes pages) {
  void* const start = mremap(const_cast<std::byte*>(pages.data()), pages.size(), pages.size(),
                             MREMAP_MAYMOVE | MREMAP_DONTUNMAP, nullptr);
  if (start == MAP_FAILED) return system_error(errno, "mremap");
  return Mapping(start, pages.size());
}

bool Mapping::move_over(std::byte* destination) {
  if (mremap(data(), size(), size(), MREMAP_MAYMOVE | MREMAP_FIXED, destination) == MAP_FAILED) return false;
  range_ = {};
  return true;
}

Mapping Mapping::split_front(size_t size) {
  std::byte* start = data();
  range_ = range_.subspan(size);
  return {start, size};
}

Result<void> map_file_over(MemoryRange range, const File& file, FileOffset offset, Protection protection) {
  DLGRAFT_TRY(map(range.data(), range.size(), protection, MAP_PRIVATE | MAP_FIXED, &file, offset));
  return {};
}

Result<void> map_zeros_over(MemoryRange range, Protection protection) {
  DLGRAFT_TRY(map(range.data(), range.size(), protection, anonymous_flags | MAP_FIXED));
  return {};
}

Result<void> protect(MemoryRange range, Protection protection) {
  if (mprotect(range.data(), range.size(), native(protection)) != 0) return mapping_error(errno, protection, nullptr);
  return {};
}

// Two operations on a futex that change nothing: one compares the word, and the other adds zero to it.
bool allows(const void* word, Protection access) {
  const ScopedValue keep(errno, 0);
  uint32_t other = 0;
  if (access.write) {
    syscall(SYS_futex, &other, FUTEX_WAKE_OP_PRIVATE, 0, 0, word, FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 1));
  } else {
    syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &other, 0);
  }
  return errno != EFAULT;
}

void populate_for_writing(MemoryRange range) {
  constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, which not every C library names
  madvise(range.data(), range.size(), populate_write);
}

void prefer_huge_pages(MemoryRange range) { madvise(range.data(), range.size(), MADV_HUGEPAGE); }

}  // namespace dlgraft::os
