// Thread-local storage for loaded images. Each module has a slot in a per-thread array of blocks, and a block is made
// on a thread's first access. Unloading clears the slot in every thread, so an access checks no generation count.
#pragma once

#include "runtime/static_tls.h"

namespace dlgraft::runtime {

// The argument of __tls_get_addr.
struct TlsIndex {
  uint64_t module;
  uint64_t offset;
};

struct TlsDescriptor {
  Address function;
  uint64_t argument;

  // For a weak symbol that nothing defines.
  static TlsDescriptor absent(int64_t addend);
};

using TlsGetAddr = void*(const TlsIndex*);

// What loaded images get for __tls_get_addr. It passes ids that are not dlgraft's to the system's.
void* tls_get_addr(const TlsIndex* index);
void set_system_tls_get_addr(TlsGetAddr* function);

// Called before a thread's first access takes a lock, which may be the first that any second thread has taken.
void set_fork_preparer(void (*prepare)());

// A module of the host's, whose blocks the system loader keeps.
struct SystemTls {
  uint64_t id = 0;
  std::optional<int64_t> offset;  // from the thread pointer, if it is in static TLS

  std::byte* block() const;
};

class TlsModule : Pinned {
 public:
  // `object` has a TLS segment.
  explicit TlsModule(const link::Object& object, std::optional<SystemTls> system = std::nullopt);
  // Frees its block in every thread.
  ~TlsModule();

  uint64_t id() const;
  std::byte* block() const;
  // The same for a caller that can report a lack of memory: it throws std::bad_alloc, where block() is fatal.
  std::byte* block_for_lookup() const;
  // Null if the calling thread has none yet.
  std::byte* existing_block() const;
  TlsDescriptor descriptor(uint64_t offset) const;

  // Moves it into static TLS unless it is there, and gives its offset from the thread pointer. That fails once a thread
  // has used it as dynamic TLS. Follow it with fill_static_block() when the image is relocated.
  Result<int64_t> make_static(StaticTlsHost& host);
  Result<void> fill_static_block(const StaticTlsHost& host);

 private:
  friend class ThreadBlocks;

  Bytes initial_data() const;
  std::byte* allocate_block();
  void free_block(std::byte* block) const;

  const link::Object& object_;
  elf::Segment segment_;
  std::optional<SystemTls> system_;
  std::optional<StaticTlsBlock> static_block_;
  std::optional<int64_t> static_offset_;
  uint32_t slot_ = 0;
  bool has_dynamic_blocks_ = false;
  bool needs_fill_ = false;
};

}  // namespace dlgraft::runtime
