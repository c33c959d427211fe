// The structures and constants that a library for musl has compiled into it, where glibc's are others. tests/bridge
// holds each against musl's headers, on both CPUs.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace dlgraft::bridge::musl_library {

// On aarch64 glibc's are larger, by padding that only the functions which initialise them touch.
inline constexpr size_t mutex_size = 40;
inline constexpr size_t thread_attributes_size = 56;
inline constexpr size_t small_attributes_size = 4;  // of a mutex, a condition variable or a barrier

struct Cleanup {
  void (*function)(void*);
  void* argument;
  void* older;
};

struct Regex {
  size_t group_count;
  void* opaque;
  bool reports_no_groups;
  char spare[47];
};
struct RegexMatch {
  long start;
  long end;
};

// Each type of entry that nftw reports is this much more than in glibc.
inline constexpr int walk_type_offset = 1;
inline constexpr size_t stream_buffer_size = 1024;
inline constexpr int every_locale_category = 0x7fffffff;

// Its lengths have 32 bits, before padding that the kernel would read as a part of them.
struct ControlMessage {
  uint32_t length;
  uint32_t padding;
  int level;
  int type;
};

}  // namespace dlgraft::bridge::musl_library
