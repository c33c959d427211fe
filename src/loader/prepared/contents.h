// What goes into a new image, and the rules that every writer keeps, whatever the library's format.
#pragma once

#include "loader/prepared/format.h"

namespace dlgraft::loader::prepared {

// A file to be written. Its pages are those of the live libraries.
struct ImageContents {
  explicit ImageContents(size_t member_count) : metadata(sizeof(Header) + member_count * sizeof(Member), '\0') {}

  template <typename T>
  Extent append(std::span<const T> items) {
    metadata.resize(align_up(metadata.size(), alignof(T)));
    const Extent extent{static_cast<uint32_t>(metadata.size()), static_cast<uint32_t>(items.size())};
    metadata += Bytes(items.data(), items.size_bytes()).as_text();
    return extent;
  }

  uint64_t file_size() const;
  // Completes `header` and `members`, writes them into `metadata`, and pads that. It reads every page.
  void finish();

  Header header{};              // the writer gives its key, scope_digest and ld_cache
  std::vector<Member> members;  // the writer gives all but pages_offset
  std::string metadata;
  std::vector<Bytes> pages;     // those of each member in turn
  std::vector<uint64_t> zeros;  // for `pages` to point into
  bool has_code = false;        // its pages are to be mapped executable
};

// An address for a new prepared image, in the second quarter of the address space, far from where the system puts
// mappings. Zero if the system has no random numbers to give.
// It differs between processes, but within one the same key and draw give the same address. A library whose image
// cannot be stored is recorded at every load, and the address map keeps a little memory for each address that it has
// known.
Address random_address(uint64_t key, uint64_t draw);

// Fails for a file that has only just changed, on a file system that keeps times in whole seconds. It could change
// again and keep its stamp.
Result<void> check_stamp_is_settled(const link::FileStamp& file);
// Sleeps until the clock tick in which the file was last changed is over. Within that tick it could change again and
// keep its stamp.
void outwait_clock_tick(const link::FileStamp& file);

}  // namespace dlgraft::loader::prepared
