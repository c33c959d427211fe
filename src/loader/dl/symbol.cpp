// dlsym and dlvsym. They call no malloc and wait for no load, so they work inside an allocator and a signal handler.
#include "loader/dl/dl.h"
#include "loader/dl/handles.h"
#include "loader/dl/wrappers.h"
#include "loader/elf/backend.h"
#include "loader/elf/binder.h"
#include "loader/elf/interposers.h"
#include "loader/state.h"

namespace dlgraft::loader::dl {
namespace {

link::Objects after(const link::Object& caller, link::Objects scope) {
  const auto place = std::ranges::find(scope, &caller);
  return {place == scope.end() ? scope.end() : place + 1, scope.end()};
}

// One call. Its steps give nothing if they find nothing, and leave the message for dlerror only where that is another
// than "undefined symbol".
class Lookup {
 public:
  Lookup(Address caller, const char* name, const char* version, bool interposes)
      : caller_address_(caller), name_(name), version_(version), query_(name, version), interposes_(interposes) {}

  void* run(void* handle) {
    const bool is_special = elf::is_rtld_default(handle) || elf::is_rtld_next(handle);
    Library* const asked = own_library_of(handle);
    const Value value = asked != nullptr ? in_own_handle(*asked)
                        : is_special     ? in_callers_scope(elf::is_rtld_next(handle))
                                         : in_system_handle(*static_cast<const elf::LinkMap*>(handle));
    if (value) {
      clear_error();
    } else if (!has_own_message_) {
      // Short and cheap, since programs probe for symbols that they can do without.
      set_error({Untrusted{name_for_callers(subject_)}, ": undefined symbol: ", Untrusted{name_},
                 version_ != nullptr ? ", version " : "", Untrusted{version_ != nullptr ? version_ : ""}});
    }
    return value.value_or(nullptr);
  }

 private:
  using Value = std::optional<void*>;

  Value refuse(std::string_view message) {
    set_error({message});
    has_own_message_ = true;
    return std::nullopt;
  }

  const StartupModules* startup() {
    const auto modules = ElfBackend::get().read_startup_modules();
    if (!modules) refuse(modules.error().message);
    return modules ? *modules : nullptr;
  }

  // The caller's code is running, so its library stays.
  MappedLibrary* mapped_caller() const { return MappedLibrary::from(library_at(caller_address_)); }

  Value in_own_handle(Library& asked) {
    subject_ = asked.path().c_str();
    ElfLibrary* const elf = ElfLibrary::from(&asked);
    if (elf == nullptr) return asked.find_symbol(name_, version_);
    if (asked.is_host() && elf == &startup_modules().program()) return in_global_scope();
    link::ObjectList unprepared;
    return in_objects(elf->has_group() ? elf->group() : unprepared = elf->copy_of_group());
  }

  Value in_system_handle(const elf::LinkMap& map) {
    if (startup() == nullptr) return std::nullopt;
    subject_ = map.l_name;
    const HostLibrary* const library = startup_modules().find_by_address(address_of(map.l_ld));
    if (library == &startup_modules().program()) return in_global_scope();
    return library != nullptr ? in_objects(library->copy_of_group()) : in_late_group(address_of(map.l_ld), 0);
  }

  // For the program's handle.
  Value in_global_scope() {
    MappedLibrary* const caller = mapped_caller();
    if (caller == nullptr) return in_hosts_global_scope(nullptr, false);
    return for_loaded_code(*caller, true, [&] { return global_scope_of(caller->space(), caller->runs_code()); });
  }

  Value in_callers_scope(bool is_next) {
    if (MappedLibrary* const caller = mapped_caller()) {
      subject_ = caller->path().c_str();
      return for_loaded_code(*caller, !is_next, [&] {
        if (!is_next) return running_scope_of(*caller);
        const link::ObjectList group = caller->root().copy_of_group();
        const link::Objects rest = after(*caller, group);
        return link::ObjectList(rest.begin(), rest.end());
      });
    }
    if (startup() == nullptr) return std::nullopt;
    if (const HostLibrary* const caller = startup_modules().find_by_address(caller_address_)) {
      subject_ = caller->path().c_str();
      return is_next ? in_hosts_global_scope(caller, false) : in_default_scope_of(*caller);
    }
    const auto running = platform::module_at(caller_address_);
    if (!running) {
      return is_next ? refuse("RTLD_NEXT used in code not dynamically loaded") : in_hosts_global_scope(nullptr, true);
    }
    subject_ = running->path;
    if (is_next) return in_late_group(caller_address_, 1);
    const auto caller = HostLibrary::read(*running);
    const Value value = caller ? in_default_scope_of(**caller) : in_hosts_global_scope(nullptr, true);
    return value ? value : in_late_group(caller_address_, 0);
  }

  Value in_default_scope_of(const HostLibrary& caller) {
    const bool is_symbolic = (caller.image.dynamic().flags & elf::df_symbolic) != 0;
    const elf::Symbol* const own = is_symbolic ? caller.image.symbols().find(*query_) : nullptr;
    return own != nullptr ? for_host({&caller, own}) : in_hosts_global_scope(nullptr, true);
  }

  // With `keeps`, the provider stays, as with glibc: the host is now bound to it, and the host never goes.
  Value in_hosts_global_scope(const HostLibrary* skipped, bool keeps) {
    const link::Objects scope = startup_modules().global_scope();
    link::Definition found = link::find_in(skipped != nullptr ? after(*skipped, scope) : scope, *query_);
    if (found) return for_host(found);
    const runtime::ReadSection reading;
    const auto provides = [&](const link::Object& object) {
      found = {&object, object.image.symbols().find(*query_)};
      ElfLibrary& provider = ElfLibrary::of(object);
      return found && (keeps && !provider.is_host() ? provider.claim_for_good() : !provider.is_condemned());
    };
    return GlobalTables::find_promoted(namespaces().the_default().registry(true), provides) ? for_host(found) : Value();
  }

  // The group of a module that the host has opened late, without its first `skipped`. The backend's records of those
  // need the loader's lock.
  Value in_late_group(Address member, size_t skipped) {
    Value value;
    const auto searched = platform::with_modules_held([&](platform::ModuleCounts counts) -> Result<void> {
      Host host;
      DLGRAFT_TRY(host.refresh(startup_modules(), counts, [] { return Result<void>(); }));
      const HostLibrary* const library = host.find_by_address(member);
      if (library == nullptr) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "that is no handle of a loaded library");
      const link::ObjectList group = library->copy_of_group();
      value = in_objects(link::Objects(group).subspan(skipped));
      return {};
    });
    return searched || member == caller_address_ ? value : refuse(searched.error().message);
  }

  Value in_objects(link::Objects objects) {
    const link::Definition found = link::find_in(objects, *query_);
    // No rule concerns what is found outside the host.
    MappedLibrary* const caller = !found || found.object->is_shared() ? mapped_caller() : nullptr;
    if (!found && (caller == nullptr || caller->crossing == bridge::Crossing::none)) return std::nullopt;
    if (caller == nullptr) return for_host(found);
    return for_loaded_code(*caller, false, [&] { return link::ObjectList(objects.begin(), objects.end()); });
  }

  // For a caller that dlgraft did not load, which has no policy.
  Value for_host(link::Definition found) {
    // Whoever asks for the next dlopen must get one that leads to dlgraft, or its handles would not work.
    const auto interposer = interposes_ && found.object->is_shared() ? link::find_interposer(*query_) : std::nullopt;
    const bool is_wrapper = is_preloaded() && found.object->role == link::SystemRole::none;
    if (interposer && (*query_).name.starts_with("dl") && !is_wrapper) {
      return pointer_to(interposer_for(*interposer));
    }
    return value_of(found);
  }

  Value for_loaded_code(MappedLibrary& caller, bool is_default_scope, FunctionRef<link::ObjectList()> list) {
    const runtime::ReadSection reading;
    const Result<link::Binding> binding = LiveBinder::bind_running(
        caller, list, [&](LiveBinder& binder) { return binder.resolve_name(*query_, is_default_scope); });
    if (!binding) return refuse(binding.error().message);
    if (binding->kind == link::Binding::Kind::address) return pointer_to(Address(binding->value));
    return binding->definition ? value_of(binding->definition) : std::nullopt;
  }

  Value value_of(link::Definition found) {
    ElfLibrary& provider = ElfLibrary::of(*found.object);
    const Value value = provider.value_of(*found.symbol);
    return value || !provider.has_group() ? value : refuse(provider.lookup_error(name_, version_).message);
  }

  Address caller_address_;
  const char* name_;
  const char* version_;
  elf::NameQuery query_;
  bool interposes_;
  const char* subject_ = "";  // the path that an error starts with
  bool has_own_message_ = false;
};

void* look_up(Address caller, void* handle, const char* name, const char* version, bool interposes = true) try {
  if (name != nullptr) return Lookup(caller, name, version, interposes).run(handle);
  set_error({"the symbol's name is null"});
  return nullptr;
} catch (const std::bad_alloc&) {
  set_error({"out of memory"});
  return nullptr;
}

}  // namespace

void* symbol(Address caller, void* handle, const char* name) {
  return look_up(WrappedCall::end(link::Interposer::dlsym, caller, handle, name).caller(), handle, name, nullptr);
}

void* versioned_symbol(Address caller, void* handle, const char* name, const char* version) {
  return look_up(WrappedCall::end(link::Interposer::dlvsym, caller, handle, name).caller(), handle, name, version);
}

void* uninterposed_symbol(Address caller, void* handle, const char* name, const char* version) {
  return look_up(caller, handle, name, version, false);
}

}  // namespace dlgraft::loader::dl
