// The thread-local data that a DLL declares. Its code finds its block without a call, through the TEB and an index,
// so every attached thread must have a block from the moment the DLL is loaded.
#pragma once

#include "base/bytes.h"
#include "base/lifetime.h"

namespace dlgraft::win32 {

struct TlsTemplate {
  Bytes data;
  size_t zero_fill = 0;
  size_t alignment = 1;
};

// Holds an index, and under it a block in each thread.
class StaticTls : Pinned {
 public:
  // `contents` must outlive it.
  explicit StaticTls(const TlsTemplate& contents);
  ~StaticTls();

  uint32_t index() const { return index_; }

 private:
  uint32_t index_ = 0;
};

// Gives a thread that is being attached its blocks.
void create_static_tls_blocks();

}  // namespace dlgraft::win32
