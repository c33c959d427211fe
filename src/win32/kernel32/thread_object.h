// What a handle to a thread refers to, whether a DLL or the host started the thread.
#pragma once

#include <string>
#include <vector>

#include "os/clock.h"
#include "win32/arch/windows_abi.h"
#include "win32/kernel32/waitable.h"

namespace dlgraft::win32 {

class ThreadObject final : public WaitableOfKind<ObjectKind::thread> {
 public:
  struct QueuedCall {
    void(WINAPI* routine)(ULONG_PTR);
    ULONG_PTR argument;
  };

  // The rest of what a DLL can set and ask for.
  struct Settings {
    int priority = 0;
    std::u16string description;
  };

  struct Ending {
    DWORD exit_code = 0;
    os::Timestamp time;
    os::TimeSpent spent;
  };

  static const std::shared_ptr<ThreadObject>& current();
  // Null if no thread that is known here has that id.
  static std::shared_ptr<ThreadObject> with_id(DWORD id);

  // A thread calls these for itself.
  static void begin(const std::shared_ptr<ThreadObject>& object);
  void end(DWORD exit_code);
  void make_queued_calls();

  // It waits for a new thread to learn its id.
  DWORD id() const;
  bool is_current() const;
  std::optional<Ending> ending() const;
  bool queue_call(QueuedCall call);

  // The thread stays in wait_until_resumed() while this is not zero.
  os::FutexWord suspend_count{0};
  void wait_until_resumed() const;
  // Its registers, while another thread holds it suspended.
  std::atomic<void*> signal_context{nullptr};

  // Under wait_mutex.
  Settings settings;
  bool is_ready_for(const ThreadObject&) const override { return ending_.has_value(); }
  bool has_queued_calls() const { return !queued_calls_.empty(); }
  void set_alertable_wait(Waiter* waiter) { alertable_wait_ = waiter; }

 private:
  os::FutexWord id_{0};
  std::optional<Ending> ending_;
  std::vector<QueuedCall> queued_calls_;
  Waiter* alertable_wait_ = nullptr;
};

}  // namespace dlgraft::win32
