// Lets threads read the loader's lists without a lock, as read-copy-update does. A writer first unlinks what is to go,
// and frees it once every reader that was active then has left.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/lifetime.h"

namespace dlgraft::runtime {

// For as long as one exists, no library that this thread can reach is unmapped or deleted. It never waits, and is safe
// in a signal handler.
class ReadSection : Pinned {
 public:
  ReadSection() noexcept;
  ~ReadSection();

  static bool is_open_on_this_thread();

 private:
  unsigned parity_;
};

// Readers are counted by the parity of the epoch in which they began. Apart from ReadSection's, calls must not overlap
// in time.
class Readers {
 public:
  using Epoch = uint64_t;

  // The epoch at which no reader can still see what has been unlinked so far.
  Epoch safe_epoch() const { return epoch_ + 2; }
  // Advances the epoch towards `wanted`, as far as the open sections allow, and returns whether it got there.
  bool has_reached(Epoch wanted);
  void forget_other_threads();

  // Called as each thread leaves its outermost section, while it is not null.
  std::atomic<void (*)()> on_leaving{nullptr};

 private:
  friend class ReadSection;

  // Threads are spread over several cache lines, as every frame of a throw is a section.
  struct alignas(64) Counts {
    std::array<std::atomic<uint32_t>, 2> by_parity{};
  };
  Counts& own_counts();

  std::atomic<Epoch> epoch_{0};
  std::array<Counts, 8> counts_{};
};

}  // namespace dlgraft::runtime
