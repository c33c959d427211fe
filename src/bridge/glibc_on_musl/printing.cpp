// The printf family, plain and fortified.
#include "bridge/glibc_on_musl/printing.h"

#include <syslog.h>

#include <algorithm>
#include <climits>
#include <cwchar>

#include "bridge/glibc_on_musl/any_letter.h"
#include "bridge/glibc_on_musl/format.h"

namespace dlgraft::bridge::from_glibc {
namespace {

template <auto function, typename Char, typename... Destination>
int print_with(int level, const Char* format, va_list arguments, Destination... destination) {
  const Format<Char> translated(format, arguments, level);
  return translated.get() != nullptr ? function(destination..., translated.get(), arguments) : -1;
}

// musl refuses a larger size, although it would never fill it.
int print_within(char* text, size_t size, int level, size_t room, const char* format, va_list arguments) {
  check_room(size, room);
  return print_with<vsnprintf>(level, format, arguments, text, std::min<size_t>(size, INT_MAX));
}

int print_within(wchar_t* text, size_t size, int level, size_t room, const wchar_t* format, va_list arguments) {
  check_room(size, room);
  const AnyLetter any_letter;
  return print_with<vswprintf>(level, format, arguments, text, std::min<size_t>(size, INT_MAX));
}

int print_unbounded(char* text, int level, size_t room, const char* format, va_list arguments) {
  const int length = print_within(text, room, level, room, format, arguments);
  if (length >= 0) check_room(static_cast<size_t>(length) + 1, room);
  return length;
}

// Old code appends with sprintf(text, "%s...", text), and musl's starts by emptying the text.
int print_perhaps_onto_itself(char* text, const char* format, va_list arguments) {
  char small[512];
  va_list again;
  va_copy(again, arguments);
  const ScopeExit end([&] { va_end(again); });
  char* large = nullptr;
  int length = print_within(small, sizeof small, 0, sizeof small, format, arguments);
  if (length >= std::ssize(small)) length = print_to_heap(&large, 0, format, again);
  if (length >= 0) std::copy_n(large != nullptr ? large : small, static_cast<size_t>(length) + 1, text);
  if (length >= 0) free(large);
  return length;
}

int log_message(int priority, const char* format, va_list arguments) { return vsyslog(priority, format, arguments), 0; }

}  // namespace

int print_to_stream(FILE* stream, int level, const char* format, va_list arguments) {
  return print_with<vfprintf>(level, format, arguments, stream);
}

int print_to_heap(char** text, int level, const char* format, va_list arguments) {
  return print_with<vasprintf>(level, format, arguments, text);
}

// The four forms of one function. `leading` are its parameters before the format, and `checks` those that the
// fortified forms add to them. `call` may use `level` and `room`.
#define LIST(...) __VA_ARGS__
#define BRIDGED_PRINTERS(name, Char, leading, checks, call)                                                        \
  BRIDGED(int, __v##name##_chk, (LIST leading LIST checks const Char* format, va_list arguments)) { return call; } \
  BRIDGED(int, __##name##_chk, (LIST leading LIST checks const Char* format, ...)) {                               \
    BRIDGE_ARGUMENTS(format);                                                                                      \
    return call;                                                                                                   \
  }                                                                                                                \
  BRIDGED(int, v##name, (LIST leading const Char* format, va_list arguments)) {                                    \
    using namespace unfortified;                                                                                   \
    return call;                                                                                                   \
  }                                                                                                                \
  BRIDGED(int, name, (LIST leading const Char* format, ...)) {                                                     \
    using namespace unfortified;                                                                                   \
    BRIDGE_ARGUMENTS(format);                                                                                      \
    return call;                                                                                                   \
  }
namespace unfortified {
constexpr int level = -1;
constexpr size_t room = SIZE_MAX;
}  // namespace unfortified

// clang-format off
BRIDGED_PRINTERS(printf, char, (), (int level,), print_to_stream(stdout, level, format, arguments))
BRIDGED_PRINTERS(fprintf, char, (FILE* stream,), (int level,), print_to_stream(stream, level, format, arguments))
BRIDGED_PRINTERS(dprintf, char, (int file,), (int level,), print_with<vdprintf>(level, format, arguments, file))
BRIDGED_PRINTERS(asprintf, char, (char** text,), (int level,), print_to_heap(text, level, format, arguments))
BRIDGED_PRINTERS(syslog, char, (int priority,), (int level,), print_with<log_message>(level, format, arguments, priority))
BRIDGED_PRINTERS(sprintf, char, (char* text,), (int level, size_t room,),
                 level < 0 ? print_perhaps_onto_itself(text, format, arguments) : print_unbounded(text, level, room, format, arguments))
BRIDGED_PRINTERS(snprintf, char, (char* text, size_t size,), (int level, size_t room,),
                 print_within(text, size, level, room, format, arguments))
BRIDGED_PRINTERS(wprintf, wchar_t, (), (int level,), print_with<vfwprintf>(level, format, arguments, stdout))
BRIDGED_PRINTERS(fwprintf, wchar_t, (FILE* stream,), (int level,), print_with<vfwprintf>(level, format, arguments, stream))
BRIDGED_PRINTERS(swprintf, wchar_t, (wchar_t* text, size_t size,), (int level, size_t room,),
                 print_within(text, size, level, room, format, arguments))
// clang-format on

#define BRIDGED_FORMATTER(name, Number, length)                                                                  \
  BRIDGED(int, name, (char* text, size_t size, const char* format, Number number)) {                             \
    const std::string_view given(format);                                                                        \
    char whole[32];                                                                                              \
    if (given.size() < 2 || given.size() > sizeof whole - 2) return failing(EINVAL, -1);                         \
    snprintf(whole, sizeof whole, "%.*s" length "%c", static_cast<int>(given.size() - 1), format, given.back()); \
    return bridged_snprintf(text, size, whole, number);                                                          \
  }
BRIDGED_FORMATTER(strfromf, float, "")
BRIDGED_FORMATTER(strfromd, double, "")
BRIDGED_FORMATTER(strfroml, long double, "L")

}  // namespace dlgraft::bridge::from_glibc
