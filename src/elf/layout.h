// An image's program headers, checked. Loading needs nothing from the section headers.
#pragma once

#include <array>
#include <span>

#include "arch/architecture.h"
#include "base/result.h"
#include "elf/format.h"

namespace dlgraft::elf {

// A program header with precise types. It is laid out as one, so that a layout can refer to its headers in place.
struct [[gnu::may_alias]] Segment {
  uint32_t type = 0;
  uint32_t flags = 0;  // PF_R, PF_W and PF_X
  FileOffset offset;
  LinkAddress address;
  uint64_t physical_address = 0;
  uint64_t file_size = 0;
  uint64_t memory_size = 0;
  uint64_t stated_alignment = 0;

  uint64_t alignment() const { return is_power_of_two(stated_alignment) ? stated_alignment : 1; }
  LinkAddress end() const { return address + memory_size; }
  LinkAddress file_end() const { return address + file_size; }
  bool holds(LinkAddress start, uint64_t size) const { return fits(start - address, size, memory_size); }
  bool is_readable() const { return (flags & pf_r) != 0; }
  bool is_writable() const { return (flags & pf_w) != 0; }
  bool is_executable() const { return (flags & pf_x) != 0; }
};

static_assert(sizeof(Segment) == sizeof(ProgramHeader) &&
              offsetof(Segment, address) == offsetof(ProgramHeader, p_vaddr));

inline constexpr Segment no_segment{};

class Layout {
 public:
  Layout() = default;
  Layout(Layout&&) = default;
  Layout& operator=(Layout&&) = default;

  // Proves that the loadable segments are in order, apart, within the limits and within a file of `file_size` bytes.
  static Result<Layout> parse(const arch::Architecture& architecture, arena::Vector<ProgramHeader> headers,
                              uint64_t file_size);
  // For a module that the system loader has loaded. The headers are borrowed.
  static Result<Layout> parse_running(const arch::Architecture& architecture, std::span<const ProgramHeader> headers);
  // Makes a copy of the headers that parse_running() borrowed, so that the layout can outlast its module.
  void copy_headers();

  const arch::Architecture& architecture() const { return *architecture_; }
  std::span<const ProgramHeader> headers() const { return {headers_, header_count_}; }
  // The PT_LOAD segments, of which there is at least one.
  std::span<const Segment> segments() const { return {segments_, segment_count_}; }
  LinkAddress start() const { return segments().front().address; }
  LinkAddress end() const { return segments().back().end(); }
  uint64_t alignment() const { return alignment_; }

  // The last header of a type, such as PT_TLS, or null. Its range is not proven.
  [[gnu::always_inline]] const Segment* find(uint32_t type) const {
    if (slot_of(type) == other_types) return find_other(type);
    return found_[slot_of(type)] != 0 ? segment_at(found_[slot_of(type)] - 1U) : nullptr;
  }
  [[gnu::always_inline]] const Segment& find_or_empty(uint32_t type) const {
    const Segment* const found = find(type);
    return found != nullptr ? *found : no_segment;
  }
  // Null unless one segment holds the whole range.
  const Segment* segment_holding(LinkAddress address, uint64_t size) const;
  bool is_code(LinkAddress address) const;

 private:
  // The types that every load asks for are noted when the headers are read.
  static constexpr size_t other_types = 4;
  static constexpr size_t slot_of(uint32_t type) {
    return type == pt_dynamic        ? 0
           : type == pt_gnu_relro    ? 1
           : type == pt_tls          ? 2
           : type == pt_gnu_eh_frame ? 3
                                     : other_types;
  }

  const Segment* segment_at(size_t index) const { return reinterpret_cast<const Segment*>(headers_ + index); }
  const Segment* find_other(uint32_t type) const;
  Result<void> read_segments(uint64_t file_size);

  const arch::Architecture* architecture_ = nullptr;
  arena::Vector<ProgramHeader> own_headers_;
  const ProgramHeader* headers_ = nullptr;
  const Segment* segments_ = nullptr;
  uint16_t header_count_ = 0;
  uint16_t segment_count_ = 0;
  uint32_t alignment_ = 1;
  std::array<uint16_t, other_types> found_{};  // one more than the header's index
};

}  // namespace dlgraft::elf
