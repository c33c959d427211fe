#include "loader/pe/mapped_image.h"

#include "arch/native.h"
#include "os/system.h"
#include "pe/pseudo_relocations.h"
#include "pe/relocations.h"
#include "pe/shared_data.h"

namespace dlgraft::loader {
namespace {

// Sections are seldom aligned to pages in the file, so they are copied rather than mapped, and the time goes into
// getting fresh pages. This is how far from the start nearly every page will be written.
size_t dense_size(const pe::Headers& headers) {
  uint64_t end = headers.headers_size;
  uint64_t copied = end;
  for (const pe::Section& section : headers.sections) {
    if (!link::is_copied(section)) continue;
    copied += align_up(section.file_size, os::page_size());
    if (const uint64_t section_end = section.address.value + section.file_size;
        copied >= section_end - section_end / 8) {
      end = section_end;
    }
  }
  return end;
}

// A huge page is faster to get than a quarter of its small ones, and is asked for where half of it will be used.
size_t huge_part_of(size_t dense) { return align_down(dense + os::huge_page_size / 2, os::huge_page_size); }

Result<os::Mapping> reserve_anywhere(size_t size, size_t alignment, Address preferred) {
  if (preferred != Address()) {
    auto mapping = os::Mapping::anonymous_at(preferred, size, os::read_write);
    if (mapping) return mapping;
  }
  return os::Mapping::anonymous(size, os::read_write, alignment);
}

Result<os::Mapping> reserve(const pe::Headers& headers, size_t lead_in, Address preferred) {
  const size_t size = align_up(lead_in + headers.image_size, os::page_size());
  if (!headers.is_relocatable) {
    auto mapping = os::Mapping::anonymous_at(Address(headers.image_base), size, os::read_write);
    if (mapping) return mapping;
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "it has no relocations, and its address ", Hex{headers.image_base},
                " is not free; link it without /FIXED");
  }

  const size_t dense = align_up(lead_in + dense_size(headers), os::page_size());
  const size_t huge = platform::has_mmap ? huge_part_of(dense) : 0;
  const size_t alignment = huge != 0 ? os::huge_page_size : allocation_granularity;
  DLGRAFT_TRY_ASSIGN(os::Mapping mapping, reserve_anywhere(std::max(size, huge), alignment, preferred));
  if constexpr (platform::has_mmap) {
    if (huge != 0) os::prefer_huge_pages(mapping.range().first(huge));
    os::populate_for_writing(mapping.range().first(dense));
    return mapping.split_front(size);
  }
  return mapping;
}

}  // namespace

MappedImage::MappedImage(os::Mapping mapping, size_t lead_in, pe::Headers headers, bool is_prepared)
    : DllImage(std::move(headers), mapping.data() + lead_in),
      mapping_(std::move(mapping)),
      lead_in_(lead_in),
      is_prepared_(is_prepared) {}

Result<pe::Headers> MappedImage::read_headers(const link::Source& source) {
  DLGRAFT_TRY_ASSIGN(pe::Headers headers, link::read_pe_headers(source, &arch::native()));
  DLGRAFT_TRY(link::check_may_be_opened(headers));
  if (source.is_on_noexec_mount()) return os::noexec_mount_error();
  return headers;
}

size_t MappedImage::alignment_for(const pe::Headers& headers) {
  return huge_part_of(dense_size(headers)) != 0 ? os::huge_page_size : allocation_granularity;
}

Result<std::unique_ptr<MappedImage>> MappedImage::copy(const link::Source& source, pe::Headers headers,
                                                       Address preferred) {
  const size_t lead_in = lead_in_for(headers, os::page_size());
  DLGRAFT_TRY_ASSIGN(os::Mapping mapping, reserve(headers, lead_in, preferred));
  std::unique_ptr<MappedImage> image(new MappedImage(std::move(mapping), lead_in, std::move(headers), false));
  DLGRAFT_TRY(link::copy_sections(source, image->headers(), image->base()));
  image->note_write({}, image->bytes().size());
  image->reads_shared_clocks_ = !platform::has_system_dlls && pe::reads_shared_clocks(image->image);
  DLGRAFT_TRY(image->read_tables());
  return image;
}

Result<std::unique_ptr<MappedImage>> MappedImage::of_prepared(os::Mapping mapping, size_t lead_in, pe::Headers headers,
                                                              bool reads_shared_clocks) {
  std::unique_ptr<MappedImage> image(new MappedImage(std::move(mapping), lead_in, std::move(headers), true));
  image->reads_shared_clocks_ = reads_shared_clocks;
  DLGRAFT_TRY(image->read_tables());
  return image;
}

Result<void> MappedImage::read_tables() {
  DLGRAFT_TRY(read_directories());
  return read_exports_and_imports();
}

Result<void> MappedImage::relocate() {
  const uint64_t bias = address_of(base()).value - headers().image_base;
  // Writing what is there already would still cost each page its sharing.
  if (is_prepared_ && bias == 0) return {};
  DLGRAFT_TRY(pe::for_each_relocation(image, [&](const pe::Relocation& relocation) {
    if (relocation.type == pe::RelocationType::dir64) {
      store(relocation.place, relocation.applied_to(*bytes().read<uint64_t>(relocation.place.value), bias));
    } else {
      store(relocation.place, static_cast<uint32_t>(*bytes().read<uint32_t>(relocation.place.value) + bias));
    }
  }));
  store(headers().image_base_field, address_of(base()).value);
  return {};
}

Result<void> MappedImage::seed_security_cookie() {
  if (security_cookie.value != 0) {
    uint64_t cookie = 0;
    DLGRAFT_TRY(os::random_bytes(std::as_writable_bytes(std::span(&cookie, 1))));
    store(security_cookie, cookie >> 16);  // the code that checks it insists on two zero bytes
  }
  return {};
}

void MappedImage::apply_pseudo_relocations_in_code() {
  for (const auto& [entry, relocation] : pe::find_pseudo_relocations_in_code(image, imports)) {
    const LinkAddress place(relocation.place);
    const uint64_t distance = *bytes().read<uint64_t>(relocation.slot) - address_of(base() + relocation.slot).value;
    uint64_t field = 0;
    std::memcpy(&field, at(place), relocation.width());
    const auto value = relocation.applied_to(field, distance);
    if (!value) continue;  // the start-up code reports that
    std::memcpy(at(place), &*value, relocation.width());
    note_write(place, relocation.width());
    // The start-up code still goes through the whole list. This entry now has it write to the entry itself, which it
    // has done with by then.
    store(entry, pe::PseudoRelocation{relocation.slot, static_cast<uint32_t>(entry.value), 64});
  }
}

Result<void> MappedImage::seal(os::MemfdName memfd) {
  pages_ = plan_pages(headers(), lead_in_, os::page_size());
  arena::Vector<os::ProtectedPages> runs;
  for (const PageRun& run : pages_) {
    runs.push_back({mapping_.range().subspan(run.offset, run.size), run.protection});
    const uint64_t start = std::max(run.offset, written_start_);
    const uint64_t end = std::min(run.offset + run.size, written_end_);
    if (run.protection.execute && start < end)
      arch::flush_instruction_cache(mapping_.range().subspan(start, end - start));
  }
  return os::protect_written_image(mapping_.range(), runs, memfd);
}

os::Region MappedImage::region_around(Address address) const {
  const Address start = address_of(mapping_.data());
  const os::Locked locked(pages_mutex_);
  const PageRun& run = *std::find_if(pages_.begin(), pages_.end(), [&](const PageRun& candidate) {
    return address - start < candidate.offset + candidate.size;
  });
  return {
      .start = start + run.offset, .end = start + run.offset + run.size, .mapped = true, .protection = run.protection};
}

void MappedImage::note_protection(os::MemoryRange pages, os::Protection protection) {
  const os::Locked locked(pages_mutex_);
  pages_ = with_change(pages_, {address_of(pages.data()) - address_of(mapping_.data()), pages.size(), protection});
}

}  // namespace dlgraft::loader
