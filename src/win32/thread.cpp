#include "win32/thread.h"

#include "os/process.h"
#include "os/thread.h"
#include "os/thread_facts.h"
#include "runtime/fatal.h"
#include "win32/export.h"
#include "win32/loader.h"
#include "win32/seh/faults.h"
#include "win32/static_tls.h"
#include "win32/thread_list.h"

namespace dlgraft::win32 {

constinit thread_local Thread* win32_attached_thread = nullptr;

namespace {

constexpr char no_teb[] = "this thread cannot be given the TEB that a DLL needs";

constinit Thread* first_thread = nullptr;
constinit size_t keys_assigned = 0;
constinit os::ThreadExitHook exit_hook([](void*) { detach_thread(); });

constinit ProcessParameters parameters{};
constinit Peb peb{};

void fill_in(Teb& teb) {
  const os::StackRange stack = os::stack_range();
  teb.stack_base = pointer_to(stack.high);
  teb.stack_limit = teb.deallocation_stack = pointer_to(stack.low);
  teb.self = &teb;
  teb.process_id = os::process_id();
  teb.thread_id = os::kernel_thread_id();
  teb.peb = &peb;
}

// False if the thread's end would go unnoticed.
bool enlist(Thread& thread) {
  const os::Locked locked(threads_mutex);
  if (peb.process_parameters == nullptr) peb.process_parameters = &parameters;
  thread.next = std::exchange(first_thread, &thread);
  if (thread.next != nullptr) thread.next->previous = &thread;
  return exit_hook.arm(&thread);
}

void delist(Thread& thread) {
  const os::Locked locked(threads_mutex);
  (thread.previous != nullptr ? thread.previous->next : first_thread) = thread.next;
  if (thread.next != nullptr) thread.next->previous = thread.previous;
}

// A destructor may use, and so make anew, the state of another part.
void destroy_states(Thread& thread) {
  for (bool found = true; found;) {
    found = false;
    for (auto& slot : thread.states) {
      const ThreadState* state = slot.exchange(nullptr);
      found = found || state != nullptr;
      delete state;
    }
  }
}

// For the calling thread, once it is enlisted.
void discard(Thread* thread) {
  delist(*thread);
  destroy_states(*thread);
  arch::install_teb(nullptr);
  win32_attached_thread = nullptr;
  delete thread;
}

}  // namespace

size_t ThreadStateKey::assign() {
  // Not under threads_mutex, since a visitor of for_each_thread() may be the first to ask.
  static constinit os::Mutex mutex;
  const os::Locked locked(mutex);
  if (number_ == 0) {
    if (keys_assigned == limit) runtime::fatal_error("the Windows runtime has too many kinds of per-thread state");
    number_ = ++keys_assigned;
  }
  return number_;
}

Result<void> try_to_attach_thread(Thread* made) {
  if (win32_attached_thread != nullptr) return {};
  auto* thread = made != nullptr ? made : new Thread();
  fill_in(thread->teb);
  ScopeExit undo([&] { discard(thread); });
  if (!enlist(*thread) || !arch::install_teb(&thread->teb)) return fail(DLGRAFT_ERROR_SYSTEM, no_teb);
  win32_attached_thread = thread;
  create_static_tls_blocks();
  seh::prepare_thread_for_faults();
  if (has_loader()) loader().thread_attached();
  undo.dismiss();
  return {};
}

Thread& attach_thread() { return attach_thread_as(nullptr); }

Thread& attach_thread_as(Thread* made) {
  try {
    if (win32_attached_thread != nullptr || try_to_attach_thread(made)) return *win32_attached_thread;
  } catch (const std::bad_alloc&) {
    runtime::fatal_error("no memory for the TEB and thread-local data that a DLL needs");
  }
  runtime::fatal_error(no_teb);
}

// For win32_enter_dll, which relies on the registers that Windows' convention keeps.
extern "C" WINAPI void win32_attach_for_thunk() { attach_thread(); }

void detach_thread() {
  Thread* thread = win32_attached_thread;
  if (thread == nullptr) return;
  for (auto& slot : thread->states) {
    if (ThreadState* state = slot.load()) state->thread_is_ending();
  }
  if (has_loader()) loader().thread_detaching();
  discard(thread);
}

void abandon_thread() { discard(win32_attached_thread); }

void for_each_thread(FunctionRef<void(Thread&)> visit) {
  const os::Locked locked(threads_mutex);
  for (Thread* thread = first_thread; thread != nullptr; thread = thread->next) visit(*thread);
}

WIN32_EXPORT(kernel32, DWORD, GetLastError, ()) { return last_error(); }
WIN32_EXPORT(kernel32, void, SetLastError, (DWORD code)) { set_last_error(code); }

}  // namespace dlgraft::win32
