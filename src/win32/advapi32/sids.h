// Security identifiers.
#pragma once

#include <array>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "win32/types.h"

namespace dlgraft::win32 {

// A caller's SID ends after its `count` parts, so it must never be copied whole.
struct Sid {
  static constexpr size_t most_parts = 15;

  BYTE revision = 1;
  BYTE count = 0;
  std::array<BYTE, 6> authority{};  // big-endian
  std::array<DWORD, most_parts> parts{};

  Sid(BYTE number_of_authority, std::initializer_list<DWORD> all_parts) {
    authority.back() = number_of_authority;
    for (const DWORD part : all_parts) parts[count++] = part;
  }
  static DWORD size_for(BYTE count) { return 8 + 4 * DWORD{count}; }
  DWORD size() const { return size_for(count); }
  bool operator==(const Sid& other) const { return count == other.count && std::memcmp(this, &other, size()) == 0; }
};

// S-1-22-1-UID, as Samba and Windows' own tools name a Unix user.
inline Sid sid_of_user(uint32_t id) { return {22, {1, id}}; }
inline Sid sid_of_everyone() { return {1, {0}}; }

// "S-1-5-18", or one of the common aliases, such as "SY".
std::optional<Sid> parse_sid(std::string_view text);
// Everyone, or a well-known group that any user may be in.
bool is_group_of_users(const Sid& sid);

}  // namespace dlgraft::win32
