// Room for plugins' initial-exec TLS that every host gets. The build picks the size: glibc has little to spare for a
// library that is itself opened by dlopen, and a large reserve would eat into small thread stacks.
#include <cstddef>
#include <span>

#ifndef DLGRAFT_TLS_RESERVE_BYTES
#define DLGRAFT_TLS_RESERVE_BYTES 1024
#endif

namespace dlgraft::runtime {
namespace {

// In .tdata, so that it has an initial image for new threads to copy.
[[gnu::section(".tdata")]] alignas(32) thread_local std::byte reserve[DLGRAFT_TLS_RESERVE_BYTES];

}  // namespace

std::span<std::byte> built_in_static_tls() { return reserve; }

}  // namespace dlgraft::runtime
