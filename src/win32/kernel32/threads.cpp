// The life of a thread.
#include "win32/kernel32/threads.h"

#include <csetjmp>
#include <map>

#include "os/process.h"
#include "os/thread_facts.h"
#include "win32/kernel32/fibers.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/thread_object.h"
#include "win32/os/scheduling.h"
#include "win32/thread_list.h"

namespace dlgraft::win32 {
namespace {

using ThreadRoutine = DWORD(WINAPI*)(void*);

struct OwnThread : ThreadState {
  std::shared_ptr<ThreadObject> object;
  DWORD exit_code = 0;
  bool is_terminated = false;
  std::jmp_buf* exit_point = nullptr;  // only in a thread that a DLL started

  ~OwnThread() override {
    if (object) object->end(exit_code);
  }
};

// Under wait_mutex.
std::map<DWORD, std::shared_ptr<ThreadObject>>& running_threads() {
  static Immortal<std::map<DWORD, std::shared_ptr<ThreadObject>>> threads;
  return *threads;
}

struct Launch {
  ThreadStart start;
  std::shared_ptr<ThreadObject> object;
  std::unique_ptr<Thread> thread = std::make_unique<Thread>();
};

// On its own, so that the longjmp lands in a frame with nothing to lose.
[[gnu::noinline]] void run_until_exit(OwnThread& own, const ThreadStart& start) {
  std::jmp_buf exit_point;
  own.exit_point = &exit_point;
  own.object->is_in_routine = true;
  if (setjmp(exit_point) == 0) {
    own.object->make_queued_calls();
    own.exit_code = call_dll(reinterpret_cast<ThreadRoutine>(start.routine), start.argument);
  }
  own.object->is_in_routine = false;
  own.exit_point = nullptr;
}

void* thread_main(void* argument) {
  const std::unique_ptr<Launch> launch(static_cast<Launch*>(argument));
  // The id comes first: the creator may be in DllMain, and attaching waits for that to return.
  ThreadObject::begin(launch->object);
  if (!launch->object->wait_for_start()) return nullptr;
  attach_thread_as(launch->thread.release());
  ThreadObject::current();
  run_until_exit(per_thread<OwnThread>(), launch->start);
  per_thread<OwnThread>().is_terminated ? abandon_thread() : detach_thread();
  return nullptr;
}

}  // namespace

const std::shared_ptr<ThreadObject>& ThreadObject::current() {
  std::shared_ptr<ThreadObject>& object = per_thread<OwnThread>().object;
  if (!object) object = with_id(os::kernel_thread_id());
  if (!object) {
    object = std::make_shared<ThreadObject>();
    object->teb = &current_teb();
    begin(object);
  }
  return object;
}

std::shared_ptr<ThreadObject> ThreadObject::with_id(DWORD id) {
  const os::Locked locked(wait_mutex);
  const auto found = running_threads().find(id);
  return found != running_threads().end() ? found->second : nullptr;
}

void ThreadObject::begin(const std::shared_ptr<ThreadObject>& object) {
  const DWORD id = os::kernel_thread_id();
  {
    const os::Locked locked(wait_mutex);
    running_threads()[id] = object;
  }
  object->id_ = id;
  os::futex_wake_all(object->id_);
}

void ThreadObject::end(DWORD exit_code) {
  const Ending ending{exit_code, os::wall_clock(), os::time_spent_by_thread(id_).value_or(os::TimeSpent())};
  const os::Locked locked(wait_mutex);
  running_threads().erase(id_);
  abandon_mutexes_of(*this);
  ending_ = ending;
  release_waiters();
}

DWORD ThreadObject::id() const {
  while (id_ == 0) os::futex_wait(id_, 0);
  return id_;
}

bool ThreadObject::is_current() const {
  const auto* own = current_thread().find<OwnThread>();
  return own != nullptr && own->object.get() == this;
}

std::optional<ThreadObject::Ending> ThreadObject::ending() const {
  const os::Locked locked(wait_mutex);
  return ending_;
}

void ThreadObject::wait_until_resumed() const {
  while (const uint32_t count = suspend_count) os::futex_wait(suspend_count, count);
}

DWORD ThreadObject::resume() {
  uint32_t count = suspend_count;
  while (count != 0 && !suspend_count.compare_exchange_weak(count, count - 1)) continue;
  if (count == 1) os::futex_wake_all(suspend_count);
  return count;
}

bool ThreadObject::wait_for_start() {
  wait_until_resumed();
  {
    const os::Locked locked(wait_mutex);
    is_unborn_ = false;
    if (!terminated_with_) return true;
  }
  end(*terminated_with_);
  return false;
}

bool ThreadObject::terminate_if_idle(DWORD exit_code) {
  const os::Locked locked(wait_mutex);
  terminated_with_ = exit_code;
  if (!is_unborn_ && (!is_in_routine || wait_ == nullptr || !interrupt(*wait_, WAIT_TERMINATED))) return false;
  while (resume() > 1) continue;
  return true;
}

void ThreadObject::vanish() {
  DWORD exit_code = 0;
  {
    const os::Locked locked(wait_mutex);
    exit_code = terminated_with_.value_or(0);
  }
  per_thread<OwnThread>().is_terminated = true;
  exit_thread(exit_code);
}

void ThreadObject::alert() {
  const os::Locked locked(wait_mutex);
  is_alerted_ = wait_ == nullptr || !interrupt(*wait_, WAIT_ALERTED);
}

bool ThreadObject::queue_call(const QueuedCall& call) {
  const os::Locked locked(wait_mutex);
  return add_call(call) || failure(ERROR_GEN_FAILURE, false);
}

bool ThreadObject::add_call(const QueuedCall& call) {
  if (ending_) return false;
  queued_calls_.push_back(call);
  if (wait_ != nullptr) interrupt(*wait_, WAIT_IO_COMPLETION);
  return true;
}

void ThreadObject::withdraw_calls(const void* source) {
  std::erase_if(queued_calls_, [&](const QueuedCall& call) { return call.source == source; });
}

void ThreadObject::make_queued_calls() {
  for (;;) {
    QueuedCall call{};
    {
      const os::Locked locked(wait_mutex);
      if (queued_calls_.empty()) return;
      call = queued_calls_.front();
      queued_calls_.erase(queued_calls_.begin());
    }
    if (call.routine != nullptr) call_dll(call.routine, call.arguments[0], call.arguments[1], call.arguments[2]);
  }
}

void* create_thread(const ThreadStart& start, uint32_t* id) {
  const auto object = std::make_shared<ThreadObject>(start.suspended);
  auto launch = std::make_unique<Launch>(Launch{start, object});
  object->teb = &launch->thread->teb;
  object->is_started_by_dll = true;
  if (!os::start_detached_thread(thread_main, launch.get(), start.stack_size)) return failure(ERROR_NOT_ENOUGH_MEMORY);
  launch.release();  // NOLINT(bugprone-unused-return-value): the thread owns it now
  if (id != nullptr) *id = object->id();
  return open_handle(object);
}

void exit_thread(uint32_t exit_code) {
  per_thread<OwnThread>().exit_code = exit_code;
  finish_on_own_stack([] {
    if (std::jmp_buf* exit_point = per_thread<OwnThread>().exit_point) std::longjmp(*exit_point, 1);
    os::end_this_thread();
  });
}

WIN32_EXPORT(kernel32, HANDLE, CreateThread,
             (void* /*security*/, SIZE_T stack_size, void* routine, void* argument, DWORD flags, DWORD* id)) {
  return create_thread({routine, argument, stack_size, (flags & CREATE_SUSPENDED) != 0}, id);
}

WIN32_EXPORT(kernel32, void, ExitThread, (DWORD exit_code)) { exit_thread(exit_code); }
WIN32_EXPORT(kernel32, HANDLE, GetCurrentThread, ()) { return current_thread_handle(); }
WIN32_EXPORT(kernel32, DWORD, GetCurrentThreadId, ()) { return static_cast<DWORD>(current_teb().thread_id); }

WIN32_EXPORT(kernel32, DWORD, GetThreadId, (HANDLE handle)) {
  const auto thread = object_of<ThreadObject>(handle);
  return thread ? thread->id() : 0;
}

WIN32_EXPORT(kernel32, DWORD, GetProcessIdOfThread, (HANDLE handle)) {
  return object_of<ThreadObject>(handle) ? os::process_id() : 0;
}

WIN32_EXPORT(kernel32, HANDLE, OpenThread, (DWORD /*access*/, BOOL /*inherit*/, DWORD id)) {
  auto thread = id == api_GetCurrentThreadId() ? ThreadObject::current() : ThreadObject::with_id(id);
  if (!thread) return failure(ERROR_INVALID_PARAMETER);
  return open_handle(std::move(thread));
}

WIN32_EXPORT(kernel32, BOOL, GetExitCodeThread, (HANDLE handle, DWORD* exit_code)) {
  const auto thread = object_of<ThreadObject>(handle);
  if (!thread) return FALSE;
  const auto ending = thread->ending();
  store_if_wanted(exit_code, ending ? ending->exit_code : STILL_ACTIVE);
  return TRUE;
}

WIN32_EXPORT(kernel32, DWORD, QueueUserAPC, (void(WINAPI * routine)(ULONG_PTR), HANDLE handle, ULONG_PTR argument)) {
  const auto thread = object_of<ThreadObject>(handle);
  return thread && thread->queue_call(QueuedCall::of(routine, argument));
}

WIN32_EXPORT(kernel32, void, GetCurrentThreadStackLimits, (void** low, void** high)) {
  *low = current_teb().deallocation_stack;
  *high = current_teb().stack_base;
}

// A handler for an overflow runs on a stack of its own, so none of the thread's is set aside.
WIN32_EXPORT(kernel32, BOOL, SetThreadStackGuarantee, (ULONG * size)) {
  const ULONG wanted = std::exchange(*size, 0);
  return wanted == 0 ? TRUE : failure(ERROR_CALL_NOT_IMPLEMENTED, FALSE);
}

}  // namespace dlgraft::win32
