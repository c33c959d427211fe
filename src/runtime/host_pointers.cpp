#include "runtime/host_pointers.h"

#include "os/memory.h"

namespace dlgraft::runtime {
namespace {

// The host's threads may be using these words, and a sanitizer may have put guards between them.
__attribute__((no_sanitize("address", "thread"))) bool replace_in_page(Address start, Address end, Address function,
                                                                       Address replacement) {
  if (!os::allows(pointer_to(align_down(start, os::page_size())), os::read_only)) return false;
  bool has_replaced = false;
  for (auto* word = pointer_to<uint64_t>(align_up(start, sizeof start)); address_of(word + 1) <= end; ++word) {
    if (__atomic_load_n(word, __ATOMIC_RELAXED) != function.value || !os::allows(word, os::read_write)) continue;
    has_replaced |= __sync_bool_compare_and_swap(word, function.value, replacement.value);
  }
  return has_replaced;
}

}  // namespace

bool replace_pointers(const link::Object& module, Address function, Address replacement) {
  constexpr uint64_t most_bytes = 16 << 20;
  const elf::Segment& relro = module.image.layout().find_or_empty(elf::pt_gnu_relro);
  bool has_replaced = false;
  for (const elf::Segment& segment : module.image.layout().segments()) {
    if (!segment.is_writable()) continue;
    Address start = module.bias + (segment.holds(relro.address, 1) ? relro.end() : segment.address);
    for (const Address end = std::min(module.bias + segment.end(), start + most_bytes); start < end;) {
      const Address stop = std::min(end, align_down(start, os::page_size()) + os::page_size());
      has_replaced |= replace_in_page(std::exchange(start, stop), stop, function, replacement);
    }
  }
  return has_replaced;
}

}  // namespace dlgraft::runtime
