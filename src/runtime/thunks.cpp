// The first few are part of the library. Beyond those there is a page of identical stubs, then a page with each one's
// data at the same offset. The pages are kept for reuse.
#include "runtime/thunks.h"

#include <atomic>

#include "os/memory.h"
#include "runtime/state.h"

namespace dlgraft::runtime {

void ThunkPool::release(arch::ThunkData* data) {
  *data = {Address(), first_free_};
  first_free_ = data;
}

Result<void> ThunkPool::add_pages() {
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

Result<arch::ThunkData*> ThunkPool::take() {
  if (first_free_ == nullptr && built_in_taken_ < arch::built_in_thunk_count) {
    return &dlgraft_arch_thunk_data[built_in_taken_++];
  }
  if (first_free_ == nullptr) DLGRAFT_TRY(add_pages());
  return std::exchange(first_free_, static_cast<arch::ThunkData*>(first_free_->context));
}

Result<Thunk> Thunk::make(Address target, void* context) {
  Thunk thunk;
  const os::Locked locked(state.table_mutex);
  DLGRAFT_TRY_ASSIGN(thunk.data_, state.thunks.take());
  *thunk.data_ = {target, context};
  return thunk;
}

Thunk::~Thunk() {
  if (data_ == nullptr) return;
  const os::Locked locked(state.table_mutex);
  state.thunks.release(data_);
}

Address Thunk::address() const {
  const uint64_t offset = address_of(data_) - address_of(dlgraft_arch_thunk_data);
  if (offset < sizeof dlgraft_arch_thunk_data) return address_of(&dlgraft_arch_built_in_thunks) + offset;
  return address_of(data_) - os::page_size();
}

void Thunk::retarget(Address target) { std::atomic_ref(data_->target.value) = target.value; }

}  // namespace dlgraft::runtime
