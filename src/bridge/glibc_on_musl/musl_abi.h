// What the bridge uses of musl beyond its standard interface. It is declared here so that the code can be linted with
// any C library's headers. tests/bridge shows that each still holds, by what the functions do.
#pragma once

#include <stddef.h>

namespace dlgraft::bridge::musl {

// Words of the objects, as arrays of int.
inline constexpr size_t mutex_type_word = 0;
inline constexpr size_t condition_clock_word = 4;
inline constexpr size_t spare_rwlock_word = 4;
inline constexpr size_t spare_rwlock_attribute_word = 1;
// Of a pthread_attr_t, as an array of pointers.
inline constexpr size_t spare_thread_attribute_pointer = 6;
// A locale_t points to these, and newlocale changes one that it did not make in place.
inline constexpr size_t locale_size = 6 * sizeof(void*);

// What pthread_cleanup_push expands to.
struct Cleanup {
  void (*function)(void*);
  void* argument;
  Cleanup* older;
};
void push_cleanup(Cleanup* cleanup, void (*function)(void*), void* argument) asm("_pthread_cleanup_push");
void pop_cleanup(Cleanup* cleanup, int runs) asm("_pthread_cleanup_pop");

}  // namespace dlgraft::bridge::musl
