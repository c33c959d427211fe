#include <pthread.h>
#include <threads.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "bridge/common.h"
#include "bridge/musl_on_glibc/musl_abi.h"

namespace dlgraft::bridge::from_musl {

// glibc still runs the handlers of its first cancellation interface.
void push_old_cleanup(_pthread_cleanup_buffer*, void (*)(void*), void*) asm("_pthread_cleanup_push");
void pop_old_cleanup(_pthread_cleanup_buffer*, int) asm("_pthread_cleanup_pop");
int register_fork_handlers(void (*)(), void (*)(), void (*)(), void* owner) asm("__register_atfork");
int register_exit_handler(void (*)(), void* argument, void* owner) asm("__cxa_atexit");
int register_quick_exit_handler(void (*)(), void* owner) asm("__cxa_at_quick_exit");

namespace {

template <typename Object, typename Initialize>
int initialize_smaller(Object* object, size_t size, const Initialize& initialize) {
  Object whole;
  const int status = initialize(&whole);
  if (status == 0) std::memcpy(static_cast<void*>(object), &whole, size);
  return status;
}

}  // namespace

#define BRIDGED_INITIALIZER(name, size)                                           \
  BRIDGED(int, pthread_##name##_init, (pthread_##name##_t * object)) {            \
    return initialize_smaller(object, musl_library::size, pthread_##name##_init); \
  }
BRIDGED_INITIALIZER(attr, thread_attributes_size)
BRIDGED_INITIALIZER(mutexattr, small_attributes_size)
BRIDGED_INITIALIZER(condattr, small_attributes_size)
BRIDGED_INITIALIZER(barrierattr, small_attributes_size)

BRIDGED(int, pthread_mutex_init, (pthread_mutex_t * mutex, const pthread_mutexattr_t* attributes)) {
  return initialize_smaller(mutex, musl_library::mutex_size,
                            [&](auto* whole) { return pthread_mutex_init(whole, attributes); });
}
BRIDGED(int, mtx_init, (mtx_t * mutex, int type)) {
  return initialize_smaller(mutex, musl_library::mutex_size, [&](auto* whole) { return mtx_init(whole, type); });
}
BRIDGED(int, pthread_getattr_np, (pthread_t thread, pthread_attr_t* attributes)) {
  return initialize_smaller(attributes, musl_library::thread_attributes_size,
                            [&](auto* whole) { return pthread_getattr_np(thread, whole); });
}
BRIDGED(int, pthread_getattr_default_np, (pthread_attr_t * attributes)) {
  return initialize_smaller(attributes, musl_library::thread_attributes_size, pthread_getattr_default_np);
}

// glibc has a higher minimum, and takes the thread's TLS out of the stack.
BRIDGED(int, pthread_attr_setstacksize, (pthread_attr_t * attributes, size_t size)) {
  constexpr size_t musls_least = 2048;
  constexpr size_t roomy = 128 << 10;
  return size < musls_least ? EINVAL : pthread_attr_setstacksize(attributes, std::max(size, roomy));
}

// glibc's buffer is a word longer than the caller's, and so lies on the heap. A thread that ends in
// between leaves it there.
BRIDGED(void, _pthread_cleanup_push, (musl_library::Cleanup * cleanup, void (*function)(void*), void* argument)) {
  auto* const buffer = allocate<_pthread_cleanup_buffer>(1).release();
  if (buffer == nullptr) end_for("pthread_cleanup_push: out of memory\n");
  *cleanup = {function, argument, buffer};
  push_old_cleanup(buffer, function, argument);
}
BRIDGED(void, _pthread_cleanup_pop, (musl_library::Cleanup * cleanup, int runs)) {
  const Block<_pthread_cleanup_buffer> buffer(static_cast<_pthread_cleanup_buffer*>(cleanup->older));
  pop_old_cleanup(buffer.get(), runs);
}

// glibc links these three into each library, with its handle. A library that imports one stays loaded.
BRIDGED(int, atexit, (void (*function)())) { return register_exit_handler(function, nullptr, nullptr); }
BRIDGED(int, at_quick_exit, (void (*function)())) { return register_quick_exit_handler(function, nullptr); }
BRIDGED(int, pthread_atfork, (void (*before)(), void (*in_parent)(), void (*in_child)())) {
  return register_fork_handlers(before, in_parent, in_child, nullptr);
}

}  // namespace dlgraft::bridge::from_musl
