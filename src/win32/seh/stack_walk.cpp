#include "win32/seh/stack_walk.h"

#include "runtime/fatal.h"
#include "win32/export.h"
#include "win32/seh/host_frames.h"
#include "win32/thread.h"

namespace dlgraft::win32::seh {

void StackWalk::continue_at(const Continuation& continuation) {
  next_ = continuation;
  frame_.caller = *continuation.context;
  after_host_ = false;
}

bool StackWalk::next() {
  Frame& frame = frame_;
  frame.context = frame.caller;
  frame.interrupted = next_.interrupted;
  frame.collided = next_.collided;
  frame.scope_index = next_.scope_index != nullptr ? *next_.scope_index : 0;
  frame.unwound = {};
  next_ = {};

  const uint64_t pc = frame.context.pc;
  frame.marker = frame.interrupted ? nullptr : Marker::of_frame(frame.context, stack_);
  frame.code = find_code(pc - (frame.interrupted ? 0 : arch::windows::call_distance));
  frame.called_host = frame.code && after_host_;
  after_host_ = false;
  if (frame.marker != nullptr && frame.marker->continuation.context != nullptr) {
    continue_at(frame.marker->continuation);
    return true;
  }

  if (frame.code) {
    end_ = End::damaged;
    if (!unwind_windows_frame()) return false;
  } else {
    const HostStep step = unwind_host_frame(pc - (frame.interrupted ? 0 : 1), stack_, frame.caller);
    end_ = step == HostStep::outermost ? End::outermost : End::unknown_code;
    if (step == HostStep::done) {
      after_host_ = !is_runtime_code(pc) || arch::wraps_host_callback(pc);
    } else {
      // A call through a bad pointer has left nothing but its return address.
      frame.caller = frame.context;
      if (!frame.interrupted || !unwind_leaf(stack_, frame.caller)) return false;
    }
  }
  // So that every walk ends.
  return frame.caller.sp() > frame.context.sp() ||
         (frame.caller.sp() == frame.context.sp() && frame.interrupted && !next_.interrupted);
}

bool StackWalk::unwind_windows_frame() {
  Frame& frame = frame_;
  const WindowsCode& code = *frame.code;
  if (code.function == nullptr) return unwind_leaf(stack_, frame.caller);
  const auto rva = static_cast<uint32_t>(frame.context.pc - code.image.base()) -
                   (frame.interrupted ? 0 : arch::windows::call_distance);
  const auto unwound = unwind_function(code.tables(), *code.function, rva, stack_, frame.caller);
  if (!unwound || (unwound->handler_phases != 0 && !code.image.code_at(unwound->handler))) return false;
  frame.unwound = *unwound;
  frame.caller.pc = arch::without_signature(frame.caller.pc);
  next_.interrupted = unwound->caller_interrupted;
  return true;
}

HandlerCall::HandlerCall(const Frame& frame, Context& shown) : registers_(frame.context) {
  const ImageMemory& image = frame.code->image;
  dispatcher = {
      .pc = frame.context.pc,
      .image_base = image.base(),
      .function = frame.code->function,
      .establisher = frame.unwound.establisher,
      .target_pc = 0,
      .context = &shown,
      .handler = reinterpret_cast<FrameHandler>(image.base() + frame.unwound.handler),
      .handler_data = image.base() + frame.unwound.handler_data,
      .history_table = nullptr,
      .scope_index = frame.scope_index,
      .pc_is_return_address = !frame.interrupted,
      .registers = &registers_,
  };
}

Disposition HandlerCall::run(ExceptionRecord& record, Context& context) {
  return call_dll(dispatcher.handler, &record, dispatcher.establisher, &context, &dispatcher);
}

uint64_t run_funclet(Address code, uint64_t argument, uint64_t establisher, const arch::FuncletRegisters* registers) {
  arch::restore_teb_register(&current_teb());
  return arch::call_funclet(code, argument, establisher, registers);
}

void step_to_caller(Context& context) {
  if (unwind_host_frame(context.pc - 1, LiveMemory::with_stack(), context) != HostStep::done) {
    runtime::fatal_error("a DLL uses exceptions, but dlgraft was linked without its own unwind tables");
  }
}

// It reports the frames of Windows code alone.
WIN32_EXPORT(kernel32, WORD, RtlCaptureStackBackTrace, (DWORD skip, DWORD room, uint64_t* addresses, DWORD* hash)) {
  Context here;
  arch::win32_capture_context(&here);
  WORD count = 0;
  DWORD sum = 0;
  for (StackWalk walk({&here}); count < std::min<DWORD>(room, UINT16_MAX) && walk.next();) {
    if (!walk.frame().code) continue;
    if (skip > 0) {
      --skip;
    } else {
      sum += static_cast<DWORD>(addresses[count++] = walk.frame().context.pc);
    }
  }
  if (hash != nullptr) *hash = sum;
  return count;
}

WIN32_EXPORT_RAW(kernel32, RtlCaptureContext, &arch::win32_capture_context);
WIN32_EXPORT_RAW(kernel32, __chkstk, &arch::win32_probe_stack);
WIN32_EXPORT_RAW(crt, __chkstk, &arch::win32_probe_stack);

}  // namespace dlgraft::win32::seh
