// The bytes of a ZIP file's entry.
#pragma once

#include "zip/directory.h"

namespace dlgraft::zip {

// The three functions of zlib that inflating takes. The library is not linked with it, so that only hosts which meet a
// deflated entry need one.
struct Zlib {
  void* inflate_init2 = nullptr;
  void* inflate = nullptr;
  void* inflate_end = nullptr;

  explicit operator bool() const { return inflate_init2 != nullptr && inflate != nullptr && inflate_end != nullptr; }
};

// Fills `out` with the first bytes of the entry whose data is at `data`. If those are all, they must match its CRC.
// Only a deflated entry needs `zlib`.
Result<void> unpack(const Entry& entry, FileOffset data, Read read, const Zlib& zlib, std::span<std::byte> out);

}  // namespace dlgraft::zip
