#include "loader/dl/wrappers.h"

#include "arch/native.h"
#include "elf/dl_abi.h"
#include "loader/dl/relays.h"
#include "loader/elf/backend.h"
#include "loader/state.h"

namespace dlgraft::loader::dl {
namespace {

using link::Interposer;

static_assert(static_cast<size_t>(Interposer::backtrace_symbols_fd) < std::tuple_size_v<decltype(State::wrappers)>);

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
    const bool applies = is_preloaded() || !link::is_of_dlopen_family(function) || is_relayed(function);
    known = std::max(applies ? find_wrapper(function, is_after_own).value : 0, none);
  }
  return known == none ? Address() : Address(known.load());
} catch (const std::bad_alloc&) {
  return {};
}

}  // namespace

[[gnu::weak]] bool is_preloaded() noexcept { return false; }
Address first_wrapper(Interposer function) noexcept { return known_wrapper(function, false); }
Address later_wrapper(Interposer function) noexcept { return known_wrapper(function, true); }

WrappedCall::WrappedCall(Interposer function, Address caller, const void* handle, const char* name, bool is_end)
    : function_(function), caller_(caller), handle_(handle), name_(name), outer_(running_call) {
  if (is_passing_on(function, handle, name) && library_at(caller) == nullptr) caller_ = outer_->caller_;
  running_call = is_end ? nullptr : this;
}

WrappedCall::~WrappedCall() { running_call = outer_; }

bool WrappedCall::is_running() { return running_call != nullptr; }

// A wrapper may change the arguments, so all that it opens counts as its caller's. Its search for the next definition
// does not.
bool WrappedCall::is_passing_on(Interposer function, const void* handle, const char* name) {
  const WrappedCall* const given = running_call;
  if (given == nullptr || is_lookup(given->function_) != is_lookup(function)) return false;
  if (!is_lookup(function)) return (given->function_ == Interposer::dlclose) == (function == Interposer::dlclose);
  if (given->name_ == nullptr || name == nullptr) return false;
  if (given->function_ == function && given->handle_ == handle && std::strcmp(given->name_, name) == 0) return true;
  return !elf::is_rtld_next(handle) && !link::is_interposed(name);
}

}  // namespace dlgraft::loader::dl
