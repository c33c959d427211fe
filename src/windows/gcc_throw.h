// What MinGW's `throw` raises.
#pragma once

#include "base/units.h"
#include "windows/exception_record.h"
#include "windows/memory.h"

namespace dlgraft::windows {

inline constexpr uint32_t gcc_exception_code = 0x20474343;

// _Unwind_Exception. The thrown object follows it, and the C++ library's own header comes before it.
struct GccUnwindHeader {
  // Null for any other exception.
  static GccUnwindHeader* of(const ExceptionRecord& record, const Memory& memory) {
    if (!record.is(gcc_exception_code, 1) || !memory.read<GccUnwindHeader>(record.parameters[0])) return nullptr;
    return pointer_to<GccUnwindHeader>(Address(record.parameters[0]));
  }

  uint64_t language;
  uint64_t release;  // void (int reason, GccUnwindHeader*)
  uint64_t stop_function;
  // After each destructor, libgcc starts the unwind anew, to this target.
  uint64_t target_frame;
  uint64_t target_pc;
  uint64_t unused[3];
};

}  // namespace dlgraft::windows
