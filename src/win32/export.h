// Defining what DLLs import. One definition, inside namespace dlgraft::win32, is all that a function takes:
//
//   WIN32_EXPORT(kernel32, BOOL, CloseHandle, (HANDLE handle)) { ... }
//   WIN32_EXPORT_VARIADIC(crt, int, printf, (const char* format, VaList arguments)) { ... }
//   WIN32_EXPORT_AS(crt, _strdup, duplicate_string);           an existing function, or a second name for one
//   WIN32_EXPORT_FROM_KERNEL32(ws2_32, WSASetEvent, SetEvent); an export of kernel32, from any file
//   WIN32_EXPORT_DECORATED(crt, "??3@YAXPEAX@Z", operator_delete, release);
//   WIN32_EXPORT_DATA(crt, _timezone, &time_zone_offset);      the expression is evaluated at each binding
//   WIN32_EXPORT_RAW(kernel32, RtlCaptureContext, in_assembly); already has the Windows convention
//
// The body is an ordinary function of the host, which its own file can call as api_CloseHandle. An adapter gives it
// the Windows convention. To call code of a DLL, use call_dll() of thread.h.
//
// Each definition adds a record to one section. A record holds offsets, not pointers, so the table costs a process
// nothing until a DLL is loaded. Defining a name twice is a link error.
#pragma once

#include <tuple>

#include "win32/arch/windows_abi.h"
#include "win32/export_table.h"
#include "win32/types.h"

namespace dlgraft::win32 {

template <auto function, typename Returned, typename... Arguments>
WINAPI_DEFINITION Returned adapter(Arguments... arguments) {
  void* const teb = arch::teb_register();
  if constexpr (std::is_void_v<Returned>) {
    function(arguments...);
    arch::restore_teb_register(teb);
  } else {
    Returned result = function(arguments...);
    arch::restore_teb_register(teb);
    return result;
  }
}

template <auto function, typename Returned, typename... Arguments>
auto* adapter_for(Returned (*)(Arguments...)) {
  return &adapter<function, Returned, Arguments...>;
}

// `function` as a pointer that Windows code can call.
template <auto function>
auto* callable_from_dll() {
  return adapter_for<function>(function);
}

template <typename T>
T take_argument(VaList& slots) {
  static_assert(!std::is_floating_point_v<T>, "a named floating-point argument need not be in its slot");
  if constexpr (std::is_same_v<T, VaList>) {
    return slots;
  } else {
    return slots.next<T>();
  }
}

template <auto function, typename Returned, typename... Arguments>
Returned call_with_slots(Returned (*)(Arguments...), VaList slots) {
  return std::apply(callable_from_dll<function>(), std::tuple<Arguments...>{take_argument<Arguments>(slots)...});
}

}  // namespace dlgraft::win32

// Lays out an ExportRecord. `label` names the function that gives the address.
#define WIN32_RECORD(provider, kind, name, label, ...)                                   \
  extern "C" [[gnu::used, gnu::visibility("hidden")]] const void* label() {              \
    asm(".pushsection .rodata.win32_names, \"a\"\n"                                      \
        "1: .asciz \"" name                                                              \
        "\"\n"                                                                           \
        ".popsection\n"                                                                  \
        ".pushsection win32_exports, \"aR\"\n"                                           \
        ".balign 4\n"                                                                    \
        ".long " #label                                                                  \
        " - ., 1b - .\n"                                                                 \
        ".short %c0\n"                                                                   \
        ".byte %c1, %c2\n"                                                               \
        ".popsection"                                                                    \
        :                                                                                \
        : "i"(std::integral_constant<int, ::dlgraft::win32::hash_of_name(name)>::value), \
          "i"(static_cast<int>(::dlgraft::win32::Provider::provider)),                   \
          "i"(static_cast<int>(::dlgraft::win32::ExportKind::kind)));                    \
    return reinterpret_cast<const void*>(__VA_ARGS__);                                   \
  }                                                                                      \
  static_assert(true)

#define WIN32_EXPORT_RAW(provider, name, ...) \
  WIN32_RECORD(provider, function, #name, win32_##provider##_##name, __VA_ARGS__)

#define WIN32_EXPORT_DATA(provider, name, ...) \
  WIN32_RECORD(provider, data, #name, win32_##provider##_##name, __VA_ARGS__)

#define WIN32_EXPORT_AS(provider, name, ...) \
  WIN32_RECORD(provider, function, #name, win32_##provider##_##name, ::dlgraft::win32::callable_from_dll<__VA_ARGS__>())

// Declares win32_kernel32_NAME(), which gives that export's address. A name that kernel32 lacks is a link error.
#define WIN32_DECLARE_KERNEL32(name) extern "C" [[gnu::visibility("hidden")]] const void* win32_kernel32_##name()

#define WIN32_EXPORT_FROM_KERNEL32(provider, name, original) \
  WIN32_DECLARE_KERNEL32(original);                          \
  WIN32_RECORD(provider, function, #name, win32_##provider##_##name, win32_kernel32_##original())

#define WIN32_EXPORT_DECORATED(provider, text, identifier, ...)           \
  WIN32_RECORD(provider, function, text, win32_##provider##_##identifier, \
               ::dlgraft::win32::callable_from_dll<__VA_ARGS__>())

#define WIN32_EXPORT(provider, Returned, name, parameters)           \
  static Returned api_##name parameters;                             \
  WIN32_RECORD(provider, function, #name, win32_##provider##_##name, \
               ::dlgraft::win32::callable_from_dll<api_##name>());   \
  static Returned api_##name parameters

// The last parameter is a VaList, and stands for the "...".
#define WIN32_EXPORT_VARIADIC(provider, Returned, name, parameters)                                               \
  static Returned api_##name parameters;                                                                          \
  extern "C" [[gnu::used, gnu::visibility("hidden")]] WINAPI_DEFINITION Returned win32_slots_##provider##_##name( \
      const void* slots) {                                                                                        \
    return ::dlgraft::win32::call_with_slots<api_##name>(api_##name, ::dlgraft::win32::VaList(slots));            \
  }                                                                                                               \
  extern "C" [[gnu::visibility("hidden")]] void win32_stub_##provider##_##name();                                 \
  asm(WINDOWS_VARIADIC_STUB("win32_stub_" #provider "_" #name, "win32_slots_" #provider "_" #name));              \
  WIN32_RECORD(provider, function, #name, win32_##provider##_##name, &win32_stub_##provider##_##name);            \
  static Returned api_##name parameters
