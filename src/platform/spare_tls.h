// Spare static TLS: room that the system loader keeps in every thread for modules that come later. The environment that
// a process starts with says how much. A part of platform.h that the command needs too.
#pragma once

#include "base/result.h"
#include "base/units.h"

namespace dlgraft::platform {

// The most that `dlgraft run --static-tls` takes, and what it aligns each thread's pointer to.
inline constexpr uint64_t most_spare_tls = uint64_t{64} << 20;
inline constexpr uint64_t spare_tls_alignment = 4096;
// Runtimes such as Go's and OpenGL's keep a pointer or two in static TLS. A block of up to this size causes no
// shortage, and its author may have no flag to change, so no message advises a rebuild for it.
inline constexpr uint64_t few_static_tls_bytes = 64;

// In bytes. Zero if the process asked for none, and where none can be claimed.
uint64_t requested_spare_tls();
// NAME=value, with which a new process has at least that much. It keeps what else this process has in that variable.
std::string spare_tls_setting(uint64_t bytes);

// All zeros, in every thread.
struct SpareTlsBlock {
  int64_t offset;  // from the thread pointer
  uint64_t size;
  Address initial_data;  // what a new thread copies; it is writable
};
// For good. This takes the system loader's load lock.
Result<SpareTlsBlock> claim_spare_tls(uint64_t size, uint64_t alignment);

}  // namespace dlgraft::platform
