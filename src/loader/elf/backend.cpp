#include "loader/elf/backend.h"

#include "arch/native.h"
#include "loader/dl/wrappers.h"
#include "loader/elf/interposers.h"
#include "loader/elf/load.h"
#include "loader/state.h"
#include "runtime/import_hooks.h"

namespace dlgraft::loader {
namespace {

DLGRAFT_REGISTER_BACKEND(link::Format::elf, ElfBackend);

platform::SystemSymbol find_system_symbol(std::string_view name) {
  const auto [object, symbol] = startup_modules().find_in_system(name);
  return symbol != nullptr ? platform::SystemSymbol{object->address_of(*symbol), symbol->st_size}
                           : platform::SystemSymbol{};
}

}  // namespace

std::unique_ptr<Backend::Load> ElfBackend::begin(Transaction& transaction) {
  return std::make_unique<ElfLoad>(*this, transaction);
}

void ElfBackend::release_unused() noexcept {
  update_debugger();
  if (!state.collector.has_withdrawn()) pins.release_unused(host);
}

void ElfBackend::update_debugger() noexcept {
  if (!platform::has_debugger_missed_a_change()) return;
  const LoaderLock lock;
  if (state.mutex.is_kept()) return;
  const LoaderUnlocked unlocked;
  platform::wake_debugger();
}

Result<const StartupModules*> ElfBackend::read_startup_modules() {
  if (has_started()) return startup.get();
  DLGRAFT_TRY_ASSIGN(auto modules, StartupModules::read());
  startup.offer(std::move(modules));
  platform::use_system_symbols(find_system_symbol);
  has_started_ = true;
  return startup.get();
}

// The system loader's list lock comes before dlgraft's lock in the lock order, so dlgraft's is released first. Under
// the list lock it is only tried for: waiting there would make every dl_iterate_phdr wait for a load.
Result<Host*> ElfBackend::current_host() {
  if (host.counts() && !platform::is_single_threaded() && host.counts() == platform::peek_module_counts()) return &host;
  if (platform::is_single_threaded() || state.mutex.is_kept()) {
    DLGRAFT_TRY(read_startup_modules());
    DLGRAFT_TRY(platform::with_modules_held([this](platform::ModuleCounts counts) { return refresh_host(counts); }));
    return &host;
  }
  for (bool is_current = false; !is_current;) {
    const std::optional<platform::ModuleCounts> known = host.counts();
    const LoaderUnlocked unlocked;
    DLGRAFT_TRY(read_startup_modules());
    DLGRAFT_TRY(platform::with_modules_held([&](platform::ModuleCounts counts) {
      Result<void> outcome;
      is_current = counts == known || state.mutex.if_free([&] { outcome = refresh_host(counts); });
      return outcome;
    }));
  }
  return &host;
}

Result<void> ElfBackend::refresh_host(platform::ModuleCounts counts) {
  return host.refresh(startup_modules(), counts, [this] { return adopt_new_modules(); });
}

Result<void> ElfBackend::adopt_new_modules() {
  const HostLibrary* const own = host.find_by_address(arch::own_elf_header());
  const auto is_earlier_hook = [&](Address function) {
    // A PLT entry would lead back to the slot, and a function that interposes libc's may lead back to this copy.
    const HostLibrary* owner = host.find_by_address(function);
    return owner != nullptr && owner->role == link::SystemRole::none && owner->has_other_dlgraft();
  };
  const auto symbolizer = [](std::string_view name) {
    const link::Interposer interposer =
        link::find_interposer(elf::SymbolQuery(name)).value_or(link::Interposer::backtrace_symbols);
    return dl::first_wrapper(interposer) == Address() ? interposer_for(interposer) : Address();
  };
  const bool lacks_unwinder = dl::is_preloaded() && host.find_by_name(platform::native_profile().unwinder) == nullptr;
  for (HostLibrary* library : host.libraries()) {
    if (std::exchange(library->has_imports_hooked, true)) continue;
    ScopeExit undo([&] { library->has_imports_hooked = false; });
    if (!library->is_initial()) library->absolute_path();
    if (library != &startup_modules().program()) note_lowest(library->start());
    const bool is_dlgraft_alone = library == own && library->name().starts_with("libdlgraft");
    if (!is_dlgraft_alone && (library->role == link::SystemRole::none || is_unwinder(library->role))) {
      DLGRAFT_TRY(runtime::hook_imports(*library, {is_earlier_hook, symbolizer}));
      const elf::SymbolTable& symbols = library->image.symbols();
      const auto is_backtrace = [&](const elf::Symbol& symbol) { return symbols.is_named(symbol, "backtrace"); };
      host_awaits_unwinder |= lacks_unwinder && library != own && std::ranges::any_of(symbols.imports(), is_backtrace);
    }
    undo.dismiss();
  }
  return {};
}

}  // namespace dlgraft::loader
