// The destructors of thread_local variables, for which musl has no list.
#include <cstdlib>

#include "os/thread.h"
#include "platform/musl/musl.h"

namespace dlgraft::platform {
namespace {

struct ThreadDestructor : arena::Allocated {
  void (*function)(void*);
  void* object;
  ThreadDestructor* older;
};

constinit thread_local ThreadDestructor* newest_destructor = nullptr;
constinit os::ThreadExitHook destructors_hook([](void*) { musl::run_thread_destructors(); });

// Keys' destructors run in the order of the keys, and these are to come before those of loaded code.
[[gnu::constructor(101), gnu::section(".text.startup")]] void make_destructors_key() { destructors_hook.make_key(); }

}  // namespace

void musl::run_thread_destructors() {
  while (newest_destructor != nullptr) {
    const std::unique_ptr<ThreadDestructor> destructor(std::exchange(newest_destructor, newest_destructor->older));
    destructor->function(destructor->object);
  }
}

int add_thread_destructor(void (*destructor)(void*), void* object) {
  // The thread that calls exit runs no destructors of keys.
  static constinit std::atomic<bool> has_exit_handler{false};
  if (!has_exit_handler.exchange(true)) std::atexit(musl::run_thread_destructors);
  newest_destructor = new ThreadDestructor{{}, destructor, object, newest_destructor};
  return destructors_hook.arm(newest_destructor) ? 0 : -1;
}

}  // namespace dlgraft::platform
