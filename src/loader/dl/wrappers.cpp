#include "loader/dl/wrappers.h"

#include "arch/native.h"
#include "elf/dl_abi.h"
#include "loader/elf/backend.h"
#include "loader/state.h"

namespace dlgraft::loader::dl {
namespace {

using link::Interposer;

static_assert(static_cast<size_t>(Interposer::last) < std::tuple_size_v<decltype(State::wrappers)>);

constinit thread_local const WrappedCall* running_call = nullptr;

// The first definition before the C library's, other than dlgraft's own.
Address find_wrapper(Interposer function, bool is_after_own) {
  const elf::SymbolQuery query(link::name_of(function), elf::LookupPurpose::call);
  for (const link::Object* object : startup_modules().global_scope()) {
    const bool is_own = HostLibrary::from(&ElfLibrary::of(*object))->holds(arch::own_elf_header());
    if (is_after_own) {
      is_after_own = !is_own;
    } else if (const elf::Symbol* symbol = is_own && is_preloaded() ? nullptr : object->image.symbols().find(query)) {
      return object->role == link::SystemRole::none ? object->address_of(*symbol) : Address();
    }
  }
  return {};
}

Address known_wrapper(Interposer function, bool is_after_own) noexcept try {
  constexpr uint64_t none = 1;
  std::atomic<uint64_t>& known = state.dl.wrappers[static_cast<size_t>(function)][is_after_own];
  if (known.load(std::memory_order_relaxed) == 0) {
    if (!ElfBackend::get().read_startup_modules()) return {};
    const bool applies = is_preloaded() || !link::is_of_dlopen_family(function);
    known = std::max(applies ? find_wrapper(function, is_after_own).value : 0, none);
  }
  return known == none ? Address() : Address(known.load());
} catch (const std::bad_alloc&) {
  return {};
}

bool is_lookup(Interposer function) { return function == Interposer::dlsym || function == Interposer::dlvsym; }

}  // namespace

[[gnu::weak]] bool is_preloaded() noexcept { return false; }
Address first_wrapper(Interposer function) noexcept { return known_wrapper(function, false); }
Address later_wrapper(Interposer function) noexcept { return known_wrapper(function, true); }

WrappedCall::WrappedCall(Interposer function, Address caller, uint64_t first, uint64_t second, uint64_t /*third*/)
    : WrappedCall(function, caller, first, second, false) {}

WrappedCall::WrappedCall(Interposer function, Address caller, uint64_t first, uint64_t second, bool is_end)
    : function_(function), caller_(caller), handle_(first), name_(second), outer_(running_call) {
  if (outer_ != nullptr && outer_->is_passed_on_by(*this)) caller_ = outer_->caller_;
  running_call = is_end ? nullptr : this;
}

WrappedCall::~WrappedCall() { running_call = outer_; }

// A wrapper may change the arguments, so all that it opens counts as its caller's. Its search for the next definition
// does not.
bool WrappedCall::is_passed_on_by(const WrappedCall& inner) const {
  if (library_at(inner.caller_) != nullptr || is_lookup(function_) != is_lookup(inner.function_)) return false;
  if (!is_lookup(function_)) return (function_ == Interposer::dlclose) == (inner.function_ == Interposer::dlclose);
  const auto* const name = pointer_to<const char>(Address(name_));
  const auto* const inner_name = pointer_to<const char>(Address(inner.name_));
  if (name == nullptr || inner_name == nullptr) return false;
  if (function_ == inner.function_ && handle_ == inner.handle_ && std::strcmp(name, inner_name) == 0) return true;
  return !elf::is_rtld_next(pointer_to(Address(inner.handle_))) && !link::is_interposed(inner_name);
}

}  // namespace dlgraft::loader::dl
