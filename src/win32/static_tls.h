// The thread-local data that a DLL declares. Its code finds its block without a call, through the TEB and an index,
// so every attached thread must have a block from the moment the DLL is loaded.
#pragma once

#include "windows/runtime.h"

namespace dlgraft::win32 {

using windows::TlsTemplate;

class StaticTls final : public windows::TlsIndex {
 public:
  // `contents` must outlive it.
  explicit StaticTls(const TlsTemplate& contents);
  ~StaticTls() override;

  uint32_t value() const override { return index_; }

 private:
  uint32_t index_ = 0;
};

// Gives a thread that is being attached its blocks.
void create_static_tls_blocks();

}  // namespace dlgraft::win32
