#include "runtime/host_threads.h"

#include "arch/native.h"
#include "os/thread.h"
#include "runtime/static_host.h"

namespace dlgraft::runtime {
namespace {

// What a _thread_db_ symbol says about a field.
struct Field {
  uint32_t bits;
  uint32_t count;
  uint32_t offset;
};

link::Definition lookup(link::Objects scope, std::string_view name) {
  return link::find_in(scope, elf::SymbolQuery(name));
}

template <typename T>
T* pointer_of(link::Definition definition) {
  return definition ? pointer_to<T>(definition.object->address_of(*definition.symbol)) : nullptr;
}

}  // namespace

// There the lists are plain variables.
std::optional<HostThreads> HostThreads::find_in_static_host() {
  const StaticHost& host = *static_host();
  HostThreads threads;
  threads.lists_ = {static_cast<List*>(host.threads_with_own_stacks),
                    static_cast<List*>(host.threads_with_given_stacks)};
  threads.lock_ = static_cast<os::LibcLock*>(host.thread_list_lock);
  if (!threads.lists_[0] || !threads.lists_[1] || !threads.lock_ || !host.thread_link_field) return std::nullopt;
  threads.link_offset_ = static_cast<const Field*>(host.thread_link_field)->offset;
  return threads;
}

std::optional<HostThreads> HostThreads::find(link::Objects host_scope) {
  HostThreads threads;
  if (os::is_single_threaded()) return threads;
  if (static_host() != nullptr) return find_in_static_host();
  const link::Definition globals = lookup(host_scope, "_rtld_global");
  const auto* own = pointer_of<const Field>(lookup(host_scope, "_thread_db_rtld_global__dl_stack_used"));
  const auto* given = pointer_of<const Field>(lookup(host_scope, "_thread_db_rtld_global__dl_stack_user"));
  const auto* link = pointer_of<const Field>(lookup(host_scope, "_thread_db_pthread_list"));
  if (!globals || own == nullptr || given == nullptr || link == nullptr) return std::nullopt;
  // Debuggers are not told about the lock. It is taken to end the structure only if the sizes bear that out.
  if (given->offset - own->offset != sizeof(List) || own->offset + sizeof(Lists) != globals.symbol->st_size) return {};
  auto& lists = *reinterpret_cast<Lists*>(pointer_of<std::byte>(globals) + own->offset);
  threads.lists_ = {&lists.with_own_stacks, &lists.with_given_stacks};
  threads.lock_ = &lists.lock;
  threads.link_offset_ = link->offset;
  return threads;
}

// ThreadSanitizer cannot see that glibc changes the lists under the same lock.
__attribute__((no_sanitize("thread"))) void HostThreads::for_each(FunctionRef<void(Address)> visit) const {
  if (lock_ == nullptr) return visit(arch::thread_pointer());
  const uint64_t descriptor_to_pointer = arch::thread_pointer().value - static_cast<uint64_t>(os::current_thread());
  const os::Locked locked(*lock_);
  for (const List* head : lists_) {
    for (const List* link = head->next; link != head; link = link->next) {
      visit(address_of(link) - link_offset_ + descriptor_to_pointer);
    }
  }
}

}  // namespace dlgraft::runtime
