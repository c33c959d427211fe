#include "runtime/static_tls.h"

#include "arch/native.h"
#include "runtime/host_memory.h"
#include "runtime/state.h"

namespace dlgraft::runtime {

std::span<std::byte> built_in_static_tls();

namespace {

StaticTlsArea area_of(std::span<std::byte> memory) {
  const auto start = static_cast<int64_t>(address_of(memory.data()) - arch::thread_pointer());
  return {start, start + static_cast<int64_t>(memory.size()), start, nullptr, {}};
}

std::byte* at_offset(Address thread_pointer, int64_t offset) {
  return pointer_to<std::byte>(thread_pointer + static_cast<uint64_t>(offset));
}

// Finds where an area's initial image lies. False if its module has gone.
bool locate(StaticTlsArea& area, TlsHomeFinder find_home) {
  const std::byte* own_copy = at_offset(arch::thread_pointer(), area.start);
  const auto home = find_home(own_copy);
  area.module = nullptr;
  if (!home) return false;
  const elf::Segment& tls = home->module->image.tls_or_empty();
  const auto within = static_cast<uint64_t>(own_copy - home->block);
  if (!fits(within, static_cast<uint64_t>(area.end - area.start), tls.file_size)) return false;
  area.module = home->module;
  area.initial_data = home->module->bias + tls.address + within;
  area.alignment = std::max<uint64_t>(arch::native().thread_pointer_alignment, tls.alignment());
  return true;
}

// ThreadSanitizer takes the start of a thread for a write of all its TLS, which nothing orders before this one. A
// host's would report memcpy as well, so there is none.
__attribute__((no_sanitize("thread"), noinline)) void write_block(volatile std::byte* block, size_t size,
                                                                  const std::byte* initial, size_t initial_size) {
  for (size_t at = 0; at < size; ++at) block[at] = at < initial_size ? initial[at] : std::byte{0};
}

Error unreachable_threads() {
  return fail(DLGRAFT_ERROR_STATIC_TLS,
              "its initial-exec thread-local data cannot be given to the threads that already run, since this libc "
              "hides them; load it before starting any, or rebuild it without -ftls-model=initial-exec")
      .phrased(no_static_tls);
}

}  // namespace

void StaticTlsPool::add_area(std::span<std::byte> area) {
  const os::Locked locked(state.table_mutex);
  if (area_count_ < areas_.size()) areas_[area_count_++] = area_of(area);
}

std::span<StaticTlsArea> StaticTlsPool::areas() {
  if (areas_[0].end == areas_[0].start) areas_[0] = area_of(built_in_static_tls());
  const os::Locked locked(state.table_mutex);
  return std::span(areas_).first(area_count_);
}

std::optional<int64_t> StaticTlsPool::first_fit(const StaticTlsArea& area, const elf::Segment& tls) const {
  const auto aligned = [&](int64_t offset) {
    const uint64_t address = address_of(at_offset(arch::thread_pointer(), offset)).value;
    return offset + static_cast<int64_t>((tls.address.value - address) & (tls.alignment() - 1));
  };
  const auto size = static_cast<int64_t>(tls.memory_size);
  int64_t start = aligned(area.start);
  for (auto taken = tables_->ends_by_start.lower_bound(area.start); taken != tables_->ends_by_start.end(); ++taken) {
    if (start + size <= taken->first) break;
    start = std::max(start, aligned(taken->second));
  }
  return start + size <= area.end ? std::optional(start) : std::nullopt;
}

[[gnu::cold]] int64_t StaticTlsPool::longest_gap_in(const StaticTlsArea& area) const {
  int64_t longest = 0;
  int64_t free_from = area.start;
  for (const auto& [start, end] : tables_->ends_by_start) {
    if (start >= area.start && start < area.end) longest = std::max(longest, start - std::exchange(free_from, end));
  }
  return std::max(longest, area.end - free_from);
}

std::optional<StaticTlsBlock> StaticTlsPool::cut_from(StaticTlsArea& area, const elf::Segment& tls) {
  const auto start = tls.alignment() <= area.alignment ? first_fit(area, tls) : std::nullopt;
  if (!start) return std::nullopt;
  const int64_t end = *start + static_cast<int64_t>(tls.memory_size);
  tables_->ends_by_start.emplace(*start, end);
  const bool was_used = *start < area.untouched_from;
  area.untouched_from = std::max(area.untouched_from, end);
  return StaticTlsBlock(area, *start, tls.memory_size, was_used);
}

Result<std::optional<StaticTlsBlock>> StaticTlsPool::reserve(const elf::Segment& tls, TlsHomeFinder find_home) {
  if (tls.file_size != 0 && !platform::can_reach_threads()) return unreachable_threads();
  if (tables_ == nullptr) tables_ = new Tables;
  for (StaticTlsArea& area : areas()) {
    if (auto block = locate(area, find_home) ? cut_from(area, tls) : std::nullopt) return block;
  }
  for (auto& [start, area] : tables_->claimed) {
    if (auto block = cut_from(area, tls)) return block;
  }
  return std::nullopt;
}

[[gnu::cold]] int64_t StaticTlsPool::longest_gap() {
  int64_t longest = 0;
  for (const StaticTlsArea& area : areas()) longest = std::max(longest, area.module ? longest_gap_in(area) : 0);
  for (const auto& [start, area] : tables_->claimed) longest = std::max(longest, longest_gap_in(area));
  return longest;
}

[[gnu::cold]] void StaticTlsPool::add_claimed(const platform::SpareTlsBlock& block, uint64_t thread_pointer_alignment) {
  const int64_t end = block.offset + static_cast<int64_t>(block.size);
  tables_->claimed[block.offset] = {
      block.offset, end, block.offset, nullptr, block.initial_data, thread_pointer_alignment};
}

[[gnu::cold]] void StaticTlsPool::note_refusal(uint64_t size, std::string_view cause) {
  tables_->refusals[size] = cause;
}

[[gnu::cold]] std::optional<arena::String> StaticTlsPool::take_refusal(uint64_t size) {
  const auto refusal = tables_->refusals.extract(size);
  return refusal ? std::optional(std::move(refusal.mapped())) : std::nullopt;
}

StaticTlsBlock::~StaticTlsBlock() {
  if (area_ != nullptr) state.static_tls.tables_->ends_by_start.erase(offset_);
}

Result<void> StaticTlsBlock::fill(Bytes initial) const {
  if (!was_used_ && initial.as_text().find_first_not_of('\0') == std::string_view::npos) return {};
  if (!platform::can_reach_threads()) return unreachable_threads();
  const auto write = [&](std::byte* block) { write_block(block, size_, initial.data(), initial.size()); };
  const Address for_new_threads = area_->initial_data + static_cast<uint64_t>(offset_ - area_->start);
  const auto write_for_new_threads = [&] { write(pointer_to<std::byte>(for_new_threads)); };
  if (area_->module == nullptr) {
    write_for_new_threads();
  } else {
    DLGRAFT_TRY(with_write_access(*area_->module, for_new_threads, size_, write_for_new_threads));
  }
  // A thread that is being created may have copied the old data, and not be listed yet. Where that cannot be waited
  // for, sweep again after a pause, and further while threads come and go.
  const unsigned most_sweeps = platform::await_threads_in_creation() ? 1 : 6;
  uint64_t last_census = 0;
  for (unsigned sweep = 0; sweep < most_sweeps; ++sweep) {
    if (sweep != 0) os::sleep_ns(uint64_t{50'000} << sweep);
    uint64_t census = 0;
    platform::for_each_thread([&](Address thread_pointer) {
      write(at_offset(thread_pointer, offset_));
      census = census * 31 + thread_pointer.value;
    });
    if (census == last_census) break;
    last_census = census;
  }
  return {};
}

}  // namespace dlgraft::runtime
