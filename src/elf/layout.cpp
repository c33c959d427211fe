#include "elf/layout.h"

#include "elf/limits.h"

namespace dlgraft::elf {
namespace {

// Leaves room for any sum of an address and a checked size.
constexpr uint64_t highest_address = uint64_t{1} << 62;

Segment segment_of(const ProgramHeader& header) {
  return {.address = LinkAddress(header.p_vaddr),
          .memory_size = header.p_memsz,
          .offset = FileOffset(header.p_offset),
          .file_size = header.p_filesz,
          .alignment = is_power_of_two(header.p_align) ? header.p_align : 1,
          .flags = header.p_flags};
}

Result<void> check_segment(const Segment& segment) {
  const Hex address{segment.address.value};
  if (segment.file_size > segment.memory_size) {
    return bad_image("the segment at ", address, " is larger in the file than in memory");
  }
  if (!fits(segment.address.value, segment.memory_size, highest_address) ||
      !fits(segment.offset.value, segment.file_size, highest_address)) {
    return bad_image("the segment at ", address, " lies outside the address space");
  }
  if (segment.alignment > max_alignment) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "a segment is aligned to ", segment.alignment, " bytes; the limit is ",
                max_alignment);
  }
  return {};
}

}  // namespace

Result<Layout> Layout::parse(const arch::Architecture& architecture, arena::Vector<ProgramHeader> headers,
                             uint64_t file_size) {
  Layout layout;
  layout.architecture_ = &architecture;
  layout.own_headers_ = std::move(headers);
  DLGRAFT_TRY(layout.read_segments(file_size));
  return layout;
}

Result<Layout> Layout::parse_running(const arch::Architecture& architecture, std::span<const ProgramHeader> headers) {
  Layout layout;
  layout.architecture_ = &architecture;
  layout.borrowed_headers_ = headers;
  DLGRAFT_TRY(layout.read_segments(UINT64_MAX));
  return layout;
}

Result<void> Layout::read_segments(uint64_t file_size) {
  segments_.reserve(4);
  uint64_t needed_size = 0;
  uint64_t contents_size = 0;
  for (const ProgramHeader& header : headers()) {
    if (header.p_type != pt_load || header.p_memsz == 0) continue;
    const Segment segment = segment_of(header);
    DLGRAFT_TRY(check_segment(segment));
    if (!segments_.empty() && segment.address < end()) {
      return bad_image("the segment at ", Hex{segment.address.value}, " overlaps or precedes the one before it");
    }
    if (segment.file_size != 0) needed_size = std::max(needed_size, segment.offset.value + segment.file_size);
    contents_size += segment.file_size;
    alignment_ = std::max(alignment_, segment.alignment);
    segments_.push_back(segment);
  }
  if (segments_.empty()) return bad_image("it has no loadable segment");
  if (needed_size > file_size) return truncated(file_size, needed_size);
  if (const uint64_t size = end() - start(); size > max_mapped_size) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "it spans ", size, " bytes of memory; the limit is ", max_mapped_size);
  }
  if (contents_size / max_file_repeats > file_size) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "its segments repeat the file more than ", max_file_repeats, " times");
  }
  return {};
}

std::optional<Segment> Layout::find(uint32_t type) const {
  const std::span<const ProgramHeader> all = headers();
  for (auto header = all.rbegin(); header != all.rend(); ++header) {
    if (header->p_type == type) return segment_of(*header);
  }
  return std::nullopt;
}

const Segment* Layout::segment_holding(LinkAddress address, uint64_t size) const {
  for (const Segment& segment : segments_) {
    if (segment.holds(address, size)) return &segment;
  }
  return nullptr;
}

bool Layout::is_code(LinkAddress address) const {
  const Segment* segment = segment_holding(address, 1);
  return segment != nullptr && segment->is_executable();
}

}  // namespace dlgraft::elf
