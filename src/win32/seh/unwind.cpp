#include "win32/seh/unwind.h"

#include "win32/export.h"
#include "win32/seh/dispatch.h"
#include "win32/seh/guard.h"
#include "win32/seh/stack_walk.h"
#include "win32/thread.h"

namespace dlgraft::win32::seh {
namespace {

const JumpBuffer* jump_buffer_of(const ExceptionRecord& record) {
  return record.is(status::LONGJUMP, 1) ? pointer_to<JumpBuffer>(Address(record.parameters[0])) : nullptr;
}

class Unwinder : public Marker {
 public:
  Unwinder(ExceptionRecord& record, const UnwindTarget& target, const Context& start)
      : record_(record), target_(target), jump_(jump_buffer_of(record)), walk_({&start}) {
    exception = &record;
  }

  // False if the target is not among the frames that can be walked.
  bool run() {
    for (Frame& frame = walk_.frame(); walk_.next();) {
      const bool is_target = is_the_target(frame);
      if (!is_target && is_beyond_target(frame)) break;
      if (frame.marker != nullptr) {
        if (is_target) arrive_at(*frame.marker);
        pass(*frame.marker);
      } else if ((frame.unwound.handler_phases & arch::unwind_phase) != 0) {
        call_handler(frame, is_target);
      }
      if (is_target) return true;
    }
    // A guarded call is reached even past code that has no unwind tables.
    Marker* guard = innermost_guard();
    if (guard != nullptr && guard->as_target() == target_.frame) arrive_at(*guard);
    return false;
  }

  Context& context() { return walk_.frame().context; }

 private:
  bool is_the_target(const Frame& frame) const {
    if (frame.marker != nullptr) return frame.marker->as_target() == target_.frame;
    if (!frame.code || frame.code->function == nullptr) return false;
    // Compilers disagree on what to give setjmp as the frame, but its stack pointer tells.
    if (jump_ != nullptr && frame.context.sp() <= jump_->sp && jump_->sp < frame.caller.sp()) return true;
    return frame.unwound.establisher == target_.frame;
  }

  bool is_beyond_target(const Frame& frame) const {
    // No search goes past a guarded call, so only a jump can have its target there.
    if (jump_ == nullptr && frame.marker != nullptr && frame.marker == innermost_guard()) return true;
    const uint64_t target = jump_ != nullptr ? jump_->sp : target_.frame;
    const uint64_t reached = jump_ != nullptr || !frame.code ? frame.context.sp() : frame.unwound.establisher;
    return reached > target && are_on_thread_stack(reached, target);
  }

  void call_handler(Frame& frame, bool is_target) {
    HandlerCall call(frame, frame.context);
    call.dispatcher.target_pc = target_.pc;
    frame.context.result() = target_.result;
    record_.flags &= ~(target_unwind | collided_unwind);
    if (is_target) record_.flags |= target_unwind;
    if (frame.collided) record_.flags |= collided_unwind;
    // An exception from the handler goes on from this frame, and from as far as the handler had come.
    continuation = {&frame.context, frame.interrupted, &call.dispatcher.scope_index, true};
    if (call.run(record_, frame.context) != Disposition::continue_search) {
      continuation = {&frame.caller};
      raise_status(status::INVALID_DISPOSITION, &record_);
    }
    continuation = {};
  }

  void pass(Marker& marker) {
    continuation = marker.continuation.context != nullptr ? marker.continuation : Continuation{&walk_.frame().caller};
    marker.on_unwind();
    continuation = {};
  }

  [[noreturn]] void arrive_at(Marker& marker) {
    Context at_marker = context();
    at_marker.sp() = marker.frame();
    at_marker.pc = address_of(arch::win32_marked_return).value;
    continuation = {&at_marker};
    marker.on_arrival();
    marker.return_from_call(at_marker);
  }

  ExceptionRecord& record_;
  const UnwindTarget& target_;
  const JumpBuffer* jump_;
  StackWalk walk_;
};

// Calls the function that a record names, as if from the frame of `context`. It answers where that frame goes on.
uint64_t call_consolidated(ExceptionRecord& record, const Context& context) {
  constexpr size_t registers_parameter = 10;
  const arch::FuncletRegisters registers(context);
  if (!std::is_empty_v<arch::FuncletRegisters> && record.parameter_count > registers_parameter &&
      record.parameters[registers_parameter] == UINT64_MAX) {
    record.parameters[registers_parameter] = address_of(&registers).value;
  }
  Marker consolidation;
  consolidation.continuation = {&context};
  uint64_t pc = 0;
  consolidation.call(
      [&] { pc = call_dll(reinterpret_cast<uint64_t(WINAPI*)(ExceptionRecord*)>(record.parameters[0]), &record); });
  return pc;
}

[[noreturn]] void restore_context(Context& context, ExceptionRecord* record) {
  if (record != nullptr && record->is(status::UNWIND_CONSOLIDATE, 1)) context.pc = call_consolidated(*record, context);
  if (const JumpBuffer* jump = record != nullptr ? jump_buffer_of(*record) : nullptr) jump->restore_into(context);
  resume(context);
}

void unwind_with_any_record(uint64_t frame, uint64_t pc, ExceptionRecord* record, uint64_t result) {
  ExceptionRecord own{.code = status::UNWIND};
  unwind_to(record != nullptr ? *record : own, {frame, pc, result});
}

void long_jump(const JumpBuffer* buffer, int value) {
  const uint64_t result = static_cast<uint32_t>(value != 0 ? value : 1);
  ExceptionRecord record{.code = status::LONGJUMP, .parameter_count = 1, .parameters = {address_of(buffer).value}};
  if (buffer->frame != 0) unwind_to(record, {buffer->frame, buffer->pc, result});
  Context context;
  arch::win32_capture_context(&context);
  context.result() = result;
  restore_context(context, &record);
}

}  // namespace

void unwind_frames(ExceptionRecord& record, const UnwindTarget& target, Context& reached) {
  record.flags = (record.flags & ~nested_call) | unwinding | (target.frame == 0 ? exit_unwind : DWORD{0});
  arch::win32_capture_context(&reached);
  Unwinder unwinder(record, target, reached);
  unwinder.call([&] {
    if (unwinder.run()) {
      reached = unwinder.context();
    } else if (jump_buffer_of(record) == nullptr) {  // which holds all that a jump needs
      unwinder.continuation = {&unwinder.context()};
      raise_status(status::INVALID_UNWIND_TARGET, &record);
    }
  });
}

void unwind_to(ExceptionRecord& record, const UnwindTarget& target) {
  Context context;
  unwind_frames(record, target, context);
  context.result() = target.result;
  if (record.code != status::UNWIND_CONSOLIDATE) context.pc = target.pc;
  restore_context(context, &record);
}

WIN32_EXPORT_AS(kernel32, RtlUnwind, unwind_with_any_record);
// Its further arguments, room for a context and a cache, are not needed.
WIN32_EXPORT_AS(kernel32, RtlUnwindEx, unwind_with_any_record);

WIN32_EXPORT(kernel32, void, RtlRestoreContext, (const Context* context, ExceptionRecord* record)) {
  Context copy = *context;
  restore_context(copy, record);
}

// For a jump out of a __try block that has a __finally.
WIN32_EXPORT(crt, void, _local_unwind, (uint64_t frame, uint64_t pc)) { unwind_with_any_record(frame, pc, nullptr, 0); }
WIN32_EXPORT_AS(kernel32, _local_unwind, api__local_unwind);

WIN32_EXPORT_RAW(crt, setjmp, &arch::win32_set_jump);
WIN32_EXPORT_RAW(crt, _setjmp, &arch::win32_set_jump);
WIN32_EXPORT_RAW(crt, _setjmpex, &arch::win32_set_jump);
WIN32_EXPORT_RAW(crt, __intrinsic_setjmp, &arch::win32_set_jump);
WIN32_EXPORT_RAW(crt, __intrinsic_setjmpex, &arch::win32_set_jump);
WIN32_EXPORT_AS(crt, longjmp, long_jump);
WIN32_EXPORT_RAW(kernel32, _setjmp, &arch::win32_set_jump);
WIN32_EXPORT_RAW(kernel32, _setjmpex, &arch::win32_set_jump);
WIN32_EXPORT_AS(kernel32, longjmp, long_jump);

}  // namespace dlgraft::win32::seh
