// Puts an ELF image's segments into this process, and keeps their protections.
#pragma once

#include "elf/image.h"
#include "link/source.h"
#include "os/page_copier.h"
#include "os/written_image.h"

namespace dlgraft::loader {

// Where an image goes. For a prepared image, also the file that its writable pages come from.
struct Placement {
  Address address = {};             // of the first page; zero leaves it to the system
  const os::File* pages = nullptr;  // has the writable pages, one segment's after another, in place of the image's own
  FileOffset pages_offset = {};
  Address free_end = {};  // where no address is given: the space below this one is likely to be free
};

class ImageMapping {
 public:
  // Maps the file where its alignment allows, and otherwise makes a copy. Until protect(), a copy's data is writable.
  static Result<ImageMapping> create(const link::Source& source, const elf::Layout& layout, Placement placement = {});
  // The writable pages that have contents in the file: their size in all, and those of one segment.
  static uint64_t writable_size(const elf::Layout& layout);
  os::MemoryRange writable_pages(const elf::Layout& layout, const elf::Segment& segment) const;

  // Where layout.start() lies.
  std::byte* first_segment() const { return first_segment_; }
  arch::Bias bias() const { return bias_; }
  bool is_file_backed() const { return is_file_backed_; }
  // Whether it lies where the system puts mappings, next to the one before.
  bool is_packed() const { return is_packed_; }

  // Maps the image's code from its file where create() could not: when it needs BTI, or when the other segments are
  // copied. Call it once the image is parsed, and before it is relocated. An mprotect would not do, since a hardened
  // process refuses every one that asks for execution.
  Result<void> map_code(const link::Source& source, const elf::Image& image) {
    const bool may_be_due = !is_file_backed_ || image.architecture().branch_guard_feature != 0;
    return may_be_due ? map_code_from_file(source, image) : Result<void>();
  }
  // For text relocations. No page is executable meanwhile.
  Result<void> make_all_writable(const elf::Image& image);
  // Whether each segment has the protection that the image asks for. If not, protect() gives it that.
  bool is_protected() const { return is_protected_; }
  Result<void> protect(const elf::Image& image, os::MemfdName memfd);
  // For an image that has passed link::check_may_be_opened().
  Result<void> seal_relro(const elf::Image& image) const;
  // Makes private copies of the file-backed ranges in which relocation will write nearly every page. That is quicker
  // than a fault for each.
  void copy_busy_pages(const elf::Image& image, const link::Source& source, os::PageCopier& copier) const;

 private:
  Result<void> map_from_file(const link::Source& source, const elf::Layout& layout, Placement& placement,
                             bool has_data_pages);
  Result<void> read_segment(const link::Source& source, const elf::Layout& layout, const elf::Segment& segment);
  Result<void> map_segment(const link::Source& source, const elf::Layout& layout, const elf::Segment& segment,
                           bool is_in_place, Placement& placement);
  Result<void> map_code_from_file(const link::Source& source, const elf::Image& image);
  Result<void> append_stored_pages(const elf::Segment& segment, const Placement& placement);
  os::MemoryRange pages(const elf::Layout& layout, LinkAddress start, LinkAddress end) const;

  os::Mapping mapping_;
  std::byte* first_segment_ = nullptr;
  arch::Bias bias_;
  bool is_file_backed_ = false;
  bool is_protected_ = false;
  bool has_mapped_code_ = false;  // of a copy: its executable pages are the file's, and protected already
  bool is_packed_ = false;
};

}  // namespace dlgraft::loader
