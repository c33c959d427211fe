#include "loader/pe/entry_points.h"

#include "loader/pe/backend.h"
#include "loader/trace.h"

namespace dlgraft::loader {
namespace {

using Listeners = arena::Vector<std::shared_ptr<EntryPoints>>;

constinit thread_local unsigned own_entry_calls = 0;

Listeners current_listeners() {
  const os::Locked locked(PeBackend::get().listeners_mutex);
  return PeBackend::get().listeners;
}

}  // namespace

// Guarded, since an exception would leave the loader's frames without releasing their locks.
Result<bool> EntryPoints::call(LinkAddress function, Reason reason, bool is_process_ending) const {
  if (platform::has_forks) ++own_entry_calls;
  const ScopeExit end([] {
    if (platform::has_forks) --own_entry_calls;
  });
  return windows::windows_runtime().call_entry_point(address_of(image_.at(function)), image_.base(), reason,
                                                     is_process_ending);
}

Result<bool> EntryPoints::accepts_process() const {
  if (const auto& tls = image_.tls) {
    for (const LinkAddress callback : tls->callbacks) DLGRAFT_TRY(call(callback, Reason::process_attach));
  }
  const LinkAddress dll_main = image_.headers().entry_point;
  if (dll_main.value == 0) return true;
  return call(dll_main, Reason::process_attach);
}

void EntryPoints::notify(Reason reason, bool is_process_ending) const {
  const auto tell = [&](LinkAddress function) {
    const auto answer = call(function, reason, is_process_ending);
    if (!answer) trace(Topic::libs, "libs: ignoring what a DllMain or TLS callback let out: ", answer.error().message);
  };
  const auto tell_callbacks = [&] {
    if (!image_.tls) return;
    for (const LinkAddress callback : image_.tls->callbacks) tell(callback);
  };
  const auto tell_dll_main = [&] {
    if (const LinkAddress dll_main = image_.headers().entry_point; dll_main.value != 0) tell(dll_main);
  };
  if (reason != Reason::thread_attach) return windows::windows_runtime().detach_dll(tell_callbacks, tell_dll_main);
  tell_callbacks();
  tell_dll_main();
}

Result<bool> EntryPoints::offer_process() {
  const auto listen = [&] {
    const os::Locked list_locked(PeBackend::get().listeners_mutex);
    PeBackend::get().listeners.push_back(shared_from_this());
    wants_threads_ = true;
  };
  const os::Locked locked(mutex_);
  ScopeExit stop([&] { stop_thread_events(); });
  // Windows announces a thread under its loader's lock, which DllMain may need. So there no thread may wait for mutex_.
  if (!platform::has_system_dlls) listen();
  auto has_accepted = accepts_process();
  if (!has_accepted || !*has_accepted) return has_accepted;
  if (platform::has_system_dlls) listen();
  stop.dismiss();
  return true;
}

Result<void> EntryPoints::attach_process() {
  // First, since the loading thread is not announced to the DLL.
  DLGRAFT_TRY(windows::windows_runtime().try_to_attach_thread());
  Result<bool> has_accepted = false;
  windows::windows_runtime().with_new_threads_held([&] { has_accepted = offer_process(); });
  if (!has_accepted) return has_accepted.take_failure();
  if (*has_accepted) return {};
  notify(Reason::process_detach);
  return fail(DLGRAFT_ERROR_INITIALIZER_FAILED, "its DllMain returned FALSE");
}

void EntryPoints::detach_process(bool is_process_ending) {
  windows::windows_runtime().attach_thread();
  stop_thread_events();
  notify(Reason::process_detach, is_process_ending);
}

void EntryPoints::stop_thread_events() {
  const os::Locked locked(mutex_);
  wants_threads_ = false;
  const os::Locked list_locked(PeBackend::get().listeners_mutex);
  std::erase(PeBackend::get().listeners, shared_from_this());
}

void EntryPoints::announce(Reason reason) {
  const os::Locked locked(mutex_);
  if (wants_threads_ && !is_muted_) notify(reason);
}

void EntryPoints::forget_other_threads_calls() noexcept {
  if (own_entry_calls != 0) return;  // one of the locks is this thread's
  for (const auto& listener : PeBackend::get().listeners) std::construct_at(&listener->mutex_);
}

void EntryPoints::announce_thread_start() {
  for (const auto& listener : current_listeners()) listener->announce(Reason::thread_attach);
}

void EntryPoints::announce_thread_end() {
  const Listeners all = current_listeners();
  for (auto listener = all.rbegin(); listener != all.rend(); ++listener) (*listener)->announce(Reason::thread_detach);
}

}  // namespace dlgraft::loader
