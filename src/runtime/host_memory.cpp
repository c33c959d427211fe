#include "runtime/host_memory.h"

#include "os/memory.h"

namespace dlgraft::runtime {

Result<void> with_write_access(const link::Object& module, Address start, size_t size, FunctionRef<void()> write) {
  const elf::Layout& layout = module.image.layout();
  const elf::Segment* segment = layout.segment_holding(start - module.bias, size);
  if (segment == nullptr || !segment->is_writable()) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "cannot write to a read-only segment of ", Untrusted{module.path()});
  }
  const size_t page = os::page_size();
  const elf::Segment& relro = layout.find_or_empty(elf::pt_gnu_relro);
  const Address first = std::max(align_down(start, page), align_down(module.bias + relro.address, page));
  const Address end = std::min(align_up(start + size, page), align_down(module.bias + relro.end(), page));
  if (first >= end) {
    write();
    return {};
  }
  const os::MemoryRange sealed(pointer_to<std::byte>(first), end - first);
  DLGRAFT_TRY(os::protect(sealed, os::read_write));
  write();
  return os::protect(sealed, os::read_only);
}

}  // namespace dlgraft::runtime
