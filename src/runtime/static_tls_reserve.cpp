// Room for plugins' initial-exec TLS that every host gets. The build picks the size: glibc has little to spare for a
// module that is itself opened by dlopen, and a large reserve would eat into small thread stacks.
//
// An archive has two of these, and the linker keeps the first that it takes, as they are one COMDAT group.
#include <cstddef>
#include <span>

#ifndef DLGRAFT_TLS_RESERVE_BYTES
#define DLGRAFT_TLS_RESERVE_BYTES 1024
#endif
#define DLGRAFT_TEXT_NOW(value) #value
#define DLGRAFT_TEXT(value) DLGRAFT_TEXT_NOW(value)

// In .tdata, so that it has an initial image for new threads to copy.
asm(R"(
  .pushsection .tdata.dlgraft_tls_reserve, "awTG", %progbits, dlgraft_tls_reserve, comdat
  .balign 32
  .weak dlgraft_tls_reserve
  .hidden dlgraft_tls_reserve
  .type dlgraft_tls_reserve, %tls_object
dlgraft_tls_reserve:
  .zero )" DLGRAFT_TEXT(DLGRAFT_TLS_RESERVE_BYTES) R"(
  .section .rodata.dlgraft_tls_reserve_size, "aG", %progbits, dlgraft_tls_reserve, comdat
  .balign 8
  .weak dlgraft_tls_reserve_size
  .hidden dlgraft_tls_reserve_size
dlgraft_tls_reserve_size:
  .quad )" DLGRAFT_TEXT(DLGRAFT_TLS_RESERVE_BYTES) R"(
  .popsection
)");

#ifndef DLGRAFT_TLS_RESERVE_ALONE
extern "C" [[gnu::visibility("hidden")]] thread_local constinit std::byte dlgraft_tls_reserve[];
extern "C" [[gnu::visibility("hidden")]] const size_t dlgraft_tls_reserve_size;

namespace dlgraft::runtime {

std::span<std::byte> built_in_static_tls() { return {dlgraft_tls_reserve, dlgraft_tls_reserve_size}; }

}  // namespace dlgraft::runtime
#endif
