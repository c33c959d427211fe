// Sorting, searching and random numbers. A comparison may throw or longjmp, so nothing here holds a resource.
#include <algorithm>
#include <bit>

#include "win32/bcrypt/random.h"
#include "win32/crt/exports.h"
#include "win32/crt/thread_state.h"

namespace dlgraft::win32::crt {
namespace {

using Compare = int(WINAPI*)(const void* a, const void* b);
using CompareInContext = int(WINAPI*)(void* context, const void* a, const void* b);

class Comparison {
 public:
  Comparison(Compare plain) : plain_(plain) {}
  Comparison(CompareInContext in_context, void* context) : in_context_(in_context), context_(context) {}

  explicit operator bool() const { return plain_ != nullptr || in_context_ != nullptr; }
  int operator()(const void* a, const void* b) const {
    return plain_ != nullptr ? call_dll(plain_, a, b) : call_dll(in_context_, context_, a, b);
  }

 private:
  Compare plain_ = nullptr;
  CompareInContext in_context_ = nullptr;
  void* context_ = nullptr;
};

struct Array {
  std::byte* first;
  size_t count;
  size_t element_size;

  bool is_valid() const { return (first != nullptr || count == 0) && element_size != 0; }
  std::byte* operator[](size_t index) const { return first + index * element_size; }
  Array part(size_t start, size_t end) const { return {(*this)[start], end - start, element_size}; }
  void swap(size_t a, size_t b) const {
    std::byte *left = (*this)[a], *right = (*this)[b];
    size_t rest = element_size;
    for (uint32_t word; rest >= sizeof word; rest -= sizeof word, left += sizeof word, right += sizeof word) {
      std::memcpy(&word, left, sizeof word);
      std::memmove(left, right, sizeof word);
      std::memcpy(right, &word, sizeof word);
    }
    std::swap_ranges(left, left + rest, right);
  }
};

void insertion_sort(Array array, const Comparison& compare) {
  for (size_t next = 1; next < array.count; ++next) {
    for (size_t at = next; at > 0 && compare(array[at - 1], array[at]) > 0; --at) array.swap(at - 1, at);
  }
}

void heap_sort(Array array, const Comparison& compare) {
  const auto sift_down = [&](size_t parent, size_t end) {
    for (size_t child; (child = 2 * parent + 1) < end; parent = child) {
      if (child + 1 < end && compare(array[child], array[child + 1]) < 0) ++child;
      if (compare(array[parent], array[child]) >= 0) break;
      array.swap(parent, child);
    }
  };
  for (size_t parent = array.count / 2; parent-- > 0;) sift_down(parent, array.count);
  for (size_t end = array.count; end-- > 1;) {
    array.swap(0, end);
    sift_down(0, end);
  }
}

// Around the median of three. It stays in bounds even if the comparison contradicts itself. Returns the pivot's place.
size_t partition(Array array, const Comparison& compare) {
  const size_t middle = array.count / 2, last = array.count - 1;
  if (compare(array[middle], array[last]) > 0) array.swap(middle, last);
  if (compare(array[0], array[last]) > 0) array.swap(0, last);
  if (compare(array[middle], array[0]) > 0) array.swap(middle, 0);
  size_t low = 1, high = last;
  while (true) {
    while (low <= high && compare(array[low], array[0]) < 0) ++low;
    while (low <= high && compare(array[high], array[0]) > 0) --high;
    if (low >= high) break;
    array.swap(low++, high--);
  }
  array.swap(0, high);
  return high;
}

void quick_sort(Array array, const Comparison& compare, uint64_t depth_left) {
  for (; array.count > 8; --depth_left) {
    if (depth_left == 0) return heap_sort(array, compare);
    const size_t pivot = partition(array, compare);
    quick_sort(array.part(0, pivot), compare, depth_left - 1);
    array = array.part(pivot + 1, array.count);
  }
  insertion_sort(array, compare);
}

void sort(Array array, const Comparison& compare) {
  if (array.is_valid() && compare)
    return quick_sort(array, compare, 2 * static_cast<uint64_t>(std::bit_width(array.count)));
  invalid_parameter();
}

void* search_sorted(const void* key, Array array, const Comparison& compare) {
  if (!array.is_valid() || !compare) return rejected(nullptr);
  while (array.count != 0) {
    const size_t middle = (array.count - 1) / 2;
    const int order = compare(key, array[middle]);
    if (order == 0) return array[middle];
    array = order < 0 ? array.part(0, middle) : array.part(middle + 1, array.count);
  }
  return nullptr;
}

template <bool add_if_missing>
void* search_in_turn(const void* key, std::byte* first, uint32_t* count, uint32_t size, Compare compare) {
  if (key == nullptr || first == nullptr || count == nullptr || size == 0 || compare == nullptr) {
    return rejected(nullptr);
  }
  const Array array{first, *count, size};
  for (size_t index = 0; index < array.count; ++index) {
    if (call_dll(compare, key, array[index]) == 0) return array[index];
  }
  return add_if_missing ? std::memcpy(array[(*count)++], key, size) : nullptr;
}

}  // namespace

WIN32_EXPORT(crt, void, qsort, (std::byte * first, size_t count, size_t size, Compare compare)) {
  sort({first, count, size}, compare);
}

WIN32_EXPORT(crt, void, qsort_s,
             (std::byte * first, size_t count, size_t size, CompareInContext compare, void* context)) {
  sort({first, count, size}, {compare, context});
}

WIN32_EXPORT(crt, void*, bsearch, (const void* key, std::byte* first, size_t count, size_t size, Compare compare)) {
  return search_sorted(key, {first, count, size}, compare);
}

WIN32_EXPORT(crt, void*, bsearch_s,
             (const void* key, std::byte* first, size_t count, size_t size, CompareInContext compare, void* context)) {
  return search_sorted(key, {first, count, size}, {compare, context});
}

CRT_EXPORT(_lfind, search_in_turn<false>);
CRT_EXPORT(_lsearch, search_in_turn<true>);

WIN32_EXPORT(crt, void, srand, (uint32_t seed)) { this_thread().random_state = seed; }

// Microsoft's generator, so that a seed gives the numbers that it gives on Windows.
WIN32_EXPORT(crt, uint32_t, rand, ()) {
  uint32_t& state = this_thread().random_state;
  state = state * 214013 + 2531011;
  return state >> 16 & 0x7fff;
}

WIN32_EXPORT(crt, Errno, rand_s, (uint32_t * value)) {
  if (value == nullptr) return invalid_parameter();
  return fill_with_random(std::as_writable_bytes(std::span(value, 1))) ? Errno::none : set_errno(Errno::no_memory);
}

}  // namespace dlgraft::win32::crt
