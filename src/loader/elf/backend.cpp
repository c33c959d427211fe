#include "loader/elf/backend.h"

#include "arch/native.h"
#include "loader/elf/load.h"
#include "loader/forks.h"
#include "runtime/state.h"
#include "runtime/unwinder_hook.h"

namespace dlgraft::loader {
namespace {

DLGRAFT_REGISTER_BACKEND(link::Format::elf, ElfBackend);

// The global scope never changes once it is known, so this needs no lock.
platform::SystemSymbol find_system_symbol(std::string_view name) {
  const elf::SymbolQuery query(name);
  for (const link::Object* object : known_host().global_scope()) {
    const elf::Symbol* symbol = object->role == link::SystemRole::core ? object->image.symbols().find(query) : nullptr;
    if (symbol != nullptr) return {object->address_of(*symbol), symbol->st_size};
  }
  return {};
}

}  // namespace

std::unique_ptr<Backend::Load> ElfBackend::begin(Transaction& transaction) {
  return std::make_unique<ElfLoad>(*this, transaction);
}

Result<Host*> ElfBackend::current_host() {
  DLGRAFT_TRY(host.refresh([this] {
    if (!std::exchange(has_started_, true)) {
      platform::use_system_symbols(find_system_symbol);
      runtime::state.prepare_for_forks = ForkGuard::prepare;
    }
    return hook_unwinders();
  }));
  return &host;
}

Result<void> ElfBackend::hook_unwinders() {
  const HostLibrary* const own = host.find_by_address(arch::own_elf_header());
  const auto is_earlier_hook = [&](Address function) {
    // A PLT entry would lead back to the slot, and a function that interposes libc's may lead back to this copy.
    const HostLibrary* owner = host.find_by_address(function);
    return owner != nullptr && owner->role == link::SystemRole::none && owner != own &&
           owner->image.symbols().find(elf::SymbolQuery("dlgraft_version")) != nullptr;
  };
  for (const auto& library : host.libraries()) {
    const bool may_hold_unwinder =
        library->role == link::SystemRole::none || library->role == link::SystemRole::unwinder;
    if (library->has_unwinder_hooked || !may_hold_unwinder) continue;
    const bool is_dlgraft_alone = library.get() == own && library->name().starts_with("libdlgraft");
    if (!is_dlgraft_alone) DLGRAFT_TRY(runtime::hook_unwinder(*library, is_earlier_hook));
    library->has_unwinder_hooked = true;
  }
  return {};
}

}  // namespace dlgraft::loader
