// Sleeping until a word of memory changes, for locks whose layout another system has fixed.
#pragma once

#include <atomic>
#include <cstdint>

namespace dlgraft::os {

// A reading of monotonic_ns().
enum class Deadline : uint64_t { never = UINT64_MAX };

using FutexWord = std::atomic<uint32_t>;

// Sleeps if `word` holds `expected`. False once the deadline has passed; true may come without cause.
bool futex_wait(const FutexWord& word, uint32_t expected, Deadline deadline = Deadline::never);
// These do not touch the word, which may have been freed.
void futex_wake_one(const FutexWord& word);
void futex_wake_all(const FutexWord& word);

}  // namespace dlgraft::os
