#include "loader/pe/entry_points.h"

#include "loader/pe/forks.h"
#include "win32/seh/guard.h"
#include "win32/thread.h"

namespace dlgraft::loader {
namespace {

using Listeners = std::vector<std::shared_ptr<EntryPoints>>;

constinit thread_local unsigned own_running_calls = 0;

// In the order of their attaching.
Listeners& listeners() {
  static Immortal<Listeners> list;
  return *list;
}

Listeners current_listeners() {
  const os::Locked locked(listeners_mutex);
  return listeners();
}

}  // namespace

bool EntryPoints::call(Reason reason, bool is_process_ending) const {
  using EntryPoint = win32::BOOL WINAPI(win32::HMODULE, Reason, uintptr_t);
  const auto call_at = [&](LinkAddress address) {
    return win32::call_dll(pointer_to<EntryPoint>(address_of(image_.at(address))), image_.base(), reason,
                           is_process_ending);
  };
  ++own_running_calls;
  const ScopeExit end([] { --own_running_calls; });
  if (const auto& tls = image_.tls()) {
    for (const LinkAddress callback : tls->callbacks) call_at(callback);
  }
  const LinkAddress dll_main = image_.headers().entry_point;
  // Windows looks at the low byte alone.
  return dll_main.value == 0 || static_cast<uint8_t>(call_at(dll_main)) != 0;
}

Result<void> EntryPoints::attach_process() {
  // First, since the loading thread is not announced to the DLL.
  DLGRAFT_TRY(win32::try_to_attach_thread());
  bool has_accepted = false;
  {
    const os::Locked locked(mutex_);
    {
      const os::Locked list_locked(listeners_mutex);
      listeners().push_back(shared_from_this());
    }
    wants_threads_ = true;
    ScopeExit stop([&] { stop_thread_events(); });
    DLGRAFT_TRY(win32::seh::guarded_call([&] { has_accepted = call(Reason::process_attach); }));
    if (has_accepted) stop.dismiss();
  }
  if (has_accepted) return {};
  DLGRAFT_TRY(win32::seh::guarded_call([&] { call(Reason::process_detach); }));
  return fail(DLGRAFT_ERROR_INITIALIZER_FAILED, "its DllMain returned FALSE");
}

void EntryPoints::detach_process(bool is_process_ending) {
  win32::attach_thread();
  stop_thread_events();
  call(Reason::process_detach, is_process_ending);
}

void EntryPoints::stop_thread_events() {
  const os::Locked locked(mutex_);
  wants_threads_ = false;
  const os::Locked list_locked(listeners_mutex);
  std::erase(listeners(), shared_from_this());
}

void EntryPoints::announce(Reason reason) {
  const os::Locked locked(mutex_);
  if (wants_threads_ && !is_muted_) call(reason);
}

void EntryPoints::forget_other_threads_calls() noexcept {
  if (own_running_calls != 0) return;  // one of the locks is this thread's
  for (const auto& listener : listeners()) std::construct_at(&listener->mutex_);
}

void EntryPoints::announce_thread_start() {
  for (const auto& listener : current_listeners()) listener->announce(Reason::thread_attach);
}

void EntryPoints::announce_thread_end() {
  const Listeners all = current_listeners();
  for (auto listener = all.rbegin(); listener != all.rend(); ++listener) (*listener)->announce(Reason::thread_detach);
}

}  // namespace dlgraft::loader
