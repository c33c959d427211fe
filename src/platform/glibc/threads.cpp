// Reaches every thread of the process, through the lists that glibc describes to debuggers. A signal would miss the
// threads that block it and interrupt system calls, and /proc may not be there.
#include <linux/futex.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "arch/native.h"
#include "os/thread.h"
#include "platform/glibc/export_table.h"
#include "platform/glibc/state.h"

// Weak, or the library would need the system loader by name.
extern "C" [[gnu::weak]] void* __libc_stack_end;
extern "C" int __cxa_thread_atexit_impl(void (*destructor)(void*), void* object, void* owner);
extern "C" int __register_atfork(void (*before)(), void (*in_parent)(), void (*in_child)(), void* owner);
extern "C" [[gnu::visibility("hidden")]] void* __dso_handle;

namespace dlgraft::platform {
namespace {

// One of glibc's internal locks: a private futex that is 0 when free, 1 when held, and 2 when there are waiters.
class LibcLock {
 public:
  void lock() {
    if (uint32_t free = 0; word_.compare_exchange_strong(free, 1)) return;
    while (word_.exchange(2) != 0) syscall(SYS_futex, &word_, FUTEX_WAIT_PRIVATE, 2, nullptr);
  }
  void unlock() {
    if (word_.exchange(0) > 1) syscall(SYS_futex, &word_, FUTEX_WAKE_PRIVATE, 1);
  }

 private:
  std::atomic<uint32_t> word_;
};

struct ThreadLink {
  ThreadLink* next;
  ThreadLink* previous;
};

// The end of _rtld_global, in glibc 2.34 and later.
struct LoaderThreadFields {
  ThreadLink with_own_stacks;
  ThreadLink with_given_stacks;
  ThreadLink cached_stacks;
  size_t cached_size;
  uintptr_t in_flight;
  LibcLock lock;
};

// What a _thread_db_ symbol says about a field.
struct ThreadDbField {
  uint32_t bits;
  uint32_t count;
  uint32_t offset;
};

struct ThreadLists {
  std::array<const ThreadLink*, 2> heads;
  LibcLock* lock;
  size_t link_offset;  // within a thread's descriptor
};

// In a static program the lists are plain variables.
std::optional<ThreadLists> lists_of_static_program() {
  const glibc::ExportTable& table = dlgraft_static_host;
  const auto* own = static_cast<ThreadLink*>(table.threads_with_own_stacks);
  const auto* given = static_cast<ThreadLink*>(table.threads_with_given_stacks);
  auto* lock = static_cast<LibcLock*>(table.thread_list_lock);
  const auto* link = static_cast<const ThreadDbField*>(table.thread_link_field);
  if (own == nullptr || given == nullptr || lock == nullptr || link == nullptr) return std::nullopt;
  return ThreadLists{{own, given}, lock, link->offset};
}

std::optional<ThreadLists> find_thread_lists() {
  if (has_export_table()) return lists_of_static_program();
  const SystemSymbol globals = glibc::state.find_symbol.load()("_rtld_global");
  const auto* own = glibc::system_symbol<const ThreadDbField>("_thread_db_rtld_global__dl_stack_used");
  const auto* given = glibc::system_symbol<const ThreadDbField>("_thread_db_rtld_global__dl_stack_user");
  const auto* link = glibc::system_symbol<const ThreadDbField>("_thread_db_pthread_list");
  if (own == nullptr || given == nullptr || link == nullptr) return std::nullopt;
  // Debuggers are not told about the lock. It is taken to end the structure only if the sizes bear that out.
  if (given->offset - own->offset != sizeof(ThreadLink) || own->offset + sizeof(LoaderThreadFields) != globals.size) {
    return std::nullopt;
  }
  auto& fields = *pointer_to<LoaderThreadFields>(globals.address + own->offset);
  return ThreadLists{{&fields.with_own_stacks, &fields.with_given_stacks}, &fields.lock, link->offset};
}

}  // namespace

bool is_single_threaded() { return __libc_single_threaded != 0; }

Address first_stack_end() {
  if (&__libc_stack_end != nullptr) return address_of(__libc_stack_end);
  // mold leaves a program's weak reference null.
  return address_of(*pointer_to<void*>(glibc::read_symbol(glibc::system_loader_base(), "__libc_stack_end").address));
}

int add_thread_destructor(void (*destructor)(void*), void* object) {
  return __cxa_thread_atexit_impl(destructor, object, &__dso_handle);
}

bool add_fork_handlers(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  return __register_atfork(before, in_parent, in_child, nullptr) == 0;
}

bool can_reach_threads() { return is_single_threaded() || find_thread_lists(); }

bool await_threads_in_creation() { return is_single_threaded(); }

// ThreadSanitizer cannot see that glibc changes the lists under the same lock.
__attribute__((no_sanitize("thread"))) void for_each_thread(FunctionRef<void(Address)> visit) {
  const auto lists = is_single_threaded() ? std::nullopt : find_thread_lists();
  if (!lists) return visit(arch::thread_pointer());
  const uint64_t descriptor_to_pointer = arch::thread_pointer().value - static_cast<uint64_t>(os::current_thread());
  const os::Locked locked(*lists->lock);
  for (const ThreadLink* head : lists->heads) {
    for (const ThreadLink* link = head->next; link != head; link = link->next) {
      visit(address_of(link) - lists->link_offset + descriptor_to_pointer);
    }
  }
}

}  // namespace dlgraft::platform
