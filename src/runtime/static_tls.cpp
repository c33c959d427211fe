#include "runtime/static_tls.h"

#include <map>

#include "arch/native.h"
#include "runtime/host_memory.h"
#include "runtime/host_threads.h"
#include "runtime/lock.h"

namespace dlgraft::runtime {

std::span<std::byte> built_in_static_tls();

// Offsets count from the thread pointer.
struct StaticTlsArea {
  int64_t start = 0;
  int64_t end = 0;
  int64_t untouched_from = 0;  // from here on, every thread still has zeros
  const link::Object* module = nullptr;
  Address initial_data;  // for `start`, in that module
};

namespace {

constexpr size_t most_areas = 15;
constinit std::array<StaticTlsArea, most_areas + 1> areas{};
constinit size_t area_count = 1;  // the first is the built-in one

std::map<int64_t, int64_t>& taken_ranges() {
  static Immortal<std::map<int64_t, int64_t>> ends_by_start;
  return *ends_by_start;
}

StaticTlsArea area_of(std::span<std::byte> memory) {
  const auto start = static_cast<int64_t>(address_of(memory.data()) - arch::thread_pointer());
  return {start, start + static_cast<int64_t>(memory.size()), start, nullptr, {}};
}

std::byte* at_offset(Address thread_pointer, int64_t offset) {
  return pointer_to<std::byte>(thread_pointer + static_cast<uint64_t>(offset));
}

std::span<StaticTlsArea> known_areas() {
  if (areas[0].end == areas[0].start) areas[0] = area_of(built_in_static_tls());
  const os::Locked locked(table_mutex);
  return std::span(areas).first(area_count);
}

// False if its module has gone.
bool find_home(StaticTlsArea& area, StaticTlsHost& host) {
  const std::byte* own_copy = at_offset(arch::thread_pointer(), area.start);
  const auto home = host.tls_home_of(own_copy);
  if (!home) return false;
  const elf::Segment tls = home->module->image.tls().value_or(elf::Segment{});
  const auto within = static_cast<uint64_t>(own_copy - home->block);
  area.module = home->module;
  area.initial_data = home->module->bias + tls.address + within;
  return fits(within, static_cast<uint64_t>(area.end - area.start), tls.file_size);
}

// What every thread's copy of the area has in common.
uint64_t alignment_of(const StaticTlsArea& area) {
  return std::max<uint64_t>(arch::native().thread_pointer_alignment,
                            area.module->image.tls().value_or(elf::Segment{}).alignment);
}

std::optional<int64_t> first_fit(const StaticTlsArea& area, const elf::Segment& tls) {
  const auto aligned = [&](int64_t offset) {
    const uint64_t address = address_of(at_offset(arch::thread_pointer(), offset)).value;
    return offset + static_cast<int64_t>((tls.address.value - address) & (tls.alignment - 1));
  };
  const auto size = static_cast<int64_t>(tls.memory_size);
  int64_t start = aligned(area.start);
  for (auto taken = taken_ranges().lower_bound(area.start); taken != taken_ranges().end(); ++taken) {
    if (start + size <= taken->first) break;
    start = std::max(start, aligned(taken->second));
  }
  return start + size <= area.end ? std::optional(start) : std::nullopt;
}

int64_t bytes_left(const StaticTlsArea& area) {
  int64_t left = area.end - area.start;
  for (const auto& [start, end] : taken_ranges()) left -= start >= area.start && start < area.end ? end - start : 0;
  return left;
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
              "hides them; load it before starting any, or rebuild it without -ftls-model=initial-exec");
}

}  // namespace

void add_static_tls_area(std::span<std::byte> area) {
  const os::Locked locked(table_mutex);
  if (area_count < areas.size()) areas[area_count++] = area_of(area);
}

Result<StaticTlsBlock> StaticTlsBlock::reserve(const elf::Segment& tls, StaticTlsHost& host) {
  if (tls.file_size != 0 && !HostThreads::find(host.global_scope())) return unreachable_threads();
  int64_t left = 0;
  for (StaticTlsArea& area : known_areas()) {
    if (!find_home(area, host)) continue;
    left += bytes_left(area);
    const auto start = tls.alignment <= alignment_of(area) ? first_fit(area, tls) : std::nullopt;
    if (!start) continue;
    const int64_t end = *start + static_cast<int64_t>(tls.memory_size);
    taken_ranges().emplace(*start, end);
    const bool was_used = *start < area.untouched_from;
    area.untouched_from = std::max(area.untouched_from, end);
    return StaticTlsBlock(area, *start, tls.memory_size, was_used);
  }
  return fail(DLGRAFT_ERROR_STATIC_TLS, "it needs ", tls.memory_size, " bytes of static TLS, aligned to ",
              tls.alignment, ", for its initial-exec variables, and ", left, " bytes are left; put DLGRAFT_STATIC_TLS(",
              align_up(tls.memory_size + tls.alignment, 4096),
              "); in the host, or rebuild the library without -ftls-model=initial-exec");
}

StaticTlsBlock::~StaticTlsBlock() {
  if (area_ != nullptr) taken_ranges().erase(offset_);
}

Result<void> StaticTlsBlock::fill(Bytes initial, const StaticTlsHost& host) const {
  if (!was_used_ && initial.as_text().find_first_not_of('\0') == std::string_view::npos) return {};
  const auto threads = HostThreads::find(host.global_scope());
  if (!threads) return unreachable_threads();
  const auto write = [&](std::byte* block) { write_block(block, size_, initial.data(), initial.size()); };
  const Address for_new_threads = area_->initial_data + static_cast<uint64_t>(offset_ - area_->start);
  DLGRAFT_TRY(with_write_access(*area_->module, for_new_threads, size_,
                                [&] { write(pointer_to<std::byte>(for_new_threads)); }));
  // A thread that is being created may have copied the old data, and not be listed yet. So sweep again after a pause,
  // and further while threads come and go.
  constexpr unsigned most_sweeps = 6;
  uint64_t last_census = 0;
  for (unsigned sweep = 0; sweep < most_sweeps; ++sweep) {
    if (sweep != 0) os::sleep_ns(uint64_t{50'000} << sweep);
    uint64_t census = 0;
    threads->for_each([&](Address thread_pointer) {
      write(at_offset(thread_pointer, offset_));
      census = census * 31 + thread_pointer.value;
    });
    if (os::is_single_threaded() || census == last_census) break;
    last_census = census;
  }
  return {};
}

}  // namespace dlgraft::runtime
