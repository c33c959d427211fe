// Room for initial-exec TLS, which must lie at one offset from every thread's pointer. It is cut from areas in the
// host's own static TLS: a small one in dlgraft, those that DLGRAFT_STATIC_TLS adds, and blocks that are claimed from
// the system loader's spare room.
#pragma once

#include <array>
#include <utility>

#include "base/function_ref.h"
#include "link/scope.h"
#include "platform/spare_tls.h"

namespace dlgraft::runtime {

// glibc's phrase, whatever the cause.
inline constexpr std::string_view no_static_tls = "cannot allocate memory in static TLS block";

// For an address in the calling thread's TLS: the host's module that it belongs to, and that module's block in this
// thread.
struct TlsHome {
  const link::Object* module;
  const std::byte* block;
};
using TlsHomeFinder = FunctionRef<std::optional<TlsHome>(const std::byte* address)>;

// Offsets count from the thread pointer.
struct StaticTlsArea {
  int64_t start = 0;
  int64_t end = 0;
  int64_t untouched_from = 0;            // from here on, every thread still has zeros
  const link::Object* module = nullptr;  // null for a claimed block, and while the area's module is not known
  Address initial_data;                  // for `start`, in that module
  uint64_t alignment = 1;                // what every thread's copy has in common
};

// One library's share of an area.
class StaticTlsBlock {
 public:
  StaticTlsBlock(StaticTlsBlock&& other) noexcept
      : area_(std::exchange(other.area_, nullptr)),
        offset_(other.offset_),
        size_(other.size_),
        was_used_(other.was_used_) {}
  ~StaticTlsBlock();

  int64_t offset() const { return offset_; }
  // Gives every thread, running or yet to start, `initial` and zeros after it.
  Result<void> fill(Bytes initial) const;

 private:
  friend class StaticTlsPool;

  StaticTlsBlock(StaticTlsArea& area, int64_t offset, size_t size, bool was_used)
      : area_(&area), offset_(offset), size_(size), was_used_(was_used) {}

  StaticTlsArea* area_;
  int64_t offset_;
  size_t size_;
  bool was_used_;
};

// Hands out blocks of static TLS. Calls on the pool and its blocks must not overlap in time, apart from add_area().
class StaticTlsPool {
 public:
  // `area` is the calling thread's copy, and has initial data in its module.
  void add_area(std::span<std::byte> area);
  // Nothing if there is no room.
  Result<std::optional<StaticTlsBlock>> reserve(const elf::Segment& tls, TlsHomeFinder find_home);

  // ---- For when reserve() has found no room. ----
  int64_t longest_gap();
  void add_claimed(const platform::SpareTlsBlock& block, uint64_t thread_pointer_alignment);
  size_t blocks_claimed() const { return tables_->claimed.size(); }
  // Records why a block of that size could not be claimed. take_refusal() gives the cause only once, so that a later
  // load tries again.
  void note_refusal(uint64_t size, std::string_view cause);
  std::optional<arena::String> take_refusal(uint64_t size);

 private:
  friend class StaticTlsBlock;

  struct Tables : arena::Allocated {
    arena::Map<int64_t, int64_t> ends_by_start;  // of what is taken
    arena::Map<int64_t, StaticTlsArea> claimed;  // by their starts
    arena::Map<uint64_t, arena::String> refusals;
  };

  std::span<StaticTlsArea> areas();
  std::optional<int64_t> first_fit(const StaticTlsArea& area, const elf::Segment& tls) const;
  std::optional<StaticTlsBlock> cut_from(StaticTlsArea& area, const elf::Segment& tls);
  int64_t longest_gap_in(const StaticTlsArea& area) const;

  std::array<StaticTlsArea, 16> areas_{};
  size_t area_count_ = 1;  // the first is the built-in one
  Tables* tables_ = nullptr;
};

}  // namespace dlgraft::runtime
