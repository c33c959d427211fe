// The first few are part of the library. The rest come in blocks, which are kept for reuse.
#include "runtime/thunks.h"

#include <atomic>

#include "runtime/state.h"
#include "runtime/thunk_blocks.h"

namespace dlgraft::runtime {

void ThunkPool::release(arch::ThunkData* data) {
  *data = {Address(), first_free_};
  first_free_ = data;
}

[[gnu::noinline]] Result<void> ThunkPool::grow() {
  DLGRAFT_TRY_ASSIGN(os::Mapping block, map_thunk_block(may_use_memfd_.load(std::memory_order_relaxed)));
  const os::Locked locked(state.table_mutex);
  if (!never_taken_.empty()) return {};
  const size_t size = arch::thunk_block_size();
  never_taken_ = {reinterpret_cast<arch::ThunkData*>(block.data() + size), size / arch::thunk_size};
  const Immortal<os::Mapping> kept(std::move(block));
  return {};
}

arch::ThunkData* ThunkPool::take() {
  if (first_free_ != nullptr) return std::exchange(first_free_, static_cast<arch::ThunkData*>(first_free_->context));
  if (built_in_taken_ < arch::built_in_thunk_count) return &dlgraft_arch_thunk_data[built_in_taken_++];
  return never_taken_.empty() ? nullptr : std::exchange(never_taken_, never_taken_.subspan(1)).data();
}

Result<Thunk> Thunk::make(Address target, void* context) {
  const auto take = [] {
    const os::Locked locked(state.table_mutex);
    return state.thunks.take();
  };
  Thunk thunk;
  while ((thunk.data_ = take()) == nullptr) DLGRAFT_TRY(state.thunks.grow());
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
  return address_of(data_) - arch::thunk_block_size();
}

void Thunk::retarget(Address target) { std::atomic_ref(data_->target.value) = target.value; }

}  // namespace dlgraft::runtime
