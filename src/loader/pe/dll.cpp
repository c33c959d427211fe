#include "loader/pe/dll.h"

#include "link/pe/binder.h"
#include "link/pe/search.h"
#include "loader/pe/backend.h"
#include "loader/pe/binder.h"
#include "loader/pe/host_dlls.h"
#include "loader/pe/listing.h"
#include "loader/state.h"
#include "pe/names.h"
#include "pe/shared_data.h"

namespace dlgraft::loader {
namespace {

dlgraft_origin origin_of(const MappedImage& image, const link::Source& source) {
  if (image.is_prepared()) return DLGRAFT_ORIGIN_PREPARED;
  return source.is_from_memory() ? DLGRAFT_ORIGIN_MEMORY : DLGRAFT_ORIGIN_FILE;
}

}  // namespace

Dll::Dll(std::unique_ptr<MappedImage> image, const link::Source& source, const Provenance& provenance)
    : Library(link::Format::pe, origin_of(*image, source), source.name(), {}, address_of(image->base()),
              align_up(address_of(image->base()) + image->bytes().size(), windows_page_size)),
      image_(std::move(image)),
      absolute_path_(provenance.has_path ? os::absolute_path(path()) : path()),
      entry_points_(std::make_shared<EntryPoints>(*image_)) {
  dll_ = image_.get();
  set_requester(provenance.has_path ? directory_of(absolute_path_) : "", provenance.requester);
}

Dll* Dll::with_handle(windows::ModuleHandle module) {
  Dll* dll = at(address_of(module));
  return dll != nullptr && dll->image_->base() == module ? dll : nullptr;
}

// ---- Its life ----

bool Dll::binds_alike_under(const link::ImportPolicy& other) const {
  const bool treats_missing_alike =
      !other.refuses_missing_imports && other.logs_missing_imports == policy()->imports.logs_missing_imports;
  return (missing_imports_.empty() || treats_missing_alike) &&
         link::imports_bind_alike(*image_, windows::windows_runtime(), policy()->imports, other);
}

void Dll::read_names_for_debugger(const link::Source& source) {
  if (platform::has_system_dlls || (!policy()->debuggable && !windows::windows_runtime().is_debugger_waiting())) return;
  constexpr uint64_t largest_table = 256 << 20;
  const pe::Headers& headers = image_->headers();
  const bool has_table = headers.symbol_count != 0 && headers.symbol_table.value < source.size();
  std::vector<std::byte> table(has_table ? std::min(source.size() - headers.symbol_table.value, largest_table) : 0);
  if (has_table && !source.read(headers.symbol_table, table)) table.clear();
  auto& names = names_for_debugger_.emplace(pe::exported_names(image_->image));
  std::ranges::move(pe::functions_in_symbol_table(headers, {table.data(), table.size()}), std::back_inserter(names));
}

Result<void> Dll::link() {
  DLGRAFT_TRY(image_->seed_security_cookie());
  for (const auto& [slot, address] : std::exchange(bindings_, {})) image_->store(slot, address_of(address));
  if (image_->tls) DLGRAFT_TRY(reserve_tls(*image_->tls));
  if (policy()->uses_memfd) image_->apply_pseudo_relocations_in_code();
  DLGRAFT_TRY(image_->seal(policy()->uses_memfd ? os::MemfdName(file_name_of(path())) : std::nullopt));
  DLGRAFT_TRY_ASSIGN(unwinding_, windows::windows_runtime().publish(view()));
  if (auto names = std::exchange(names_for_debugger_, {}))
    debugger_entry_ = windows::windows_runtime().describe_to_debugger(view(), image_->image, std::move(*names));
  claim_addresses();
  return {};
}

Result<void> Dll::reserve_tls(const pe::Tls& tls) {
  // An index from Windows costs a file.
  if (platform::has_system_dlls && !pe::has_tls_variables(image_->image, tls)) return {};
  windows::TlsTemplate contents{{image_->at(tls.data), tls.data_size}, tls.zero_fill, tls.alignment};
  if (policy()->opens_files || !policy()->cache_dir.empty()) contents.folder = policy()->cache_dir;
  DLGRAFT_TRY_ASSIGN(tls_, windows::windows_runtime().reserve_tls(contents));
  image_->store(tls.index, tls_->value());
  return {};
}

Result<void> Dll::initialize() {
  // Every Go runtime reads the clocks, which spares other prepared images the search.
  const bool is_go = image_->reads_shared_clocks() && pe::is_built_by_go(image_->image);
  if (is_go) windows::windows_runtime().expect_small_stacks();
  if (image_->reads_shared_clocks()) {
    auto clocks = about(path(), windows::windows_runtime().run_shared_clocks());
    // In any other DLL the address may be a mere constant.
    if (!clocks && is_go) return clocks.take_failure();
    if (clocks) clocks_ = std::move(*clocks);
    trace(Topic::libs, "libs: ", clocks ? "the shared clocks run for " + printable(path()) : clocks.error().message);
  }
  DLGRAFT_TRY(about(path(), entry_points_->attach_process()));
  // Go's runtime cannot stop its threads. Its linker says so in an ELF library, and has no way to in a DLL.
  if (is_go) {
    const LoaderLock lock;
    hold(windows::Hold::pinned);
  }
  return {};
}

void Dll::finalize(bool is_process_ending) { entry_points_->detach_process(is_process_ending); }

// ---- What it offers ----

Result<void*> Dll::export_for_host(const pe::SymbolName& symbol) {
  DLGRAFT_TRY_ASSIGN(const Target target, find_export(*this, symbol));
  return target.is_code ? entry_thunk(target.address) : target.address;
}

Result<void*> Dll::entry_thunk(void* function) {
  if (windows::windows_runtime().entering_target() == Address()) return function;
  const os::Locked locked(PeBackend::get().thunks_mutex);
  runtime::Thunk& thunk = entry_thunks_[function];
  if (!thunk) {
    DLGRAFT_TRY_ASSIGN(thunk, runtime::Thunk::make(windows::windows_runtime().entering_target(), function));
  }
  return pointer_to(thunk.address());
}

void Dll::add_target(std::string_view name, Library& target) {
  add_use(target);
  // One that is still being initialised is sought again, so that another thread waits for it.
  if (!target.is_ready()) return;
  const os::Locked locked(PeBackend::get().thunks_mutex);
  targets_.emplace(name, &target);
}

Library* Dll::known_target(std::string_view name) {
  for (Library* dependency : dependencies()) {
    if (pe::same_name(dependency->name(), name)) return dependency;
  }
  const os::Locked locked(PeBackend::get().thunks_mutex);
  const auto found = targets_.find(name);
  return found != targets_.end() ? found->second : nullptr;
}

std::optional<void*> Dll::find_symbol(const char* symbol, const char* version) {
  if (version != nullptr || *symbol == '\0') return std::nullopt;
  const auto address = export_for_host(pe::SymbolName::parse(symbol));
  return address && *address != nullptr ? std::optional(*address) : std::nullopt;
}

Error Dll::lookup_error(const char* symbol, const char* version) {
  if (auto address = version == nullptr ? export_for_host(pe::SymbolName::parse(symbol)) : nullptr; !address) {
    return address.take_error().about(concat(path(), ": ", symbol));
  }
  return no_such_export(path(), image_->exports, symbol, version);
}

void Dll::for_each_segment(FunctionRef<bool(const dlgraft_segment&)> visit) const {
  list_sections(image_->image, visit);
}

void Dll::for_each_export(FunctionRef<bool(const dlgraft_export&)> visit) const {
  list_exports(image_->image, image_->exports, visit);
}

// ---- What it asks for while it runs ----

Result<void*> Dll::bind_to_system(const link::SystemDlls::Export& system_export) {
  DLGRAFT_TRY_ASSIGN(void* const function, noting_caller(system_export));
  if (platform::has_system_dlls || !system_export.is_code || !is_traced(Topic::calls)) return function;
  const auto report = [](TracedCall* call) {
    write_trace({"calls: ", Untrusted{call->caller->path()}, " calls ", call->callee.name, " of ", call->callee.dll});
    call->thunk.retarget(address_of(call->function));
    return call->function;
  };
  const os::Locked locked(PeBackend::get().thunks_mutex);
  TracedCall& call =
      traced_calls_.try_emplace(system_export.record, TracedCall{report, this, system_export, function}).first->second;
  if (!call.thunk) {
    DLGRAFT_TRY_ASSIGN(call.thunk, runtime::Thunk::make(windows::windows_runtime().reporting_target(), &call));
  }
  return pointer_to(call.thunk.address());
}

Result<void*> Dll::noting_caller(const link::SystemDlls::Export& system_export) {
  void* const function = windows::windows_runtime().address_of(system_export);
  const Address target = windows::windows_runtime().caller_noting_target(system_export);
  if (target == Address()) return function;
  const os::Locked locked(PeBackend::get().thunks_mutex);
  auto& [note, thunk] = noting_thunks_[function];
  if (!thunk) {
    note = {function, this};
    DLGRAFT_TRY_ASSIGN(thunk, runtime::Thunk::make(target, &note));
  }
  return pointer_to(thunk.address());
}

void* Dll::system_symbol(std::string_view dll, link::SystemDlls::Family family, const pe::SymbolName& symbol) {
  void* const address = find_system_export(*this, dll, family, symbol).address;
  if (address == nullptr && (policy()->imports.logs_missing_imports || is_traced(Topic::bindings))) {
    write_trace({"missing: ", Untrusted{path()}, " seeks ", Untrusted{symbol.text()}, " of ", Untrusted{dll},
                 ", and gets null"});
  }
  return address;
}

Result<Library*> Dll::load_for_self(std::string_view name, std::span<const std::string> more_folders) {
  const auto find_root = [&](Transaction& transaction) -> Result<Library*> {
    return locate_dll(transaction, name, requester());
  };
  return loader::load({.space = &space(), .policy = policy(), .caller = this, .dll_folders = more_folders}, find_root);
}

Result<windows::ModuleHandle> Dll::load(const std::string& name, std::span<const std::string> more_folders) {
  auto loaded = load_for_self(name, more_folders);
  if (!loaded) trace_failed_load(name, loaded.error().message);
  DLGRAFT_TRY_ASSIGN(Library* const library, std::move(loaded));
  if constexpr (platform::has_system_dlls) {
    if (library->is_host()) {
      const ScopeExit drop([&] { free_handle(*library); });
      return host_dlls::counted_handle(*library);
    }
  }
  return from(library)->image_->base();
}

void Dll::trace_failed_load(std::string_view name, std::string_view reason) const {
  trace(Topic::libs, "libs: LoadLibrary(\"", Untrusted{name}, "\") fails in ", Untrusted{path()}, ": ", reason);
}

void Dll::hold(windows::Hold hold) {
  if (hold == windows::Hold::counted) Collector::add_handle(*this, &space());
  if (hold == windows::Hold::pinned) Hold::for_good(*this);
}

Dll* Dll::provided_for(std::string_view path, const Registry& registry) {
  Dll* const dll = from(registry.find_by_name(path));
  return dll != nullptr && !dll->file() ? dll : nullptr;
}

// What load() of that path has given.
Dll* Dll::find_by_path(const std::string& path) {
  link::Files files({.offered = policy()->archives, .zlib = state.zlib});
  auto file = link::is_on_other_drive(path) ? std::nullopt : files.examine(path);
  const auto entry = file ? std::nullopt : link::entry_for_dll_path(path, requester().get(), files);
  if (entry) file = files.examine(*entry);
  return file ? from(registry_of(*this).find_by_file(file->stamp)) : provided_for(path, registry_of(*this));
}

bool Dll::is_provided_by_host(std::string_view name) const { return link::provides_dll(policy()->imports, name); }

windows::ModuleHandle Dll::find(const std::string& name, windows::Hold hold) {
  const LoaderLock lock;
  Dll* dll = link::is_dll_path(name) ? find_by_path(name) : from(registry_of(*this).find_by_name(pe::lower_case(name)));
  // While it unloads it is no longer registered, and one from memory has no file.
  if (dll == nullptr && pe::same_name(file_name_of(name), this->name()) && (!is_registered() || !file())) dll = this;
  if (dll == nullptr) return nullptr;
  dll->hold(hold);
  return dll->image_->base();
}

std::vector<windows::ModuleHandle> Dll::modules() {
  const LoaderLock lock;
  std::vector<windows::ModuleHandle> handles;
  for (const auto& [order, library] : space().libraries()) {
    const Dll* dll = from(library.get());
    if (dll != nullptr && dll->is_registered() && dll->policy()->run_code) handles.push_back(dll->image_->base());
  }
  return handles;
}

}  // namespace dlgraft::loader
