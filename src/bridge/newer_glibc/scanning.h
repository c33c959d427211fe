// The scanf family, for formats that the host's may read otherwise than the caller's glibc.
#pragma once

#include <cstdarg>
#include <cstdio>

namespace dlgraft::bridge {

enum class Dialect {
  gnu,  // "%as" allocates
  c99,
  c23,  // "%i" takes "0b"
};

template <typename Char>
int scan(Dialect dialect, FILE* stream, const Char* format, va_list arguments);
template <typename Char>
int scan(Dialect dialect, const Char* text, const Char* format, va_list arguments);

}  // namespace dlgraft::bridge

// The six functions of a dialect. `w` is empty for the narrow functions.
#define BRIDGED_SCANNERS(version, prefix, w, Char, dialect)                                                      \
  BRIDGED_SINCE(version, int, prefix##vf##w##scanf, (FILE * stream, const Char* format, va_list arguments)) {    \
    return scan(dialect, stream, format, arguments);                                                             \
  }                                                                                                              \
  BRIDGED_SINCE(version, int, prefix##vs##w##scanf, (const Char* text, const Char* format, va_list arguments)) { \
    return scan(dialect, text, format, arguments);                                                               \
  }                                                                                                              \
  BRIDGED_SINCE(version, int, prefix##v##w##scanf, (const Char* format, va_list arguments)) {                    \
    return scan(dialect, stdin, format, arguments);                                                              \
  }                                                                                                              \
  BRIDGED_SINCE(version, int, prefix##f##w##scanf, (FILE * stream, const Char* format, ...)) {                   \
    BRIDGE_ARGUMENTS(format);                                                                                    \
    return scan(dialect, stream, format, arguments);                                                             \
  }                                                                                                              \
  BRIDGED_SINCE(version, int, prefix##s##w##scanf, (const Char* text, const Char* format, ...)) {                \
    BRIDGE_ARGUMENTS(format);                                                                                    \
    return scan(dialect, text, format, arguments);                                                               \
  }                                                                                                              \
  BRIDGED_SINCE(version, int, prefix##w##scanf, (const Char* format, ...)) {                                     \
    BRIDGE_ARGUMENTS(format);                                                                                    \
    return scan(dialect, stdin, format, arguments);                                                              \
  }
