// Gives the process its own copy of mapped pages that are about to be written, sooner than their faults would.
//
// Getting a page from the kernel costs several times as much as filling it, and a huge page costs as much as 80 to
// 200 small ones, by the processor. So many copies are made in huge pages, and then moved into place piece by piece.
// Whatever fails here is left to the faults.
#pragma once

#include "base/arena.h"
#include "os/memory.h"

namespace dlgraft::os {

class PageCopier {
 public:
  static constexpr size_t worth_a_huge_page = size_t{640} << 10;

  // Says how many bytes are about to be added, in pieces.
  void expect(size_t size);
  // Has a readable and writable range copied, which no other thread may be using yet. Only its first `size_in_file`
  // bytes, which are the file's, need to be kept. The copy is made at once if a huge page can be had for it, and
  // otherwise by finish().
  void add(MemoryRange range, const File& file, FileOffset offset, size_t size_in_file);
  void finish();

 private:
  // Empty if no huge page would pay.
  Mapping pages_for(MemoryRange range);

  Mapping spare_;
  arena::Vector<MemoryRange> waiting_;
};

}  // namespace dlgraft::os
