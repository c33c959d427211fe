// The codes of Windows' exceptions.
#pragma once

#include <cstdint>

#define DLGRAFT_EXCEPTION_CODES(X)        \
  X(DATATYPE_MISALIGNMENT, 0x80000002)    \
  X(BREAKPOINT, 0x80000003)               \
  X(SINGLE_STEP, 0x80000004)              \
  X(LONGJUMP, 0x80000026)                 \
  X(UNWIND_CONSOLIDATE, 0x80000029)       \
  X(ACCESS_VIOLATION, 0xc0000005)         \
  X(IN_PAGE_ERROR, 0xc0000006)            \
  X(NO_MEMORY, 0xc0000017)                \
  X(ILLEGAL_INSTRUCTION, 0xc000001d)      \
  X(NONCONTINUABLE_EXCEPTION, 0xc0000025) \
  X(INVALID_DISPOSITION, 0xc0000026)      \
  X(UNWIND, 0xc0000027)                   \
  X(BAD_STACK, 0xc0000028)                \
  X(INVALID_UNWIND_TARGET, 0xc0000029)    \
  X(FLOAT_DIVIDE_BY_ZERO, 0xc000008e)     \
  X(FLOAT_INEXACT_RESULT, 0xc000008f)     \
  X(FLOAT_INVALID_OPERATION, 0xc0000090)  \
  X(FLOAT_OVERFLOW, 0xc0000091)           \
  X(FLOAT_UNDERFLOW, 0xc0000093)          \
  X(INTEGER_DIVIDE_BY_ZERO, 0xc0000094)   \
  X(INTEGER_OVERFLOW, 0xc0000095)         \
  X(PRIVILEGED_INSTRUCTION, 0xc0000096)   \
  X(STACK_OVERFLOW, 0xc00000fd)           \
  X(BAD_FUNCTION_TABLE, 0xc00000ff)       \
  X(STACK_BUFFER_OVERRUN, 0xc0000409)     \
  X(ASSERTION_FAILURE, 0xc0000420)        \
  X(FAIL_FAST_EXCEPTION, 0xc0000602)

namespace dlgraft::windows::status {

#define DLGRAFT_DEFINE_CODE(name, value) inline constexpr uint32_t name = value;
DLGRAFT_EXCEPTION_CODES(DLGRAFT_DEFINE_CODE)
#undef DLGRAFT_DEFINE_CODE

// The first parameter of an access violation.
enum Access : uint8_t { reading = 0, writing = 1, executing = 8 };

}  // namespace dlgraft::windows::status
