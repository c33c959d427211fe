// Suspending and terminating threads. One that is running is stopped by a signal, and waits in the handler.
#include "os/thread_facts.h"
#include "win32/arch/windows_exceptions.h"
#include "win32/kernel32/deadlines.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/thread_object.h"
#include "win32/loader.h"
#include "win32/os/scheduling.h"

namespace dlgraft::win32 {
namespace {

using arch::windows::Context;

constexpr DWORD failed = 0xffffffff, MAXIMUM_SUSPEND_COUNT = 127;
constexpr uint32_t context_has_control = 1, context_has_integers = 2;

// One thread at a time asks another to stop.
constinit os::Mutex asking;
constinit ThreadObject* asked = nullptr;
constinit std::atomic<uint32_t> asked_id{0};
constinit os::FutexWord count_before{0};

void stop_here(void* signal_context) {
  // A signal that was blocked may come after its sender has given up.
  if (uint32_t own = os::kernel_thread_id(); !asked_id.compare_exchange_strong(own, 0)) return;
  ThreadObject& thread = *asked;
  thread.signal_context = signal_context;
  count_before = thread.suspend_count++;
  os::futex_wake_all(count_before);
  thread.wait_until_resumed();
  thread.signal_context = nullptr;
}

// Gives the count as it was.
DWORD stop(ThreadObject& thread) {
  asked = &thread;
  count_before = failed;
  asked_id = thread.id();
  const bool sent = static_cast<bool>(os::interrupt_thread(thread.id(), stop_here));
  // The thread may have ended, or may block the signal.
  for (int waits = 0; sent && waits < 1000 && count_before == failed; ++waits) {
    if (!os::futex_wait(count_before, failed, deadline_after(10)) && asked_id != 0 && !os::is_running(thread.id()))
      break;
  }
  if (asked_id.exchange(0) != 0) return failure(ERROR_ACCESS_DENIED, failed);
  while (count_before == failed) os::futex_wait(count_before, failed);
  return count_before;
}

Context context_of(const ThreadObject& stopped) {
  Context context{};
  arch::context_from_signal(stopped.signal_context, context);
  return context;
}

bool is_in_dll(const Context& context) { return has_loader() && loader().module_at(Address(context.pc)); }

// Where it is busy in the runtime or in libc it may hold a lock that the caller needs next, so it is let go again
// until it is found in a DLL, or asleep.
DWORD stop_at_safe_place(ThreadObject& thread) {
  uint64_t pc_before = 0;
  for (int attempts_left = 200;; --attempts_left) {
    const bool was_asleep = os::is_asleep(thread.id());
    if (const DWORD count = stop(thread); count != 0 || attempts_left == 0) return count;
    const Context context = context_of(thread);
    if (is_in_dll(context) || (was_asleep && context.pc == pc_before)) return 0;
    pc_before = context.pc;
    thread.resume();
    os::sleep_ns(100'000);
  }
}

BOOL with_registers(HANDLE handle, FunctionRef<bool(ThreadObject&)> use) {
  const auto thread = object_of<ThreadObject>(handle);
  if (!thread) return FALSE;
  if (thread->is_current()) return failure(ERROR_NOT_SUPPORTED);
  if (thread->suspend() == failed) return FALSE;
  const ScopeExit let_go([&] { thread->resume(); });
  return thread->signal_context != nullptr && use(*thread) ? TRUE : failure(ERROR_NOT_SUPPORTED, FALSE);
}

// Has a thread that is stopped in a DLL's code go on in vanish().
bool divert_to_end(ThreadObject& thread) {
  if (thread.signal_context == nullptr || !thread.is_in_routine) return false;
  Context context = context_of(thread);
  if (!is_in_dll(context)) return false;
  void (*const end)() = [] { ThreadObject::current()->vanish(); };
  context.pc = address_of(end).value;
  context.sp() = align_down(context.sp() - 256, 16) - arch::windows::return_address_size;
  arch::context_to_signal(context, thread.signal_context);
  while (thread.resume() > 1) continue;
  return true;
}

}  // namespace

DWORD ThreadObject::suspend() {
  if (is_current()) {
    const DWORD count = suspend_count++;
    wait_until_resumed();
    return count;
  }
  const os::Locked locked(asking);
  for (uint32_t count = suspend_count; count != 0;) {
    if (count >= MAXIMUM_SUSPEND_COUNT) return failure(ERROR_SIGNAL_REFUSED, failed);
    if (suspend_count.compare_exchange_weak(count, count + 1)) return count;
  }
  return ending() ? failure(ERROR_ACCESS_DENIED, failed) : stop_at_safe_place(*this);
}

WIN32_EXPORT(kernel32, DWORD, SuspendThread, (HANDLE handle)) {
  const auto thread = object_of<ThreadObject>(handle);
  return thread ? thread->suspend() : failed;
}

WIN32_EXPORT(kernel32, DWORD, ResumeThread, (HANDLE handle)) {
  const auto thread = object_of<ThreadObject>(handle);
  return thread ? thread->resume() : failed;
}

WIN32_EXPORT(kernel32, BOOL, GetThreadContext, (HANDLE handle, Context* context)) {
  return with_registers(handle, [&](ThreadObject& thread) {
    *context = context_of(thread);
    return true;
  });
}

// A thread cannot be taken out of the middle of the host's code.
WIN32_EXPORT(kernel32, BOOL, SetThreadContext, (HANDLE handle, const Context* wanted)) {
  return with_registers(handle, [&](ThreadObject& thread) {
    Context context = context_of(thread);
    if (!is_in_dll(context) || !(wanted->flags & context_has_control)) return false;
    context.pc = wanted->pc;
    context.sp() = wanted->sp();
    arch::context_to_signal(wanted->flags & context_has_integers ? *wanted : context, thread.signal_context);
    return true;
  });
}

// A thread that is busy in the host's code may hold the host's locks, so it is given some time to leave it.
WIN32_EXPORT(kernel32, BOOL, TerminateThread, (HANDLE handle, DWORD exit_code)) {
  auto thread = object_of<ThreadObject>(handle);
  if (!thread) return FALSE;
  if (!thread->is_started_by_dll) return failure(ERROR_ACCESS_DENIED);
  for (int attempt = 0; attempt < 100; ++attempt) {
    if (thread->ending() || thread->terminate_if_idle(exit_code)) return TRUE;
    if (thread->is_current()) {
      thread.reset();
      ThreadObject::current()->vanish();
    }
    if (thread->suspend() == failed) return thread->ending().has_value();
    if (divert_to_end(*thread)) return TRUE;
    thread->resume();
    os::sleep_ns(1'000'000);
  }
  return failure(ERROR_NOT_SUPPORTED);
}

}  // namespace dlgraft::win32
