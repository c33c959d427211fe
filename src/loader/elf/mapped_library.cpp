#include "loader/elf/mapped_library.h"

#include <cxxabi.h>

#include "link/problems.h"
#include "link/routines.h"
#include "loader/elf/backend.h"
#include "loader/elf/binder.h"
#include "loader/elf/host.h"
#include "loader/elf/host_finalizers.h"
#include "os/process.h"

namespace dlgraft::loader {
namespace {

std::string origin_of(const link::Source& source, const Provenance& provenance) {
  return provenance.has_path ? os::absolute_path(std::string(directory_of(source.name()))) : std::string();
}

// These functions make glibc load libgcc_s in mid-call if the host has none, too late for it to be told of any image.
Result<void> fetch_unwinder_for(const elf::Image& image, Transaction& transaction) {
  constexpr std::string_view unwinder = "libgcc_s.so.1";
  if (Host::known().find_by_name(unwinder) != nullptr) return {};
  const auto unwinds = [&](const elf::Symbol& symbol) {
    const std::string_view name = image.symbols().name_of(symbol);
    return name == "backtrace" || name == "pthread_exit" || name == "pthread_cancel" || name == "thrd_exit";
  };
  if (std::ranges::none_of(image.symbols().imports(), unwinds)) return {};
  auto found = find_shared_by_name(transaction, unwinder);
  // Only the call for a fresh start is passed on: a system without libgcc_s can still load the library.
  return !found && found.error().code == DLGRAFT_ERROR_SYSTEM ? found.take_error() : Result<void>();
}

// dlgraft's own copy of the C++ runtime has caught an exception that the library's copy still counts as in flight.
void settle_exception_count(link::Objects scope) {
  struct Globals {
    void* caught;
    unsigned uncaught;
  };
  const link::Definition found = link::find_in(scope, elf::SymbolQuery("__cxa_get_globals"));
  if (!found) return;
  auto* theirs = pointer_to<Globals*()>(found.object->address_of(*found.symbol))();
  auto* ours = reinterpret_cast<Globals*>(abi::__cxa_get_globals());
  if (theirs != ours && theirs->uncaught != 0) {
    --theirs->uncaught;
    ++ours->uncaught;
  }
}

}  // namespace

MappedLibrary::MappedLibrary(elf::Image&& parsed, ImageMapping mapping, const link::Source& source,
                             const Provenance& provenance)
    : ElfLibrary(std::move(parsed), mapping.bias(), source.name(),
                 source.file() != nullptr ? DLGRAFT_ORIGIN_FILE : DLGRAFT_ORIGIN_MEMORY),
      mapping_(std::move(mapping)),
      requester_(std::make_shared<const link::Requester>(
          link::Requester::of(path, origin_of(source, provenance), image.dynamic(), provenance.requester))) {
  life.pins_inode = mapping_.is_file_backed();
  if (image.tls()) tls_ = std::make_unique<runtime::TlsModule>(*this);
  entry().tls = tls_.get();
  if (const auto table = image.layout().find(PT_GNU_EH_FRAME); table && !image.bytes_from(table->address).empty()) {
    entry().unwind_table = image.memory_at(table->address);
  }
}

Result<void> MappedLibrary::find_dependencies(Transaction& transaction) {
  if (requester_->depth > link::max_dependency_depth) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, Untrusted{path},
                ": it lies deeper among the dependencies than the limit of ", link::max_dependency_depth);
  }
  dependencies_.reserve(image.dynamic().dependencies.size());
  for (const elf::Dependency& entry : image.dynamic().dependencies) {
    const auto& [needed, kind] = entry;
    if (needed.empty()) return bad_image(Untrusted{path}, ": it names a dependency with no name");
    auto found = transaction.find(needed, requester_);
    if (!found) {
      if (kind == elf::DependencyKind::optional_filtee && found.error().code == DLGRAFT_ERROR_FILE_NOT_FOUND) continue;
      return link::dependency_error(found.take_error(), *requester_);
    }
    ElfLibrary* dependency = ElfLibrary::from(*found);
    if (dependency == nullptr) {
      return link::dependency_error(
          bad_image(Untrusted{(*found)->location()}, ": it is a Windows DLL, which an ELF library cannot link to"),
          *requester_);
    }
    // Checking the versions once more for each time that it is named could take an hour.
    const auto earlier = std::span(image.dynamic().dependencies.data(), &entry);
    const bool is_repeated = std::ranges::find(earlier, needed, &elf::Dependency::name) != earlier.end();
    add_dependency(*dependency);
    if (kind != elf::DependencyKind::needed) filtees_.push_back(dependency);
    if (!is_repeated && !transaction.is_replaying()) DLGRAFT_TRY(check_versions(needed, *dependency, transaction));
  }
  return runs_code() ? fetch_unwinder_for(image, transaction) : Result<void>();
}

Result<void> MappedLibrary::check_versions(std::string_view needed_name, ElfLibrary& dependency,
                                           Transaction& transaction) const {
  const auto copies = [&](const link::Object&) {
    const MappedLibrary* mapped = from(&dependency);
    return mapped != nullptr ? mapped->later_copies(transaction.search()) : std::vector<std::string>();
  };
  for (const elf::Version& version : image.symbols().versions()) {
    if (version.file == needed_name) DLGRAFT_TRY(link::check_version(*this, version, dependency, copies));
  }
  return {};
}

std::vector<std::string> MappedLibrary::later_copies(link::Search& search) const {
  // With no folder, it came from no search; and the process may not be allowed to look at files.
  if (requester_->origin.empty()) return {};
  return search.later_copies(path, requester_->parent.get());
}

bool MappedLibrary::binds_alike_under(const Policy& other) const {
  const elf::SymbolTable& symbols = image.symbols();
  const auto is_from_host = [&](std::string_view symbol_name) {
    const elf::SymbolQuery query(symbol_name);
    if (space()->sees_host() && link::find_in(Host::known().global_scope(), query)) return true;
    return std::ranges::none_of(uses(), [&](Library* used) {
      const ElfLibrary* library = ElfLibrary::from(used);
      return !library->is_shared() && library->image.symbols().find(query) != nullptr;
    });
  };
  for (const elf::Symbol& symbol : symbols.all()) {
    const std::string_view symbol_name = symbols.name_of(symbol);
    if (symbol_name.empty()) continue;
    if (elf::is_defined(symbol) ? policy()->defined(symbol_name) != other.defined(symbol_name)
                                : !policy()->treats_alike(other, symbol_name, is_from_host(symbol_name))) {
      return false;
    }
  }
  return true;
}

link::Definition MappedLibrary::unique_definition(const elf::Symbol& symbol) {
  const link::Definition own{this, &symbol};
  if (!life.is_registered) return own;
  Registry::UniqueSymbols& table = space()->registry_of(*this).unique_symbols;
  const std::string_view symbol_name = image.symbols().name_of(symbol);
  const auto place = table.lower_bound(symbol_name);
  if (place != table.end() && place->first == symbol_name) return place->second;
  if (unique_symbols_.size() == unique_symbols_.capacity()) unique_symbols_.reserve(2 * unique_symbols_.size() + 4);
  unique_symbols_.push_back(table.emplace_hint(place, symbol_name, own));
  return own;
}

void MappedLibrary::set_root(MappedLibrary& root, bool binds_deep) {
  binds_deep_ = binds_deep;
  if (&root == this) return;
  root.rooted_.push_back(this);
  root_ = &root;
}

Result<void> MappedLibrary::make_debuggable(const link::Source& source) {
  DLGRAFT_TRY_ASSIGN(const os::Mapping copy, os::Mapping::anonymous(source.size(), os::read_write));
  const os::MemoryRange bytes = copy.range().first(source.size());
  DLGRAFT_TRY(source.read({}, bytes));
  constexpr size_t longest_name = 200;
  DLGRAFT_TRY_ASSIGN(debug_file_, os::File::in_memory(name().substr(0, longest_name).c_str(), bytes));
  debug_path_ = debug_file_.path_for_other_processes();
  entry().map.l_name = debug_path_.data();
  return {};
}

Result<void> MappedLibrary::check_routines() const {
  const auto is_code = [&](Address routine) {
    if (image.layout().is_code(routine - bias)) return true;
    const ElfLibrary* other = ElfLibrary::from(library_at(routine));
    if (other == nullptr) other = Host::known().find_by_address(routine);
    return other != nullptr && other->image.layout().is_code(routine - other->bias);
  };
  return link::check_routines(image.dynamic(), is_code);
}

void MappedLibrary::publish(const link::Object& program) {
  claim_addresses();
  runtime::list_image(entry(), program);
  is_listed_ = true;
  precede_host_finalizers_at_exit(*this);
}

Result<Address> MappedLibrary::stub(void (*thunk_entry)(), Address function, const elf::Symbol* symbol) {
  // Those with a symbol are asked for once each, and may be thousands.
  for (auto made = stubs_.begin(); symbol == nullptr && made != stubs_.end(); ++made) {
    if (made->function == function && made->thunk) return made->thunk.address();
  }
  Stub& made = stubs_.emplace_front(Stub{function, this, symbol});
  DLGRAFT_TRY_ASSIGN(made.thunk, runtime::Thunk::make(dlgraft::address_of(thunk_entry), &made));
  return made.thunk.address();
}

void MappedLibrary::run_initializers() const {
  const os::ProgramArguments arguments = os::program_arguments();
  const auto run = [&](Address routine) {
    pointer_to<void(int, char**, char**)>(routine)(arguments.count, arguments.values, arguments.environment);
  };
  const elf::Routines& routines = image.dynamic().initializers;
  if (routines.function) run(bias + *routines.function);
  for (const uint64_t routine : routines.array) {
    if (!link::is_placeholder(routine)) run(Address(routine));
  }
}

Result<void> MappedLibrary::initialize() {
  // What a failed one has registered with atexit must not outlive it, even if there is no memory to tell of the
  // failure.
  ScopeExit undo([&] { finalize(false); });
  std::optional<Error> error;
  try {
    run_initializers();
    undo.dismiss();
    return {};
  } catch (const abi::__forced_unwind&) {
    undo.dismiss();
    throw;
  } catch (const std::exception& exception) {
    error = fail(DLGRAFT_ERROR_INITIALIZER_FAILED, "an initialiser threw an exception: ", Untrusted{exception.what()});
  } catch (...) {
    error = fail(DLGRAFT_ERROR_INITIALIZER_FAILED, "an initialiser threw an exception");
  }
  {
    const LoaderLock lock;
    settle_exception_count(scope_of(*this));
  }
  return std::move(*error).about(path);
}

void MappedLibrary::finalize(bool is_process_ending) {
  const elf::Routines& routines = image.dynamic().finalizers;
  for (auto routine = routines.array.rbegin(); routine != routines.array.rend(); ++routine) {
    if (!link::is_placeholder(*routine)) pointer_to<void()>(Address(*routine))();
  }
  if (routines.function) pointer_to<void()>(bias + *routines.function)();
  if (is_process_ending) return;
  // libstdc++ frees its emergency pool only when asked, as leak checkers do.
  const elf::Symbol* release = image.symbols().find(elf::SymbolQuery("_ZN9__gnu_cxx9__freeresEv"));
  if (release != nullptr && image.layout().is_code(LinkAddress(release->st_value))) {
    pointer_to<void()>(address_of(*release))();
  }
}

void MappedLibrary::unregister() noexcept {
  Registry& registry = space()->registry_of(*this);
  for (const auto symbol : std::exchange(unique_symbols_, {})) registry.unique_symbols.erase(symbol);
  if (std::exchange(is_promoted_, false)) std::erase(registry.promoted, this);
  // What outlives it must not look into a group that is being finalised.
  for (MappedLibrary* library : std::exchange(rooted_, {})) library->root_ = nullptr;
}

void MappedLibrary::withdraw() noexcept {
  if (root_ != nullptr) std::erase(std::exchange(root_, nullptr)->rooted_, this);
  if (std::exchange(is_listed_, false)) runtime::unlist_image(entry());
}

}  // namespace dlgraft::loader
