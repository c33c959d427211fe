// Thread-local storage for loaded images. Each module has a slot in a per-thread array of blocks, and a block is made
// on a thread's first access. Unloading clears the slot in every thread, so an access checks no generation count.
#pragma once

#include "elf/dl_abi.h"
#include "os/thread.h"
#include "runtime/static_tls.h"

namespace dlgraft::runtime {

struct TlsDescriptor {
  Address function;
  uint64_t argument;

  // For a weak symbol that nothing defines.
  static TlsDescriptor absent(int64_t addend);
};

// What loaded images get for __tls_get_addr. It passes ids that are not dlgraft's to the system's.
void* tls_get_addr(const elf::TlsIndex* index);

// A module of the host's, whose blocks the system loader keeps.
struct SystemTls {
  uint64_t id = 0;
  std::optional<int64_t> offset;  // from the thread pointer, if it is in static TLS

  std::byte* block() const;
};

class TlsModule : Pinned, public arena::Allocated {
 public:
  // `object` has a TLS segment.
  explicit TlsModule(const link::Object& object, std::optional<SystemTls> system = std::nullopt);
  // Frees its block in every thread.
  ~TlsModule();

  uint64_t id() const;
  // The calling thread's block, made if need be. Out of memory it throws std::bad_alloc, where tls_get_addr() is fatal.
  std::byte* block_for_lookup() const;
  // Null if the calling thread has none yet.
  std::byte* existing_block() const;
  TlsDescriptor descriptor(uint64_t offset) const;

  // Moves it into static TLS unless it is there. False if there is no room, and an error once a thread has used it as
  // dynamic TLS. Follow it with fill_static_block() when the image is relocated.
  Result<bool> make_static(TlsHomeFinder find_home);
  // From the thread pointer, once it is static.
  int64_t static_offset() const { return static_offset_; }
  Result<void> fill_static_block();
  // Gives the room back ahead of the destructor, for which readers may keep a library waiting.
  void release_static_block();

 private:
  friend class TlsSlots;

  static constexpr int64_t not_static = INT64_MIN;

  bool is_static() const { return static_offset_ != not_static; }
  Bytes initial_data() const;
  std::byte* allocate_block();
  void free_block(std::byte* block) const;

  const link::Object& object_;
  elf::Segment segment_;
  std::optional<SystemTls> system_;
  std::optional<StaticTlsBlock> static_block_;
  std::atomic<int64_t> static_offset_;
  uint32_t slot_ = 0;
  bool has_dynamic_blocks_ = false;
  bool needs_fill_ = false;
};

// Which module has each slot, and the threads that have blocks. Each function but the first takes State::table_mutex.
class TlsSlots {
 public:
  void make_key() { exit_hook_.make_key(); }
  uint32_t add(TlsModule& module);
  // Frees the module's block in every thread.
  void remove(const TlsModule& module);
  // For the calling thread. Null if no module has the slot.
  std::byte* make_block(uint64_t slot);

 private:
  struct Thread;
  struct Table : arena::Allocated {
    arena::Vector<TlsModule*> modules;
    arena::Vector<uint32_t> free;  // it has room for every slot, so that freeing one cannot fail
  };

  TlsModule* module_in(uint64_t slot) const;
  void add_thread();
  static void make_room(uint64_t slot);
  static void on_thread_exit(void* thread);

  Table* table_ = nullptr;
  Thread* first_thread_ = nullptr;
  os::ThreadExitHook exit_hook_{on_thread_exit};
};

}  // namespace dlgraft::runtime
