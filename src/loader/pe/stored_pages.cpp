#include "loader/pe/stored_pages.h"

#include <algorithm>

#include "link/pe/image.h"
#include "loader/pe/page_plan.h"

namespace dlgraft::loader {

StoredPages::StoredPages(const pe::Headers& headers, size_t lead_in)
    : lead_in_(lead_in), mapping_size_(align_up(lead_in + headers.image_size, os::page_size())) {
  runs_.push_back({0, align_up(lead_in + headers.headers_size, os::page_size())});
  for (const pe::Section& section : headers.sections) {
    const uint64_t start = lead_in + section.address.value;
    if (link::is_copied(section)) add(start, start + section.file_size);
  }
  add(mapping_size_, mapping_size_);
}

void StoredPages::add(uint64_t start, uint64_t end) {
  // Fewer zeros than this are stored, since each further run costs every load a system call.
  constexpr uint64_t shortest_gap = uint64_t{256} << 10;
  const uint64_t first_page = align_down(start, os::page_size());
  if (first_page >= runs_.back().offset + runs_.back().size + shortest_gap) {
    if (start == end) return;
    runs_.push_back({first_page, 0});
  }
  runs_.back().size = align_up(end, os::page_size()) - runs_.back().offset;
}

uint64_t StoredPages::size() const {
  uint64_t size = 0;
  for (const Run& run : runs_) size += run.size;
  return size;
}

bool StoredPages::holds(LinkAddress address, uint64_t size) const {
  const uint64_t offset = lead_in_ + address.value;
  const Run& run = *std::prev(std::ranges::upper_bound(runs_, offset, {}, &Run::offset));
  return fits(offset - run.offset, size, run.size);
}

Result<os::Mapping> StoredPages::map(const os::File& file, FileOffset offset, Address address) const {
  const bool is_one_run = runs_.front().size == mapping_size_;
  auto mapping = is_one_run ? os::Mapping::of_file_at(address, file, offset, mapping_size_, os::read_write)
                            : os::Mapping::anonymous_at(address, mapping_size_, os::read_write);
  if (mapping && is_one_run) return mapping;
  if (!mapping) mapping = os::Mapping::anonymous(mapping_size_, os::read_write, allocation_granularity);
  if (!mapping) return mapping;
  for (const Run& run : runs_) {
    DLGRAFT_TRY(os::map_file_over(mapping->range().subspan(run.offset, run.size), file, offset, os::read_write));
    offset = offset + run.size;
  }
  return mapping;
}

}  // namespace dlgraft::loader
