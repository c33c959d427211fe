// A DLL's bytes in memory: laid out, read, relocated, and at last protected.
#pragma once

#include <memory>

#include "link/pe/image.h"
#include "loader/pe/page_plan.h"
#include "os/address_space.h"
#include "os/thread.h"
#include "os/written_image.h"

namespace dlgraft::loader {

class MappedImage : public link::DllImage, public arena::Allocated {
 public:
  // Fails unless this process may load the file.
  static Result<pe::Headers> read_headers(const link::Source& source);
  // What the address of a copy is to be a multiple of.
  static size_t alignment_for(const pe::Headers& headers);

  // After copy() or of_prepared(), the whole image is writable, and none of it is executable, until seal().
  // copy() reads the sections into new memory. A relocatable DLL goes to `preferred`, if that is given and free.
  static Result<std::unique_ptr<MappedImage>> copy(const link::Source& source, pe::Headers headers,
                                                   Address preferred = {});
  // `mapping` has the pages of a prepared image, which are relocated for headers.image_base.
  static Result<std::unique_ptr<MappedImage>> of_prepared(os::Mapping mapping, size_t lead_in, pe::Headers headers,
                                                          bool reads_shared_clocks);

  Result<void> relocate();
  Result<void> seed_security_cookie();
  // Applies MinGW's pseudo-relocations that lie in code, once the imports are bound. Its start-up code would otherwise
  // make the code writable for them, which a hardened process forbids.
  void apply_pseudo_relocations_in_code();
  Result<void> seal(os::MemfdName memfd);

  // Start-up code asks about its own pages, and the kernel's answer would mean parsing /proc/self/maps each time.
  // Both are for a sealed image, and an address in its pages.
  os::Region region_around(Address address) const;
  void note_protection(os::MemoryRange pages, os::Protection protection);

  const pe::Headers& headers() const { return image.headers(); }
  bool is_prepared() const { return is_prepared_; }
  bool reads_shared_clocks() const { return reads_shared_clocks_; }
  // How far into its first page it starts.
  size_t lead_in() const { return lead_in_; }
  Bytes bytes() const { return {base(), headers().image_size}; }

  // Only for addresses that the readers have proven.
  std::byte* base() const { return mapping_.data() + lead_in_; }
  std::byte* at(LinkAddress address) const { return base() + address.value; }
  template <typename T>
  void store(LinkAddress address, T value) {
    std::memcpy(at(address), &value, sizeof(T));
    note_write(address, sizeof(T));
  }

 private:
  MappedImage(os::Mapping mapping, size_t lead_in, pe::Headers headers, bool is_prepared);

  Result<void> read_tables();
  void note_write(LinkAddress address, uint64_t size) {
    written_start_ = std::min(written_start_, lead_in_ + address.value);
    written_end_ = std::max(written_end_, lead_in_ + address.value + size);
  }

  os::Mapping mapping_;
  size_t lead_in_;
  bool is_prepared_;
  bool reads_shared_clocks_ = false;
  // The offsets in the mapping between which this process has written. Code elsewhere needs no flush, which would
  // fault in every page of a prepared image.
  uint64_t written_start_ = UINT64_MAX;
  uint64_t written_end_ = 0;
  mutable os::Mutex pages_mutex_;
  std::vector<PageRun> pages_;
};

}  // namespace dlgraft::loader
