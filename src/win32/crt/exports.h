// Shorthand for the C runtime's families: most functions come narrow and wide, and many with an _l twin.
#pragma once

#include <tuple>
#include <utility>

#include "win32/export.h"

namespace dlgraft::win32::crt {

template <auto function, typename Returned, typename... Leading>
Returned call_with_null_last(Leading... leading) {
  return function(leading..., nullptr);
}

template <auto function, typename Returned, typename... Parameters>
constexpr auto without_last(Returned (*)(Parameters...)) {
  return []<size_t... index>(std::index_sequence<index...>) {
    return &call_with_null_last<function, Returned, std::tuple_element_t<index, std::tuple<Parameters...>>...>;
  }
  (std::make_index_sequence<sizeof...(Parameters) - 1>());
}

// `function` without its last parameter, which is a locale.
template <auto function>
inline constexpr auto in_current_locale = without_last<function>(function);

}  // namespace dlgraft::win32::crt

#define CRT_EXPORT(name, ...) WIN32_EXPORT_AS(crt, name, __VA_ARGS__)

// `function` is a template whose first parameter is the type of a character.
#define CRT_EXPORT_PAIR(narrow, wide, function, ...)             \
  CRT_EXPORT(narrow, function<char __VA_OPT__(, ) __VA_ARGS__>); \
  CRT_EXPORT(wide, function<char16_t __VA_OPT__(, ) __VA_ARGS__>)

// The function's last parameter is a LocaleHandle.
#define CRT_EXPORT_LOCALE(name, name_l, ...)        \
  CRT_EXPORT(name, in_current_locale<__VA_ARGS__>); \
  CRT_EXPORT(name_l, __VA_ARGS__)

#define CRT_EXPORT_LOCALE_PAIR(narrow, narrow_l, wide, wide_l, function, ...)     \
  CRT_EXPORT_LOCALE(narrow, narrow_l, function<char __VA_OPT__(, ) __VA_ARGS__>); \
  CRT_EXPORT_LOCALE(wide, wide_l, function<char16_t __VA_OPT__(, ) __VA_ARGS__>)

#define MSVCRT_VARIADIC_PAIR(forms, Unit, name, list_name, parameters, ...)    \
  namespace forms {                                                            \
  using Char = Unit;                                                           \
  WIN32_EXPORT_VARIADIC(msvcrt, int, name, parameters) { return __VA_ARGS__; } \
  WIN32_EXPORT_AS(msvcrt, list_name, api_##name);                              \
  }

// Four functions, such as printf, vprintf, wprintf and vwprintf. The parameters and the result may speak of `Char`.
#define MSVCRT_VARIADIC_FAMILY(narrow, narrow_list, wide, wide_list, parameters, ...)    \
  MSVCRT_VARIADIC_PAIR(narrow_forms, char, narrow, narrow_list, parameters, __VA_ARGS__) \
  MSVCRT_VARIADIC_PAIR(wide_forms, char16_t, wide, wide_list, parameters, __VA_ARGS__)   \
  static_assert(true)
