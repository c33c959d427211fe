// The _s forms of the functions that copy memory and strings.
#include <algorithm>
#include <cstring>

#include "win32/crt/exports.h"
#include "win32/crt/text.h"

namespace dlgraft::win32::crt {
namespace {

template <typename Unit>
Errno move_units(Unit* target, size_t capacity, const Unit* source, size_t count) {
  if (count == 0) return Errno::none;
  if (target == nullptr || source == nullptr) return invalid_parameter();
  if (capacity < count) return invalid_parameter(Errno::range);
  std::memmove(target, source, count * sizeof(Unit));
  return Errno::none;
}

template <typename Unit>
Errno copy_units(Unit* target, size_t capacity, const Unit* source, size_t count) {
  if (count != 0 && target != nullptr && (source == nullptr || capacity < count)) std::fill_n(target, capacity, 0);
  return move_units(target, capacity, source, count);
}

// Puts at most `limit` units of `source` after the first `kept` of `target`.
template <typename Char>
Errno put_after(size_t kept, Char* target, size_t capacity, const Char* source, size_t limit, bool may_truncate) {
  if (target == nullptr || kept >= capacity || (source == nullptr && limit != 0)) {
    return reject_and_empty(target, capacity);
  }
  const size_t room = capacity - kept;
  const Text<Char> text = bounded(source, std::min(limit, room));
  if (text.size() == room && !may_truncate) return reject_and_empty(target, capacity, Errno::range);
  copy_terminated(target + kept, text.substr(0, room - 1));
  return text.size() == room ? Errno::truncated : Errno::none;
}

template <typename Char>
size_t length_within(const Char* target, size_t capacity) {
  return target == nullptr ? 0 : bounded(target, capacity).size();
}

template <typename Char>
Errno copy_all(Char* target, size_t capacity, const Char* source) {
  return put_after(0, target, capacity, source, SIZE_MAX, false);
}

template <typename Char>
Errno copy_up_to(Char* target, size_t capacity, const Char* source, size_t limit) {
  if (target == nullptr && capacity == 0 && limit == 0) return Errno::none;
  return put_after(0, target, capacity, source, limit, limit == truncate_to_fit);
}

template <typename Char>
Errno checked_append_all(Char* target, size_t capacity, const Char* source) {
  return put_after(length_within(target, capacity), target, capacity, source, SIZE_MAX, false);
}

template <typename Char>
Errno checked_append_up_to(Char* target, size_t capacity, const Char* source, size_t limit) {
  if (target == nullptr && capacity == 0 && limit == 0) return Errno::none;
  return put_after(length_within(target, capacity), target, capacity, source, limit, limit == truncate_to_fit);
}

template <typename Char>
Errno checked_fill_up_to(Char* text, size_t capacity, Char unit, size_t limit) {
  const size_t length = length_within(text, capacity);
  if (text == nullptr || length == capacity) return reject_and_empty(text, capacity);
  std::fill_n(text, std::min(length, limit), unit);
  return Errno::none;
}

template <typename Char>
Errno fill_all(Char* text, size_t capacity, Char unit) {
  return checked_fill_up_to(text, capacity, unit, capacity);
}

}  // namespace

CRT_EXPORT_PAIR(memcpy_s, wmemcpy_s, copy_units);
CRT_EXPORT_PAIR(memmove_s, wmemmove_s, move_units);
CRT_EXPORT_PAIR(strcpy_s, wcscpy_s, copy_all);
CRT_EXPORT_PAIR(strncpy_s, wcsncpy_s, copy_up_to);
CRT_EXPORT_PAIR(strcat_s, wcscat_s, checked_append_all);
CRT_EXPORT_PAIR(strncat_s, wcsncat_s, checked_append_up_to);
CRT_EXPORT(_mbscpy_s, copy_all<char>);
CRT_EXPORT(_mbsnbcpy_s, copy_up_to<char>);
CRT_EXPORT(_mbscat_s, checked_append_all<char>);
CRT_EXPORT_PAIR(_strset_s, _wcsset_s, fill_all);
CRT_EXPORT_PAIR(_strnset_s, _wcsnset_s, checked_fill_up_to);

}  // namespace dlgraft::win32::crt
