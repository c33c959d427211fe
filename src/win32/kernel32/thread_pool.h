// Pools of threads, and the objects whose callbacks they run. All of it is guarded by wait_mutex.
#pragma once

#include <functional>

#include "win32/kernel32/alarm.h"
#include "win32/kernel32/file_object.h"
#include "win32/loader.h"
#include "win32/thread.h"

namespace dlgraft::win32 {

class Pool;
class PoolObject;
struct CleanupGroup;
struct CallbackInstance;

// TP_CALLBACK_ENVIRON.
struct CallbackEnvironment {
  DWORD version = 1;
  Pool* pool = nullptr;
  CleanupGroup* group = nullptr;
  void(WINAPI* on_cancel)(void* context, void* cleanup_context) = nullptr;
  HMODULE library = nullptr;
  void* activation_context = nullptr;
  void(WINAPI* on_end)(CallbackInstance*, void* context) = nullptr;
  DWORD flags = 0;
  DWORD priority = 1;  // from version 3; the lowest number goes first
};

// A pool of one thread.
Pool* serial_pool();

// Why a callback is due.
struct Occasion {
  Completion request = {};
  DWORD wait_result = 0;
};

// TP_WORK, and the base of the others. It lives until it is closed and none of its calls is queued or running.
class PoolObject : Pinned, public std::enable_shared_from_this<PoolObject> {
 public:
  using Callback = std::function<void(CallbackInstance*, PoolObject*, const Occasion&)>;

  // `callback` calls `code`. Null, with the last error set, if the environment is not valid.
  template <typename Object, typename Code>
  static Object* open(Code code, Callback callback, void* context, const CallbackEnvironment* environment = nullptr) {
    const auto object = std::make_shared<Object>();
    object->code_ = address_of(code);
    return object->begin(std::move(callback), context, environment) ? object.get() : nullptr;
  }
  virtual ~PoolObject();

  // Under wait_mutex. It is fatal if the pool has no thread and can start none.
  void submit(const Occasion& occasion = {});
  // Waits if asked to. Gives the number of calls that are left.
  size_t settle(bool cancel_queued, bool wait);
  void close();
  // False, with the last error set, where submit() would be fatal.
  bool submit_and_close();
  // What CloseThreadpoolCleanupGroupMembers does to a member.
  void clean_up(bool cancel_queued, void* cleanup_context);
  // No more calls come of it by themselves. True if one might have. Under wait_mutex.
  virtual bool disarm() { return false; }

  // It is let go when the object ends.
  std::shared_ptr<void> keepsake;

 protected:
  // Under wait_mutex. A callback that outlasts the closing may still try to arm its object.
  bool is_open() const { return while_open_ != nullptr; }
  virtual void callback_returned() {}

 private:
  friend class Pool;
  friend struct CallbackInstance;
  bool begin(Callback callback, void* context, const CallbackEnvironment* environment);

  // It is false for a call that was still queued when its DLL was unloaded.
  bool has_code() const { return serial_ == 0 || serial_ == serial_of_dll_at(code_); }

  Callback callback_;
  Address code_;
  uint64_t serial_ = 0;
  void* context_ = nullptr;
  CallbackEnvironment environment_;
  std::shared_ptr<Pool> pool_;
  std::shared_ptr<PoolObject> while_open_;
  size_t unfinished_ = 0;
  size_t disassociated_ = 0;  // of the unfinished calls
  os::Condition call_finished_;
};

// TP_TIMER.
class PoolTimer final : public PoolObject, Alarm {
 public:
  // Deadline::never stops it. True if a call was still to come.
  bool set(os::Deadline due, DWORD period_ms);
  bool is_set() const { return is_set_; }
  bool disarm() override;

 private:
  void ring() override;

  os::Deadline due_ = os::Deadline::never;
  DWORD period_ms_ = 0;
  std::atomic<bool> is_set_{false};  // stays true after the last call
};

// TP_WAIT.
class PoolWait final : public PoolObject, Alarm, Watcher {
 public:
  // Null stops it. With `again_ms` it waits anew, for that long, after each call. True if it was waiting.
  bool set(std::shared_ptr<KernelObject> object, os::Deadline deadline, std::optional<DWORD> again_ms = {});
  bool disarm() override;

 private:
  void arm(os::Deadline deadline);
  bool stop_waiting();
  void finish(DWORD result);
  bool offer(Waitable& object) override;
  void rouse() override;
  void ring() override;
  void callback_returned() override;

  std::shared_ptr<KernelObject> object_;  // outlasts the wait, since it cannot be let go under wait_mutex
  os::Deadline deadline_ = os::Deadline::never;
  std::optional<DWORD> again_ms_;
  bool is_waiting_ = false;
};

// Objects that are closed together. TP_CLEANUP_GROUP.
struct CleanupGroup {
  std::vector<std::weak_ptr<PoolObject>> members;

  // Empties the group, and disarms them.
  std::vector<std::shared_ptr<PoolObject>> take_members();
};

}  // namespace dlgraft::win32
