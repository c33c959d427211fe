// Between the locale's multibyte characters and UTF-16.
#include <algorithm>

#include "win32/crt/exports.h"
#include "win32/crt/locale.h"
#include "win32/crt/text.h"

namespace dlgraft::win32::crt {
namespace {

using Status = Decoded::Status;

constexpr size_t conversion_error = SIZE_MAX, needs_more_input = SIZE_MAX - 1, from_state = SIZE_MAX - 2;

// The four bytes of mbstate_t that both runtimes have.
struct ShiftState {
  static constexpr uint8_t holds_surrogate = 0xff;

  std::array<char, 3> bytes{};  // of an unfinished character, or else a surrogate
  uint8_t count = 0;

  void hold(char16_t surrogate) {
    *this = {{static_cast<char>(surrogate), static_cast<char>(surrogate >> 8)}, holds_surrogate};
  }
  // Zero if it holds none.
  char16_t take_surrogate() {
    if (count != holds_surrogate) return 0;
    const auto surrogate = static_cast<char16_t>(unit_value(bytes[0]) | unit_value(bytes[1]) << 8);
    *this = {};
    return surrogate;
  }
};

constinit ShiftState shared_state;
ShiftState& state_or_shared(ShiftState* state) { return state != nullptr ? *state : shared_state; }

// The functions of <uchar.h> use UTF-8 in every locale.
constexpr Locale utf8_locale{.max_character_size = 4, .code_page_number = utf8_code_page};

bool is_surrogate(char32_t value) { return value >= 0xd800 && value <= 0xdfff; }

Decoded decode_in_utf8(std::string_view text) {
  const int first = unit_value(text[0]);
  if (first < 0xc2 || first > 0xf4) return {};
  const size_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  for (size_t index = 1; index < length; ++index) {
    if (index == text.size()) return {Status::incomplete};
    if ((text[index] & 0xc0) != 0x80) return {};
  }
  const DecodedCharacter character = decode_utf8(text.substr(0, length));
  return character.valid ? Decoded{Status::complete, character.length, character.value} : Decoded();
}

// mbrtoc32, in any locale.
size_t decode_next(const Locale& locale, char32_t* result, const char* text, size_t size, ShiftState& state) {
  if (text == nullptr) return decode_next(locale, nullptr, "", 1, state);
  std::string bytes(state.bytes.data(), std::min<size_t>(state.count, state.bytes.size()));
  state = {};
  for (size_t taken = 1; taken <= size; ++taken) {
    bytes += text[taken - 1];
    const Decoded decoded = decode_character(locale, bytes);
    if (decoded.status == Status::invalid) return failed(Errno::illegal_sequence, conversion_error);
    if (decoded.status == Status::incomplete) continue;
    if (result != nullptr) *result = decoded.value;
    return decoded.value == 0 ? 0 : taken;
  }
  state.count = static_cast<uint8_t>(bytes.copy(state.bytes.data(), state.bytes.size()));
  return needs_more_input;
}

size_t decode_next_wide(const Locale& locale, char16_t* result, const char* text, size_t size, ShiftState& state) {
  char32_t value = 0;
  const size_t taken = decode_next(locale, &value, text, size, state);
  if (taken < from_state && result != nullptr && text != nullptr) {
    *result = value > 0xffff ? u'\xfffd' : static_cast<char16_t>(value);
  }
  return taken;
}

int decode_one(char16_t* result, const char* text, size_t size, const LocaleHandle* handle) {
  if (text == nullptr || size == 0) return 0;
  ShiftState state;
  const size_t taken = decode_next_wide(locale_of(handle), result, text, size, state);
  return taken < from_state ? static_cast<int>(taken) : failed(Errno::illegal_sequence, -1);
}

int measure_one(const char* text, size_t size, const LocaleHandle* handle) {
  return decode_one(nullptr, text, size, handle);
}

size_t encode_next(const Locale& locale, char* target, char32_t character) {
  if (target == nullptr) return 1;
  const std::string bytes = encode_character(locale, character);
  return bytes.empty() ? failed(Errno::illegal_sequence, conversion_error) : bytes.copy(target, bytes.size());
}

int encode_one(char* target, char16_t character, const LocaleHandle* handle) {
  return target == nullptr ? 0 : static_cast<int>(encode_next(locale_of(handle), target, character));
}

template <typename Count>
Errno encode_one_checked(Count* count, char* target, size_t capacity, char16_t character, const LocaleHandle* handle) {
  const std::string bytes = encode_character(locale_of(handle), character);
  const bool is_query = target == nullptr && capacity != 0;
  const bool has_room = target == nullptr || bytes.size() <= capacity;
  if (count != nullptr)
    *count = static_cast<Count>(is_query ? 0 : bytes.empty() || !has_room ? SIZE_MAX : bytes.size());
  if (is_query) return Errno::none;
  if (bytes.empty()) return set_errno(Errno::illegal_sequence);
  if (!has_room) return invalid_parameter(Errno::range);
  if (target != nullptr) bytes.copy(target, bytes.size());
  return Errno::none;
}

// These append the first character of `text`, and return its length there, or zero if it cannot be converted.
size_t convert_first(const Locale& locale, std::string_view text, std::u16string& out) {
  const Decoded decoded = decode_character(locale, text);
  if (decoded.status == Status::complete) append_utf16(out, decoded.value);
  return decoded.length;
}

size_t convert_first(const Locale& locale, std::u16string_view text, std::string& out) {
  const DecodedCharacter character = decode_utf16(text);
  const std::string bytes = character.valid ? encode_character(locale, character.value) : "";
  out += bytes;
  return bytes.empty() ? 0 : character.length;
}

template <typename From, typename To>
bool convert_all(const Locale& locale, Text<From> text, std::basic_string<To>& out) {
  while (!text.empty()) {
    const size_t taken = convert_first(locale, text, out);
    if (taken == 0) return false;
    text.remove_prefix(taken);
  }
  return true;
}

// Converts as many whole characters as fit, or only counts if there is no target. `source` moves past them, and
// becomes null once the terminator is written too.
template <typename To, typename From>
size_t convert_string(const Locale& locale, To* target, const From*& source, size_t capacity) {
  size_t written = 0;
  while (target == nullptr || written < capacity) {
    if (*source == 0) {
      if (target != nullptr) target[written] = 0;
      source = nullptr;
      break;
    }
    std::basic_string<To> units;
    const size_t taken = convert_first(locale, bounded(source, longest_character), units);
    if (taken == 0) return failed(Errno::illegal_sequence, conversion_error);
    if (target != nullptr && units.size() > capacity - written) break;
    written += target != nullptr ? units.copy(target + written, units.size()) : units.size();
    source += taken;
  }
  return written;
}

template <typename To, typename From>
size_t convert(To* target, const From* source, size_t capacity, const LocaleHandle* handle) {
  return source == nullptr ? rejected(conversion_error) : convert_string(locale_of(handle), target, source, capacity);
}

// Only whole characters are taken, so the shift state has nothing to keep.
template <typename To, typename From>
size_t convert_restartable(To* target, const From** source, size_t capacity) {
  if (source == nullptr || *source == nullptr) return rejected(conversion_error);
  const From* unmoved = *source;
  return convert_string(current_locale(), target, target != nullptr ? *source : unmoved, capacity);
}

template <typename To, typename From>
Errno convert_moving(size_t* count, To* target, size_t capacity, const From*& source, size_t limit,
                     const Locale& locale) {
  if (count != nullptr) *count = 0;
  if ((target == nullptr) != (capacity == 0) || source == nullptr) return reject_and_empty(target, capacity);
  const size_t written = convert_string(locale, target, source, std::min(limit, capacity - 1));
  if (target != nullptr) target[written == conversion_error ? 0 : written] = 0;
  if (written == conversion_error) return Errno::illegal_sequence;
  if (source != nullptr && *source == 0) source = nullptr;
  const bool overflowed = source != nullptr && limit >= capacity;
  if (overflowed && limit != truncate_to_fit) return reject_and_empty(target, capacity, Errno::range);
  if (count != nullptr) *count = written + 1;
  return overflowed ? Errno::truncated : Errno::none;
}

template <typename To, typename From>
Errno convert_checked(size_t* count, To* target, size_t capacity, const From* source, size_t limit,
                      const LocaleHandle* handle) {
  return convert_moving(count, target, capacity, source, limit, locale_of(handle));
}

template <typename To, typename From>
Errno convert_restartable_checked(size_t* count, To* target, size_t capacity, const From** source, size_t limit) {
  const From* unmoved = source != nullptr ? *source : nullptr;
  return convert_moving(count, target, capacity, target && source ? *source : unmoved, limit, current_locale());
}

size_t count_characters(const char* text, const LocaleHandle* handle) {
  return convert<char16_t>(nullptr, text, 0, handle);
}

}  // namespace

Decoded decode_character(const Locale& locale, std::string_view text) {
  if (text.empty()) return {Status::incomplete};
  const auto first = static_cast<uint8_t>(text[0]);
  if (first < 0x80 || locale.code_page_number == 0) return {Status::complete, 1, first};
  if (locale.code_page_number == utf8_code_page) return decode_in_utf8(text);
  const uint8_t length = locale.code_page->is_lead_byte(first) ? 2 : 1;
  if (text.size() < length) return {Status::incomplete};
  const auto converted = locale.code_page->decode(text.substr(0, length));
  if (converted.lossy || converted.text.size() != 1) return {};
  return {Status::complete, length, converted.text[0]};
}

std::string encode_character(const Locale& locale, char32_t character) {
  std::string bytes;
  if (character < (locale.code_page_number == 0 ? 0x100 : 0x80)) {
    bytes += static_cast<char>(character);
  } else if (is_surrogate(character) || character > 0x10ffff) {
    return bytes;
  } else if (locale.code_page_number == utf8_code_page) {
    append_utf8(bytes, character);
  } else if (locale.code_page != nullptr) {
    std::u16string units;
    append_utf16(units, character);
    if (auto converted = locale.code_page->encode(units, "?"); !converted.lossy) bytes = std::move(converted.text);
  }
  return bytes;
}

bool convert_text(const Locale& locale, std::string_view text, std::u16string& out) {
  return convert_all(locale, text, out);
}

bool convert_text(const Locale& locale, std::u16string_view text, std::string& out) {
  return convert_all(locale, text, out);
}

CRT_EXPORT_LOCALE(mblen, _mblen_l, measure_one);
CRT_EXPORT_LOCALE(mbtowc, _mbtowc_l, decode_one);
CRT_EXPORT_LOCALE(wctomb, _wctomb_l, encode_one);
CRT_EXPORT_LOCALE(wctomb_s, _wctomb_s_l, encode_one_checked<int>);
CRT_EXPORT(wcrtomb_s, in_current_locale<encode_one_checked<size_t>>);
CRT_EXPORT_LOCALE(mbstowcs, _mbstowcs_l, convert<char16_t, char>);
CRT_EXPORT_LOCALE(wcstombs, _wcstombs_l, convert<char, char16_t>);
CRT_EXPORT_LOCALE(mbstowcs_s, _mbstowcs_s_l, convert_checked<char16_t, char>);
CRT_EXPORT_LOCALE(wcstombs_s, _wcstombs_s_l, convert_checked<char, char16_t>);
CRT_EXPORT_LOCALE(_mbstrlen, _mbstrlen_l, count_characters);
CRT_EXPORT(mbsrtowcs, convert_restartable<char16_t, char>);
CRT_EXPORT(wcsrtombs, convert_restartable<char, char16_t>);
CRT_EXPORT(mbsrtowcs_s, convert_restartable_checked<char16_t, char>);
CRT_EXPORT(wcsrtombs_s, convert_restartable_checked<char, char16_t>);

WIN32_EXPORT(crt, size_t, mbrtowc, (char16_t* result, const char* text, size_t size, ShiftState* state)) {
  return decode_next_wide(current_locale(), result, text, size, state_or_shared(state));
}

WIN32_EXPORT(crt, size_t, mbrlen, (const char* text, size_t size, ShiftState* state)) {
  return api_mbrtowc(nullptr, text, size, state);
}

WIN32_EXPORT(crt, size_t, wcrtomb, (char* target, char16_t character)) {
  return encode_next(current_locale(), target, character);
}

WIN32_EXPORT(crt, char16_t, btowc, (int value)) {
  const auto byte = static_cast<char>(value);
  const Decoded decoded = decode_character(current_locale(), {&byte, 1});
  return value != -1 && decoded.status == Status::complete ? static_cast<char16_t>(decoded.value) : u'\xffff';
}

WIN32_EXPORT(crt, int, wctob, (char16_t character)) {
  const std::string bytes = encode_character(current_locale(), character);
  return bytes.size() == 1 ? unit_value(bytes[0]) : -1;
}

WIN32_EXPORT(crt, size_t, mbrtoc32, (char32_t* result, const char* text, size_t size, ShiftState* state)) {
  return decode_next(utf8_locale, result, text, size, state_or_shared(state));
}

WIN32_EXPORT(crt, size_t, c32rtomb, (char* target, char32_t character)) {
  return encode_next(utf8_locale, target, character);
}

WIN32_EXPORT(crt, size_t, mbrtoc16, (char16_t* result, const char* text, size_t size, ShiftState* given_state)) {
  ShiftState& state = state_or_shared(given_state);
  char32_t value = state.take_surrogate();
  const size_t taken = value != 0 ? from_state : decode_next(utf8_locale, &value, text, size, state);
  if (taken > from_state) return taken;
  std::u16string units;
  append_utf16(units, value);
  if (units.size() == 2) state.hold(units[1]);
  if (result != nullptr && text != nullptr) *result = units[0];
  return taken;
}

WIN32_EXPORT(crt, size_t, c16rtomb, (char* target, char16_t unit, ShiftState* given_state)) {
  ShiftState& state = state_or_shared(given_state);
  const char16_t pair[] = {state.take_surrogate(), unit};
  if (pair[0] != 0) {
    const DecodedCharacter character = decode_utf16({pair, 2});
    return encode_next(utf8_locale, target, character.valid ? character.value : static_cast<char32_t>(pair[0]));
  }
  if (target == nullptr || unit < 0xd800 || unit > 0xdbff) return encode_next(utf8_locale, target, unit);
  state.hold(unit);
  return 0;
}

WIN32_EXPORT(crt, uint32_t, _getmbcp, ()) { return utf8_code_page; }

WIN32_EXPORT(crt, int, _ismbblead, (uint32_t byte)) {
  return CodePage::find(utf8_code_page)->is_lead_byte(static_cast<uint8_t>(byte));
}

}  // namespace dlgraft::win32::crt
