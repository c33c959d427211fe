// A callback may block, so a pool has a thread for each that is ready, up to its limit. Idle threads end.
#include "win32/kernel32/thread_pool.h"

#include <deque>

#include "runtime/fatal.h"
#include "win32/kernel32/deadlines.h"
#include "win32/kernel32/locks.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/loader.h"
#include "win32/os/scheduling.h"

namespace dlgraft::win32 {

// TP_CALLBACK_INSTANCE: what is to be done when the callback has returned.
struct CallbackInstance {
  PoolObject& object;
  bool is_disassociated = false;
  CriticalSection* section_to_leave = nullptr;
  HANDLE mutex_to_release = nullptr;
  HANDLE semaphore_to_release = nullptr;
  LONG semaphore_count = 0;
  HANDLE event_to_set = nullptr;
  HMODULE module_to_free = nullptr;

  Pool& pool() const { return *object.pool_; }

  void disassociate() {
    const os::Locked locked(wait_mutex);
    if (!std::exchange(is_disassociated, true)) ++object.disassociated_;
    object.call_finished_.notify_all();
  }

  void release_objects() const {
    if (section_to_leave != nullptr) section_to_leave->unlock();
    if (mutex_to_release != nullptr) release_mutex(mutex_to_release);
    if (semaphore_to_release != nullptr) release_semaphore(semaphore_to_release, semaphore_count, nullptr);
    if (event_to_set != nullptr) set_event(event_to_set);
  }
};

// TP_POOL. Its threads and its objects keep it alive.
class Pool : Pinned, public std::enable_shared_from_this<Pool> {
 public:
  // TP_POOL_STACK_INFORMATION.
  struct StackSizes {
    SIZE_T reserve = 1 << 20;
    SIZE_T commit = 1 << 12;
  };

  static Pool* open(size_t most_threads = 500) {
    const auto pool = std::make_shared<Pool>();
    pool->most_ = most_threads;
    pool->while_open_ = pool;
    return pool.get();
  }

  void close() {
    const auto last_use = std::move(while_open_);
    set_limits(0, std::nullopt);
  }

  // The limit that is given pushes the other before it.
  bool set_limits(std::optional<size_t> fewest, std::optional<size_t> most) {
    const os::Locked locked(wait_mutex);
    most_ = std::max<size_t>(1, most.value_or(std::max(most_, fewest.value_or(0))));
    fewest_ = std::min(fewest.value_or(fewest_), most_);
    ++changes_;
    os::futex_wake_all(changes_);
    while (threads_ < fewest_ || (queued() > idle_ && threads_ < most_)) {
      if (!add_thread()) return failure(ERROR_NOT_ENOUGH_MEMORY);
    }
    return true;
  }

  // The rest is used under wait_mutex.
  bool has_thread_to_spare() const { return idle_ > 0 || threads_ < most_; }

  bool ensure_a_thread() { return threads_ != 0 || add_thread(); }

  void submit(PoolObject& object, const Occasion& occasion) {
    queues_[object.environment_.priority].push_back({object.shared_from_this(), occasion});
    if (queued() > idle_ && threads_ < most_ && !add_thread() && threads_ == 0) {
      runtime::fatal_error("cannot start a thread for a DLL's thread pool");
    }
    ++changes_;
    os::futex_wake_one(changes_);
  }

  size_t cancel(const PoolObject& object) {
    return std::erase_if(queues_[object.environment_.priority],
                         [&](const Call& call) { return call.object.get() == &object; });
  }

  StackSizes stack;

 private:
  struct Call {
    std::shared_ptr<PoolObject> object;
    Occasion occasion;
  };

  size_t queued() const { return queues_[0].size() + queues_[1].size() + queues_[2].size(); }

  bool add_thread() {
    if (!os::start_detached_thread(serve, this, std::max(stack.reserve, stack.commit))) return false;
    while_served_ = shared_from_this();
    ++threads_;
    ++idle_;
    return true;
  }

  static void* serve(void* argument) {
    attach_thread();
    auto* pool = static_cast<Pool*>(argument);
    while (auto call = pool->next()) pool->run(std::move(*call));
    return nullptr;
  }

  // Nothing when the thread is to end.
  std::optional<Call> next() {
    std::shared_ptr<Pool> last_use;
    const os::Deadline deadline = deadline_after(idle_thread_ms);
    const os::Locked locked(wait_mutex);
    for (bool in_time = true; threads_ <= most_ && queued() == 0 && (in_time || threads_ <= fewest_);) {
      const uint32_t seen = changes_;
      const os::Deadline until = threads_ <= fewest_ ? os::Deadline::never : deadline;
      const os::Unlocked unlocked(wait_mutex);
      in_time = os::futex_wait(changes_, seen, until);
    }
    --idle_;
    for (std::deque<Call>& queue : queues_) {
      if (queue.empty() || threads_ > most_) continue;
      const ScopeExit remove([&] { queue.pop_front(); });
      return std::move(queue.front());
    }
    if (--threads_ == 0) last_use = std::move(while_served_);
    return std::nullopt;
  }

  void run(Call call) {
    PoolObject& object = *call.object;
    CallbackInstance instance{object};
    const bool has_code = object.has_code();
    if (has_code) object.callback_(&instance, &object, call.occasion);
    instance.release_objects();
    {
      const os::Locked locked(wait_mutex);
      --object.unfinished_;
      object.disassociated_ -= instance.is_disassociated;
      object.call_finished_.notify_all();
      ++idle_;
      has_code ? object.callback_returned() : (void)object.disarm();
    }
    call.object.reset();
    // Last, since the DLL may wait for its callbacks as it is unloaded.
    if (instance.module_to_free != nullptr) loader().release(instance.module_to_free);
  }

  std::shared_ptr<Pool> while_open_, while_served_;
  std::deque<Call> queues_[3];
  os::FutexWord changes_{0};
  size_t fewest_ = 0, most_ = 0, threads_ = 0, idle_ = 0;
};

Pool* serial_pool() {
  static Pool* const pool = Pool::open(1);
  return pool;
}

bool PoolObject::begin(Callback callback, void* context, const CallbackEnvironment* environment) {
  static Pool* const default_pool = Pool::open();
  CallbackEnvironment wanted;
  if (environment != nullptr) {
    std::memcpy(static_cast<void*>(&wanted), environment,
                environment->version >= 3 ? sizeof wanted : offsetof(CallbackEnvironment, priority));
  }
  if (wanted.priority > 2) return failure(ERROR_INVALID_PARAMETER);
  if (wanted.library != nullptr && !loader().hold(wanted.library, Hold::counted)) wanted.library = nullptr;
  callback_ = std::move(callback);
  serial_ = serial_of_dll_at(code_);
  context_ = context;
  environment_ = wanted;
  pool_ = (wanted.pool != nullptr ? wanted.pool : default_pool)->shared_from_this();
  while_open_ = shared_from_this();
  if (wanted.group == nullptr) return true;
  const os::Locked locked(wait_mutex);
  auto& members = wanted.group->members;
  if (members.size() == members.capacity()) std::erase_if(members, [](const auto& member) { return member.expired(); });
  members.push_back(while_open_);
  return true;
}

PoolObject::~PoolObject() {
  if (environment_.on_end != nullptr && has_code()) {
    CallbackInstance instance{*this};
    call_dll(environment_.on_end, &instance, context_);
    instance.release_objects();
    if (instance.module_to_free != nullptr) loader().release(instance.module_to_free);
  }
  if (environment_.library != nullptr) loader().release(environment_.library);
}

void PoolObject::submit(const Occasion& occasion) {
  ++unfinished_;
  pool_->submit(*this, occasion);
}

size_t PoolObject::settle(bool cancel_queued, bool wait) {
  const auto kept = shared_from_this();  // a callback may close it meanwhile
  const os::Locked locked(wait_mutex);
  if (cancel_queued) unfinished_ -= pool_->cancel(*this);
  call_finished_.notify_all();
  while (wait && unfinished_ != disassociated_) call_finished_.wait(wait_mutex);
  return unfinished_;
}

void PoolObject::close() {
  std::shared_ptr<PoolObject> last_use;
  const os::Locked locked(wait_mutex);
  disarm();
  last_use = std::move(while_open_);
}

bool PoolObject::submit_and_close() {
  std::shared_ptr<PoolObject> last_use;
  const os::Locked locked(wait_mutex);
  last_use = std::move(while_open_);
  if (!pool_->ensure_a_thread()) return failure(ERROR_NOT_ENOUGH_MEMORY);
  submit();
  return true;
}

void PoolObject::clean_up(bool cancel_queued, void* cleanup_context) {
  bool is_cancelled = false;
  {
    const os::Locked locked(wait_mutex);
    // A running callback may arm or submit its object again.
    for (;; call_finished_.wait(wait_mutex)) {
      disarm();
      const size_t cancelled = cancel_queued ? pool_->cancel(*this) : 0;
      is_cancelled |= cancelled != 0;
      if ((unfinished_ -= cancelled) == 0) break;
    }
    is_cancelled |= cancel_queued && while_open_;
    call_finished_.notify_all();
  }
  if (is_cancelled && environment_.on_cancel != nullptr) call_dll(environment_.on_cancel, context_, cleanup_context);
  close();
}

std::vector<std::shared_ptr<PoolObject>> CleanupGroup::take_members() {
  std::vector<std::shared_ptr<PoolObject>> alive;
  const os::Locked locked(wait_mutex);
  for (const auto& member : std::exchange(members, {})) {
    if (auto object = member.lock()) alive.emplace_back(std::move(object))->disarm();
  }
  return alive;
}

WIN32_EXPORT(kernel32, Pool*, CreateThreadpool, ()) { return Pool::open(); }
WIN32_EXPORT(kernel32, void, CloseThreadpool, (Pool * pool)) { pool->close(); }
WIN32_EXPORT(kernel32, void, SetThreadpoolThreadMaximum, (Pool * pool, DWORD most)) { pool->set_limits({}, most); }
WIN32_EXPORT(kernel32, BOOL, SetThreadpoolThreadMinimum, (Pool * pool, DWORD fewest)) {
  return pool->set_limits(fewest, {});
}

WIN32_EXPORT(kernel32, BOOL, SetThreadpoolStackInformation, (Pool * pool, const Pool::StackSizes* sizes)) {
  if (pool == nullptr || sizes == nullptr) return failure(ERROR_INVALID_PARAMETER);
  const os::Locked locked(wait_mutex);
  pool->stack = *sizes;
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, QueryThreadpoolStackInformation, (Pool * pool, Pool::StackSizes* sizes)) {
  if (pool == nullptr || sizes == nullptr) return failure(ERROR_INVALID_PARAMETER);
  const os::Locked locked(wait_mutex);
  *sizes = pool->stack;
  return TRUE;
}

WIN32_EXPORT(kernel32, CleanupGroup*, CreateThreadpoolCleanupGroup, ()) { return new CleanupGroup(); }
WIN32_EXPORT(kernel32, void, CloseThreadpoolCleanupGroup, (CleanupGroup * group)) { delete group; }

WIN32_EXPORT(kernel32, void, CloseThreadpoolCleanupGroupMembers,
             (CleanupGroup * group, BOOL cancel_queued, void* cleanup_context)) {
  // A member's callback may add members.
  for (auto members = group->take_members(); !members.empty(); members = group->take_members()) {
    for (const auto& member : members) member->clean_up(cancel_queued, cleanup_context);
  }
}

WIN32_EXPORT(kernel32, BOOL, CallbackMayRunLong, (CallbackInstance * instance)) {
  const os::Locked locked(wait_mutex);
  return instance->pool().has_thread_to_spare();
}

WIN32_EXPORT(kernel32, void, DisassociateCurrentThreadFromCallback, (CallbackInstance * instance)) {
  instance->disassociate();
}

WIN32_EXPORT(kernel32, void, LeaveCriticalSectionWhenCallbackReturns,
             (CallbackInstance * instance, CriticalSection* section)) {
  instance->section_to_leave = section;
}

WIN32_EXPORT(kernel32, void, ReleaseMutexWhenCallbackReturns, (CallbackInstance * instance, HANDLE mutex)) {
  instance->mutex_to_release = mutex;
}

WIN32_EXPORT(kernel32, void, ReleaseSemaphoreWhenCallbackReturns,
             (CallbackInstance * instance, HANDLE semaphore, LONG count)) {
  instance->semaphore_to_release = semaphore;
  instance->semaphore_count = count;
}

WIN32_EXPORT(kernel32, void, SetEventWhenCallbackReturns, (CallbackInstance * instance, HANDLE event)) {
  instance->event_to_set = event;
}

WIN32_EXPORT(kernel32, void, FreeLibraryWhenCallbackReturns, (CallbackInstance * instance, HMODULE module)) {
  instance->module_to_free = module;
}

}  // namespace dlgraft::win32
