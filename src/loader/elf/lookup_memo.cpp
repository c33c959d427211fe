#include "loader/elf/lookup_memo.h"

#include <new>

namespace dlgraft::loader {
namespace {

// Most hosts ask for a few entry points once, and should not pay for a table.
constexpr uint32_t lookups_before_a_table = 1024;
constexpr size_t most_slots = size_t{1} << 16;
// Room that no name needs is never touched.
constexpr size_t records_for_a_symbol = 8;

}  // namespace

LookupMemo::~LookupMemo() {
  if (Slot* slots = slots_) arena::release_aligned(reinterpret_cast<std::byte*>(slots));
  if (records_ != nullptr) arena::release_aligned(reinterpret_cast<std::byte*>(records_));
}

void LookupMemo::make_room(size_t symbol_count) noexcept try {
  const size_t record_count = std::min<size_t>(records_for_a_symbol * symbol_count, index_mask);
  records_ = reinterpret_cast<Record*>(arena::allocate_aligned(record_count * sizeof(Record), alignof(Record)));
  records_left_.store(static_cast<uint32_t>(record_count), std::memory_order_relaxed);
  const size_t slot_count = std::min(std::bit_ceil(4 * symbol_count + 4), most_slots);
  shift_ = 64 - static_cast<unsigned>(std::countr_zero(slot_count));
  auto* const slots = reinterpret_cast<Slot*>(arena::allocate_aligned(slot_count * sizeof(Slot), alignof(Slot)));
  std::uninitialized_value_construct_n(slots, slot_count);
  slots_.store(slots, std::memory_order_release);
} catch (const std::bad_alloc&) {
  return;
}

std::optional<uint32_t> LookupMemo::write_record(std::string_view name, void* value) noexcept {
  const size_t count = 1 + align_up(name.size(), sizeof(Record)) / sizeof(Record);
  for (uint32_t left = records_left_.load(std::memory_order_relaxed); count <= left;) {
    const auto index = static_cast<uint32_t>(left - count);
    if (!records_left_.compare_exchange_weak(left, index, std::memory_order_relaxed)) continue;
    records_[index] = {value, name.size()};
    std::memcpy(records_ + index + 1, name.data(), name.size());
    return index;
  }
  return std::nullopt;
}

void LookupMemo::add(const elf::SymbolTable& symbols, std::string_view name, void* value) noexcept {
  Slot* const slots = slots_.load(std::memory_order_acquire);
  if (slots == nullptr) {
    // The count stops, so that only one thread ever makes room.
    uint32_t seen = lookups_.load(std::memory_order_relaxed);
    if (seen > lookups_before_a_table || !lookups_.compare_exchange_strong(seen, seen + 1)) return;
    if (seen == lookups_before_a_table) make_room(symbols.all().size());
    return;
  }
  const uint64_t hash = hash_of(name);
  // A slot is never written twice, so that threads which only read share its cache line.
  for (Slot& slot : std::span(slots + pair_of(hash), 2)) {
    uint32_t held = slot.load(std::memory_order_relaxed);
    if ((held ^ tag_of(hash)) <= index_mask) return;
    if (held != 0) continue;
    if (const auto index = write_record(name, value)) slot.compare_exchange_strong(held, tag_of(hash) | *index);
    return;
  }
}

}  // namespace dlgraft::loader
