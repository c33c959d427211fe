// <string.h> and its wide twin, without the _s forms and those that depend on the locale.
#include <algorithm>
#include <cstring>

#include "win32/crt/exports.h"
#include "win32/crt/heap.h"
#include "win32/crt/text.h"
#include "win32/crt/thread_state.h"

namespace dlgraft::win32::crt {
namespace {

// Microsoft's comparisons give exactly -1, 0 or 1.
int sign_of(int difference) { return (difference > 0) - (difference < 0); }

// Microsoft's memcpy allows overlap, and programs rely on it.
void* move_bytes(void* target, const void* source, size_t size) { return std::memmove(target, source, size); }

template <typename Char>
size_t length(const Char* text) {
  return std::char_traits<Char>::length(text);
}

template <typename Char>
size_t length_up_to(const Char* text, size_t limit) {
  if constexpr (is_wide<Char>) {
    return bounded(text, limit).size();
  } else {
    return strnlen(text, limit);
  }
}

template <typename Char>
Char* copy(Char* target, const Char* source) {
  return copy_terminated<Char>(target, source);
}

template <typename Char>
Char* copy_padded(Char* target, const Char* source, size_t count) {
  const size_t copied = length_up_to(source, count);
  move_bytes(target, source, copied * sizeof(Char));
  std::fill(target + copied, target + count, 0);
  return target;
}

template <typename Char>
Char* append_up_to(Char* target, const Char* source, size_t limit) {
  copy_terminated<Char>(target + length(target), {source, length_up_to(source, limit)});
  return target;
}

template <typename Char>
Char* append_all(Char* target, const Char* source) {
  copy(target + length(target), source);
  return target;
}

template <typename Char>
int compare_up_to(const Char* a, const Char* b, size_t limit) {
  if constexpr (is_wide<Char>) {
    for (; limit != 0; ++a, ++b, --limit) {
      if (*a != *b || *a == 0) return sign_of(*a - *b);
    }
    return 0;
  } else {
    return sign_of(std::strncmp(a, b, limit));
  }
}

template <typename Char>
int compare(const Char* a, const Char* b) {
  if constexpr (is_wide<Char>) {
    return compare_up_to(a, b, SIZE_MAX);
  } else {
    return sign_of(std::strcmp(a, b));
  }
}

template <typename Char>
const Char* find_first(const Char* text, Char unit) {
  if constexpr (is_wide<Char>) {
    while (*text != unit && *text != 0) ++text;
    return *text == unit ? text : nullptr;
  } else {
    return std::strchr(text, unit);
  }
}

template <typename Char>
const Char* find_last(const Char* text, Char unit) {
  const size_t index = Text<Char>(text, length(text) + 1).rfind(unit);
  return index == Text<Char>::npos ? nullptr : text + index;
}

template <typename Char>
const Char* find_text(const Char* text, const Char* sought) {
  if constexpr (is_wide<Char>) {
    for (const size_t size = length(sought); compare_up_to(text, sought, size) != 0; ++text) {
      if (*text == 0) return nullptr;
    }
    return text;
  } else {
    return std::strstr(text, sought);
  }
}

// The length of the run of units that are in `set`, or that are not.
template <typename Char, bool inside>
size_t span(const Char* text, const Char* set) {
  if constexpr (is_wide<Char>) {
    size_t count = 0;
    while (text[count] != 0 && (find_first(set, text[count]) != nullptr) == inside) ++count;
    return count;
  } else {
    return inside ? std::strspn(text, set) : std::strcspn(text, set);
  }
}

template <typename Char>
const Char* find_any(const Char* text, const Char* set) {
  text += span<Char, false>(text, set);
  return *text != 0 ? text : nullptr;
}

template <typename Char>
Char* next_token(Char* text, const Char* separators, Char** rest) {
  if (rest == nullptr || separators == nullptr || (text == nullptr && *rest == nullptr)) return rejected(nullptr);
  if (text == nullptr) text = *rest;
  text += span<Char, true>(text, separators);
  *rest = text + span<Char, false>(text, separators);
  if (**rest != 0) *(*rest)++ = 0;
  return *text != 0 ? text : nullptr;
}

template <typename Char>
Char* next_token_of_thread(Char* text, const Char* separators) {
  return next_token(text, separators, &thread_texts<Char>().rest_of_tokens);
}

template <typename Char>
Char* duplicate_or_null(const Char* text) {
  return text == nullptr ? nullptr : duplicate<Char>(text);
}

template <typename Char>
Char* reverse(Char* text) {
  std::reverse(text, text + length(text));
  return text;
}

template <typename Char>
Char* fill_up_to(Char* text, Char unit, size_t limit) {
  std::fill_n(text, length_up_to(text, limit), unit);
  return text;
}

template <typename Char>
Char* fill(Char* text, Char unit) {
  return fill_up_to(text, unit, length(text));
}

}  // namespace

CRT_EXPORT(memcpy, move_bytes);
CRT_EXPORT(memmove, move_bytes);
WIN32_EXPORT(crt, void*, memset, (void* target, int value, size_t size)) { return std::memset(target, value, size); }
WIN32_EXPORT(crt, int, memcmp, (const void* a, const void* b, size_t size)) { return sign_of(std::memcmp(a, b, size)); }

WIN32_EXPORT(crt, const void*, memchr, (const void* bytes, int value, size_t size)) {
  return std::memchr(bytes, value, size);
}

WIN32_EXPORT(crt, void*, _memccpy, (void* target, const void* source, int last, size_t size)) {
  return memccpy(target, source, last, size);
}

WIN32_EXPORT(crt, void, _swab, (const char* source, char* target, int size)) {
  if (source == nullptr || target == nullptr || size < 0) invalid_parameter();
  for (int index = 1; source != nullptr && target != nullptr && index < size; index += 2) {
    const char first = source[index - 1];
    target[index - 1] = source[index];
    target[index] = first;
  }
}

CRT_EXPORT_PAIR(strlen, wcslen, length);
CRT_EXPORT_PAIR(strnlen, wcsnlen, length_up_to);
CRT_EXPORT_PAIR(__strncnt, __wcsncnt, length_up_to);
CRT_EXPORT_PAIR(strcpy, wcscpy, copy);
CRT_EXPORT_PAIR(strncpy, wcsncpy, copy_padded);
CRT_EXPORT_PAIR(strcat, wcscat, append_all);
CRT_EXPORT_PAIR(strncat, wcsncat, append_up_to);
CRT_EXPORT_PAIR(strcmp, wcscmp, compare);
CRT_EXPORT_PAIR(strncmp, wcsncmp, compare_up_to);
CRT_EXPORT_PAIR(strchr, wcschr, find_first);
CRT_EXPORT_PAIR(strrchr, wcsrchr, find_last);
CRT_EXPORT_PAIR(strstr, wcsstr, find_text);
CRT_EXPORT_PAIR(strspn, wcsspn, span, true);
CRT_EXPORT_PAIR(strcspn, wcscspn, span, false);
CRT_EXPORT_PAIR(strpbrk, wcspbrk, find_any);
CRT_EXPORT_PAIR(strtok_s, wcstok_s, next_token);
CRT_EXPORT_PAIR(_strdup, _wcsdup, duplicate_or_null);
CRT_EXPORT_PAIR(_strrev, _wcsrev, reverse);
CRT_EXPORT_PAIR(_strset, _wcsset, fill);
CRT_EXPORT_PAIR(_strnset, _wcsnset, fill_up_to);

CRT_EXPORT(strtok, next_token_of_thread<char>);
WIN32_EXPORT_AS(msvcrt, wcstok, next_token_of_thread<char16_t>);

WIN32_EXPORT(crt, char16_t*, wcstok, (char16_t* text, const char16_t* separators, char16_t** rest)) {
  return rest != nullptr ? next_token(text, separators, rest) : next_token_of_thread(text, separators);
}

// <mbstring.h> follows the ANSI code page. That is UTF-8, which has no lead bytes, so these work on bytes.
WIN32_EXPORT(crt, const char*, _mbsinc, (const char* text)) { return text != nullptr ? text + 1 : rejected(nullptr); }
CRT_EXPORT(_mbslen, length<char>);
CRT_EXPORT(_mbscmp, compare<char>);
CRT_EXPORT(_mbsnbcmp, compare_up_to<char>);
CRT_EXPORT(_mbsnbcpy, copy_padded<char>);
CRT_EXPORT(_mbsnbcat, append_up_to<char>);
CRT_EXPORT(_mbschr, find_first<char>);
CRT_EXPORT(_mbsrchr, find_last<char>);
CRT_EXPORT(_mbsstr, find_text<char>);
CRT_EXPORT(_mbspbrk, find_any<char>);
CRT_EXPORT(_mbsspn, span<char, true>);
CRT_EXPORT(_mbscspn, span<char, false>);

}  // namespace dlgraft::win32::crt
