#include "win32/seh/dispatch.h"

#include <algorithm>

#include "win32/export.h"
#include "win32/seh/guard.h"
#include "win32/seh/process_handlers.h"
#include "win32/seh/report.h"
#include "win32/seh/stack_walk.h"

namespace dlgraft::win32::seh {
namespace {

// True if a handler wants to go on. One that takes the exception does not return.
bool search_frames(Raised& raised, Marker& dispatcher) {
  ExceptionRecord& record = raised.record;
  uint64_t nested_until = 0;
  bool reached_host = false;
  StackWalk walk(raised.origin);
  while (walk.next()) {
    Frame& frame = walk.frame();
    // The host's code expects no exception, so the DLL frames beyond it cannot catch this one.
    reached_host = reached_host || frame.called_host;
    if (frame.marker != nullptr) {
      frame.marker->on_search(raised);
      nested_until = std::max(nested_until, frame.marker->searched_frame);
      if (nested_until != 0) record.flags |= nested_call;
    }
    if (reached_host || (frame.unwound.handler_phases & arch::search_phase) == 0) continue;

    Context shown = frame.caller;  // handlers use it as scratch space
    HandlerCall call(frame, shown);
    dispatcher.searched_frame = frame.unwound.establisher;
    const Disposition answer = call.run(record, raised.context);
    dispatcher.searched_frame = 0;
    if (frame.unwound.establisher == nested_until) {
      record.flags &= ~nested_call;
      nested_until = 0;
    }
    if (answer == Disposition::continue_execution) {
      if (record.has(noncontinuable)) raise_status(status::NONCONTINUABLE_EXCEPTION, &record);
      return true;
    }
    if (answer != Disposition::continue_search) raise_status(status::INVALID_DISPOSITION, &record);
  }
  if (walk.end() != StackWalk::End::outermost) {
    if (Marker* guard = innermost_guard()) guard->on_search(raised);
  }
  return false;
}

[[noreturn]] void raise_at(ExceptionRecord& record, Context& context) {
  record.address = context.pc;
  if (!dispatch(record, context, false)) fail_unhandled(record, {&context});
  resume(context);
}

[[gnu::noinline]] WINAPI void raise_record(ExceptionRecord* record) {
  Context context{};
  capture_caller(context);
  raise_at(*record, context);
}

}  // namespace

bool dispatch(ExceptionRecord& record, Context& context, bool interrupted) {
  const Context origin = context;
  Raised raised{record, context, {&origin, interrupted}};
  ExceptionPointers pointers{&record, &context};
  Marker dispatcher;
  dispatcher.continuation = raised.origin;
  dispatcher.exception = &record;
  bool continues = false;
  dispatcher.call([&] {
    continues = call_vectored_handlers(pointers) || search_frames(raised, dispatcher) ||
                (call_top_level_filter(pointers) == continue_execution && !record.has(noncontinuable));
    if (continues) call_continue_handlers(pointers);
  });
  if (!continues) context = origin;
  return continues;
}

[[gnu::noinline]] WINAPI void raise_exception(DWORD code, DWORD flags, DWORD parameter_count,
                                              const uint64_t* parameters) {
  ExceptionRecord record{.code = code, .flags = flags & noncontinuable};
  record.parameter_count = parameters != nullptr ? std::min(parameter_count, ExceptionRecord::most_parameters) : 0;
  std::copy_n(parameters, record.parameter_count, record.parameters);
  Context context{};
  capture_caller(context);
  raise_at(record, context);
}

[[gnu::noinline]] void raise_status(DWORD code, ExceptionRecord* cause) {
  ExceptionRecord record{.code = code, .flags = noncontinuable, .cause = cause};
  Context context{};
  arch::win32_capture_context(&context);
  record.address = context.pc;
  dispatch(record, context, false);
  fail_unhandled(record, {&context});
}

WIN32_EXPORT_RAW(kernel32, RaiseException, &raise_exception);
WIN32_EXPORT_RAW(kernel32, RtlRaiseException, &raise_record);

WIN32_EXPORT(kernel32, void, RtlRaiseStatus, (NTSTATUS code)) { raise_status(code); }

// No handler sees it.
WIN32_EXPORT(kernel32, void, RaiseFailFastException, (const ExceptionRecord* record, const Context*, DWORD)) {
  Context here;
  arch::win32_capture_context(&here);
  fail_fast(record != nullptr ? *record : ExceptionRecord{.code = status::FAIL_FAST_EXCEPTION}, {&here});
}

}  // namespace dlgraft::win32::seh
