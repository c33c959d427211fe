#include "loader/elf/thread_destructors.h"

#include "loader/elf/backend.h"
#include "loader/lifetime.h"
#include "loader/lock.h"
#include "runtime/fatal.h"

extern "C" int __cxa_thread_atexit_impl(void (*destructor)(void*), void* object, void* owner);
extern "C" [[gnu::visibility("hidden")]] void* __dso_handle;

namespace dlgraft::loader {
namespace {

struct PendingDestructor {
  void (*function)(void*);
  void* object;
  // The one that asked, and the one whose code it is. Either may be null.
  std::array<Library*, 2> libraries;
};

void run(void* argument) {
  const std::unique_ptr<PendingDestructor> pending(static_cast<PendingDestructor*>(argument));
  pending->function(pending->object);
  const LoaderLock lock;
  for (Library* library : pending->libraries) {
    if (library != nullptr) drop_hold(*library);
  }
  release_unused_host_libraries();
}

}  // namespace

// glibc keeps the list, so that the host's and the plugins' destructors run in one order.
int add_thread_destructor(void (*destructor)(void*), void* object, void* owner) noexcept {
  auto* pending = new (std::nothrow) PendingDestructor{destructor, object, {}};
  if (pending == nullptr) runtime::fatal_error("no memory to record the destructor of a thread_local variable");
  {
    const LoaderLock lock;
    pending->libraries = {library_at(address_of(owner)), library_at(address_of(destructor))};
    for (Library* library : pending->libraries) {
      if (library != nullptr) add_hold(*library);
    }
  }
  return __cxa_thread_atexit_impl(run, pending, &__dso_handle);
}

}  // namespace dlgraft::loader
