// Which of a DLL's pages a prepared image holds, and how they get from there into memory.
#pragma once

#include "base/arena.h"
#include "os/memory.h"
#include "pe/headers.h"

namespace dlgraft::loader {

// All pages but the long stretches that start as zeros, such as a large .bss or debug information. The DLL's headers
// alone decide, so an image cannot direct a mapping anywhere.
class StoredPages {
 public:
  struct Run {
    uint64_t offset;  // in the mapping, not the image
    uint64_t size;
  };

  StoredPages(const pe::Headers& headers, size_t lead_in);

  // In their order, in which they follow each other in the file. The first starts the mapping.
  std::span<const Run> runs() const { return runs_; }
  uint64_t size() const;
  bool holds(LinkAddress address, uint64_t size) const;

  // The whole DLL, privately and writable. If `address` is taken, it goes elsewhere.
  Result<os::Mapping> map(const os::File& file, FileOffset offset, Address address) const;

 private:
  void add(uint64_t start, uint64_t end);

  size_t lead_in_;
  uint64_t mapping_size_;
  arena::Vector<Run> runs_;
};

}  // namespace dlgraft::loader
