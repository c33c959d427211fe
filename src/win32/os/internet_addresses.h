// Internet addresses as text. Nothing here touches a network.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace dlgraft::os {

enum class AddressFamily : uint8_t { ipv4, ipv6 };

// `address` has 4 or 16 bytes, in the network's order.
bool parse_internet_address(AddressFamily family, const char* text, void* address);
std::string text_of_internet_address(AddressFamily family, const void* address);
// Also the old forms: fewer than four parts, and octal or hexadecimal ones.
std::optional<uint32_t> parse_classic_ipv4(const char* text);

}  // namespace dlgraft::os
