// The structures that Windows hands to exception handlers.
#pragma once

#include "win32/arch/windows_exceptions.h"
#include "win32/arch/windows_status.h"
#include "win32/types.h"
#include "windows/exception_record.h"

namespace dlgraft::win32::seh {

namespace status = arch::status;
using arch::windows::Context;
using arch::windows::JumpBuffer;
using arch::windows::RuntimeFunction;

enum ExceptionFlag : DWORD {
  noncontinuable = 0x01,
  unwinding = 0x02,
  exit_unwind = 0x04,
  nested_call = 0x10,
  target_unwind = 0x20,
  collided_unwind = 0x40,
};

using windows::ExceptionRecord;

// EXCEPTION_POINTERS.
struct ExceptionPointers {
  ExceptionRecord* record;
  Context* context;
};

// What a filter answers.
inline constexpr LONG continue_execution = -1;
inline constexpr LONG continue_search = 0;
inline constexpr LONG execute_handler = 1;

// What a frame's handler answers.
enum class Disposition : int32_t { continue_execution, continue_search, nested_exception, collided_unwind };

struct DispatcherContext;
using FrameHandler = Disposition(WINAPI*)(ExceptionRecord*, uint64_t establisher, Context*, DispatcherContext*);

// DISPATCHER_CONTEXT. On x64 it ends with scope_index.
struct DispatcherContext {
  uint64_t pc;
  uint64_t image_base;
  const RuntimeFunction* function;
  uint64_t establisher;
  uint64_t target_pc;
  Context* context;
  FrameHandler handler;
  uint64_t handler_data;
  void* history_table;
  DWORD scope_index;  // the handler's own note of how far it has come in this frame
  BOOLEAN pc_is_return_address;
  const arch::FuncletRegisters* registers;

  uint32_t rva_of(uint64_t address) const { return static_cast<uint32_t>(address - image_base); }
  // What to look up in a table of scopes. On ARM64 it is the call's last byte, since clang ends a range one byte into
  // the next instruction.
  uint32_t current_rva() const { return rva_of(pc) - (pc_is_return_address != 0 && arch::windows::call_distance != 0); }
};

}  // namespace dlgraft::win32::seh
