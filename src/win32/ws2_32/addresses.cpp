// The parts of Winsock that only compute, and so need no WSAStartup.
#include <algorithm>

#include "win32/kernel32/text_arguments.h"
#include "win32/os/internet_addresses.h"
#include "win32/ws2_32/errors.h"

namespace dlgraft::win32 {
namespace {

std::optional<os::AddressFamily> address_family(int number) {
  if (number != 2 && number != 23) return failure(WSAEAFNOSUPPORT).nothing();
  return number == 2 ? os::AddressFamily::ipv4 : os::AddressFamily::ipv6;
}

template <typename Char>
int address_from_text(int family, const Char* text, void* address) {
  if (text == nullptr || address == nullptr) return failure(WSAEFAULT, -1);
  const auto known = address_family(family);
  return known ? os::parse_internet_address(*known, narrow(text).c_str(), address) : -1;
}

template <typename Char>
const Char* address_to_text(int family, const void* address, Char* buffer, size_t capacity) {
  const auto known = address_family(family);
  if (!known) return nullptr;
  if (address == nullptr || buffer == nullptr) return failure(ERROR_INVALID_PARAMETER);
  const auto room = static_cast<DWORD>(std::min<size_t>(capacity, MAX_PATH));
  if (copy_or_measure(os::text_of_internet_address(*known, address), buffer, room) >= room)
    return failure(ERROR_INVALID_PARAMETER);
  return buffer;
}

uint16_t swap_16_bits(uint16_t value) { return __builtin_bswap16(value); }
uint32_t swap_32_bits(uint32_t value) { return __builtin_bswap32(value); }

struct SocketSet {
  UINT count;
  uintptr_t first;
};

}  // namespace

WIN32_EXPORT_AS(ws2_32, htons, swap_16_bits);
WIN32_EXPORT_AS(ws2_32, ntohs, swap_16_bits);
WIN32_EXPORT_AS(ws2_32, htonl, swap_32_bits);
WIN32_EXPORT_AS(ws2_32, ntohl, swap_32_bits);
WIN32_EXPORT_AS(ws2_32, inet_pton, address_from_text<char>);
WIN32_EXPORT_AS(ws2_32, InetPtonW, address_from_text<WCHAR>);
WIN32_EXPORT_AS(ws2_32, inet_ntop, address_to_text<char>);
WIN32_EXPORT_AS(ws2_32, InetNtopW, address_to_text<WCHAR>);

WIN32_EXPORT(ws2_32, uint32_t, inet_addr, (const char* text)) {
  return text != nullptr ? os::parse_classic_ipv4(text).value_or(UINT32_MAX) : failure(WSAEFAULT, UINT32_MAX);
}

WIN32_EXPORT(ws2_32, const char*, inet_ntoa, (uint32_t address)) {
  struct LastAddress final : ThreadState {
    std::string text;
  };
  return (per_thread<LastAddress>().text = os::text_of_internet_address(os::AddressFamily::ipv4, &address)).c_str();
}

WIN32_EXPORT(ws2_32, int, __WSAFDIsSet, (uintptr_t socket, const SocketSet* set)) {
  return std::count(&set->first, &set->first + set->count, socket) != 0;
}

}  // namespace dlgraft::win32
