#include "win32/os/internet_addresses.h"

#include <arpa/inet.h>

namespace dlgraft::os {
namespace {

int host_family(AddressFamily family) { return family == AddressFamily::ipv4 ? AF_INET : AF_INET6; }

}  // namespace

bool parse_internet_address(AddressFamily family, const char* text, void* address) {
  return inet_pton(host_family(family), text, address) == 1;
}

std::string text_of_internet_address(AddressFamily family, const void* address) {
  char text[INET6_ADDRSTRLEN];
  return inet_ntop(host_family(family), address, text, sizeof text);
}

std::optional<uint32_t> parse_classic_ipv4(const char* text) {
  in_addr address{};
  return inet_aton(text, &address) != 0 ? std::optional(address.s_addr) : std::nullopt;
}

}  // namespace dlgraft::os
