// All of the library that `dlgraft run --static-tls` preloads. The system loader aligns each thread's pointer for the
// modules that it starts with, and no static TLS that comes later can be aligned further.
#include "platform/spare_tls.h"

alignas(dlgraft::platform::spare_tls_alignment) [[gnu::used]] thread_local char dlgraft_aligned_byte;
