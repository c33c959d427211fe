#include "loader/elf/mapping.h"

#include "arch/native.h"
#include "link/identify.h"
#include "os/process.h"

namespace dlgraft::loader {
namespace {

constexpr std::string_view map_failure = "failed to map segment from shared object";

// Reading a writable segment is quicker than mapping it, if nearly every page will be written and they are too few for
// a huge page. That holds for RELRO, and for a little data after it.
bool is_best_read(const elf::Layout& layout, const elf::Segment& segment) {
  constexpr uint64_t most_plain_data = 16 << 10;
  const elf::Segment& relro = layout.find_or_empty(elf::pt_gnu_relro);
  const uint64_t relro_size = relro.address == segment.address ? std::min(relro.memory_size, segment.file_size) : 0;
  return segment.flags == (elf::pf_r | elf::pf_w) && segment.file_size < os::PageCopier::worth_a_huge_page &&
         segment.file_size - relro_size <= most_plain_data && !os::is_under_valgrind();
}

// Whether sorted relocations leave out most of the pages between the first and the last, as around a large table.
[[gnu::noinline]] bool has_wide_gaps(std::span<const elf::Rela> sorted) {
  constexpr size_t stride = 64;
  uint64_t most_written = 0;
  for (size_t at = 0; at + 1 < sorted.size(); at += stride) {
    const uint64_t distance = sorted[std::min(at + stride, sorted.size() - 1)].r_offset - sorted[at].r_offset;
    most_written += std::min<uint64_t>(distance, stride * os::page_size());
  }
  return most_written < (sorted.back().r_offset - sorted.front().r_offset) / 2;
}

os::Protection protection_for(uint32_t flags, uint8_t branch_guard = 0) {
  const bool executes = (flags & elf::pf_x) != 0;
  return {(flags & elf::pf_r) != 0, (flags & elf::pf_w) != 0, executes, executes ? branch_guard : uint8_t{0}};
}

uint8_t branch_guard_for(const elf::Image& image) {
  return image.wants_branch_guard() ? arch::branch_guard_protection() : 0;
}

bool can_map(const link::Source& source, const elf::Layout& layout, size_t page) {
  if (source.file() == nullptr) return false;
  LinkAddress free_from;
  for (const elf::Segment& segment : layout.segments()) {
    if (align_down(segment.address, page) < free_from) return false;  // two segments share a page
    if (segment.file_size != 0) {
      if (!arch::can_map_directly(segment.address, source.start_in_file() + segment.offset.value, page)) return false;
      if (segment.memory_size > segment.file_size && !segment.is_writable()) return false;  // it would need clearing
    }
    free_from = align_up(segment.end(), page);
  }
  return true;
}

// How far a segment lies in memory from where the file has it.
uint64_t shift_of(const elf::Segment& segment) { return segment.address.value - segment.offset.value; }

// For an image that has to be copied: whether the pages of its code are as the file has them, and stay so.
bool can_map_code(const link::Source& source, const elf::Image& image) {
  if (source.file() == nullptr || image.dynamic().has_text_relocations()) return false;
  const size_t page = os::page_size();
  const std::span<const elf::Segment> segments = image.layout().segments();
  const auto can_be_mapped = [&](const elf::Segment& code) {
    const auto is_as_in_file = [&](const elf::Segment& other) {
      const bool shares_a_page = align_down(other.address, page) < align_up(code.end(), page) &&
                                 align_down(code.address, page) < align_up(other.end(), page);
      const bool ends_in_zero_pages = &other == &code && code.file_end().value % page == 0;
      return !shares_a_page || (other.is_readable() && !other.is_writable() && shift_of(other) == shift_of(code) &&
                                (other.memory_size == other.file_size || ends_in_zero_pages));
    };
    return arch::can_map_directly(code.address, source.start_in_file() + code.offset.value, page) &&
           std::ranges::all_of(segments, is_as_in_file);
  };
  return std::ranges::all_of(segments,
                             [&](const elf::Segment& one) { return !one.is_executable() || can_be_mapped(one); });
}

// Whether one mapping of the file can take up the whole range. It then serves every segment that lies as the first
// does.
bool is_premapped(const elf::Layout& layout) {
  return layout.alignment() <= os::page_size() && layout.segments().front().file_size != 0;
}

// Whether the last segment comes from a prepared image. It is then left out of the reserved range and mapped on its
// own, since mapping into free space is quicker than mapping over something.
bool ends_in_stored_pages(const elf::Layout& layout, const Placement& placement) {
  const elf::Segment& last = layout.segments().back();
  return placement.pages != nullptr && layout.segments().size() > 1 && last.is_writable() && last.file_size != 0 &&
         !os::is_under_valgrind();
}

// Maps a small image right below `end`, with its last segment as zero pages to read the data into. Both parts go into
// free space, which is quicker than mapping one over the other. Empty if the space is taken.
os::Mapping map_just_below(Address end, const link::Source& source, const elf::Layout& layout) {
  const size_t page = os::page_size();
  const elf::Segment& first = layout.segments().front();
  const elf::Segment& last = layout.segments().back();
  const uint64_t size = align_up(layout.end(), page) - align_down(layout.start(), page);
  const uint64_t data_size = align_up(layout.end(), page) - align_down(last.address, page);
  // The system aligns a larger file to huge pages.
  if (end.value <= size || size >= os::huge_page_size || &first == &last || !is_best_read(layout, last)) return {};
  const FileOffset offset = align_down(source.start_in_file() + first.offset.value, page);
  os::Mapping whole = os::Mapping::if_free(end - size, size - data_size, os::read_only, source.file(), offset);
  if (whole.size() == 0) return {};
  os::Mapping data = os::Mapping::if_free(end - data_size, data_size, os::read_write);
  if (data.size() == 0) return {};
  whole.append(std::move(data));
  return whole;
}

[[gnu::noinline]] Result<os::Mapping> reserve(const link::Source& source, const elf::Layout& layout,
                                              bool is_file_backed, const Placement& placement) {
  const size_t page = os::page_size();
  const Address address = placement.address;
  const LinkAddress start = align_down(layout.start(), page);
  const LinkAddress end = ends_in_stored_pages(layout, placement) ? align_down(layout.segments().back().address, page)
                                                                  : align_up(layout.end(), page);
  const uint64_t size = end - start;
  if (is_file_backed && is_premapped(layout)) {
    const FileOffset offset = align_down(source.start_in_file() + layout.segments().front().offset.value, page);
    return address != Address() ? os::Mapping::of_file_at(address, *source.file(), offset, size, os::read_only)
                                : os::Mapping::of_file(*source.file(), offset, size, os::read_only);
  }
  const os::Protection protection = is_file_backed ? os::no_access : os::read_write;
  if (address != Address()) return os::Mapping::anonymous_at(address, size, protection);
  return os::Mapping::anonymous(size, protection, arch::bias_alignment(layout.alignment(), page), start.value);
}

}  // namespace

os::MemoryRange ImageMapping::pages(const elf::Layout& layout, LinkAddress start, LinkAddress end) const {
  const size_t page = os::page_size();
  start = align_down(start, page);
  return mapping_.range().subspan(start - align_down(layout.start(), page), align_up(end, page) - start);
}

uint64_t ImageMapping::writable_size(const elf::Layout& layout) {
  uint64_t size = 0;
  for (const elf::Segment& segment : layout.segments()) {
    if (!segment.is_writable() || segment.file_size == 0) continue;
    size += align_up(segment.file_end(), os::page_size()) - align_down(segment.address, os::page_size());
  }
  return size;
}

os::MemoryRange ImageMapping::writable_pages(const elf::Layout& layout, const elf::Segment& segment) const {
  if (!segment.is_writable() || segment.file_size == 0) return {};
  return pages(layout, segment.address, segment.file_end());
}

Result<ImageMapping> ImageMapping::create(const link::Source& source, const elf::Layout& layout, Placement placement) {
  ImageMapping mapping;
  mapping.is_file_backed_ = mapping.is_protected_ = can_map(source, layout, os::page_size());
  if (placement.pages != nullptr && !mapping.is_file_backed_) return bad_image("it has to be copied");
  mapping.is_packed_ = mapping.is_file_backed_ && is_premapped(layout) && placement.address == Address();
  if (mapping.is_packed_) mapping.mapping_ = map_just_below(placement.free_end, source, layout);
  const bool has_data_pages = mapping.mapping_.size() != 0;
  if (!has_data_pages) {
    DLGRAFT_TRY_ASSIGN(mapping.mapping_, reserve(source, layout, mapping.is_file_backed_, placement));
  }
  const LinkAddress start = align_down(layout.start(), os::page_size());
  mapping.first_segment_ = mapping.mapping_.data() + (layout.start() - start);
  mapping.bias_ = arch::bias_between(layout.start(), address_of(mapping.first_segment_));
  if (mapping.is_file_backed_) {
    if (auto mapped = mapping.map_from_file(source, layout, placement, has_data_pages); !mapped) {
      return mapped.take_error().phrased(map_failure);
    }
    // The dynamic section is read first, and its page, which also has the GOT, is written soon after: one fault will
    // do.
    const elf::Segment& dynamic = layout.find_or_empty(elf::pt_dynamic);
    if (const elf::Segment* home = layout.segment_holding(dynamic.address, 1); home != nullptr && home->is_writable()) {
      std::byte* const first = mapping.first_segment_ + (dynamic.address - layout.start());
      __atomic_fetch_add(reinterpret_cast<volatile uint8_t*>(first), 0, __ATOMIC_RELAXED);
    }
    return mapping;
  }
  if (source.is_on_noexec_mount()) return os::noexec_mount_error().phrased(map_failure);
  DLGRAFT_TRY(link::copy_segments(source, layout, mapping.first_segment_));
  return mapping;
}

Result<void> ImageMapping::map_from_file(const link::Source& source, const elf::Layout& layout, Placement& placement,
                                         bool has_data_pages) {
  const size_t page = os::page_size();
  const elf::Segment& first = layout.segments().front();
  LinkAddress done = align_down(layout.start(), page);
  for (const elf::Segment& segment : layout.segments()) {
    if (const LinkAddress next = align_down(segment.address, page); is_premapped(layout) && next > done) {
      DLGRAFT_TRY(os::protect(pages(layout, done, next), os::no_access));
    }
    if (&segment == &layout.segments().back() && has_data_pages) return read_segment(source, layout, segment);
    if (&segment == &layout.segments().back() && ends_in_stored_pages(layout, placement)) {
      return append_stored_pages(segment, placement);
    }
    DLGRAFT_TRY(
        map_segment(source, layout, segment, is_premapped(layout) && shift_of(segment) == shift_of(first), placement));
    done = align_up(segment.end(), page);
  }
  return {};
}

Result<void> ImageMapping::append_stored_pages(const elf::Segment& segment, const Placement& placement) {
  const size_t page = os::page_size();
  const os::Protection protection = protection_for(segment.flags);
  const Address start = align_down(bias_ + segment.address, page);
  const Address zeros_start = align_up(bias_ + segment.file_end(), page);
  DLGRAFT_TRY_ASSIGN(os::Mapping stored, os::Mapping::of_file_at(start, *placement.pages, placement.pages_offset,
                                                                 zeros_start - start, protection));
  mapping_.append(std::move(stored));
  if (zeros_start >= bias_ + segment.end()) return {};
  DLGRAFT_TRY_ASSIGN(os::Mapping zeros,
                     os::Mapping::anonymous_at(zeros_start, bias_ + segment.end() - zeros_start, protection));
  mapping_.append(std::move(zeros));
  return {};
}

Result<void> ImageMapping::read_segment(const link::Source& source, const elf::Layout& layout,
                                        const elf::Segment& segment) {
  constexpr uint64_t worth_a_call = 24 << 10;
  if (segment.file_size >= worth_a_call) os::populate_for_writing(pages(layout, segment.address, segment.file_end()));
  return source.read(segment.offset, {first_segment_ + (segment.address - layout.start()), segment.file_size});
}

Result<void> ImageMapping::map_segment(const link::Source& source, const elf::Layout& layout,
                                       const elf::Segment& segment, bool is_in_place, Placement& placement) {
  const size_t page = os::page_size();
  const os::Protection protection = protection_for(segment.flags);
  if (placement.pages == nullptr && is_best_read(layout, segment)) {
    DLGRAFT_TRY(os::map_zeros_over(pages(layout, segment.address, segment.end()), protection));
    return read_segment(source, layout, segment);
  }
  LinkAddress zeros_start = align_down(segment.address, page);
  if (segment.file_size != 0) {
    const os::MemoryRange range = pages(layout, segment.address, segment.file_end());
    zeros_start = align_up(segment.file_end(), page);
    const bool is_stored = placement.pages != nullptr && segment.is_writable();
    // Where changing the protection fails, mapping again tells why.
    if (os::is_under_valgrind() ||
        (!is_stored && (!is_in_place || (protection != os::read_only && !os::protect(range, protection))))) {
      const FileOffset offset = align_down(source.start_in_file() + segment.offset.value, page);
      DLGRAFT_TRY(os::map_file_over(range, *source.file(), offset, protection));
    }
    if (is_stored) {
      const FileOffset offset = std::exchange(placement.pages_offset, placement.pages_offset + range.size());
      DLGRAFT_TRY(os::map_file_over(range, *placement.pages, offset, protection));
    } else if (segment.memory_size > segment.file_size) {
      std::memset(first_segment_ + (segment.file_end() - layout.start()), 0, zeros_start - segment.file_end());
    }
  }
  if (zeros_start >= segment.end()) return {};
  return os::map_zeros_over(pages(layout, zeros_start, segment.end()), protection);
}

[[gnu::noinline]] Result<void> ImageMapping::map_code_from_file(const link::Source& source, const elf::Image& image) {
  const uint8_t branch_guard = branch_guard_for(image);
  if (is_file_backed_ ? branch_guard == 0 : !can_map_code(source, image)) return {};
  const elf::Layout& layout = image.layout();
  const size_t page = os::page_size();
  for (const elf::Segment& segment : layout.segments()) {
    if (!segment.is_executable()) continue;
    const os::Protection protection = protection_for(segment.flags, branch_guard);
    const os::MemoryRange range = pages(layout, segment.address, segment.end());
    // Its pages may have been written already.
    if (segment.is_writable()) {
      DLGRAFT_TRY(os::protect(range, protection));
      continue;
    }
    const size_t in_file = segment.file_size != 0 ? pages(layout, segment.address, segment.file_end()).size() : 0;
    const FileOffset offset = align_down(source.start_in_file() + segment.offset.value, page);
    if (in_file != 0) DLGRAFT_TRY(os::map_file_over(range.first(in_file), *source.file(), offset, protection));
    if (in_file != range.size()) DLGRAFT_TRY(os::map_zeros_over(range.subspan(in_file), protection));
  }
  has_mapped_code_ = !is_file_backed_;
  return {};
}

Result<void> ImageMapping::make_all_writable(const elf::Image& image) {
  is_protected_ = false;
  for (const elf::Segment& segment : image.layout().segments()) {
    DLGRAFT_TRY(os::protect(pages(image.layout(), segment.address, segment.end()), os::read_write));
  }
  return {};
}

Result<void> ImageMapping::protect(const elf::Image& image, os::MemfdName memfd) {
  const elf::Layout& layout = image.layout();
  const uint8_t branch_guard = branch_guard_for(image);
  const size_t page = os::page_size();
  arena::Vector<os::ProtectedPages> runs;
  LinkAddress done = align_down(layout.start(), page);
  uint32_t last_page_flags = 0;
  for (const elf::Segment& segment : layout.segments()) {
    os::MemoryRange range = pages(layout, segment.address, segment.end());
    const LinkAddress start = align_down(segment.address, page);
    if (start > done) runs.push_back({pages(layout, done, start), os::no_access});
    if (segment.is_executable() && segment.file_size != 0 && !has_mapped_code_) {
      arch::flush_instruction_cache({image.memory_at(segment.address), segment.file_size});
    }
    // A page that segments share, because it is larger than their alignment, must serve them all.
    if (start < done) {
      runs.back().range = runs.back().range.first(runs.back().range.size() - page);
      last_page_flags |= segment.flags;
      runs.push_back({range.first(page), protection_for(last_page_flags, branch_guard)});
      range = range.subspan(page);
    }
    if (!range.empty()) {
      last_page_flags = segment.flags;
      runs.push_back({range, protection_for(segment.flags, branch_guard)});
    }
    done = align_up(segment.end(), page);
  }
  std::erase_if(runs, [&](const os::ProtectedPages& run) {
    return run.range.empty() || (has_mapped_code_ && run.protection.execute);
  });
  DLGRAFT_TRY(os::protect_written_image(mapping_.range(), runs, has_mapped_code_ ? os::MemfdName() : memfd));
  is_protected_ = true;
  return {};
}

Result<void> ImageMapping::seal_relro(const elf::Image& image) const {
  const elf::Layout& layout = image.layout();
  const elf::Segment* const relro = layout.find(elf::pt_gnu_relro);
  if (!relro || relro->memory_size == 0) return {};
  const size_t page = os::page_size();
  const elf::Segment* home = layout.segment_holding(relro->address, 1);
  LinkAddress start = align_down(relro->address, page);
  LinkAddress end = align_down(std::min(relro->end(), align_up(layout.end(), page)), page);
  // Whole pages only, and none that holds code or anything else that must stay as it is.
  if (relro->address != home->address) start = align_up(relro->address, page);
  for (const elf::Segment& other : layout.segments()) {
    if (&other < home && other.end() > start) start = align_up(relro->address, page);
    const bool is_covered = other.is_writable() && !other.is_executable() && other.address < relro->end();
    if (&other > home && !is_covered) end = std::min(end, align_down(other.address, page));
  }
  if (start >= end || !home->is_writable() || home->is_executable()) return {};
  return os::protect(pages(layout, start, end), os::read_only);
}

void ImageMapping::copy_busy_pages(const elf::Image& image, const link::Source& source, os::PageCopier& copier) const {
  constexpr uint64_t relocations_of_a_busy_page = 8;
  constexpr uint64_t places_in_a_packed_entry = 8;
  const elf::Dynamic& dynamic = image.dynamic();
  const elf::Layout& layout = image.layout();
  if (!is_file_backed_ || dynamic.has_text_relocations()) return;
  // Linkers put what needs relocating in RELRO and in the data after it, and sort the relative relocations.
  const elf::Segment& relro = layout.find_or_empty(elf::pt_gnu_relro);
  const auto relative = dynamic.relocations.first(dynamic.relative_count);
  const LinkAddress last_place(relative.empty() ? 0 : relative.back().r_offset);
  const uint64_t count = dynamic.relocations.size() + places_in_a_packed_entry * dynamic.packed_relocations.size();
  for (const elf::Segment& segment : layout.segments()) {
    if (protection_for(segment.flags) != os::read_write || segment.file_size == 0 || is_best_read(layout, segment))
      continue;
    for (const LinkAddress end : {std::max(last_place, relro.end()), relro.end()}) {
      if (end <= segment.address) break;
      const os::MemoryRange range = pages(layout, segment.address, std::min(end, segment.file_end()));
      if (range.size() / os::page_size() > count / relocations_of_a_busy_page) continue;
      if (end > relro.end() && !relative.empty() && range.size() >= os::huge_page_size && has_wide_gaps(relative))
        continue;
      const LinkAddress start = align_down(segment.address, os::page_size());
      copier.add(range, *source.file(), align_down(source.start_in_file() + segment.offset.value, os::page_size()),
                 std::min(range.size(), segment.file_end() - start));
      break;
    }
  }
}

}  // namespace dlgraft::loader
