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

// What a catch sees of a thread's cancellation, which it must let pass. Only libstdc++ tells that from an exception.
#ifdef __GLIBCXX__
using ForcedUnwind = abi::__forced_unwind;
#else
struct ForcedUnwind {};
#endif

// A C++ runtime has one for each thread.
struct ExceptionGlobals {
  void* caught;
  int uncaught;
};
inline ExceptionGlobals* own_exception_globals() {
  return reinterpret_cast<ExceptionGlobals*>(abi::__cxa_get_globals());
}

// Within a catch (...): the exception as a std::exception, though another copy or make of the runtime has thrown it.
// Null if it is none.
[[gnu::cold]] const std::exception* caught_std_exception();

}  // namespace dlgraft
