// signal, abort and assert. These signals are the C runtime's own: the host's never reach their handlers.
#include "base/text.h"
#include "os/system.h"
#include "os/thread.h"
#include "win32/crt/callbacks.h"
#include "win32/crt/exports.h"
#include "win32/crt/text.h"
#include "win32/crt/thread_state.h"
#include "win32/seh/report.h"

namespace dlgraft::win32::crt {
namespace {

enum Signal : int {
  interrupt = 2,
  illegal_instruction = 4,
  posix_abort = 6,
  floating_point = 8,
  segmentation = 11,
  terminate = 15,
  control_break = 21,
  aborted = 22,
};

SignalHandler ignoring() { return reinterpret_cast<SignalHandler>(1); }
SignalHandler signal_error() { return reinterpret_cast<SignalHandler>(-1); }

constinit os::Mutex handlers_mutex;
constinit std::array<SignalHandler, 4> process_handlers{};
constinit std::atomic<uint32_t> abort_behavior{3};
constinit std::atomic<int> error_mode{0};

SignalHandler* handler_slot(int signal) {
  switch (signal) {
    case illegal_instruction:
      return &this_thread().fault_handlers[0];
    case floating_point:
      return &this_thread().fault_handlers[1];
    case segmentation:
      return &this_thread().fault_handlers[2];
    case interrupt:
      return &process_handlers[0];
    case terminate:
      return &process_handlers[1];
    case control_break:
      return &process_handlers[2];
    case posix_abort:
    case aborted:
      return &process_handlers[3];
    default:
      return nullptr;
  }
}

// A handler serves once. Null stands for the default action.
SignalHandler take_handler(SignalHandler& slot) {
  SignalHandler handler = nullptr;
  {
    const os::Locked locked(handlers_mutex);
    if (slot == ignoring()) return slot;
    handler = std::exchange(slot, nullptr);
  }
  return is_still_loaded(handler) ? handler : nullptr;
}

void call_abort_handler() {
  const SignalHandler handler = take_handler(*handler_slot(aborted));
  if (handler != nullptr && handler != ignoring()) call_dll(handler, aborted);
}

template <typename Char>
[[noreturn]] void assertion_failed(const Char* expression, const Char* file, uint32_t line) {
  call_abort_handler();
  seh::fail_with_backtrace(concat("an assertion failed in a DLL: ", Untrusted{narrow(expression)}, ", file ",
                                  Untrusted{narrow(file)}, ", line ", line));
}

}  // namespace

WIN32_EXPORT(crt, SignalHandler, signal, (int signal, SignalHandler handler)) {
  SignalHandler* slot = handler_slot(signal);
  if (slot == nullptr || handler == signal_error()) return rejected(signal_error());
  const os::Locked locked(handlers_mutex);
  return std::exchange(*slot, handler);
}

WIN32_EXPORT(crt, int, raise, (int signal)) {
  SignalHandler* slot = handler_slot(signal);
  if (slot == nullptr) return rejected(-1);
  const SignalHandler handler = take_handler(*slot);
  if (handler == nullptr) os::end_process_at_once(3);
  if (handler != ignoring()) call_dll(handler, signal);
  return 0;
}

WIN32_EXPORT(crt, void, abort, ()) {
  call_abort_handler();
  seh::fail_with_backtrace("a DLL called abort()");
}

CRT_EXPORT_PAIR(_assert, _wassert, assertion_failed);

// These two choose between message boxes, crash reports and stderr. Here the host's fatal-error handler decides.
WIN32_EXPORT(crt, uint32_t, _set_abort_behavior, (uint32_t flags, uint32_t mask)) {
  return abort_behavior.exchange((abort_behavior & ~mask) | (flags & mask));
}

WIN32_EXPORT(crt, int, _set_error_mode, (int mode)) {
  constexpr int report_only = 3;
  if (mode < 0 || mode > report_only) return rejected(-1);
  return mode == report_only ? error_mode.load() : error_mode.exchange(mode);
}

}  // namespace dlgraft::win32::crt
