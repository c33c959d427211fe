#include "loader/elf/thread_destructors.h"

#include "loader/transaction.h"
#include "platform/platform.h"
#include "runtime/fatal.h"

namespace dlgraft::loader {
namespace {

// Keeps the libraries that a thread_local's destructor needs. It is made and destroyed under the loader's lock.
struct PendingDestructor : arena::Allocated {
  PendingDestructor(void (*destructor)(void*), void* variable, void* owner)
      : function(destructor),
        object(variable),
        code(library_at(address_of(destructor))),
        asker(library_at(address_of(owner))) {}

  void (*function)(void*);
  void* object;
  Hold code;
  Hold asker;
};

void run_pending_destructor(void* argument) {
  auto* const pending = static_cast<PendingDestructor*>(argument);
  pending->function(pending->object);
  const LoaderLock lock;
  delete pending;
  release_unused();
}

}  // namespace

int add_thread_destructor(void (*destructor)(void*), void* object, void* owner) noexcept try {
  auto* const pending = [&] {
    const LoaderLock lock;
    return new PendingDestructor(destructor, object, owner);
  }();
  return platform::add_thread_destructor(run_pending_destructor, pending);
} catch (const std::bad_alloc&) {
  runtime::fatal_error("no memory to record the destructor of a thread_local variable");
}

}  // namespace dlgraft::loader
