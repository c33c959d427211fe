// What a handle to a thread refers to, whether a DLL or the host started the thread.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "os/clock.h"
#include "win32/arch/windows_abi.h"
#include "win32/kernel32/waitable.h"

namespace dlgraft::win32 {

struct Teb;

// An APC. Its routine takes up to three numbers or pointers.
struct QueuedCall {
  void(WINAPI* routine)(ULONG_PTR, ULONG_PTR, ULONG_PTR) = nullptr;
  ULONG_PTR arguments[3] = {};
  const void* source = nullptr;  // for withdraw_calls()

  template <typename... Parameters>
  static QueuedCall of(void(WINAPI* function)(Parameters...), std::type_identity_t<Parameters>... values) {
    const auto word = []<typename T>(T value) -> ULONG_PTR {
      if constexpr (std::is_pointer_v<T>) {
        return address_of(value).value;
      } else {
        return value;
      }
    };
    return {reinterpret_cast<decltype(routine)>(reinterpret_cast<void*>(function)), {word(values)...}};
  }
};

class ThreadObject final : public WaitableOfKind<ObjectKind::thread> {
 public:
  explicit ThreadObject(bool suspended = false) : suspend_count(suspended), is_unborn_(suspended) {}

  // The rest of what a DLL can set and ask for.
  struct Settings {
    int priority = 0;
    std::u16string description;
    // Hints, which the host's scheduler has no use for.
    std::optional<bool> boost_disabled;  // unless it is as the process has it
    ULONG memory_priority = 5;
    std::array<ULONG, 3> power_throttling = {1, 0, 0};
    BYTE ideal_processor = 0;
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
  // False if it was terminated, and has now ended.
  bool wait_for_start();
  void end(DWORD exit_code);
  void make_queued_calls();
  // Ends it as TerminateThread has asked.
  [[noreturn]] void vanish();

  // It waits for a new thread to learn its id.
  DWORD id() const;
  bool is_current() const;
  std::optional<Ending> ending() const;
  bool queue_call(const QueuedCall& call);
  // NtAlertThread and SetThreadDescription.
  void alert();
  void describe(std::u16string description);

  // Notes that it is to end with `exit_code`. True if it then will, since it has not started or is in a wait.
  bool terminate_if_idle(DWORD exit_code);

  // Both are set before any other thread knows of it. The TEB is freed when it ends.
  Teb* teb = nullptr;
  bool is_started_by_dll = false;
  // Before and after, it may be in DllMain with the loader's lock.
  std::atomic<bool> is_in_routine{false};

  // The thread stays in wait_until_resumed() while this is not zero.
  os::FutexWord suspend_count{0};
  void wait_until_resumed() const;
  // These give the count as it was. The first may fail, with all bits set.
  DWORD suspend();
  DWORD resume();
  // Its registers, while another thread holds it suspended.
  std::atomic<void*> signal_context{nullptr};

  // Under wait_mutex.
  Settings settings;
  bool is_ready_for(const ThreadObject&) const override { return ending_.has_value(); }
  bool has_queued_calls() const { return !queued_calls_.empty(); }
  // False if it has ended.
  bool add_call(const QueuedCall& call);
  void withdraw_calls(const void* source);
  bool take_alert() { return std::exchange(is_alerted_, false); }
  void set_wait(Waiter* waiter) { wait_ = waiter; }

 private:
  os::FutexWord id_{0};
  bool is_unborn_ = false;
  bool is_alerted_ = false;
  std::optional<DWORD> terminated_with_;
  std::optional<Ending> ending_;
  std::vector<QueuedCall> queued_calls_;
  Waiter* wait_ = nullptr;
};

}  // namespace dlgraft::win32
