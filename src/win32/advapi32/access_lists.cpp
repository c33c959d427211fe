#include "win32/advapi32/access_lists.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "win32/advapi32/sids.h"
#include "win32/export.h"
#include "win32/thread.h"

namespace dlgraft::win32 {
namespace {

// In a list it ends with its SID.
struct AccessEntry {
  enum Type : BYTE { allows, denies };

  Type type;
  BYTE flags;
  WORD size;
  DWORD rights;
  Sid trustee;
};

struct SddlWord {
  char letters[3];
  DWORD bits;
};
constexpr SddlWord entry_flags[] = {{"OI", 1}, {"CI", 2}, {"NP", 4}, {"IO", 8}, {"ID", 0x10}};
constexpr SddlWord entry_rights[] = {{"GA", 0x10000000}, {"GX", 0x20000000}, {"GW", 0x40000000}, {"GR", 0x80000000},
                                     {"SD", 0x10000},    {"RC", 0x20000},    {"WD", 0x40000},    {"WO", 0x80000},
                                     {"FA", 0x1f01ff},   {"FR", 0x120089},   {"FW", 0x120116},   {"FX", 0x1200a0}};

std::optional<DWORD> bits_of_words(std::string_view text, std::span<const SddlWord> words) {
  DWORD bits = 0;
  if (text.starts_with("0x")) {
    const auto [end, error] = std::from_chars(text.data() + 2, text.data() + text.size(), bits, 16);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(bits) : std::nullopt;
  }
  for (; !text.empty(); text.remove_prefix(2)) {
    const auto word =
        std::ranges::find_if(words, [&](const SddlWord& known) { return text.starts_with(known.letters); });
    if (word == words.end()) return std::nullopt;
    bits |= word->bits;
  }
  return bits;
}

// The two fields before the SID are for objects of a directory service.
std::optional<AccessEntry> parse_access_entry(std::string_view text) {
  std::string_view fields[5];
  for (std::string_view& field : fields) field = take_field(text, ";");
  const auto flags = bits_of_words(fields[1], entry_flags);
  const auto rights = bits_of_words(fields[2], entry_rights);
  const auto trustee = parse_sid(text);
  if ((fields[0] != "A" && fields[0] != "D") || !flags || !rights || !fields[3].empty() || !fields[4].empty() ||
      !trustee)
    return std::nullopt;
  return AccessEntry{fields[0] == "A" ? AccessEntry::allows : AccessEntry::denies, static_cast<BYTE>(*flags),
                     static_cast<WORD>(offsetof(AccessEntry, trustee) + trustee->size()), *rights, *trustee};
}

// Null past the end, or where the sizes do not add up.
const AccessEntry* access_entry_at(const AccessList& list, DWORD index) {
  size_t offset = sizeof list;
  for (DWORD at = 0; at < list.count && offset + sizeof(DWORD) <= list.size; ++at) {
    const auto* entry = reinterpret_cast<const AccessEntry*>(reinterpret_cast<const std::byte*>(&list) + offset);
    offset += entry->size;
    if (at == index && offset <= list.size) return entry;
  }
  return nullptr;
}

}  // namespace

std::optional<std::string> parse_access_list(std::string_view entries) {
  AccessList list;
  std::string bytes(sizeof list, '\0');
  for (; !entries.empty(); ++list.count) {
    const auto entry = entries.starts_with('(') && entries.ends_with(')')
                           ? parse_access_entry(take_field(entries, ")").substr(1))
                           : std::nullopt;
    if (!entry || bytes.size() + entry->size > UINT16_MAX) return std::nullopt;
    bytes.append(reinterpret_cast<const char*>(&*entry), entry->size);
  }
  list.size = static_cast<WORD>(bytes.size());
  std::memcpy(bytes.data(), &list, sizeof list);
  return bytes;
}

bool admits_any_user(const AccessList& list) {
  for (DWORD index = 0; const AccessEntry* entry = access_entry_at(list, index); ++index) {
    if (entry->type == AccessEntry::allows && is_group_of_users(entry->trustee)) return true;
  }
  return false;
}

WIN32_EXPORT(advapi32, BOOL, GetAce, (const AccessList* list, DWORD index, const AccessEntry** entry)) {
  *entry = access_entry_at(*list, index);
  return *entry != nullptr ? TRUE : failure(ERROR_INVALID_PARAMETER, FALSE);
}

WIN32_EXPORT(advapi32, BOOL, IsValidAcl, (const AccessList* list)) {
  return list->revision >= 2 && list->revision <= 4 &&
         (list->count == 0 || access_entry_at(*list, list->count - 1u) != nullptr);
}

}  // namespace dlgraft::win32
