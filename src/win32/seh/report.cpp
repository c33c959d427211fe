#include "win32/seh/report.h"

#include "pe/symbols.h"
#include "runtime/fatal.h"
#include "win32/loader.h"
#include "win32/seh/catcher.h"
#include "win32/seh/faults.h"
#include "win32/seh/host_frames.h"
#include "win32/seh/live_memory.h"
#include "win32/seh/stack_walk.h"
#include "win32/thread.h"
#include "windows/describe_exception.h"

namespace dlgraft::win32::seh {
namespace {

// For code of a DLL that a report can do without.
class IgnoringExceptions final : public Catcher {
  void on_search(Raised& raised) override { take(raised.record); }
};

std::string describe(const ExceptionRecord& record) {
  return windows::describe_exception(record, LiveMemory(), [](uint64_t what, uint64_t object) {
    uint64_t text = 0;
    if (!module_at(what) && !is_runtime_code(what)) return text;
    IgnoringExceptions().call([&] { text = call_dll(reinterpret_cast<uint64_t(WINAPI*)(uint64_t)>(what), object); });
    return text;
  });
}

void append_location(std::string& text, const Frame& frame) {
  if (frame.code->path.empty()) {
    append(text, "\n  at ", Hex{frame.context.pc}, " (generated code)");
  } else {
    append(text, "\n  at ", Untrusted{file_name_of(frame.code->path)}, "+",
           Hex{frame.context.pc - frame.code->image.base()});
    if (const pe::Image* image = loader().image(pointer_to(Address(frame.code->image.base()))))
      text += pe::nearest_export(*image, LinkAddress(frame.context.pc - frame.code->image.base()));
  }
}

std::string backtrace(const Continuation& origin) {
  constexpr size_t most_frames = 40;
  std::string text;
  size_t count = 0;
  StackWalk walk(origin);
  const Frame& frame = walk.frame();
  while (walk.next()) {
    if (!frame.code || ++count > most_frames) continue;
    if (frame.called_host) text += "\n  through a callback of the host";
    append_location(text, frame);
  }
  if (count > most_frames) append(text, "\n  and ", count - most_frames, " more frames");
  if (walk.end() == StackWalk::End::damaged) {
    append_location(text, frame);
    text += ", whose unwind data or stack is damaged";
  }
  return text;
}

[[noreturn]] void fail_with(const std::string& message) {
  notice_resumption(0);  // the handler may leave by longjmp
  runtime::fatal_error(message);
}

}  // namespace

std::string report_exception(const ExceptionRecord& record, const Continuation& origin) {
  return describe(record) + backtrace(origin);
}

void fail_unhandled(const ExceptionRecord& record, const Continuation& origin) {
  fail_with("unhandled " + report_exception(record, origin));
}

void fail_fast(const ExceptionRecord& record, const Continuation& origin) {
  fail_with("a DLL ends the process with " + report_exception(record, origin));
}

void fail_with_backtrace(std::string_view cause, const ExceptionRecord* handled) {
  Context here;
  arch::win32_capture_context(&here);
  const ExceptionRecord* exception = nullptr;
  for (StackWalk walk({&here}); exception == nullptr && walk.next();) {
    const Marker* marker = walk.frame().marker;
    if (marker == nullptr || marker->exception == nullptr) continue;
    exception = marker->exception->cause != nullptr ? marker->exception->cause : marker->exception;
    if (exception->code == status::LONGJUMP) exception = nullptr;
  }
  if (exception == nullptr) exception = handled;
  fail_with(concat(cause, exception != nullptr ? " after " + describe(*exception) : "", backtrace({&here})));
}

}  // namespace dlgraft::win32::seh
