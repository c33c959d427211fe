#include "elf/layout.h"

#include "elf/limits.h"

namespace dlgraft::elf {
namespace {

// Leaves room for any sum of an address and a checked size.
constexpr uint64_t highest_address = uint64_t{1} << 62;

bool is_loadable(const ProgramHeader& header) { return header.p_type == pt_load && header.p_memsz != 0; }

Result<void> check_segment(const Segment& segment) {
  const Hex address{segment.address.value};
  if (segment.file_size > segment.memory_size) {
    return bad_image("the segment at ", address, " is larger in the file than in memory");
  }
  if (!fits(segment.address.value, segment.memory_size, highest_address) ||
      !fits(segment.offset.value, segment.file_size, highest_address)) {
    return bad_image("the segment at ", address, " lies outside the address space");
  }
  if (segment.alignment() > max_alignment) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "a segment is aligned to ", segment.alignment(), " bytes; the limit is ",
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
  layout.headers_ = layout.own_headers_.data();
  layout.header_count_ = static_cast<uint16_t>(layout.own_headers_.size());
  DLGRAFT_TRY(layout.read_segments(file_size));
  return layout;
}

Result<Layout> Layout::parse_running(const arch::Architecture& architecture, std::span<const ProgramHeader> headers) {
  Layout layout;
  layout.architecture_ = &architecture;
  layout.headers_ = headers.data();
  layout.header_count_ = static_cast<uint16_t>(headers.size());
  DLGRAFT_TRY(layout.read_segments(UINT64_MAX));
  return layout;
}

Result<void> Layout::read_segments(uint64_t file_size) {
  uint64_t needed_size = 0;
  uint64_t contents_size = 0;
  const Segment* last = nullptr;
  for (uint16_t index = 0; index < header_count_; ++index) {
    const Segment& segment = *segment_at(index);
    if (!is_loadable(headers_[index])) {
      if (const size_t slot = slot_of(segment.type); slot != other_types) found_[slot] = index + 1;
      continue;
    }
    DLGRAFT_TRY(check_segment(segment));
    if (last != nullptr && segment.address < last->end()) {
      return bad_image("the segment at ", Hex{segment.address.value}, " overlaps or precedes the one before it");
    }
    if (segment.file_size != 0) needed_size = std::max(needed_size, segment.offset.value + segment.file_size);
    contents_size += segment.file_size;
    alignment_ = std::max(alignment_, static_cast<uint32_t>(segment.alignment()));
    if (segment_count_++ == 0) segments_ = &segment;
    last = &segment;
  }
  if (last == nullptr) return bad_image("it has no loadable segment");
  // Linkers write the loadable segments' headers in a row, and patchelf does not.
  if (last != &segments().back()) copy_headers();
  if (needed_size > file_size) return truncated(file_size, needed_size);
  if (const uint64_t size = end() - start(); size > max_mapped_size) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "it spans ", size, " bytes of memory; the limit is ", max_mapped_size);
  }
  if (contents_size / max_file_repeats > file_size) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "its segments repeat the file more than ", max_file_repeats, " times");
  }
  return {};
}

// The copy has all the headers, and then the PT_LOAD ones again, side by side for segments().
void Layout::copy_headers() {
  arena::Vector<ProgramHeader> all;
  all.reserve(header_count_ + segment_count_);
  all.assign(headers().begin(), headers().end());
  std::ranges::copy_if(headers(), std::back_inserter(all), is_loadable);
  own_headers_ = std::move(all);
  headers_ = own_headers_.data();
  segments_ = segment_at(header_count_);
}

const Segment* Layout::find_other(uint32_t type) const {
  for (size_t index = header_count_; index-- != 0;) {
    if (headers_[index].p_type == type) return segment_at(index);
  }
  return nullptr;
}

const Segment* Layout::segment_holding(LinkAddress address, uint64_t size) const {
  for (const Segment& segment : segments()) {
    if (segment.holds(address, size)) return &segment;
  }
  return nullptr;
}

bool Layout::is_code(LinkAddress address) const {
  const Segment* segment = segment_holding(address, 1);
  return segment != nullptr && segment->is_executable();
}

}  // namespace dlgraft::elf
