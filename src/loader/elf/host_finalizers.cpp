#include "loader/elf/host_finalizers.h"

#include <cstdlib>
#include <forward_list>

#include "loader/elf/host.h"
#include "loader/lifetime.h"
#include "runtime/host_memory.h"
#include "runtime/thunks.h"

namespace dlgraft::loader {
namespace {

// Stands in for the finaliser that glibc runs first for a library.
struct Hook {
  void (*run)(uint64_t, uint64_t, uint64_t, const Hook*);
  const HostLibrary* library;
  Address finalizer;
  runtime::Thunk thunk = {};
};

void run_hook(uint64_t, uint64_t, uint64_t, const Hook* hook) {
  finalize_users_at_exit(*hook->library);
  pointer_to<void()>(hook->finalizer)();
}

Result<void> add_hook(const HostLibrary& library) {
  static Immortal<std::forward_list<Hook>> hooks;
  auto& first_to_run = const_cast<uint64_t&>(library.image.dynamic().finalizers.array.back());
  Hook& hook = hooks->emplace_front(Hook{run_hook, &library, Address(first_to_run)});
  DLGRAFT_TRY_ASSIGN(hook.thunk, runtime::Thunk::make(address_of(&dlgraft_arch_call_with_context), &hook));
  return runtime::with_write_access(library, address_of(&first_to_run), sizeof first_to_run,
                                    [&] { first_to_run = hook.thunk.address().value; });
}

// The program comes first under glibc too, and the C and C++ runtimes work after their finalisers.
bool needs_hook(const Library& library) {
  return library.space() == nullptr && &library != &Host::known().program() &&
         static_cast<const HostLibrary&>(library).role() == link::SystemRole::none;
}

// Exit handlers run before any finaliser. Where a hook cannot be had, dlgraft's own turn still finalises everything.
void add_hooks() try {
  const LoaderLock lock;
  for (const auto& library : Host::known().libraries()) {
    if (!needs_hook(*library)) continue;
    if (library->life.users != 0 && !library->image.dynamic().finalizers.array.empty() && !add_hook(*library)) return;
  }
} catch (const std::bad_alloc&) {
  return;
}

}  // namespace

void precede_host_finalizers_at_exit(const Library& user) {
  if (std::ranges::none_of(user.uses(), [](const Library* used) { return needs_hook(*used); })) return;
  static constinit std::atomic<bool> is_arranged{false};
  if (!is_arranged.exchange(true)) std::atexit(add_hooks);
}

}  // namespace dlgraft::loader
