// Names on the network. musl's resolver has no state, and reads resolv.conf for each query.
#include <netdb.h>
#include <resolv.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cstdio>
#include <string_view>

#include "base/function_ref.h"
#include "bridge/common.h"
#include "bridge/glibc_on_musl/glibc_abi.h"

namespace dlgraft::bridge::from_glibc {
namespace {

// Servers that the caller has put in the state would not be asked.
int with_state(res_state state, FunctionRef<int()> query) {
  const int size = state->nscount == 0 ? query() : (h_errno = NO_RECOVERY, failing(ENOTSUP, -1));
  if (size < 0) state->res_h_errno = h_errno;
  return size;
}

}  // namespace

BRIDGED(int, __res_ninit, (res_state state)) {
  *state = {};
  state->options = RES_INIT | RES_DEFAULT;
  return 0;
}
BRIDGED(void, __res_nclose, (res_state state)) { state->options &= ~static_cast<unsigned long>(RES_INIT); }
BRIDGED(int, __res_init, ()) { return res_init(); }

BRIDGED(int, res_nquery, (res_state state, const char* name, int kind, int type, unsigned char* answer, int room)) {
  return with_state(state, [&] { return res_query(name, kind, type, answer, room); });
}
BRIDGED(int, res_nsend, (res_state state, const unsigned char* query, int size, unsigned char* answer, int room)) {
  return with_state(state, [&] { return res_send(query, size, answer, room); });
}
BRIDGED(int, res_nmkquery,
        (res_state, int operation, const char* name, int kind, int type, const unsigned char* data, int data_size,
         const unsigned char* record, unsigned char* query, int room)) {
  return res_mkquery(operation, name, kind, type, data, data_size, record, query, room);
}
// musl's res_search adds no domain either.
BRIDGE_ALIAS(res_nsearch, res_nquery)

// Their names before glibc 2.34.
#define OLD_RESOLVER_NAME(name) BRIDGE_ALIAS(__##name, name)
OLD_RESOLVER_NAME(dn_comp)
OLD_RESOLVER_NAME(dn_expand)
OLD_RESOLVER_NAME(dn_skipname)
OLD_RESOLVER_NAME(res_mkquery)
OLD_RESOLVER_NAME(res_nmkquery)
OLD_RESOLVER_NAME(res_nquery)
OLD_RESOLVER_NAME(res_nsearch)
OLD_RESOLVER_NAME(res_nsend)
OLD_RESOLVER_NAME(res_query)
OLD_RESOLVER_NAME(res_querydomain)
OLD_RESOLVER_NAME(res_search)
OLD_RESOLVER_NAME(res_send)

// musl's is always zero. Without the file, it is made of the machine's own address.
BRIDGED(long, gethostid, ()) {
  uint32_t id = 0;
  if (FILE* const file = fopen("/etc/hostid", "re")) {
    const bool is_whole = fread(&id, sizeof id, 1, file) == 1;
    fclose(file);
    if (is_whole) return static_cast<int32_t>(id);
  }
  char name[HOST_NAME_MAX + 1] = "";
  addrinfo hints{};
  hints.ai_family = AF_INET;
  addrinfo* found = nullptr;
  if (gethostname(name, HOST_NAME_MAX) != 0 || getaddrinfo(name, nullptr, &hints, &found) != 0) return 0;
  id = reinterpret_cast<const sockaddr_in*>(found->ai_addr)->sin_addr.s_addr;
  freeaddrinfo(found);
  return static_cast<int32_t>(std::rotl(id, 16));
}

BRIDGED(void, freeaddrinfo, (addrinfo * list)) {
  if (list != nullptr) freeaddrinfo(list);
}

// A name in ASCII needs no encoding. For any other, musl refuses the flags.
BRIDGED(int, getaddrinfo, (const char* name, const char* service, const addrinfo* hints, addrinfo** result)) {
  const auto is_ascii = [](char letter) { return static_cast<unsigned char>(letter) < 0x80; };
  if (hints == nullptr || (name != nullptr && !std::ranges::all_of(std::string_view(name), is_ascii))) {
    return getaddrinfo(name, service, hints, result);
  }
  addrinfo plain = *hints;
  plain.ai_flags &= ~glibc::international_name_flags;
  return getaddrinfo(name, service, &plain, result);
}

}  // namespace dlgraft::bridge::from_glibc
