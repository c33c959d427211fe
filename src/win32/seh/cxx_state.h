// What vcruntime keeps for each thread about the C++ exceptions that it is handling.
#pragma once

#include "base/function_ref.h"
#include "win32/kernel32/fibers.h"
#include "win32/seh/msvc_exception.h"
#include "win32/thread.h"

namespace dlgraft::win32::seh {

// FRAMEINFO: an exception object that a running catch block holds.
struct CaughtObject {
  uint64_t object;
  CaughtObject* outer;
};

struct CxxState : FiberState<CxxState> {
  using Handler = void(WINAPI*)();
  using Translator = void(WINAPI*)(DWORD code, ExceptionPointers*);

  ExceptionRecord* current_exception = nullptr;  // of the innermost catch block
  Context* current_context = nullptr;
  int uncaught_count = 0;
  CaughtObject* innermost_caught = nullptr;
  Handler terminate_handler = nullptr;
  Handler unexpected_handler = nullptr;
  Translator translator = nullptr;

  void hold(CaughtObject& caught, uint64_t object);
  void release(const CaughtObject& caught);
  bool holds(uint64_t object) const;
};

// Calls the thread's terminate handler, then ends in a fatal error.
[[noreturn]] void terminate();
// A C++ exception that leaves `body` terminates. `if_left` runs if any other does.
void call_without_throwing(
    FunctionRef<void()> body, FunctionRef<void()> if_left = [] {});
// Destroys the record's C++ object, if it has one that no catch block holds.
void destroy_unless_caught(const ExceptionRecord& record);

}  // namespace dlgraft::win32::seh
