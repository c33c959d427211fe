#include "os/thread_facts.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <optional>

#include "os/memory.h"
#include "platform/platform.h"

namespace dlgraft::os {
namespace {

// For the first thread pthread_getattr_np parses /proc/self/maps, which takes as long as loading a small DLL.
std::optional<StackRange> first_thread_stack() {
  rlimit limit{};
  const Address high = align_up(platform::first_stack_end(), page_size());
  if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur >= high.value) return std::nullopt;
  const StackRange range{align_up(high - limit.rlim_cur, page_size()), high};
  const Address here = address_of(__builtin_frame_address(0));
  if (here < range.low || here >= range.high) return std::nullopt;
  return range;
}

}  // namespace

uint32_t kernel_thread_id() { return static_cast<uint32_t>(gettid()); }

StackRange stack_range() {
  if (gettid() == getpid()) {
    if (const auto range = first_thread_stack()) return *range;
  }
  // pthread_getattr_np calls malloc under a lock of the thread's, and a host's malloc may lead back here.
  static constinit thread_local bool is_asking = false;
  pthread_attr_t attributes;
  if (is_asking) return {Address(0), Address(UINT64_MAX)};
  const ScopedValue asking(is_asking, true);
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {Address(0), Address(UINT64_MAX)};
  void* low = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &low, &size);
  pthread_attr_destroy(&attributes);
  return {address_of(low), address_of(low) + size};
}

}  // namespace dlgraft::os
