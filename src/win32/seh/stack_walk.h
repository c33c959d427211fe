// The calling thread's frames, from the newest to the oldest: those of DLLs, of the runtime and of the host.
#pragma once

#include "win32/seh/function_tables.h"
#include "win32/seh/marker.h"

namespace dlgraft::win32::seh {

struct Frame {
  Context context;
  Context caller;
  std::optional<WindowsCode> code;  // nothing for ELF code
  arch::UnwoundFrame unwound;
  Marker* marker = nullptr;
  bool interrupted = false;
  bool collided = false;
  bool called_host = false;  // Windows code whose callee is a function of the host, not of the runtime
  DWORD scope_index = 0;
};

class StackWalk : Pinned {
 public:
  enum class End : uint8_t {
    outermost,     // the thread's first frame
    unknown_code,  // nothing tells how to go on
    damaged,       // frame() is Windows code whose tables, or whose stack, make no sense
  };

  explicit StackWalk(const Continuation& start) { continue_at(start); }

  // False at the end.
  bool next();
  Frame& frame() { return frame_; }
  End end() const { return end_; }

 private:
  void continue_at(const Continuation& continuation);
  bool unwind_windows_frame();

  const LiveMemory stack_ = LiveMemory::with_stack();
  Frame frame_;
  Continuation next_;
  bool after_host_ = false;
  End end_ = End::outermost;
};

// One call of a frame's handler.
class HandlerCall : Pinned {
 public:
  // `shown` is the context that the handler finds in its DispatcherContext.
  HandlerCall(const Frame& frame, Context& shown);

  Disposition run(ExceptionRecord& record, Context& context);

  DispatcherContext dispatcher;

 private:
  arch::FuncletRegisters registers_;
};

// Calls a filter, a __finally block, a destructor or a catch block of the function whose frame is `establisher`.
uint64_t run_funclet(Address code, uint64_t argument, uint64_t establisher, const arch::FuncletRegisters* registers);

void step_to_caller(Context& context);
// The context of the caller of the function in which this stands, which must not be inlined.
[[gnu::always_inline]] inline void capture_caller(Context& context) {
  arch::win32_capture_context(&context);
  step_to_caller(context);
}

}  // namespace dlgraft::win32::seh
