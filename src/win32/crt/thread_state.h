// What the C runtime keeps for each thread.
#pragma once

#include <array>
#include <string>

#include "win32/crt/errors.h"
#include "win32/thread.h"

namespace dlgraft::win32::crt {

struct Locale;

using InvalidParameterHandler = void(WINAPI*)(const char16_t* expression, const char16_t* function,
                                              const char16_t* file, uint32_t line, uintptr_t reserved);
using SignalHandler = void(WINAPI*)(int signal);

// struct tm.
struct CalendarTime {
  int32_t second, minute, hour, day, month, year, day_of_week, day_of_year, is_daylight;
};

// The storage behind the functions that return a pointer which the caller does not free.
template <typename Char>
struct ThreadTexts {
  Char* rest_of_tokens = nullptr;
  std::array<Char, 26> time{};
  std::array<Char, 160> error_message{};
  std::array<Char, MAX_PATH> temporary_name{};
};

struct CrtThread : ThreadState {
  Errno error = Errno::none;
  DWORD system_error = 0;
  uint32_t random_state = 1;
  const Locale* locale = nullptr;  // null while it follows the process's
  InvalidParameterHandler invalid_parameter_handler = nullptr;
  std::array<SignalHandler, 3> fault_handlers{};
  CalendarTime calendar_time{};
  std::array<char, 352> digits{};
  ThreadTexts<char> narrow;
  ThreadTexts<char16_t> wide;
};

inline CrtThread& this_thread() { return per_thread<CrtThread>(); }

template <typename Char>
ThreadTexts<Char>& thread_texts() {
  if constexpr (sizeof(Char) > 1) {
    return this_thread().wide;
  } else {
    return this_thread().narrow;
  }
}

}  // namespace dlgraft::win32::crt
