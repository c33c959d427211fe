#include "runtime/readers.h"

#include "runtime/state.h"

namespace dlgraft::runtime {
namespace {

constinit thread_local std::array<uint32_t, 2> own_sections{};  // by parity

}  // namespace

Readers::Counts& Readers::own_counts() {
  return counts_[(address_of(&own_sections).value * 0x9e3779b97f4a7c15 >> 32) % counts_.size()];
}

ReadSection::ReadSection() noexcept : parity_(state.readers.epoch_.load(std::memory_order_relaxed) % 2) {
  ++own_sections[parity_];
  ++state.readers.own_counts().by_parity[parity_];
}

ReadSection::~ReadSection() {
  --state.readers.own_counts().by_parity[parity_];
  --own_sections[parity_];
  if (const auto on_leaving = state.readers.on_leaving.load(); on_leaving && !is_open_on_this_thread()) on_leaving();
}

bool ReadSection::is_open_on_this_thread() { return (own_sections[0] | own_sections[1]) != 0; }

// Each step finds one parity without readers, so two of them outlast any reader. New ones join the other parity.
bool Readers::has_reached(Epoch wanted) {
  for (; epoch_ < wanted; ++epoch_) {
    for (Counts& counts : counts_) {
      // A write, so that a reader which comes after it sees what was unlinked before.
      if (counts.by_parity[(epoch_ + 1) % 2].fetch_add(0) != 0) return false;
    }
  }
  return true;
}

void Readers::forget_other_threads() {
  for (Counts& counts : counts_) {
    for (const size_t parity : {0U, 1U}) counts.by_parity[parity] = &counts == &own_counts() ? own_sections[parity] : 0;
  }
}

}  // namespace dlgraft::runtime
