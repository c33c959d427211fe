// GNU's own functions for strings and arrays.
#include <algorithm>
#include <cstring>
#include <cwchar>
#include <string_view>

#include "bridge/common.h"

namespace dlgraft::bridge::from_glibc {
namespace {

using Comparison = int (*)(const void*, const void*, void*);

void merge_sort(char* items, size_t count, size_t size, Comparison compare, void* context, char* spare) {
  if (count < 2) return;
  char* right = items + count / 2 * size;
  char* const right_end = items + count * size;
  merge_sort(items, count / 2, size, compare, context, spare);
  merge_sort(right, count - count / 2, size, compare, context, spare);
  char* left = items;
  char* const left_end = right;
  char* out = spare;
  for (; left != left_end && right != right_end; out += size) {
    char*& lesser = compare(left, right, context) <= 0 ? left : right;
    std::memcpy(out, std::exchange(lesser, lesser + size), size);
  }
  out = std::copy(left, left_end, out);
  std::copy(spare, out, items);
}

}  // namespace

// glibc's keeps equal items in order, which programs have come to rely on, and lets an exception pass.
BRIDGED(void, qsort_r, (void* items, size_t count, size_t size, Comparison compare, void* context)) {
  char small[1024];
  const Block<char> large(count * size > sizeof small ? static_cast<char*>(malloc(count * size)) : nullptr);
  if (count * size > sizeof small && !large) return qsort_r(items, count, size, compare, context);
  merge_sort(static_cast<char*>(items), count, size, compare, context, large ? large.get() : small);
}
// The comparison takes no notice of a third argument.
BRIDGE_ALIAS(qsort, qsort_r)

// Under this name musl has POSIX's, which may write to the path.
BRIDGED(const char*, basename, (const char* path)) { return path + (std::string_view(path).rfind('/') + 1); }

BRIDGED(const void*, rawmemchr, (const void* block, int value)) {
  const char* next = static_cast<const char*>(block);
  while (*(next = strchrnul(next, value)) != static_cast<char>(value)) ++next;
  return next;
}
BRIDGED(wchar_t*, wmempcpy, (wchar_t * to, const wchar_t* from, size_t size)) { return wmemcpy(to, from, size) + size; }
BRIDGED(const wchar_t*, wcschrnul, (const wchar_t* text, wchar_t letter)) {
  while (*text != 0 && *text != letter) ++text;
  return text;
}

// ---- An argz is strings in a row, each with its terminator. ----

BRIDGED(int, argz_append, (char** list, size_t* size, const char* more, size_t more_size)) {
  void* const longer = realloc(*list, *size + more_size + 1);
  if (longer == nullptr) return ENOMEM;
  *list = static_cast<char*>(longer);
  std::copy_n(more, more_size, *list + std::exchange(*size, *size + more_size));
  return 0;
}
BRIDGED(int, argz_add, (char** list, size_t* size, const char* text)) {
  return bridged_argz_append(list, size, text, std::strlen(text) + 1);
}
BRIDGED(int, argz_insert, (char** list, size_t* size, char* before, const char* text)) {
  if (before == nullptr) return bridged_argz_add(list, size, text);
  if (before < *list || before >= *list + *size) return EINVAL;
  while (before != *list && before[-1] != '\0') --before;
  const ptrdiff_t place = before - *list;
  const size_t old_size = *size;
  const int status = bridged_argz_add(list, size, text);
  if (status == 0) std::rotate(*list + place, *list + old_size, *list + *size);
  return status;
}
BRIDGED(int, argz_create_sep, (const char* text, int separator, char** list, size_t* size)) {
  *size = 0;
  if ((*list = *text != '\0' ? strdup(text) : nullptr) == nullptr) return *text != '\0' ? ENOMEM : 0;
  char* out = *list;
  for (; *text != '\0'; ++text) {
    if (*text != separator || (out != *list && out[-1] != '\0')) *out++ = *text != separator ? *text : '\0';
  }
  *out++ = '\0';
  *size = static_cast<size_t>(out - *list);
  return 0;
}
BRIDGED(void, argz_stringify, (char* list, size_t size, int separator)) {
  if (size != 0) std::replace(list, list + size - 1, '\0', static_cast<char>(separator));
}
BRIDGED(size_t, argz_count, (const char* list, size_t size)) {
  return static_cast<size_t>(std::count(list, list + size, '\0'));
}
BRIDGED(const char*, argz_next, (const char* list, size_t size, const char* last)) {
  const char* const next = last == nullptr ? list : last + (last < list + size ? std::strlen(last) + 1 : 0);
  return next < list + size ? next : nullptr;
}

}  // namespace dlgraft::bridge::from_glibc
