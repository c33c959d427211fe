// One-time initialisation: INIT_ONCE and its functions.
#include <atomic>
#include "base/units.h"
#include "win32/export.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/os/futex.h"
#include "win32/seh/guard.h"
#include "win32/thread.h"

namespace dlgraft::win32 {
namespace {

// INIT_ONCE: a state in the two low bits, and once it is done, the caller's value above them.
struct InitOnce {
  enum State : uintptr_t { fresh, running, done, running_in_parallel, state_mask = 3 };
  std::atomic<uintptr_t> value{fresh};

  const os::FutexWord& low_half() const { return *reinterpret_cast<const os::FutexWord*>(this); }
};
constexpr DWORD INIT_ONCE_CHECK_ONLY = 1, INIT_ONCE_ASYNC = 2, INIT_ONCE_INIT_FAILED = 4;

}  // namespace

WIN32_EXPORT(kernel32, void, InitOnceInitialize, (InitOnce * once)) { new (once) InitOnce(); }

WIN32_EXPORT(kernel32, BOOL, InitOnceBeginInitialize, (InitOnce * once, DWORD flags, BOOL* pending, void** context)) {
  if (flags > INIT_ONCE_ASYNC) return failure(ERROR_INVALID_PARAMETER);
  const uintptr_t wanted = flags == INIT_ONCE_ASYNC ? InitOnce::running_in_parallel : InitOnce::running;
  for (;;) {
    uintptr_t seen = once->value.load(std::memory_order_acquire);
    if ((seen & InitOnce::state_mask) == InitOnce::done) {
      store_if_wanted(context, pointer_to(Address(seen - InitOnce::done)));
      *pending = FALSE;
      return TRUE;
    }
    if (flags == INIT_ONCE_CHECK_ONLY) return failure(ERROR_GEN_FAILURE);
    if (seen == InitOnce::fresh) {
      if (once->value.compare_exchange_strong(seen, wanted)) break;
      continue;
    }
    if (seen != wanted) return failure(ERROR_INVALID_PARAMETER);
    if (seen == InitOnce::running_in_parallel) break;
    os::futex_wait(once->low_half(), InitOnce::running);
  }
  *pending = TRUE;
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, InitOnceComplete, (InitOnce * once, DWORD flags, void* context)) {
  const bool failed = flags == INIT_ONCE_INIT_FAILED;
  const uintptr_t value = address_of(context).value;
  if ((flags != 0 && flags != INIT_ONCE_ASYNC && !failed) || (value & InitOnce::state_mask) || (failed && value != 0)) {
    return failure(ERROR_INVALID_PARAMETER);
  }
  uintptr_t seen = flags == INIT_ONCE_ASYNC ? InitOnce::running_in_parallel : InitOnce::running;
  if (!once->value.compare_exchange_strong(seen, failed ? InitOnce::fresh : value | InitOnce::done)) {
    return failure(seen == InitOnce::running_in_parallel ? ERROR_INVALID_PARAMETER : ERROR_GEN_FAILURE);
  }
  os::futex_wake_all(once->low_half());
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, InitOnceExecuteOnce,
             (InitOnce * once, BOOL(WINAPI* routine)(InitOnce*, void*, void**), void* argument, void** context)) {
  BOOL pending = FALSE;
  if (!api_InitOnceBeginInitialize(once, 0, &pending, context)) return FALSE;
  if (!pending) return TRUE;
  const auto give_up = [&] { api_InitOnceComplete(once, INIT_ONCE_INIT_FAILED, nullptr); };
  BOOL succeeded = FALSE;
  seh::call_with_cleanup([&] { succeeded = call_dll(routine, once, argument, context); }, give_up);
  if (succeeded) return api_InitOnceComplete(once, 0, context ? *context : nullptr);
  give_up();
  return FALSE;
}

}  // namespace dlgraft::win32
