// Ending a thread, and backtraces. glibc unwinds a thread that ends, so destructors run. musl only calls a list of
// handlers. glibc's pthread_cleanup_push for C goes onto that list, and the two are taken in the order of the stack.
#include <pthread.h>
#include <unwind.h>

#include "bridge/common.h"
#include "bridge/glibc_on_musl/glibc_abi.h"
#include "bridge/glibc_on_musl/musl_abi.h"
#include "loader/dl/dl.h"

namespace dlgraft::bridge::from_glibc {
namespace {

struct ThreadEnd {
  _Unwind_Exception exception;
  void* result;
  uintptr_t (*frame_address)(_Unwind_Context*);
  bool has_result;  // a thread that musl is cancelling has none
};
constinit thread_local ThreadEnd thread_end{};

musl::Cleanup* newest_cleanup() {
  musl::Cleanup probe{};
  musl::push_cleanup(&probe, nullptr, nullptr);
  musl::pop_cleanup(&probe, 0);
  return probe.older;
}

[[noreturn]] void end_thread_now() { pthread_exit(thread_end.has_result ? thread_end.result : PTHREAD_CANCELED); }

_Unwind_Reason_Code leave_frame(int /*version*/, _Unwind_Action actions, uint64_t /*kind*/, _Unwind_Exception*,
                                _Unwind_Context* context, void*) {
  if ((actions & _UA_END_OF_STACK) != 0) end_thread_now();
  const Address frame(thread_end.frame_address(context));
  for (musl::Cleanup* cleanup = nullptr; (cleanup = newest_cleanup()) != nullptr && address_of(cleanup) < frame;) {
    musl::pop_cleanup(cleanup, 1);
  }
  return _URC_NO_REASON;
}

// With the unwinder that the caller's personality routines are bound to. Code that sees none has no destructors.
[[noreturn]] void unwind_thread(Address caller) {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  const auto find = [&](const char* name) { return address_of(loader::dl::symbol(caller, nullptr, name)); };
  const Address unwind = find("_Unwind_ForcedUnwind");
  thread_end.frame_address = pointer_to<uintptr_t(_Unwind_Context*)>(find("_Unwind_GetCFA"));
  if (unwind != Address() && thread_end.frame_address != nullptr) {
    thread_end.exception = {};
    thread_end.exception.exception_cleanup = [](_Unwind_Reason_Code, _Unwind_Exception*) {
      end_for("FATAL: the end of a thread was caught, and not thrown again\n");
    };
    using Unwind = void(_Unwind_Exception*, decltype(&leave_frame), void*);
    pointer_to<Unwind>(unwind)(&thread_end.exception, leave_frame, nullptr);
  }
  end_thread_now();
}

musl::Cleanup* cleanup_in(glibc::UnwindBuffer* buffer) { return reinterpret_cast<musl::Cleanup*>(buffer->spare); }

}  // namespace

BRIDGED(void, pthread_exit, (void* result)) {
  thread_end.result = result;
  thread_end.has_result = true;
  unwind_thread(address_of(__builtin_return_address(0)));
}
BRIDGE_ALIAS(thrd_exit, pthread_exit)

// The caller has filled the buffer with sigsetjmp. After a jump it runs its handler, and calls __pthread_unwind_next.
BRIDGED(void, __pthread_register_cancel, (glibc::UnwindBuffer * buffer)) {
  musl::push_cleanup(
      cleanup_in(buffer), [](void* target) { longjmp(*static_cast<jmp_buf*>(target), 1); }, buffer);
}
BRIDGED(void, __pthread_unregister_cancel, (glibc::UnwindBuffer * buffer)) { musl::pop_cleanup(cleanup_in(buffer), 0); }
BRIDGED(void, __pthread_unwind_next, (glibc::UnwindBuffer*)) { unwind_thread(address_of(__builtin_return_address(0))); }

// What pthread_cleanup_push leaves to a call, with -fexceptions and no optimisation.
BRIDGED(void, __pthread_cleanup_routine, (const glibc::CleanupFrame* frame)) {
  if (frame->is_due != 0) frame->function(frame->argument);
}

// By dlgraft's own unwinder. It ends at the first frame of musl's, which has no tables.
BRIDGED(int, backtrace, (void** frames, int room)) {
  struct Trace {
    void** frames;
    int room;
    int count;
  } trace{frames, room, -1};
  const auto add = [](_Unwind_Context* context, void* opaque) {
    auto& [out, most, count] = *static_cast<Trace*>(opaque);
    const Address frame(_Unwind_GetIP(context));
    if (count >= most || frame == Address()) return _URC_END_OF_STACK;
    if (count++ >= 0) out[count - 1] = pointer_to(frame);
    return _URC_NO_REASON;
  };
  _Unwind_Backtrace(add, &trace);
  return trace.count > 0 ? trace.count : 0;
}

BRIDGED_FOR_EACH_CPU(getcontext, setcontext, swapcontext, makecontext, setjmp)

}  // namespace dlgraft::bridge::from_glibc
