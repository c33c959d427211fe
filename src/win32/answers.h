// Functions whose answer is always the same, because what they ask about does not exist on an empty machine.
// Each returns a whole register, which serves for a BOOL, a status and a handle alike.
#pragma once

#include <utility>

#include "win32/kernel32/text_arguments.h"

// For a function that reads no text.
#define WIN32_EXPORT_BOTH_AS(provider, name, ...)  \
  WIN32_EXPORT_AS(provider, name##A, __VA_ARGS__); \
  WIN32_EXPORT_AS(provider, name##W, __VA_ARGS__)

namespace dlgraft::win32 {

template <intptr_t value>
intptr_t answers() {
  return value;
}

template <DWORD error, intptr_t value = 0>
intptr_t fails_with() {
  return failure(error, value);
}

template <size_t>
using IgnoredArgument = uintptr_t;

template <typename Out, auto answer, size_t... before>
intptr_t clear_and_answer(IgnoredArgument<before>..., Out* out) {
  store_if_wanted(out, {});
  return answer();
}

// Gives what `answer` does, and zeroes the Out that the argument at `position`, from 0, points at.
template <size_t position, typename Out, auto answer>
inline constexpr auto clearing = []<size_t... before>(std::index_sequence<before...>) {
  return &clear_and_answer<Out, answer, before...>;
}
(std::make_index_sequence<position>());

// The handle of a collection that is always empty, and so needs no state. Tag tells the kinds apart.
template <typename Tag>
HANDLE empty_collection() {
  static constinit uint64_t place = 0;
  return &place;
}

// Gives what `answer` does if the first argument is that handle.
template <typename Tag, auto answer>
intptr_t if_collection(HANDLE handle) {
  return handle == empty_collection<Tag>() ? answer() : fails_with<ERROR_INVALID_HANDLE>();
}

}  // namespace dlgraft::win32
