#include "loader/elf/host_finalizers.h"

#include <cstdlib>

#include "loader/elf/backend.h"
#include "loader/state.h"
#include "runtime/host_memory.h"

namespace dlgraft::loader {
namespace {

// The program needs no hook, as the system loader also finalises it before its libraries. The C and C++ runtimes need
// none, as they still work after their finalisers.
bool needs_hook(const Library* library) {
  return library->is_host() && library->as_elf()->role == link::SystemRole::none &&
         library != &startup_modules().program();
}

}  // namespace

void HostFinalizers::note_user(const Library& user) {
  if (!is_needed_ && std::ranges::any_of(user.uses(), needs_hook)) is_needed_ = true;
}

void HostFinalizers::add_exit_handler() {
  if (is_needed_ && !has_exit_handler_.exchange(true)) std::atexit(add_hooks);
}

// An exit handler, and so it runs before any finaliser. If a hook cannot be made, dlgraft's own finaliser still
// finalises every image, only later.
void HostFinalizers::add_hooks() try {
  const LoaderLock lock;
  state.collector.settle_claims();
  for (HostLibrary* library : known_host().libraries()) {
    if (!needs_hook(library) || !library->has_users() || library->image.dynamic().fini.array.empty()) continue;
    if (!ElfBackend::get().host_finalizers.add_hook(*library)) return;
  }
} catch (const std::bad_alloc&) {
  return;
}

Result<void> HostFinalizers::add_hook(const HostLibrary& library) {
  const auto run = [](uint64_t, uint64_t, uint64_t, const Hook* hook) {
    state.init_fini.finalize_at_exit(hook->library);
    pointer_to<void()>(hook->finalizer)();
  };
  auto& first_to_run = const_cast<uint64_t&>(library.image.dynamic().fini.array.back());
  Hook& hook = hooks_.emplace_front(Hook{run, &library, Address(first_to_run)});
  DLGRAFT_TRY_ASSIGN(hook.thunk, runtime::Thunk::make(address_of(&dlgraft_arch_call_with_context), &hook));
  return runtime::with_write_access(library, address_of(&first_to_run), sizeof first_to_run,
                                    [&] { first_to_run = hook.thunk.address().value; });
}

}  // namespace dlgraft::loader
