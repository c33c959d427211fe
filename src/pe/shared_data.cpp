#include "pe/shared_data.h"

#include <algorithm>

namespace dlgraft::pe {
namespace {

// A quick first pass: visits each place in `code` that has these two bytes, until `matches` is true.
template <typename Matches>
bool has_pair(Bytes code, uint8_t first, uint8_t second, Matches matches) {
  using Block [[gnu::vector_size(16)]] = uint8_t;
  constexpr size_t stride = 8 * sizeof(Block);
  const auto* const bytes = reinterpret_cast<const uint8_t*>(code.data());
  const auto may_have_pair = [&](size_t start) {
    Block hits = {};
#pragma GCC unroll 8
    for (size_t at = 0; at < stride; at += sizeof(Block)) {
      Block these;
      Block next;
      std::memcpy(&these, bytes + start + at, sizeof these);
      std::memcpy(&next, bytes + start + at + 1, sizeof next);
      hits |= reinterpret_cast<Block>((these == first) & (next == second));
    }
    uint64_t halves[2];
    std::memcpy(halves, &hits, sizeof halves);
    return (halves[0] | halves[1]) != 0;
  };
  for (size_t start = 0; start + 1 < code.size(); start += stride) {
    const size_t end = std::min(start + stride, code.size() - 1);
    if (end == start + stride && !may_have_pair(start)) continue;
    for (size_t at = start; at < end; ++at) {
      if (bytes[at] == first && bytes[at + 1] == second && matches(at)) return true;
    }
  }
  return false;
}

bool is_in_clock(uint32_t offset) {
  return std::ranges::any_of(std::array{interrupt_time_offset, system_time_offset, tick_count_offset},
                             [&](uint32_t clock) { return offset == clock || offset == clock + 4; });
}

// The bytes of the page's own address are common in other constants, so they count only as the operand of a `mov`.
bool x64_names_clock(Bytes code, size_t operand) {
  const auto value = code.read<uint32_t>(operand);
  if (!value || *value != shared_data_address) return value && is_in_clock(*value - shared_data_address);
  const auto before = [&](size_t distance) { return code.read<uint8_t>(operand - distance).value_or(0); };
  const auto is_mov_to_memory = [&](size_t distance) {
    return before(distance) == 0xc7 && (before(distance - 1) & 0x38) == 0;
  };
  return (before(1) & 0xf8) == 0xb8 || std::ranges::any_of(std::array<size_t, 5>{2, 3, 4, 6, 7}, is_mov_to_memory);
}

// movz of the upper half, or movk of it soon after a movz of a clock's offset. The linker's own stubs use x16.
bool arm64_names_clock(Bytes code, size_t place) {
  constexpr uint32_t movz = 0x52800000, movk = 0x72800000, upper_half = 1 << 21 | (shared_data_address >> 16) << 5;
  const auto instruction = [&](size_t at) { return code.read<uint32_t>(at).value_or(0) & 0x7fffffff; };
  const uint32_t target = instruction(place) & 31;
  if (place % 4 != 0 || target == 16) return false;
  if (instruction(place) == (movz | upper_half | target)) return true;
  for (size_t back = 4; back <= 16 && instruction(place) == (movk | upper_half | target); back += 4) {
    const uint32_t lower = instruction(place - back) ^ (movz | target);
    if (lower % 32 == 0 && is_in_clock(lower / 32)) return true;
  }
  return false;
}

}  // namespace

bool is_built_by_go(const Image& image) {
  constexpr char mark[] = "\xff Go buildinf:";
  constexpr size_t alignment = 16;
  return std::ranges::any_of(image.headers().sections, [&](const Section& section) {
    const Bytes data = *image.slice(section.address, section.is_writable() ? section.file_size : 0);
    for (size_t at = 0; at + alignment <= data.size(); at += alignment) {
      if (std::memcmp(data.data() + at, mark, sizeof mark - 1) == 0) return true;
    }
    return false;
  });
}

bool reads_shared_clocks(const Image& image) {
  constexpr size_t most_code = 256 << 10;
  return std::ranges::any_of(image.headers().sections, [&](const Section& section) {
    if (!section.is_executable()) return false;
    if (section.file_size > most_code) return is_built_by_go(image);
    const Bytes code = *image.slice(section.address, section.file_size);
    if (image.headers().machine == Machine::x64)
      return has_pair(code, 0xfe, 0x7f, [&](size_t at) { return x64_names_clock(code, at - 2); });
    return has_pair(code, 0xff, 0xaf, [&](size_t at) { return arm64_names_clock(code, at - 1); });
  });
}

}  // namespace dlgraft::pe
