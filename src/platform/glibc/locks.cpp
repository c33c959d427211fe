// glibc's two loader locks. The load lock is held through dlopen and dlclose, initialisers included. The list lock is
// held while the list of modules changes, and through dl_iterate_phdr.
#include <pthread.h>
#include <sys/mman.h>

#include <cerrno>
#include <ctime>

#include "base/lifetime.h"
#include "os/memory.h"
#include "platform/glibc/export_table.h"
#include "platform/glibc/state.h"

namespace dlgraft::platform {
namespace {

// As they lie in _rtld_global, from glibc 2.35 on.
struct LoaderLocks {
  size_t namespace_count;
  pthread_mutex_t load;
  pthread_mutex_t list;
  pthread_mutex_t tls;
  uint64_t additions;
};

// _rtld_global starts with the default namespace.
struct FirstNamespace {
  link_map* first;
  unsigned module_count;
};
constinit std::atomic<const FirstNamespace*> first_namespace{nullptr};

// Their offset differs between releases, but nothing else there is three recursive mutexes in a row. Null if there is
// no such place. Other threads are using the structure meanwhile.
__attribute__((no_sanitize("thread"))) LoaderLocks* find_locks() noexcept try {
  static constinit std::atomic<LoaderLocks*> found{nullptr};
  if (found != nullptr || has_export_table()) return found;
  constexpr size_t most_namespaces = 16;
  const SystemSymbol globals = glibc::read_symbol(glibc::system_loader_base(), "_rtld_global");
  for (size_t at = 0; at + sizeof(LoaderLocks) <= globals.size; at += alignof(LoaderLocks)) {
    auto* const locks = pointer_to<LoaderLocks>(globals.address + at);
    if (locks->namespace_count - 1 < most_namespaces && locks->load.__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
        locks->list.__data.__kind == PTHREAD_MUTEX_RECURSIVE && locks->tls.__data.__kind == PTHREAD_MUTEX_RECURSIVE) {
      first_namespace = pointer_to<const FirstNamespace>(globals.address);
      return found = locks;
    }
  }
  return nullptr;
} catch (const std::bad_alloc&) {
  return nullptr;
}

pthread_mutex_t* list_lock() {
  if (has_export_table()) return dlgraft_static_host.module_list_lock;
  LoaderLocks* const locks = find_locks();
  return locks != nullptr ? &locks->list : nullptr;
}

struct MutexState {
  int word;  // 0 when free, 1 when held, and 2 when there are waiters
  int owner;
  unsigned depth;
};

__attribute__((no_sanitize("thread"), noinline)) MutexState state_of(const volatile pthread_mutex_t& mutex) {
  return {mutex.__data.__lock, mutex.__data.__owner, mutex.__data.__count};
}

// What a mutex records of its owner. gettid is a system call that a sandbox may forbid.
int own_mark() {
  pthread_mutex_t probe = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  pthread_mutex_lock(&probe);
  const int owner = state_of(probe).owner;
  pthread_mutex_unlock(&probe);
  pthread_mutex_destroy(&probe);
  return owner;
}

// By libc's own functions, since a sanitizer's have not seen glibc take the lock.
void operate_on(pthread_mutex_t& lock, std::string_view function, unsigned times = 1) {
  auto* const operation = pointer_to<int(pthread_mutex_t*)>(libc_function(function));
  for (unsigned count = 0; count < times; ++count) operation(&lock);
}

bool is_mapped(const void* address) {
  unsigned char is_resident = 0;
  return mincore(pointer_to(align_down(address_of(address), os::page_size())), 1, &is_resident) == 0 || errno != ENOMEM;
}

}  // namespace

// Another thread is through that state in a moment, and an interrupted one stays in it.
bool glibc::is_list_lock_half_taken() {
  constexpr unsigned looks = 20'000;
  const pthread_mutex_t* const lock = list_lock();
  for (unsigned look = 0; lock != nullptr && look < looks; ++look) {
    const MutexState now = state_of(*lock);
    if (now.word == 0 || (now.owner != 0 && now.depth != 0)) return false;
  }
  return lock != nullptr;
}

__attribute__((no_sanitize("thread"))) std::optional<ModuleCounts> peek_module_counts() {
  const volatile LoaderLocks* const locks = find_locks();
  if (locks == nullptr) return std::nullopt;
  const uint64_t additions = locks->additions;
  return {{additions, additions - static_cast<const volatile FirstNamespace*>(first_namespace.load())->module_count}};
}

void with_modules_held_if_possible(FunctionRef<void()> body) {
  constexpr long patience_ns = 2'000'000;
  constexpr long second_ns = 1'000'000'000;
  pthread_mutex_t* const lock = list_lock();
  const r_debug* const debug = glibc::live_debug();
  if (lock != nullptr && debug != nullptr) {
    const ScopedValue walking(glibc::own_list_locks, glibc::own_list_locks + 1);
    if (glibc::own_list_locks > 1 && glibc::is_list_lock_half_taken()) return body();
    timespec until{};
    clock_gettime(CLOCK_REALTIME, &until);
    until = {until.tv_sec + (until.tv_nsec + patience_ns) / second_ns, (until.tv_nsec + patience_ns) % second_ns};
    if (pthread_mutex_timedlock(lock, &until) == 0) {
      const ScopeExit unlock([&] { pthread_mutex_unlock(lock); });
      return body();
    }
    if (static_cast<const volatile r_debug*>(debug)->r_state != r_debug::RT_DELETE) return body();
  }
  (void)with_modules_held([&](ModuleCounts) { return body(), Result<void>(); });
}

// Outside its initialisers and finalisers, glibc holds one of the other two locks as well.
bool is_blocking_other_loads() {
  const LoaderLocks* const locks = find_locks();
  if (locks == nullptr || state_of(locks->load).word < 2) return false;
  const int self = own_mark();
  return state_of(locks->load).owner == self && state_of(locks->list).owner != self &&
         state_of(locks->tls).owner != self;
}

void with_load_lock_lent(FunctionRef<void()> body) {
  pthread_mutex_t& lock = find_locks()->load;
  const unsigned depth = state_of(lock).depth;
  operate_on(lock, "pthread_mutex_unlock", depth);
  const ScopeExit take_back([&] { operate_on(lock, "pthread_mutex_lock", depth); });
  body();
}

void with_load_lock_held(FunctionRef<void()> body) {
  LoaderLocks* const locks = find_locks();
  if (locks == nullptr) return body();
  operate_on(locks->load, "pthread_mutex_lock");
  const ScopeExit let_go([&] { operate_on(locks->load, "pthread_mutex_unlock"); });
  body();
}

// glibc frees the other two itself.
void recover_from_fork() {
  const r_debug* const debug = glibc::live_debug();
  glibc::state.is_list_torn = debug != nullptr && debug->r_state != r_debug::RT_CONSISTENT;
  pthread_mutex_t* const lock = list_lock();
  if (lock == nullptr || state_of(*lock).word == 0) return;
  *lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  // dlclose unmaps a module before it takes it off the list.
  for (const link_map* map = glibc::state.is_list_torn ? debug->r_map : nullptr; map != nullptr; map = map->l_next) {
    if (map->l_ld != nullptr && !is_mapped(map->l_ld)) glibc::state.unmapped_module_name = map->l_name;
  }
}

}  // namespace dlgraft::platform
