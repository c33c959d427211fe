// The parts of the Itanium C++ ABI that libstdc++ and libc++ declare differently, or not at all.
#pragma once

#include <cxxabi.h>

#include <exception>

#ifndef __GLIBCXX__
namespace __cxxabiv1 {
struct __cxa_eh_globals;
extern "C" __cxa_eh_globals* __cxa_get_globals();
}  // namespace __cxxabiv1
#endif

namespace dlgraft {

// The exception that unwinds a cancelled thread, which a catch must throw on. Only libstdc++ has a type for it.
#ifdef __GLIBCXX__
using ForcedUnwind = abi::__forced_unwind;
#else
struct ForcedUnwind {};
#endif

// __cxa_eh_globals: a C++ runtime's record of one thread's exceptions.
struct ExceptionGlobals {
  void* caught;
  int uncaught;
};
inline ExceptionGlobals* own_exception_globals() {
  return reinterpret_cast<ExceptionGlobals*>(abi::__cxa_get_globals());
}

// Within a catch (...): the exception as a std::exception, even if another copy of the C++ runtime, or another
// implementation of it, has thrown it. Null if its type does not derive from std::exception.
[[gnu::cold]] const std::exception* caught_std_exception();

}  // namespace dlgraft
