#include "loader/dl/relays.h"

#include "arch/native.h"
#include "loader/dl/dl.h"
#include "loader/dl/handles.h"
#include "loader/dl/wrappers.h"
#include "loader/elf/backend.h"
#include "loader/elf/interposers.h"
#include "loader/state.h"
#include "runtime/host_pointers.h"
#include "runtime/import_hooks.h"

namespace dlgraft::loader::dl {

using link::Interposer;

// The context of a thunk to dlgraft_arch_choose_and_call.
struct Relay {
  // Where the wrapper of this function passes its calls.
  enum class Way : uint8_t { unknown, to_relay, elsewhere };

  Address system_function() const { return system.object->address_of(*system.symbol); }

  Address (*choose)(Relay&, arch::CallArguments&) = nullptr;
  Interposer function = {};
  // Not an address, which would be replaced in a wrapper's module that has dlgraft inside.
  link::Definition system;
  runtime::Thunk thunk;
  std::atomic<Way> way{Way::unknown};
};

struct Relays : arena::Allocated {
  // Those that are wrapped come first. A wrapper needs the rest for what they give it.
  static constexpr std::array functions{Interposer::dlopen,  Interposer::dlsym,  Interposer::dlvsym,
                                        Interposer::dlclose, Interposer::dlinfo, Interposer::dlerror};
  static constexpr auto wrapped = std::span(functions).first<3>();

  Relay& of(Interposer function) { return *std::ranges::find(all, function, &Relay::function); }

  std::array<Relay, functions.size()> all;
  link::ObjectList modules;   // those that have a wrapper
  bool are_in_place = false;  // in all of those modules' GOTs
  std::atomic<bool> has_replaced_pointers{false};
};

namespace {

constexpr uint32_t refused_mode = 1U << 20;
constexpr const char* trial_symbol = "__errno_location";

// The relay that this thread's trial call is to reach. It is cleared on arrival.
constinit thread_local const Relay* awaited_relay = nullptr;

Relays& relays() { return *state.dl.relays.load(); }

const elf::Symbol* definition_in(const link::Object& module, std::string_view name) {
  return module.image.symbols().find(elf::SymbolQuery(name, elf::LookupPurpose::call));
}

// A wrapper that asks for its next definition gets the relay as well.
void* relay_if_system(void* found) {
  for (const Relay& relay : relays().all) {
    if (relay.system_function() == address_of(found)) return pointer_to(relay.thunk.address());
  }
  return found;
}
void* next_symbol(void* handle, const char* name) {
  return relay_if_system(uninterposed_symbol(DLGRAFT_CALLER, handle, name, nullptr));
}
void* next_versioned_symbol(void* handle, const char* name, const char* version) {
  return relay_if_system(uninterposed_symbol(DLGRAFT_CALLER, handle, name, version));
}

Address choose_lookup(Relay& relay, arch::CallArguments& arguments) {
  void* const handle = pointer_to(Address(arguments[0]));
  const auto* const name = pointer_to<const char>(Address(arguments[1]));
  if (name == nullptr) return relay.system_function();
  if (awaited_relay == &relay && std::strcmp(name, trial_symbol) == 0) {
    awaited_relay = nullptr;
    return relay.system_function();
  }
  if (WrappedCall::is_passing_on(relay.function, handle, name) || own_library_of(handle) != nullptr) {
    return interposer_for(relay.function);
  }
  const auto asked = link::find_interposer(elf::SymbolQuery(name));
  if (!asked || std::ranges::count(Relays::functions, *asked) == 0) return relay.system_function();
  return relay.function == Interposer::dlsym ? address_of(&next_symbol) : address_of(&next_versioned_symbol);
}

Address choose(Relay& relay, arch::CallArguments& arguments) {
  bool is_for_dlgraft = false;
  if (relay.function == Interposer::dlopen) {
    is_for_dlgraft = WrappedCall::is_passing_on(relay.function);
    if (is_for_dlgraft) arguments[1] &= ~uint64_t{refused_mode};
    if (awaited_relay == &relay) awaited_relay = nullptr;
  } else if (relay.function == Interposer::dlerror) {
    is_for_dlgraft = WrappedCall::is_running();
  } else {
    is_for_dlgraft = own_library_of(pointer_to(Address(arguments[0]))) != nullptr;
  }
  return is_for_dlgraft ? interposer_for(relay.function) : relay.system_function();
}

// A wrapper that had such a pointer is taken to use it.
void replace_pointers() {
  for (const link::Object* module : relays().modules) {
    for (Relay& relay : relays().all) {
      const bool had_any = runtime::replace_pointers(*module, relay.system_function(), relay.thunk.address());
      if (had_any && definition_in(*module, link::name_of(relay.function))) relay.way = Relay::Way::to_relay;
    }
  }
  relays().has_replaced_pointers = true;
}

// The pointers wait for loaded code's first call, so that a load needs no further system call.
Relay::Way way_of(const Relay& relay) {
  if (!relays().has_replaced_pointers) replace_pointers();
  return relay.way;
}

// After a trial call that the system loader has got. The wrapper may have come by its pointer only then.
void note_miss(Relay& relay) {
  replace_pointers();
  auto unknown = Relay::Way::unknown;
  relay.way.compare_exchange_strong(unknown, Relay::Way::elsewhere);
}

// Empty if any of them must be left alone. A sanitizer ends the process for RTLD_DEEPBIND, and another copy of dlgraft
// would load into namespaces of its own.
link::ObjectList modules_with_wrappers() {
  link::ObjectList modules;
  for (const auto& module : startup_modules().libraries()) {
    if (module->role == link::SystemRole::core) break;
    const auto wraps = [&](Interposer function) { return definition_in(*module, link::name_of(function)) != nullptr; };
    if (std::ranges::none_of(Relays::wrapped, wraps)) continue;
    if (module->has_other_dlgraft() || definition_in(*module, "__interceptor_dlopen")) return {};
    modules.push_back(module.get());
  }
  return modules;
}

// Null if there is no wrapper to serve, or no way to serve it.
Result<std::unique_ptr<Relays>> make_relays() {
  link::ObjectList modules = modules_with_wrappers();
  if (modules.empty()) return nullptr;
  auto made = std::make_unique<Relays>();
  made->modules = std::move(modules);
  for (size_t index = 0; index < made->all.size(); ++index) {
    Relay& relay = made->all[index];
    relay.function = Relays::functions[index];
    relay.choose = is_lookup(relay.function) ? choose_lookup : choose;
    relay.system = startup_modules().find_in_system(link::name_of(relay.function));
    if (!relay.system) return nullptr;
    DLGRAFT_TRY_ASSIGN(relay.thunk, runtime::Thunk::make(address_of(dlgraft_arch_choose_and_call), &relay));
  }
  return made;
}

// The import of a function that has a wrapper leads to that, and stays as it is.
Result<void> redirect_imports() {
  for (const Relay& relay : relays().all) {
    const elf::SymbolQuery query(link::name_of(relay.function), elf::LookupPurpose::call);
    if (link::find_in(startup_modules().global_scope(), query).object != relay.system.object) continue;
    for (const link::Object* module : relays().modules) {
      DLGRAFT_TRY(runtime::redirect_import(*module, query.name, relay.thunk.address()));
    }
  }
  return {};
}

}  // namespace

Result<void> install_relays() {
  if (is_preloaded() || state.dl.has_sought_wrappers.load(std::memory_order_acquire)) return {};
  DLGRAFT_TRY_ASSIGN(std::unique_ptr<Relays> made, make_relays());
  state.dl.relays = made.release();
  if (state.dl.relays != nullptr) relays().are_in_place = static_cast<bool>(redirect_imports());
  state.dl.has_sought_wrappers = true;
  return {};
}

bool is_relayed(Interposer function) {
  return state.dl.relays != nullptr && relays().are_in_place && std::ranges::count(Relays::wrapped, function) != 0;
}

bool lookups_reach_relay(Interposer function, Address wrapper) {
  Relay& relay = relays().of(function);
  if (way_of(relay) == Relay::Way::unknown) {
    const ScopedValue trial(awaited_relay, &relay);
    const auto [libc, symbol] = startup_modules().find_in_system(trial_symbol);
    const elf::Version* const version = libc->image.symbols().version_of(*symbol);
    // dlsym takes no notice of a third argument.
    pointer_to<void*(void*, const char*, const char*)>(wrapper)(nullptr, trial_symbol,
                                                                version != nullptr ? version->name.data() : "");
    awaited_relay == nullptr ? relay.way.store(Relay::Way::to_relay) : note_miss(relay);
  }
  return relay.way == Relay::Way::to_relay;
}

void* open_through_relay(Address wrapper, Address caller, const char* file, int mode) {
  Relay& relay = relays().of(Interposer::dlopen);
  if (way_of(relay) != Relay::Way::unknown) {
    return call_wrapped(relay.way == Relay::Way::to_relay ? wrapper : Address(), relay.function, open, caller, file,
                        mode);
  }
  const auto system_error = pointer_to<char*()>(relays().of(Interposer::dlerror).system_function());
  system_error();
  const ScopedValue trial(awaited_relay, &relay);
  void* const handle = call_wrapped(wrapper, relay.function, open, caller, file, mode | int{refused_mode});
  if (awaited_relay == nullptr) relay.way = Relay::Way::to_relay;
  // Without the system loader's refusal, the wrapper has answered by itself.
  if (awaited_relay == nullptr || handle != nullptr || system_error() == nullptr) return handle;
  note_miss(relay);
  return open_through_relay(wrapper, caller, file, mode);
}

}  // namespace dlgraft::loader::dl
