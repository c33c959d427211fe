// A DLL's bytes in memory: laid out, read, relocated, and at last protected.
#pragma once

#include <memory>

#include "link/pe/image.h"
#include "loader/pe/page_plan.h"
#include "os/address_space.h"
#include "os/thread.h"

namespace dlgraft::loader {

class MappedImage : public link::DllImage, public arena::Allocated {
 public:
  // All of it is writable, and none executable, until seal().
  static Result<std::unique_ptr<MappedImage>> map(const link::Source& source);
  // Also seeds the security cookie.
  Result<void> relocate();
  Result<void> seal();

  // Start-up code asks about its own pages, and the kernel's answer would mean parsing /proc/self/maps each time.
  // Both are for a sealed image, and an address in its pages.
  os::Region region_around(Address address) const;
  void note_protection(os::MemoryRange pages, os::Protection protection);

  const pe::Headers& headers() const { return image.headers(); }
  Bytes bytes() const { return {base(), headers().image_size}; }

  // Only for addresses that the readers have proven.
  std::byte* base() const { return mapping_.data() + lead_in_; }
  std::byte* at(LinkAddress address) const { return base() + address.value; }
  template <typename T>
  void store(LinkAddress address, T value) {
    std::memcpy(at(address), &value, sizeof(T));
  }

 private:
  MappedImage(os::Mapping mapping, size_t lead_in, pe::Headers headers);

  os::Mapping mapping_;
  size_t lead_in_;
  mutable os::Mutex pages_mutex_;
  std::vector<PageRun> pages_;
};

}  // namespace dlgraft::loader
