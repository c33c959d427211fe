#include "loader/elf/mapped_library.h"

#include "base/cxx_abi.h"
#include "link/bridging.h"
#include "link/group_linker.h"
#include "loader/elf/backend.h"
#include "loader/lock.h"
#include "loader/namespace.h"
#include "runtime/state.h"

namespace dlgraft::loader {
namespace {

// Corrects the counts of uncaught exceptions after dlgraft's copy of the C++ runtime has caught one that the library's
// copy threw. The library's copy still counts it as in flight. dlgraft's count has fallen below zero, unless the two
// are different implementations.
void settle_exception_count(link::Objects scope) {
  ExceptionGlobals* const ours = own_exception_globals();
  if (ours->uncaught < 0) ours->uncaught = 0;
  const link::Definition found = link::find_in(scope, elf::SymbolQuery("__cxa_get_globals"));
  if (!found) return;
  auto* const theirs = pointer_to<ExceptionGlobals*()>(found.object->address_of(*found.symbol))();
  if (theirs != ours && theirs->uncaught > 0) --theirs->uncaught;
}

}  // namespace

MappedLibrary::MappedLibrary(const link::Source& source)
    : ElfLibrary(source.name(), source.is_from_memory() ? DLGRAFT_ORIGIN_MEMORY : DLGRAFT_ORIGIN_FILE) {}

Bytes MappedLibrary::keep_copy(Bytes bytes) {
  kept_bytes_ = arena::Buffer(bytes.size());
  std::ranges::copy(std::span(bytes.data(), bytes.size()), kept_bytes_.data());
  return {kept_bytes_.data(), bytes.size()};
}

void MappedLibrary::settle(const Provenance& provenance, bool may_bridge) {
  ElfLibrary::settle(mapping_.bias());
  if (may_bridge) link::choose_crossing(*this, provenance.requester.get());
  const std::string_view folder = provenance.has_path ? directory_of(path()) : "";
  set_requester(folder.empty() || folder.starts_with('/') ? folder : os::absolute_path(folder), provenance.requester);
  pins_inode_ = mapping_.is_file_backed();
  if (image.tls()) tls_ = std::make_unique<runtime::TlsModule>(*this);
  entry().tls = tls_.get();
  if (const elf::Segment* const table = image.layout().find(elf::pt_gnu_eh_frame);
      table && !image.bytes_from(table->address).empty()) {
    entry().unwind_table = image.memory_at(table->address);
  }
}

MappedLibrary::~MappedLibrary() {
  for (Stub* made = stubs_; made != nullptr;) delete std::exchange(made, made->next);
}

bool MappedLibrary::binds_alike_under(const link::ImportPolicy& other) const {
  const auto is_from_host = [&](std::string_view symbol_name) {
    const elf::SymbolQuery query(symbol_name);
    if (space().sees_host() && link::find_in(startup_modules().global_scope(), query)) return true;
    return std::ranges::none_of(uses(), [&](Library* used) {
      const ElfLibrary* library = ElfLibrary::from(used);
      return !library->is_shared() && library->image.symbols().find(query) != nullptr;
    });
  };
  return policy()->imports.binds_alike(other, image.symbols(), is_from_host);
}

link::Definition MappedLibrary::unique_definition(const elf::Symbol& symbol) {
  const link::Definition own{this, &symbol};
  const os::Locked locked(runtime::state.table_mutex);
  if (!is_registered()) return own;
  GlobalTables::UniqueSymbols& table = GlobalTables::of(registry_of(*this)).unique_symbols;
  std::string_view symbol_name = image.symbols().name_of(symbol);
  // The C++ runtime for another C library has objects of its own, such as the ids of its facets.
  arena::String apart;
  if (is_foreign(crossing) && link::is_of_cxx_runtime(symbol_name))
    symbol_name = apart = arena::concat(built_for->name, " ", symbol_name);
  const auto place = table.lower_bound(symbol_name);
  if (place != table.end() && place->first == symbol_name) {
    return ElfLibrary::of(*place->second.object).is_condemned() ? own : place->second;
  }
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
  debug_path_ = std::string_view(debug_file_.path_for_other_processes());
  entry().map.l_name = debug_path_.data();
  return {};
}

// Libraries that patch a GOT find it through link_map::l_ld, and expect these tags to hold addresses in memory.
void MappedLibrary::relocate_dynamic_section() {
  const std::span<const elf::DynamicEntry> entries = image.dynamic().entries;
  const elf::Segment& section = image.layout().find_or_empty(elf::pt_dynamic);
  const elf::Segment* const home = image.layout().segment_holding(section.address, entries.size_bytes());
  if (!section.is_writable() || home == nullptr || !home->is_writable()) return;
  for (const elf::DynamicEntry& entry : entries) {
    switch (entry.d_tag) {
      case elf::dt_rela:
        if (entry.d_val == 0) break;
        [[fallthrough]];
      case elf::dt_pltgot:
      case elf::dt_hash:
      case elf::dt_strtab:
      case elf::dt_symtab:
      case elf::dt_jmprel:
      case elf::dt_relr:
      case elf::dt_gnu_hash:
      case elf::dt_versym:
        const_cast<elf::DynamicEntry&>(entry).d_val += bias.value;
        break;
      default:
        break;
    }
  }
}

[[gnu::noinline]] Result<void> MappedLibrary::protect_written_pages() {
  return mapping_.protect(image, policy()->uses_memfd ? os::MemfdName(file_name_of(path())) : std::nullopt);
}

void MappedLibrary::publish() {
  claim_addresses();
  runtime::state.images.add(entry(), startup_modules().program());
  is_listed_ = true;
  ElfBackend::get().host_finalizers.note_user(*this);
}

Result<Address> MappedLibrary::stub(void (*thunk_entry)(), Address function, const elf::Symbol* symbol) {
  // Stubs with a symbol are not sought: they are asked for once each, and may be thousands.
  for (const Stub* made = stubs_; symbol == nullptr && made != nullptr; made = made->next) {
    if (made->function == function) return made->thunk.address();
  }
  if (policy()->uses_memfd) runtime::state.thunks.allow_memfd();
  std::unique_ptr<Stub> owned(new Stub{{}, function, this, symbol});
  DLGRAFT_TRY_ASSIGN(owned->thunk, runtime::Thunk::make(dlgraft::address_of(thunk_entry), owned.get()));
  Stub* const made = owned.release();
  while (!stubs_.compare_exchange_weak(made->next, made)) continue;
  return made->thunk.address();
}

void MappedLibrary::run_initializers() const {
  const platform::ProgramArguments arguments = platform::program_arguments();
  const auto run = [&](Address function) {
    pointer_to<void(int, char**, char**)>(function)(arguments.count, arguments.values, arguments.environment);
  };
  const elf::InitFini& init = image.dynamic().init;
  if (init.function) run(bias + *init.function);
  for (const uint64_t function : init.array) {
    if (!link::is_padding(function)) run(Address(function));
  }
}

Result<void> MappedLibrary::initialize() {
  ElfBackend::update_debugger();
  ElfBackend::get().host_finalizers.add_exit_handler();
  // If an initialiser throws, the finalisers run, so that what it registered with atexit does not outlive the library.
  // That must happen even if there is no memory for the error.
  ScopeExit undo([&] { finalize(false); });
  std::optional<Error> error;
  try {
    run_initializers();
    undo.dismiss();
    return {};
  } catch (const ForcedUnwind&) {
    undo.dismiss();
    throw;
  } catch (const std::exception& exception) {
    error = fail(DLGRAFT_ERROR_INITIALIZER_FAILED, "an initialiser threw an exception: ", Untrusted{exception.what()});
  } catch (...) {
    const std::exception* const foreign = caught_std_exception();
    error = fail(DLGRAFT_ERROR_INITIALIZER_FAILED, "an initialiser threw an exception", foreign != nullptr ? ": " : "",
                 Untrusted{foreign != nullptr ? foreign->what() : ""});
  }
  {
    const LoaderLock lock;
    settle_exception_count(scope_of(*this));
  }
  return std::move(*error).about(path());
}

void MappedLibrary::finalize(bool is_process_ending) {
  const elf::InitFini& fini = image.dynamic().fini;
  for (auto function = fini.array.rbegin(); function != fini.array.rend(); ++function) {
    if (!link::is_padding(*function)) pointer_to<void()>(Address(*function))();
  }
  if (fini.function) pointer_to<void()>(bias + *fini.function)();
  if (is_process_ending) return;
  if (platform::keeps_handlers_for_good) platform::retire_handlers(start(), end());
  // libstdc++ frees its emergency pool only when asked, as leak checkers do.
  const elf::Symbol* release = image.symbols().find(elf::SymbolQuery("_ZN9__gnu_cxx9__freeresEv"));
  if (release != nullptr && image.layout().is_code(LinkAddress(release->st_value))) {
    pointer_to<void()>(address_of(*release))();
  }
}

bool MappedLibrary::asks_to_stay() const {
  if (crossing != bridge::Crossing::none && runs_code() && link::must_stay_loaded(*this)) return true;
  // Loading libstdc++ again is slow. One that has bound to a plugin goes with it, or the plugin could never go.
  return runs_code() && role == link::SystemRole::cxx_runtime &&
         std::ranges::all_of(uses(), [](Library* used) { return used->as_elf()->is_shared(); });
}

void MappedLibrary::unregister() noexcept {
  {
    const os::Locked locked(runtime::state.table_mutex);
    for (const auto symbol : std::exchange(unique_symbols_, {})) {
      GlobalTables::of(registry_of(*this)).unique_symbols.erase(symbol);
    }
  }
  if (promotion_) GlobalTables::of(registry_of(*this)).remove(*promotion_);
  // What outlives it must not look into a group that is being finalised.
  std::erase_if(rooted_,
                [](MappedLibrary* library) { return !library->is_condemned() && library->root_.exchange(nullptr); });
}

void MappedLibrary::withdraw() noexcept {
  for (MappedLibrary* library : std::exchange(rooted_, {})) library->root_ = nullptr;
  if (MappedLibrary* const other = root_.exchange(nullptr)) std::erase(other->rooted_, this);
  if (tls_) tls_->release_static_block();
  if (std::exchange(is_listed_, false)) runtime::state.images.remove(entry(), startup_modules().program());
  ElfBackend::get().free_end = {};
  ElfLibrary::withdraw();
}

}  // namespace dlgraft::loader
