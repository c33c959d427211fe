#include "win32/advapi32/sids.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/text.h"
#include "win32/kernel32/heap.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD ERROR_INVALID_SID = 1337;

bool is_valid_sid(const Sid* sid) { return sid != nullptr && sid->revision == 1 && sid->count <= Sid::most_parts; }

Sid* local_sid(const Sid& sid) {
  void* block = allocate_local(sid.size(), false);
  return static_cast<Sid*>(block != nullptr ? std::memcpy(block, &sid, sid.size()) : nullptr);
}

// Nothing for the types that are not here, most of which belong to a domain.
std::optional<Sid> well_known_sid(DWORD type) {
  constexpr DWORD built_in = 32;
  switch (type) {
    case 0:
      return Sid(0, {0});  // nobody
    case 1:
      return sid_of_everyone();
    case 11:
      return Sid(5, {4});  // interactive
    case 12:
      return Sid(5, {6});  // service
    case 17:
      return Sid(5, {11});  // authenticated
    case 22:                // the system, local service and network service
    case 23:
    case 24:
      return Sid(5, {type - 22 + 18});
    case 26:  // administrators, users and guests
    case 27:
    case 28:
      return Sid(5, {built_in, type - 26 + 544});
    case 66:  // low, medium, high and system integrity
    case 67:
    case 68:
    case 69:
      return Sid(16, {(type - 65) * 0x1000});
    default:
      return std::nullopt;
  }
}

template <typename Char>
BOOL sid_to_text(const Sid* sid, Char** out) {
  if (!is_valid_sid(sid)) return failure(ERROR_INVALID_SID);
  if (out == nullptr) return failure(ERROR_INVALID_PARAMETER);
  uint64_t authority = 0;
  for (const BYTE byte : sid->authority) authority = authority << 8 | byte;
  std::string text = concat("S-1-", authority);
  for (size_t i = 0; i < sid->count; ++i) append(text, "-", sid->parts[i]);
  *out = local_copy<Char>(text_as<Char>(text));
  return *out != nullptr;
}

template <typename Char>
BOOL sid_from_text(const Char* given, Sid** out) {
  if (given == nullptr || out == nullptr) return failure(ERROR_INVALID_PARAMETER);
  const auto sid = parse_sid(narrow(given));
  if (!sid) return failure(ERROR_INVALID_SID);
  *out = local_sid(*sid);
  return *out != nullptr;
}

}  // namespace

std::optional<Sid> parse_sid(std::string_view text) {
  static constexpr struct {
    char alias[3];
    uint8_t type;
  } aliases[] = {{"WD", 1},  {"IU", 11}, {"SU", 12}, {"AU", 17}, {"SY", 22},
                 {"LS", 23}, {"NS", 24}, {"BA", 26}, {"BU", 27}, {"BG", 28}};
  for (const auto& [alias, type] : aliases) {
    if (text == alias) return well_known_sid(type);
  }
  if (text == "CO" || text == "OW") return Sid(3, {text == "CO" ? 0u : 4u});  // the creator, and the owner
  if (!text.starts_with("S-1-") || text.ends_with('-')) return std::nullopt;
  std::string_view rest = text.substr(4);
  const auto take = [&](auto& number) {
    const std::string_view digits = take_field(rest, "-");
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return error == std::errc() && end == digits.data() + digits.size();
  };
  Sid sid(0, {});
  bool is_sound = take(sid.authority.back()) && !rest.empty();
  while (is_sound && !rest.empty()) is_sound = sid.count < Sid::most_parts && take(sid.parts[sid.count++]);
  return is_sound ? std::optional(sid) : std::nullopt;
}

bool is_group_of_users(const Sid& sid) {
  return std::ranges::any_of(std::array{"WD", "IU", "AU", "BU", "BG"},
                             [&](const char* group) { return sid == *parse_sid(group); });
}

WIN32_EXPORT(advapi32, BOOL, IsValidSid, (const Sid* sid)) { return is_valid_sid(sid); }
WIN32_EXPORT(advapi32, BOOL, EqualSid, (const Sid* a, const Sid* b)) { return failure(ERROR_SUCCESS, *a == *b); }
WIN32_EXPORT(advapi32, DWORD, GetLengthSid, (const Sid* sid)) { return sid->size(); }
WIN32_EXPORT_AS(advapi32, GetSidLengthRequired, Sid::size_for);
WIN32_EXPORT(advapi32, void*, GetSidIdentifierAuthority, (Sid * sid)) {
  return failure(ERROR_SUCCESS, &sid->authority);
}
WIN32_EXPORT(advapi32, BYTE*, GetSidSubAuthorityCount, (Sid * sid)) { return failure(ERROR_SUCCESS, &sid->count); }
WIN32_EXPORT(advapi32, DWORD*, GetSidSubAuthority, (Sid * sid, DWORD index)) {
  return failure(ERROR_SUCCESS, sid->parts.data() + index);
}
WIN32_EXPORT_A_AND_W(advapi32, ConvertSidToStringSid, sid_to_text);
WIN32_EXPORT_A_AND_W(advapi32, ConvertStringSidToSid, sid_from_text);

WIN32_EXPORT(advapi32, BOOL, CopySid, (DWORD capacity, void* copy, const Sid* sid)) {
  if (capacity < sid->size()) return failure(ERROR_INSUFFICIENT_BUFFER);
  std::memmove(copy, sid, sid->size());
  return TRUE;
}

WIN32_EXPORT(advapi32, BOOL, AllocateAndInitializeSid,
             (const BYTE* authority, BYTE count, DWORD a, DWORD b, DWORD c, DWORD d, DWORD e, DWORD f, DWORD g, DWORD h,
              Sid** out)) {
  Sid sid(0, {a, b, c, d, e, f, g, h});
  if (count > sid.count) return failure(ERROR_INVALID_SID);
  sid.count = count;
  std::copy_n(authority, sid.authority.size(), sid.authority.begin());
  *out = local_sid(sid);
  return *out != nullptr;
}

WIN32_EXPORT(advapi32, void*, FreeSid, (Sid * sid)) { return heap_free(process_heap(), 0, sid) ? nullptr : sid; }

WIN32_EXPORT(advapi32, BOOL, CreateWellKnownSid, (DWORD type, const Sid* /*domain*/, void* buffer, DWORD* size)) {
  const auto sid = well_known_sid(type);
  if (!sid || size == nullptr) return failure(ERROR_INVALID_PARAMETER);
  const DWORD capacity = std::exchange(*size, sid->size());
  return api_CopySid(buffer != nullptr ? capacity : 0, buffer, &*sid);
}

WIN32_EXPORT(advapi32, BOOL, IsWellKnownSid, (const Sid* sid, DWORD type)) {
  const auto known = well_known_sid(type);
  return known && is_valid_sid(sid) && *sid == *known;
}

}  // namespace dlgraft::win32
