#include "runtime/tls.h"

#include <cerrno>

#include "arch/native.h"
#include "runtime/state.h"

// The descriptor functions in arch/*/native/entry.S use these two by name.
struct DlgraftTlsBlocks {
  size_t count;
  std::byte** blocks;
};
extern "C" {
[[gnu::visibility("hidden")]] constinit thread_local DlgraftTlsBlocks dlgraft_tls_blocks{};
[[gnu::visibility("hidden")]] std::byte* dlgraft_tls_make_block(uint64_t slot);
}

namespace dlgraft::runtime {
namespace {

// Far above the ids that the system loader gives out.
constexpr uint64_t first_id = uint64_t{1} << 30;

constinit thread_local void* own_thread = nullptr;  // a TlsSlots::Thread

void release_array(const DlgraftTlsBlocks& array) {
  if (array.count != 0) arena::Allocator<std::byte*>().deallocate(array.blocks, array.count);
}

[[gnu::noinline]] void* tls_get_addr_slowly(const elf::TlsIndex* index) {
  if (index->module == 0) return pointer_to(Address(index->offset));  // a weak symbol that nothing defines
  // Code from old compilers calls with a misaligned stack. This variable makes the compiler align it afresh.
  alignas(32) void* address = index->module < first_id
                                  ? platform::tls_get_addr(index)
                                  : dlgraft_tls_make_block(index->module - first_id) + index->offset;
  asm volatile("" : : "r"(&address) : "memory");
  return address;
}

}  // namespace

// A thread's array, in the list that unloading walks. It is in the arena, so a thread that ends without running its
// destructors leaves nothing that dangles.
struct TlsSlots::Thread : arena::Allocated {
  DlgraftTlsBlocks array{};
  Thread* previous = nullptr;
  Thread* next = nullptr;
  unsigned exit_rounds = 0;
};

uint32_t TlsSlots::add(TlsModule& module) {
  const os::Locked locked(state.table_mutex);
  if (table_ == nullptr) table_ = new Table;
  auto& [modules, free] = *table_;
  if (free.empty()) {
    if (free.capacity() <= modules.size()) free.reserve(2 * modules.size() + 16);
    modules.push_back(nullptr);
    free.push_back(static_cast<uint32_t>(modules.size() - 1));
  }
  const uint32_t slot = free.back();
  free.pop_back();
  modules[slot] = &module;
  return slot;
}

void TlsSlots::remove(const TlsModule& module) {
  const os::Locked locked(state.table_mutex);
  for (Thread* thread = first_thread_; thread != nullptr; thread = thread->next) {
    if (module.slot_ < thread->array.count) module.free_block(std::exchange(thread->array.blocks[module.slot_], {}));
  }
  table_->modules[module.slot_] = nullptr;
  table_->free.push_back(module.slot_);
}

TlsModule* TlsSlots::module_in(uint64_t slot) const {
  return table_ != nullptr && slot < table_->modules.size() ? table_->modules[slot] : nullptr;
}

std::byte* TlsSlots::make_block(uint64_t slot) {
  std::optional<SystemTls> system;
  {
    const os::Locked locked(state.table_mutex);
    if (const TlsModule* module = module_in(slot)) system = module->system_;
  }
  // Either call may reach malloc, so both come before table_mutex is taken.
  std::byte* const block = system ? system->block() : nullptr;
  if (own_thread == nullptr) add_thread();

  const os::Locked locked(state.table_mutex);
  TlsModule* const module = module_in(slot);
  if (module == nullptr) return nullptr;
  make_room(slot);
  std::byte*& own = dlgraft_tls_blocks.blocks[slot];
  return own != nullptr ? own : own = block != nullptr ? block : module->allocate_block();
}

void TlsSlots::add_thread() {
  auto* const thread = new Thread;
  own_thread = thread;
  {
    const os::Locked locked(state.table_mutex);
    thread->next = std::exchange(first_thread_, thread);
    if (thread->next != nullptr) thread->next->previous = thread;
  }
  exit_hook_.arm(thread);
}

void TlsSlots::make_room(uint64_t slot) {
  DlgraftTlsBlocks& array = static_cast<Thread*>(own_thread)->array;
  if (slot < array.count) return;
  const size_t count = std::max<size_t>(16, 2 * slot);
  std::byte** const blocks = arena::Allocator<std::byte*>().allocate(count);
  std::fill(std::copy_n(array.blocks, array.count, blocks), blocks + count, nullptr);
  // In this order, for a signal handler.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  dlgraft_tls_blocks.blocks = blocks;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  dlgraft_tls_blocks.count = count;
  release_array(std::exchange(array, dlgraft_tls_blocks));
}

// Frees an ending thread's blocks. The destructors of other pthread keys may still use them, so it arms itself again
// until the third of the four rounds of destructors. Sanitizers tear the thread down in the fourth.
void TlsSlots::on_thread_exit(void* value) {
  TlsSlots& slots = state.tls;
  auto* thread = static_cast<Thread*>(value);
  if (++thread->exit_rounds < 3 && slots.exit_hook_.arm(thread)) return;

  const os::Locked locked(state.table_mutex);
  dlgraft_tls_blocks.count = 0;
  own_thread = nullptr;
  for (size_t slot = 0; slot < thread->array.count; ++slot) {
    if (std::byte* block = thread->array.blocks[slot]) slots.module_in(slot)->free_block(block);
  }
  (thread->previous != nullptr ? thread->previous->next : slots.first_thread_) = thread->next;
  if (thread->next != nullptr) thread->next->previous = thread->previous;
  release_array(thread->array);
  delete thread;
}

[[gnu::aligned(64)]] void* tls_get_addr(const elf::TlsIndex* index) {
  const uint64_t slot = index->module - first_id;
  if (slot < dlgraft_tls_blocks.count) [[likely]] {
    if (std::byte* block = dlgraft_tls_blocks.blocks[slot]) [[likely]] {
      return block + index->offset;
    }
  }
  return tls_get_addr_slowly(index);
}

TlsDescriptor TlsDescriptor::absent(int64_t addend) {
  return {address_of(&dlgraft_arch_tlsdesc_absent), static_cast<uint64_t>(addend)};
}

std::byte* SystemTls::block() const {
  if (offset) return pointer_to<std::byte>(arch::thread_pointer() + static_cast<uint64_t>(*offset));
  const elf::TlsIndex start{id, 0};
  return static_cast<std::byte*>(platform::tls_get_addr(&start));
}

TlsModule::TlsModule(const link::Object& object, std::optional<SystemTls> system)
    : object_(object),
      segment_(object.image.tls_or_empty()),
      system_(system),
      static_offset_(system ? system->offset.value_or(not_static) : not_static) {
  slot_ = state.tls.add(*this);
}

TlsModule::~TlsModule() { state.tls.remove(*this); }

uint64_t TlsModule::id() const { return first_id + slot_; }

std::byte* TlsModule::block_for_lookup() const {
  std::byte* block = existing_block();
  return block != nullptr ? block : state.tls.make_block(slot_);
}

std::byte* TlsModule::existing_block() const {
  if (is_static()) return SystemTls{0, static_offset_.load()}.block();
  return slot_ < dlgraft_tls_blocks.count ? dlgraft_tls_blocks.blocks[slot_] : nullptr;
}

TlsDescriptor TlsModule::descriptor(uint64_t offset) const {
  if (is_static()) return {address_of(&dlgraft_arch_tlsdesc_static), static_cast<uint64_t>(static_offset_) + offset};
  arch::prepare_register_saving();
  return {address_of(&dlgraft_arch_tlsdesc_dynamic), uint64_t{slot_} << 32 | static_cast<uint32_t>(offset)};
}

Result<bool> TlsModule::make_static(TlsHomeFinder find_home) {
  if (is_static()) return true;
  if (!system_) {
    DLGRAFT_TRY_ASSIGN(auto block, state.static_tls.reserve(segment_, find_home));
    if (!block) return false;
    const os::Locked locked(state.table_mutex);
    if (!has_dynamic_blocks_) {
      needs_fill_ = true;
      static_offset_ = static_block_.emplace(std::move(*block)).offset();
      return true;
    }
  }
  return fail(DLGRAFT_ERROR_STATIC_TLS,
              "its variables are in use as dynamic TLS, and so cannot be reached by the initial-exec model; rebuild "
              "their user without -ftls-model=initial-exec")
      .phrased(no_static_tls);
}

Result<void> TlsModule::fill_static_block() {
  if (!needs_fill_ || !static_block_) return {};
  DLGRAFT_TRY(static_block_->fill(initial_data()));
  needs_fill_ = false;
  return {};
}

void TlsModule::release_static_block() { static_block_.reset(); }

// Where there is no initial data, nothing has proven the segment's address.
Bytes TlsModule::initial_data() const {
  const elf::Image& image = object_.image;
  return {image.memory_at(segment_.file_size != 0 ? segment_.address : image.layout().start()), segment_.file_size};
}

// A block starts as far past an aligned address as its segment does.
std::byte* TlsModule::allocate_block() {
  if (is_static()) return existing_block();
  const uint64_t skew = segment_.address.value & (segment_.alignment() - 1);
  std::byte* const block = arena::allocate_aligned(skew + segment_.memory_size, segment_.alignment()) + skew;
  has_dynamic_blocks_ = true;
  std::memcpy(block, initial_data().data(), segment_.file_size);
  std::memset(block + segment_.file_size, 0, segment_.memory_size - segment_.file_size);
  return block;
}

void TlsModule::free_block(std::byte* block) const {
  if (block == nullptr || !has_dynamic_blocks_) return;
  arena::release_aligned(block - (segment_.address.value & (segment_.alignment() - 1)));
}

}  // namespace dlgraft::runtime

std::byte* dlgraft_tls_make_block(uint64_t slot) try {
  const int saved_errno = errno;
  std::byte* block = dlgraft::runtime::state.tls.make_block(slot);
  if (block == nullptr) dlgraft::runtime::fatal_error("thread-local data was used after its library was unloaded");
  errno = saved_errno;
  return block;
} catch (const std::bad_alloc&) {
  dlgraft::runtime::fatal_error("no memory for thread-local data");
}
