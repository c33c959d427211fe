#include "loader/elf/lookup_memo.h"

#include <new>

namespace dlgraft::loader {
namespace {

// Most hosts ask for a few entry points once, and should not pay for a table.
constexpr uint32_t lookups_before_a_table = 1024;
constexpr size_t most_slots = size_t{1} << 16;

}  // namespace

void LookupMemo::add(const elf::SymbolTable& symbols, std::string_view name, const elf::Symbol& symbol) noexcept {
  Slot* const slots = slots_.load(std::memory_order_acquire);
  if (slots == nullptr) {
    if (lookups_.fetch_add(1, std::memory_order_relaxed) != lookups_before_a_table) return;
    const size_t count = std::min(std::bit_ceil(4 * symbols.all().size() + 4), most_slots);
    shift_ = 64 - static_cast<unsigned>(std::countr_zero(count));
    return slots_.store(new (std::nothrow) Slot[count]{}, std::memory_order_release);
  }
  const auto index = static_cast<uint32_t>(symbols.index_of(symbol));
  const uint64_t hash = hash_of(name);
  // A slot is never written twice, so that threads which only read share its cache line.
  for (Slot& slot : std::span(slots + pair_of(hash), 2)) {
    uint32_t held = slot.load(std::memory_order_relaxed);
    if (index > index_mask || (held ^ tag_of(hash)) <= index_mask) return;
    if (held == 0 && slot.compare_exchange_strong(held, tag_of(hash) | index, std::memory_order_relaxed)) return;
  }
}

}  // namespace dlgraft::loader
