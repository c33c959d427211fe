// The signals that mean the same Windows exception on every architecture.
#pragma once

#include <csignal>

#include "win32/arch/windows_exceptions.h"
#include "win32/arch/windows_status.h"

namespace dlgraft::arch {

// For SIGSEGV and SIGBUS.
inline HardwareException memory_exception(const siginfo_t& info, status::Access access) {
  constexpr uint64_t end_of_file = 0xc0000011;
  const uint64_t address = address_of(info.si_addr).value;
  if (info.si_signo == SIGSEGV) return {status::ACCESS_VIOLATION, 2, {access, address}};
  if (info.si_code == BUS_ADRALN) return {status::DATATYPE_MISALIGNMENT};
  return {status::IN_PAGE_ERROR, 3, {access, address, end_of_file}};
}

// For SIGFPE.
inline HardwareException arithmetic_exception(const siginfo_t& info) {
  switch (info.si_code) {
    case FPE_INTDIV:
      return {status::INTEGER_DIVIDE_BY_ZERO};
    case FPE_INTOVF:
      return {status::INTEGER_OVERFLOW};
    case FPE_FLTDIV:
      return {status::FLOAT_DIVIDE_BY_ZERO};
    case FPE_FLTOVF:
      return {status::FLOAT_OVERFLOW};
    case FPE_FLTUND:
      return {status::FLOAT_UNDERFLOW};
    case FPE_FLTRES:
      return {status::FLOAT_INEXACT_RESULT};
    default:
      return {status::FLOAT_INVALID_OPERATION};
  }
}

}  // namespace dlgraft::arch
