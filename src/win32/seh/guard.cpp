#include "win32/seh/guard.h"

#include "win32/kernel32/fibers.h"
#include "win32/seh/catcher.h"
#include "win32/seh/faults.h"
#include "win32/seh/live_memory.h"
#include "win32/seh/report.h"
#include "win32/thread.h"

namespace dlgraft::win32::seh {
namespace {

struct Guards : FiberState<Guards> {
  uint64_t innermost = 0;  // stale if the host has left a guarded call by longjmp
  DWORD last_code = 0;
};

class Guard final : public Catcher {
 public:
  Result<void> run(FunctionRef<void()> body) {
    outer_ = std::exchange(guards_.innermost, address());
    const ScopeExit leave([&] { guards_.innermost = outer_; });  // the host's own exceptions pass
    call(body);
    if (report_.empty()) return {};
    return Error{DLGRAFT_ERROR_EXCEPTION, std::move(report_)};
  }

  void on_search(Raised& raised) override {
    guards_.last_code = raised.record.code;
    guards_.innermost = address();
    report_ = report_exception(raised.record, raised.origin);
    take(raised.record);
  }

  void on_unwind() override { guards_.innermost = outer_; }

 private:
  Guards& guards_ = per_thread<Guards>();
  uint64_t outer_ = 0;
  std::string report_;
};

class Cleanup final : public Marker {
 public:
  explicit Cleanup(FunctionRef<void()> action) : action_(action) {}
  void on_unwind() override { action_(); }

 private:
  FunctionRef<void()> action_;
};

}  // namespace

Result<void> guarded_call(FunctionRef<void()> body) {
  prepare_thread_for_faults();
  return Guard().run(body);
}

uint32_t last_exception_code() { return win32_attached_thread != nullptr ? per_thread<Guards>().last_code : 0; }

void call_with_cleanup(FunctionRef<void()> body, FunctionRef<void()> cleanup) { Cleanup(cleanup).call(body); }

Marker* innermost_guard() {
  const uint64_t guard = per_thread<Guards>().innermost;
  const uint64_t here = address_of(__builtin_frame_address(0)).value;
  if (guard < here && are_on_thread_stack(guard, here)) return nullptr;
  return Marker::running_at(guard, LiveMemory::with_stack());
}

}  // namespace dlgraft::win32::seh
