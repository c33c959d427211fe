// Which library an ELF name or file stands for.
#include "loader/elf/load.h"

#include "arch/native.h"
#include "link/bridging.h"
#include "link/group_linker.h"
#include "link/identify.h"
#include "loader/elf/linker.h"
#include "loader/prepared/choice.h"
#include "loader/state.h"

namespace dlgraft::loader {

using link::SystemRole;

ElfLoad::ElfLoad(ElfBackend& backend, Transaction& transaction)
    : backend_(backend),
      transaction_(transaction),
      first_strategy_(transaction.cache_use() == CacheUse::none ? std::make_unique<Strategy>(*this)
                                                                : prepared::make_strategy(*this)),
      strategy_(first_strategy_.get()) {}

Result<Host*> ElfLoad::host() {
  const auto refresh = [&]() -> Result<void> {
    DLGRAFT_TRY(backend_.current_host());
    return {};
  };
  if (!has_current_host_) DLGRAFT_TRY(transaction_.with_lock_free_if_idle(refresh));
  has_current_host_ = true;
  return &backend_.host;
}

bool ElfLoad::may_bridge() const { return link::may_bridge(platform::native_profile(), transaction_.policy().bridges); }

// Whether a library that was found by name will do. False for null, and for a C++ runtime that was built for another C
// library than the requester.
bool ElfLoad::serves(const Library* library, const link::Requester* requester) const {
  const link::Object* const object = library != nullptr ? library->as_elf() : nullptr;
  if (object == nullptr || object->role != SystemRole::cxx_runtime) return library != nullptr;
  const platform::SystemProfile* const known = requester != nullptr ? requester->system : nullptr;
  return (known == nullptr && may_bridge()) ||
         !is_other_cxx_runtime(*object, known != nullptr ? *known : *object->system);
}

link::Search& ElfLoad::search() {
  if (search_) return *search_;
  link::SearchSettings settings =
      link::SearchSettings::of_process(transaction_.files(), transaction_.policy().search_paths);
  if (transaction_.request().is_dlopen) settings.library_path = {};
  settings.bridges = may_bridge();
  return search_.emplace(settings, backend_.ld_cache, static_cast<LibraryIndex*>(this));
}

// The run paths that apply are those of the request's caller.
Result<Library*> ElfLoad::find_root(std::string_view name) {
  DLGRAFT_TRY(host());
  if (transaction_.request().is_dlopen && transaction_.policy().imports.provides(name)) return open_provided(name);
  Library* const caller = transaction_.request().caller;
  if (const MappedLibrary* mapped = MappedLibrary::from(caller)) {
    return find(link::name_to_open_in_host(name, *mapped->requester(), *mapped->system), mapped->requester());
  }
  if (!transaction_.policy().opens_files) return find(name, nullptr);
  const auto has_token = [](std::string_view path) { return path.find('$') != std::string_view::npos; };
  const link::SearchSettings& settings = search().settings();
  const bool needs_origin =
      has_token(name) || has_token(settings.library_path) || has_token(settings.starting_library_path);
  HostLibrary* const asker = HostLibrary::from(caller);
  return find(name, (asker != nullptr ? *asker : startup_modules().program()).find_requester(needs_origin));
}

Result<Library*> ElfLoad::find_dependency(std::string_view name, Library& importer) {
  if (transaction_.policy().imports.provides(name)) return find_provided(name);
  const link::SharedRequester& requester = importer.requester();
  return find(requester->system != nullptr ? link::name_in_host(name, *requester, platform::native_profile()) : name,
              requester);
}

// For a library that the options say the host provides: the host's module of that name, or null if it has none. A
// namespace that does not see the host also gets null for a module that the program started with. scope_of() appends
// the host's whole global scope there, so that it comes after the namespace's own libraries.
[[gnu::noinline]] Result<Library*> ElfLoad::find_provided(std::string_view name) {
  HostLibrary* const library = backend_.host.find_by_name(name);
  if (library == nullptr || (library->is_initial() && !transaction_.request().space->sees_host())) return nullptr;
  return share(*library);
}

// A dlopen must give a handle, so the program stands in.
[[gnu::noinline]] Result<Library*> ElfLoad::open_provided(std::string_view name) {
  auto provided = find_provided(name);
  return provided && *provided == nullptr ? share(startup_modules().program()) : provided;
}

// What is loaded already, the host's copy, the provider's image, then a search.
Result<Library*> ElfLoad::find(std::string_view name, const link::SharedRequester& requester) {
  const bool is_path = dlgraft::is_path(name);
  if (!is_path) {
    if (Library* loaded = transaction_.registry().find_by_name(name); serves(loaded, requester.get())) return loaded;
    const bool is_namesake =
        may_bridge() && link::is_namesake_of_libc(name, requester.get(), platform::native_profile());
    DLGRAFT_TRY_ASSIGN(Library * library, is_namesake ? nullptr : find_shared(name));
    if (!serves(library, requester.get())) {
      DLGRAFT_TRY_ASSIGN(library, transaction_.ask_provider(name, requester));
    }
    if (library == nullptr) {
      DLGRAFT_TRY_ASSIGN(library, find_cxx_runtime_without_files(name, requester.get()));
    }
    if (library != nullptr) return library;
  }

  auto found = search().find(name, requester.get());
  if (!found) {
    if (found.error().code != DLGRAFT_ERROR_FILE_NOT_FOUND) return found.take_error();
    if (!is_path && transaction_.policy().opens_files) return found.take_error();
    auto other = is_path ? find_without_its_file(name, requester) : find_hosts_cxx_runtime(name, requester.get());
    return other && *other == nullptr ? found.take_error() : other;
  }
  trace(Topic::libs, "libs: ", Untrusted{name}, " is ", Untrusted{found->source.name()}, " (",
        link::describe(found->rule), ")");
  return transaction_.take(found->source, {is_path ? "" : name, requester});
}

// For a path that leads to no file. A library outlives its file, and one from memory may have been given a path for a
// name. To dlopen, a relative path also still means what it did before the current folder changed.
[[gnu::cold]] Result<Library*> ElfLoad::find_without_its_file(std::string_view name,
                                                              const link::SharedRequester& requester) {
  arena::String path(name);
  search().for_each_candidate(name, requester.get(), [&](const arena::String& expanded, link::SearchRule) {
    path = expanded;
    return true;
  });
  const bool is_lasting = path.starts_with('/') || transaction_.request().is_dlopen;
  for (const std::string_view spelling : {name, std::string_view(path)}) {
    Library* const loaded = transaction_.registry().find_by_name(spelling);
    if (loaded != nullptr && (is_lasting || loaded->requester()->origin.empty())) return loaded;
  }
  HostLibrary* const hosts = transaction_.request().space->sees_host() ? backend_.host.find_by_path(path) : nullptr;
  if (hosts != nullptr && is_lasting) return share(*hosts);
  return transaction_.ask_provider(path, requester);
}

// The host's copy, where the namespace can see it, or the one copy of a part of the C runtime. Null for any other name.
Result<Library*> ElfLoad::find_shared(std::string_view name) {
  DLGRAFT_TRY_ASSIGN(Host* const modules, host());
  const platform::SystemProfile& system = platform::native_profile();
  const SystemRole role = system.role_of(name);
  if (role == SystemRole::companion) {
    const Registry& registry = namespaces().the_system().registry(transaction_.policy().run_code);
    if (Library* mapped = registry.find_by_name(name)) return mapped;
  }
  if (!is_taken_from_host(role) && !transaction_.request().space->sees_host()) return nullptr;
  if (HostLibrary* library = modules->find_by_name(name)) return share(*library);
  if (!is_always_shared(role)) return nullptr;

  HostLibrary* libc = modules->find_by_name(system.libc);
  if (libc == nullptr) return link::no_export_table(name);
  if (role == SystemRole::core || (role != SystemRole::merged && platform::has_export_table())) {
    return link::second_c_runtime(name);
  }
  if (role == SystemRole::merged) return libc;
  if (!transaction_.policy().opens_files) return link::no_file_allowed(name);
  if (role == SystemRole::companion) return map_companion(name, *libc);
  if (std::exchange(backend_.has_asked_for_unwinder, true)) {
    return fail(DLGRAFT_ERROR_FILE_NOT_FOUND, system.unwinder, ": ", system.name, " cannot load it");
  }
  return transaction_.restart({transaction_.cache_use(), [](const arena::String&) { platform::load_unwinder(); }});
}

// The host's libstdc++, if that is the name and nobody has named a folder that could hold another. This spares a load
// from memory the file system.
Result<Library*> ElfLoad::find_cxx_runtime_without_files(std::string_view name, const link::Requester* requester) {
  const bool root_has_path = transaction_.added().empty() || !transaction_.added()[0]->requester()->origin.empty();
  if (root_has_path || platform::native_profile().role_of(name) != SystemRole::cxx_runtime) return nullptr;
  const auto is_own_folder = [](const arena::String&, link::SearchRule rule) {
    using enum link::SearchRule;
    return rule == option || rule == beside || rule == rpath || rule == runpath;
  };
  return search().for_each_folder(requester, is_own_folder) ? nullptr : find_hosts_cxx_runtime(name, requester);
}

// The host's C++ runtime, if that is what `name` stands for and it suits the requester. Otherwise null.
[[gnu::noinline]] Result<Library*> ElfLoad::find_hosts_cxx_runtime(std::string_view name,
                                                                   const link::Requester* requester) {
  HostLibrary* const library = backend_.host.find_by_name(name);
  return serves(library, requester) && library->role == SystemRole::cxx_runtime ? share(*library) : nullptr;
}

// Gives the host's copy. If the host opened it late, or has perhaps yet to initialise it, it must be pinned first, for
// which the load starts again.
Result<Library*> ElfLoad::share(HostLibrary& library) {
  const auto is_initialized = [&] {
    return library.role == SystemRole::core || !transaction_.policy().run_code || library.was_pinned() ||
           !platform::is_starting();
  };
  if (library.is_pinned() || (library.is_initial() && is_initialized())) return &library;
  return transaction_.restart({transaction_.cache_use(), HostPins::pin, library.path()});
}

// A part of the C library that the host has not loaded. It uses libc's private symbols, so it must come from libc's
// folder.
Result<Library*> ElfLoad::map_companion(std::string_view name, HostLibrary& libc) {
  const arena::String path = arena::join_path(directory_of(libc.absolute_path()), name);
  const auto map_file = [&]() -> Result<Library*> {
    DLGRAFT_TRY_ASSIGN(const link::Source source, link::Source::open(path));
    DLGRAFT_TRY(link::identify(source));
    DLGRAFT_TRY_ASSIGN(elf::Layout layout, link::read_elf_layout(source, &arch::native()));
    const Provenance provenance{.asked_name = name};
    DLGRAFT_TRY_ASSIGN(auto library, map_library(source, std::move(layout), provenance));
    Library* const adopted = library.get();
    DLGRAFT_TRY(transaction_.adopt(std::move(library), source, provenance, &namespaces().the_system()));
    return adopted;
  };
  return about(path, map_file());
}

Result<std::unique_ptr<MappedLibrary>> ElfLoad::map_library(const link::Source& source, elf::Layout&& layout,
                                                            const Provenance& provenance) {
  if (transaction_.added().empty()) strategy_ = &first_strategy_->for_root(source);
  auto mapped = std::make_unique<MappedLibrary>(source);
  DLGRAFT_TRY(strategy_->map(source, std::move(layout), *mapped));
  DLGRAFT_TRY(link::check_may_be_opened(mapped->image));
  // Where the search depends on the ISA level, a prepared image is for one, and spares reading the page with the notes.
  if (strategy_->looks_up_symbols() || !platform::native_profile().has_hwcaps()) {
    DLGRAFT_TRY(link::check_isa_level(mapped->image));
  }
  mapped->settle(provenance, may_bridge());
  return mapped;
}

// For an image that has turned out to be a part of a C runtime.
[[gnu::cold]] Result<Library*> ElfLoad::find_in_place_of(const MappedLibrary& part, const link::Source& source) {
  DLGRAFT_TRY(link::check_system(part));
  const bool is_libc = part.system->is_one_file() || link::stands_for_hosts_libc(part);
  const std::string_view soname = is_libc ? part.system->libc : part.image.dynamic().soname;
  if (source.stamp()) return find_shared(soname);
  return fail(DLGRAFT_ERROR_UNSUPPORTED, "it is ", Untrusted{soname},
              ", of which a process can have only the system's copy");
}

Result<Library*> ElfLoad::map(const link::Source& source, const Provenance& provenance) {
  if (!has_current_host_) {
    DLGRAFT_TRY(host());
    // Another thread may have loaded it meanwhile.
    if (Library* loaded = transaction_.registry().find_by_file(source.stamp())) return loaded;
  }
  DLGRAFT_TRY_ASSIGN(elf::Layout && layout, link::read_elf_layout(source, &arch::native()));
  if (HostLibrary* same = backend_.host.find_by_file(source, layout)) {
    if (transaction_.request().space->sees_host() || same->role != SystemRole::none) return share(*same);
  }

  DLGRAFT_TRY_ASSIGN(auto library, map_library(source, std::move(layout), provenance));
  const std::string_view soname = library->image.dynamic().soname;
  if (is_always_shared(library->role) || platform::is_whole_libc(library->image) ||
      (is_foreign(library->crossing) && link::stands_for_hosts_libc(*library))) {
    return find_in_place_of(*library, source);
  }
  if (transaction_.policy().debuggable && (!provenance.has_path || source.is_in_archive())) {
    DLGRAFT_TRY(library->make_debuggable(source));
  }
  MappedLibrary& adopted = *library;
  DLGRAFT_TRY(transaction_.adopt(std::move(library), source, provenance));
  transaction_.registry().add_name(adopted, soname);
  if (adopted.mapping().is_packed()) backend_.note_lowest(adopted.start());
  if (!transaction_.request().only_if_loaded) strategy_->fetch_pages(adopted, source);
  return &adopted;
}

Result<void> ElfLoad::find_dependencies(Library& library) {
  MappedLibrary& mapped = *MappedLibrary::from(&library);
  DLGRAFT_TRY(transaction_.find_needed(mapped));

  // Some functions make libc load its unwinder in mid-call if the host has none, too late to tell that of any image.
  const std::string_view unwinder = platform::native_profile().unwinder;
  if (unwinder.empty() || !mapped.runs_code() || backend_.host.find_by_name(unwinder) != nullptr) return {};
  const elf::SymbolTable& symbols = mapped.image.symbols();
  const auto unwinds = [&](const elf::Symbol& symbol) { return platform::loads_unwinder(symbols.name_of(symbol)); };
  if (!backend_.host_awaits_unwinder && std::ranges::none_of(symbols.imports(), unwinds)) return {};
  // A system without an unwinder can still load the library.
  auto found = find_shared(unwinder);
  return !found && found.error().is_restart ? found.take_error() : Result<void>();
}

Result<void> ElfLoad::link(Library& root) {
  DLGRAFT_TRY(link_group(*this, *MappedLibrary::from(&root)));
  first_strategy_->note_linked();
  if (search_) backend_.ld_cache = search_->ld_cache().contents();
  return {};
}

}  // namespace dlgraft::loader
