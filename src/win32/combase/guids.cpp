#include "win32/combase/guids.h"

#include <algorithm>
#include <charconv>

#include "win32/answers.h"
#include "win32/bcrypt/random.h"
#include "win32/hresult.h"
#include "win32/kernel32/heap.h"

namespace dlgraft::win32 {
namespace {

constexpr HRESULT CO_E_CLASSSTRING = hresult(0x800401f3), CO_E_IIDSTRING = hresult(0x800401f4);
constexpr std::string_view nil_guid_text = "00000000-0000-0000-0000-000000000000";
// Where in the text each byte stands.
constexpr BYTE places_of_guid_bytes[] = {6, 4, 2, 0, 11, 9, 16, 14, 19, 21, 24, 26, 28, 30, 32, 34};
constexpr int braced_guid_size = nil_guid_text.size() + 3;

bool parse_braced_guid(const WCHAR* given, Guid& guid) {
  const std::string text = narrow(given);
  const auto parsed =
      text.starts_with('{') && text.ends_with('}') ? parse_guid(text.substr(1, text.size() - 2)) : std::nullopt;
  guid = parsed.value_or(Guid());
  return parsed || given == nullptr;
}

}  // namespace

bool make_random_guid(Guid& guid) {
  if (!fill_with_random(std::as_writable_bytes(std::span(guid)))) return false;
  guid[7] = (guid[7] & 0x0f) | 0x40;
  guid[8] = (guid[8] & 0x3f) | 0x80;
  return true;
}

std::string text_of_guid(const Guid& guid) {
  std::string text(nil_guid_text);
  for (size_t i = 0; i < guid.size(); ++i) {
    char* place = &text[places_of_guid_bytes[i]];
    std::to_chars(guid[i] < 16 ? place + 1 : place, place + 2, guid[i], 16);
  }
  return text;
}

std::optional<Guid> parse_guid(std::string_view text) {
  if (!std::ranges::equal(text, nil_guid_text, [](char a, char b) { return (a == '-') == (b == '-'); }))
    return std::nullopt;
  Guid guid;
  for (size_t i = 0; i < guid.size(); ++i) {
    const char* place = &text[places_of_guid_bytes[i]];
    if (std::from_chars(place, place + 2, guid[i], 16).ptr != place + 2) return std::nullopt;
  }
  return guid;
}

WIN32_EXPORT(combase, HRESULT, CoCreateGuid, (Guid * guid)) {
  if (guid == nullptr) return E_INVALIDARG;
  return make_random_guid(*guid) ? S_OK : E_FAIL;
}

WIN32_EXPORT(combase, int, StringFromGUID2, (const Guid* guid, WCHAR* buffer, int capacity)) {
  if (guid == nullptr || capacity < braced_guid_size) return 0;
  *std::ranges::transform(to_utf16("{" + text_of_guid(*guid) + "}"), buffer, to_upper).out = 0;
  return braced_guid_size;
}

WIN32_EXPORT(combase, HRESULT, StringFromCLSID, (const Guid* guid, WCHAR** text)) {
  if (guid == nullptr || text == nullptr) return E_INVALIDARG;
  *text = static_cast<WCHAR*>(allocate_local(braced_guid_size * sizeof(WCHAR), false));
  return *text != nullptr && api_StringFromGUID2(guid, *text, braced_guid_size) ? S_OK : E_OUTOFMEMORY;
}
WIN32_EXPORT_AS(combase, StringFromIID, api_StringFromCLSID);

WIN32_EXPORT(combase, HRESULT, CLSIDFromString, (const WCHAR* text, Guid* guid)) {
  if (guid == nullptr) return E_INVALIDARG;
  return parse_braced_guid(text, *guid) ? S_OK : CO_E_CLASSSTRING;
}

WIN32_EXPORT(combase, HRESULT, IIDFromString, (const WCHAR* text, Guid* guid)) {
  if (guid == nullptr || (text != nullptr && std::u16string_view(text).size() + 1 != braced_guid_size))
    return E_INVALIDARG;
  return parse_braced_guid(text, *guid) ? S_OK : CO_E_IIDSTRING;
}

WIN32_EXPORT_AS(combase, CLSIDFromProgID, clearing<1, Guid, answers<CO_E_CLASSSTRING>>);

}  // namespace dlgraft::win32
