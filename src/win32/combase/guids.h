// GUIDs, which RPC calls UUIDs.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "win32/types.h"

namespace dlgraft::win32 {

// As it lies in memory, where the first three groups are little-endian.
using Guid = std::array<BYTE, 16>;

// Of version 4. False if the kernel's generator is out of reach.
bool make_random_guid(Guid& guid);
// In lower case, and without braces.
std::string text_of_guid(const Guid& guid);
std::optional<Guid> parse_guid(std::string_view text);

}  // namespace dlgraft::win32
