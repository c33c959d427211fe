// The first few are part of the library. Beyond those there is a page of identical stubs, then a page with each one's
// data at the same offset. The pages are kept for reuse.
#include "runtime/thunks.h"

#include <atomic>

#include "os/memory.h"
#include "runtime/lock.h"

namespace dlgraft::runtime {
namespace {

constinit arch::ThunkData* first_free = nullptr;  // linked through `context`
constinit size_t built_in_taken = 0;

void release(arch::ThunkData* data) {
  *data = {Address(), first_free};
  first_free = data;
}

Result<void> add_pages() {
  const size_t page = os::page_size();
  DLGRAFT_TRY_ASSIGN(os::Mapping pages, os::Mapping::anonymous(2 * page, os::read_write));
  const os::MemoryRange code = pages.range().first(page);
  for (size_t at = 0; at < page; at += arch::thunk_size) arch::write_thunk(&code[at], static_cast<uint32_t>(page));
  arch::flush_instruction_cache(code);
  DLGRAFT_TRY(os::protect(code, os::read_execute));
  auto* const data = reinterpret_cast<arch::ThunkData*>(pages.data() + page);
  for (size_t index = page / arch::thunk_size; index-- != 0;) release(data + index);
  const Immortal<os::Mapping> kept(std::move(pages));
  return {};
}

}  // namespace

Result<Thunk> Thunk::make(Address target, void* context) {
  Thunk thunk;
  const os::Locked locked(table_mutex);
  if (first_free == nullptr && built_in_taken < arch::built_in_thunk_count)
    release(&dlgraft_arch_thunk_data[built_in_taken++]);
  if (first_free == nullptr) DLGRAFT_TRY(add_pages());
  thunk.data_ = std::exchange(first_free, static_cast<arch::ThunkData*>(first_free->context));
  *thunk.data_ = {target, context};
  return thunk;
}

Thunk::~Thunk() {
  if (data_ == nullptr) return;
  const os::Locked locked(table_mutex);
  release(data_);
}

Address Thunk::address() const {
  const uint64_t offset = address_of(data_) - address_of(dlgraft_arch_thunk_data);
  if (offset < sizeof dlgraft_arch_thunk_data) return address_of(&dlgraft_arch_built_in_thunks) + offset;
  return address_of(data_) - os::page_size();
}

void Thunk::retarget(Address target) { std::atomic_ref(data_->target.value) = target.value; }

}  // namespace dlgraft::runtime
