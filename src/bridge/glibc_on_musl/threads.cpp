// Starting threads. Code for glibc counts on a stack of megabytes, where musl gives 128 KiB.
#include "bridge/glibc_on_musl/threads.h"

#include <sched.h>
#include <semaphore.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/bytes.h"
#include "bridge/common.h"
#include "bridge/glibc_on_musl/deadlines.h"
#include "bridge/glibc_on_musl/musl_abi.h"
#include "os/thread.h"
#include "platform/platform.h"

namespace dlgraft::bridge::from_glibc {
namespace {

constinit std::atomic<size_t> chosen_stack_size{0};

std::optional<size_t> stack_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return align_down(limit.rlim_cur, static_cast<uint64_t>(getpagesize()));
}

// The set follows it.
struct Affinity {
  size_t size;

  cpu_set_t* set() { return reinterpret_cast<cpu_set_t*>(this + 1); }
};

Affinity*& affinity_in(const pthread_attr_t* attributes) {
  return reinterpret_cast<Affinity**>(const_cast<pthread_attr_t*>(attributes))[musl::spare_thread_attribute_pointer];
}

// The thread must not run its function unless it can be moved, and its creator must learn which.
struct PinnedStart {
  static void* run(void* context) {
    PinnedStart& start = *static_cast<PinnedStart*>(context);
    const auto function = start.function;
    void* const argument = start.argument;
    const int status = start.status = pthread_setaffinity_np(pthread_self(), start.affinity.size, start.affinity.set());
    sem_post(&start.has_status);
    return status == 0 ? function(argument) : nullptr;
  }

  void* (*function)(void*);
  void* argument;
  Affinity& affinity;
  int status = 0;
  sem_t has_status = {};
};

int create_pinned(pthread_t* thread, const pthread_attr_t* attributes, PinnedStart start) {
  const os::CancellationBlocked blocked;
  sem_init(&start.has_status, 0, 0);
  if (const int status = pthread_create(thread, attributes, PinnedStart::run, &start)) return status;
  while (sem_wait(&start.has_status) != 0) continue;
  int detachment = 0;
  pthread_attr_getdetachstate(attributes, &detachment);
  if (start.status != 0 && detachment == PTHREAD_CREATE_JOINABLE) pthread_join(*thread, nullptr);
  return start.status;
}

}  // namespace

pthread_attr_t usual_thread_attributes() {
  constexpr size_t without_limit = 2 << 20;
  pthread_attr_t attributes;
  size_t hosts = 0;
  pthread_attr_init(&attributes);
  pthread_attr_getstacksize(&attributes, &hosts);
  const size_t chosen = chosen_stack_size;
  pthread_attr_setstacksize(&attributes, chosen != 0 ? chosen : std::max(hosts, stack_limit().value_or(without_limit)));
  return attributes;
}

BRIDGED(int, pthread_attr_init, (pthread_attr_t * attributes)) { return *attributes = usual_thread_attributes(), 0; }
// Only the size of the stack, and only for bridged code.
BRIDGED(int, pthread_setattr_default_np, (const pthread_attr_t* attributes)) {
  size_t size = 0;
  pthread_attr_getstacksize(attributes, &size);
  pthread_attr_t usual = usual_thread_attributes();
  pthread_attr_setstacksize(&usual, size);
  if (Bytes(&usual, sizeof usual).as_text() != Bytes(attributes, sizeof usual).as_text()) return ENOTSUP;
  chosen_stack_size = size;
  return 0;
}
BRIDGE_ALIAS(pthread_getattr_default_np, pthread_attr_init)

BRIDGED(int, pthread_attr_destroy, (pthread_attr_t * attributes)) {
  free(std::exchange(affinity_in(attributes), nullptr));
  return pthread_attr_destroy(attributes);
}

BRIDGED(int, pthread_attr_setaffinity_np, (pthread_attr_t * attributes, size_t size, const cpu_set_t* set)) {
  Affinity* affinity = nullptr;
  if (size != 0 && set != nullptr) {
    if ((affinity = static_cast<Affinity*>(malloc(sizeof(Affinity) + size))) == nullptr) return ENOMEM;
    std::memcpy(affinity->set(), set, affinity->size = size);
  }
  free(std::exchange(affinity_in(attributes), affinity));
  return 0;
}

BRIDGED(int, pthread_attr_getaffinity_np, (const pthread_attr_t* attributes, size_t size, cpu_set_t* set)) {
  Affinity* const affinity = affinity_in(attributes);
  std::memset(set, affinity != nullptr ? 0 : 0xff, size);
  if (affinity == nullptr) return 0;
  std::memcpy(set, affinity->set(), std::min(size, affinity->size));
  return CPU_COUNT_S(size, set) == CPU_COUNT_S(affinity->size, affinity->set()) ? 0 : EINVAL;
}

BRIDGED(int, pthread_create,
        (pthread_t * thread, const pthread_attr_t* attributes, void* (*function)(void*), void* argument)) {
  pthread_attr_t usual;
  if (attributes == nullptr) attributes = &(usual = usual_thread_attributes());
  Affinity* const affinity = affinity_in(attributes);
  return affinity != nullptr ? create_pinned(thread, attributes, {function, argument, *affinity})
                             : pthread_create(thread, attributes, function, argument);
}

// thrd_join takes the low half of the result, which is where an int is returned.
BRIDGED(int, thrd_create, (pthread_t * thread, void* (*function)(void*), void* argument)) {
  const int status = bridged_pthread_create(thread, nullptr, function, argument);
  return status == 0 ? thrd_success : status == EAGAIN ? thrd_nomem : thrd_error;
}

// For the first thread musl tells how far its stack has grown, and glibc how far it may.
BRIDGED(int, pthread_getattr_np, (pthread_t thread, pthread_attr_t* attributes)) {
  void* low = nullptr;
  size_t size = 0;
  if (const int status = pthread_getattr_np(thread, attributes)) return status;
  if (pthread_attr_getstack(attributes, &low, &size) != 0 || platform::first_stack_end() - address_of(low) >= size)
    return 0;
  // The limit also covers the environment, which lies above.
  constexpr size_t without_limit = 8 << 20;
  const Address top = address_of(low) + size;
  const Address very_top = align_up(Address(getauxval(AT_EXECFN)), static_cast<uint64_t>(getpagesize()));
  const size_t above = very_top > top ? very_top - top + static_cast<size_t>(getpagesize()) : 0;
  size = std::max(size + above, stack_limit().value_or(without_limit)) - above;
  return pthread_attr_setstack(attributes, pointer_to(Address(top.value - size)), size);
}

BRIDGED(int, pthread_join, (pthread_t thread, void** result)) {
  return pthread_equal(thread, pthread_self()) ? EDEADLK : pthread_join(thread, result);
}

BRIDGED(int, pthread_clockjoin_np, (pthread_t thread, void** result, clockid_t clock, const timespec* deadline)) {
  if (deadline == nullptr) return bridged_pthread_join(thread, result);
  return wait_until(clock, *deadline, CLOCK_REALTIME,
                    [&](const timespec& moment) { return pthread_timedjoin_np(thread, result, &moment); });
}

BRIDGE_ALIAS(pthread_yield, sched_yield)

// Zero only says that there may be other threads, which is always safe.
BRIDGED_VARIABLE(char, __libc_single_threaded) = 0;
BRIDGED_ADDRESS(__libc_stack_end) {
  static constinit std::atomic<uint64_t> end{0};
  end = platform::first_stack_end().value;
  return &end;
}

// ---- Scheduling. These act on one thread in Linux, where POSIX means a process, and so musl has them fail. ----

BRIDGED(long, sched_getscheduler, (pid_t thread)) { return syscall(SYS_sched_getscheduler, thread); }
BRIDGED(long, sched_getparam, (pid_t thread, void* priority)) { return syscall(SYS_sched_getparam, thread, priority); }
BRIDGED(long, sched_setparam, (pid_t thread, const void* priority)) {
  return syscall(SYS_sched_setparam, thread, priority);
}
BRIDGED(long, sched_setscheduler, (pid_t thread, int policy, const void* priority)) {
  return syscall(SYS_sched_setscheduler, thread, policy, priority);
}

BRIDGED(void*, __sched_cpualloc, (size_t count)) { return malloc(CPU_ALLOC_SIZE(count)); }
BRIDGE_ALIAS(__sched_cpufree, free)

}  // namespace dlgraft::bridge::from_glibc
