#include "faults/injection.h"

#include <dlfcn.h>
#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>

namespace dlgraft::test {
namespace {

constinit Fault planned{};
constinit bool is_injecting = false;
constinit const char* first_failed = nullptr;
[[maybe_unused]] constinit std::atomic<size_t> live_bytes{0};

[[maybe_unused]] bool fails(Call kind, const char* name) {
  if (!is_injecting || kind != planned.kind) return false;
  if (planned.index != 0) {
    --planned.index;
    return false;
  }
  if (first_failed == nullptr) first_failed = name;
  is_injecting = planned.is_lasting;
  errno = ENOMEM;
  return true;
}

}  // namespace

void start_injecting(Fault fault) {
  planned = fault;
  first_failed = nullptr;
  is_injecting = true;
}

const char* stop_injecting() {
  is_injecting = false;
  return first_failed;
}

#ifdef DLGRAFT_SANITIZED
const bool is_sanitized = true;
extern "C" size_t __sanitizer_get_current_allocated_bytes();
size_t heap_bytes() { return __sanitizer_get_current_allocated_bytes(); }
#else
const bool is_sanitized = false;
size_t heap_bytes() { return live_bytes; }
#endif

}  // namespace dlgraft::test

// A sanitizer stands in for the same functions.
#ifndef DLGRAFT_SANITIZED

using namespace dlgraft::test;

extern "C" void* __libc_memalign(size_t alignment, size_t size);
extern "C" void __libc_free(void* block);

namespace {

// The size that was asked for is kept at the end of a block, as the size that glibc gives depends on its history.
void* size_field(void* block) { return static_cast<char*>(block) + malloc_usable_size(block) - sizeof(size_t); }

size_t size_of(void* block) {
  size_t size = 0;
  if (block != nullptr) std::memcpy(&size, size_field(block), sizeof size);
  return size;
}

void* allocate(const char* name, size_t alignment, size_t size) {
  if (fails(Call::allocation, name)) return nullptr;
  void* block = __libc_memalign(alignment, std::max(size, size + sizeof size));
  if (block == nullptr) return nullptr;
  std::memcpy(size_field(block), &size, sizeof size);
  live_bytes += size;
  return block;
}

}  // namespace

extern "C" {

void* malloc(size_t size) noexcept { return allocate("malloc", 1, size); }
void* memalign(size_t alignment, size_t size) noexcept { return allocate("memalign", alignment, size); }
void* aligned_alloc(size_t alignment, size_t size) noexcept { return allocate("aligned_alloc", alignment, size); }

int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  *block = allocate("posix_memalign", alignment, size);
  return *block != nullptr ? 0 : ENOMEM;
}

void* calloc(size_t count, size_t size) noexcept {
  void* block = allocate("calloc", 1, count * size);
  return block != nullptr ? std::memset(block, 0, count * size) : nullptr;
}

void free(void* block) noexcept {
  live_bytes -= size_of(block);
  __libc_free(block);
}

void* realloc(void* block, size_t size) noexcept {
  void* moved = allocate("realloc", 1, size);
  if (moved == nullptr || block == nullptr) return moved;
  std::memcpy(moved, block, std::min(size, size_of(block)));
  free(block);
  return moved;
}
}

// On both architectures, seven words pass on whatever any of these takes.
#define FALLIBLE(name, failure)                                                            \
  extern "C" long fallible_##name(long, long, long, long, long, long, long) asm(#name);    \
  long fallible_##name(long a, long b, long c, long d, long e, long f, long g) {           \
    static constinit std::atomic<void*> real{nullptr};                                     \
    if (fails(Call::system_call, #name)) return failure;                                   \
    if (real == nullptr) real = dlsym(RTLD_NEXT, #name);                                   \
    return reinterpret_cast<decltype(&fallible_##name)>(real.load())(a, b, c, d, e, f, g); \
  }

// All that src/os calls during a load, but for munmap, close and unlink, which undo the others.
FALLIBLE(fcntl, -1)
FALLIBLE(fstatat, -1)
FALLIBLE(fstat, -1)
FALLIBLE(fstatvfs, -1)
FALLIBLE(ftruncate, -1)
FALLIBLE(getcwd, 0)
FALLIBLE(getrandom, -1)
FALLIBLE(getrlimit, -1)
FALLIBLE(madvise, -1)
FALLIBLE(memfd_create, -1)
FALLIBLE(mkdir, -1)
FALLIBLE(mmap, -1)
FALLIBLE(mprotect, -1)
FALLIBLE(mremap, -1)
FALLIBLE(open, -1)
FALLIBLE(opendir, 0)
FALLIBLE(pread, -1)
FALLIBLE(pthread_key_create, ENOMEM)
FALLIBLE(pthread_setspecific, ENOMEM)
FALLIBLE(pwrite, -1)
FALLIBLE(read, -1)
FALLIBLE(readdir, 0)
FALLIBLE(readlink, -1)
FALLIBLE(rename, -1)
FALLIBLE(renameat2, -1)
FALLIBLE(stat, -1)
FALLIBLE(syscall, -1)
FALLIBLE(utimensat, -1)
FALLIBLE(write, -1)

// A thousand waits for the disk would take most of the suite's time.
extern "C" int fsync(int) { return fails(Call::system_call, "fsync") ? -1 : 0; }

#endif
