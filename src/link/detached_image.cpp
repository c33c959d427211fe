#include "link/detached_image.h"

namespace dlgraft::link {
namespace {

// Whole pages are mapped, so that the parts of a large library which nobody looks at are never read.
Result<void> place_segment(const Source& source, const elf::Segment& segment, std::byte* memory) {
  const size_t page = os::page_size();
  const uint64_t head = align_up(address_of(memory), page) - address_of(memory);
  const bool is_mappable = platform::has_mmap && source.file() != nullptr &&
                           (source.start_in_file().value + segment.offset.value + head) % page == 0;
  if (!is_mappable || segment.file_size < head + page) return source.read(segment.offset, {memory, segment.file_size});
  const uint64_t tail = head + align_down(segment.file_size - head, page);
  DLGRAFT_TRY(source.read(segment.offset, {memory, head}));
  if constexpr (platform::has_mmap) {
    DLGRAFT_TRY(os::map_file_over({memory + head, tail - head}, *source.file(),
                                  source.start_in_file() + segment.offset.value + head, os::read_write));
  }
  return source.read(segment.offset + tail, {memory + tail, segment.file_size - tail});
}

}  // namespace

Result<os::Mapping> map_whole(const Source& source) {
  if (source.size() == 0) return os::Mapping();
  if constexpr (platform::has_mmap) {
    if (source.file() != nullptr && source.start_in_file().value % os::page_size() == 0)
      return os::Mapping::of_file(*source.file(), source.start_in_file(), source.size(), os::read_write);
  }
  DLGRAFT_TRY_ASSIGN(os::Mapping copy, os::Mapping::anonymous(source.size(), os::read_write));
  DLGRAFT_TRY(source.read({}, copy.range().first(source.size())));
  return copy;
}

Result<DetachedImage> DetachedImage::read(const Source& source, const arch::Architecture* wanted, Programs programs) {
  DLGRAFT_TRY_ASSIGN(elf::Layout layout, read_elf_layout(source, wanted, programs));
  const LinkAddress first_page = align_down(layout.start(), os::page_size());
  DLGRAFT_TRY_ASSIGN(os::Mapping memory, os::Mapping::anonymous(layout.end() - first_page, os::read_write));
  for (const elf::Segment& segment : layout.segments()) {
    DLGRAFT_TRY(place_segment(source, segment, memory.data() + (segment.address - first_page)));
  }
  std::byte* const start = memory.data() + (layout.start() - first_page);
  const auto image = std::make_unique<elf::Image>();
  // A program linked with -static has no dynamic section, which a library's reader would refuse.
  if (source.head().read<elf::Header>(0)->e_type == elf::et_exec && layout.find(elf::pt_dynamic) == nullptr) {
    const arch::Bias bias = arch::bias_between(layout.start(), address_of(start));
    DLGRAFT_TRY(image->parse_running(layout.headers(), layout.architecture(), bias));
    image->copy_headers();
  } else {
    DLGRAFT_TRY(read_elf_image(*image, std::move(layout), start));
  }
  return DetachedImage{std::move(memory), std::move(*image)};
}

}  // namespace dlgraft::link
