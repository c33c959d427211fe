#include "loader/pe/dll.h"

#include "link/lookalikes.h"
#include "loader/lifetime.h"
#include "loader/pe/binder.h"
#include "loader/pe/forks.h"
#include "pe/names.h"
#include "win32/arch/windows_thunks.h"

namespace dlgraft::loader {
namespace {

SharedRequester requester_of(const std::string& location, const std::string& absolute_path,
                             const Provenance& provenance) {
  return std::make_shared<link::Requester>(link::Requester::of(
      location, std::string(provenance.has_path ? directory_of(absolute_path) : ""), {}, provenance.requester));
}

std::string hint_about(const std::string& name, const pe::Exports& exports, const std::string& path) {
  const std::string_view missing[] = {name};
  link::Lookalikes lookalikes(missing);
  const auto all = exports.list();
  if (!all) return "";
  for (const pe::NamedExport& entry : *all) {
    if (!name.empty() && pe::same_name(entry.name, name)) return concat("It has ", Untrusted{entry.name}, ".");
    lookalikes.offer(entry.name, path);
  }
  return lookalikes.hint_for(name);
}

}  // namespace

Dll::Dll(std::unique_ptr<MappedImage> image, const link::Source& source, const Provenance& provenance)
    : Library(DLGRAFT_FORMAT_PE, source.file() != nullptr ? DLGRAFT_ORIGIN_FILE : DLGRAFT_ORIGIN_MEMORY,
              file_name_of(source.name()), address_of(image->base()),
              align_up(address_of(image->base()) + image->bytes().size(), windows_page_size)),
      image_(std::move(image)),
      location_(source.name()),
      absolute_path_(provenance.has_path ? os::absolute_path(location_) : location_),
      requester_(requester_of(location_, absolute_path_, provenance)),
      entry_points_(std::make_shared<EntryPoints>(*image_)) {}

Dll* Dll::with_handle(win32::HMODULE module) {
  Dll* dll = at(address_of(module));
  return dll != nullptr && dll->image_->base() == module ? dll : nullptr;
}

// ---- Its life ----

Result<void> Dll::find_dependencies(Transaction& transaction) { return ImportBinder(*this, transaction).bind(); }

bool Dll::binds_alike_under(const Policy& other) const {
  return (missing_imports_.empty() || !other.refuses_missing_imports) &&
         imports_bind_alike(image_->imports(), *policy(), other);
}

Result<void> Dll::link(Stopwatch& stopwatch) {
  DLGRAFT_TRY(image_->relocate());
  stopwatch.lap(*this, DLGRAFT_PHASE_RELOCATE);
  for (const auto& [slot, address] : std::exchange(bindings_, {})) image_->store(slot, address_of(address));
  if (const auto& tls = image_->tls()) {
    tls_.emplace(win32::TlsTemplate{{image_->at(tls->data), tls->data_size}, tls->zero_fill, tls->alignment});
    image_->store(tls->index, tls_->index());
  }
  DLGRAFT_TRY(image_->seal());
  claim_addresses();
  stopwatch.lap(*this, DLGRAFT_PHASE_BIND);
  return {};
}

Result<void> Dll::initialize() { return about(location_, entry_points_->attach_process()); }

void Dll::finalize(bool is_process_ending) { entry_points_->detach_process(is_process_ending); }

// ---- What it offers ----

Result<Target> Dll::find_export(const pe::SymbolName& symbol) {
  const auto load_target = [&](Dll& forwarding, const std::string& name) -> Result<Dll*> {
    const LoaderLock lock;
    DLGRAFT_TRY_ASSIGN(Dll* const target, forwarding.load_for_self([&](Transaction& transaction) -> Result<Library*> {
      DLGRAFT_TRY_ASSIGN(Dll* const found, locate_dll(transaction, name, forwarding.requester_));
      return found;
    }));
    const ScopeExit drop([&] { drop_handle(*target, forwarding.space()); });
    forwarding.add_use(*target);
    return target;
  };
  return follow_export(*this, symbol, load_target);
}

Result<void*> Dll::export_for_host(const pe::SymbolName& symbol) {
  DLGRAFT_TRY_ASSIGN(const Target target, find_export(symbol));
  return target.is_code ? entry_thunk(target.address) : target.address;
}

Result<void*> Dll::entry_thunk(void* function) {
  const os::Locked locked(dll_thunks_mutex);
  runtime::Thunk& thunk = entry_thunks_[function];
  if (!thunk) {
    DLGRAFT_TRY_ASSIGN(thunk, runtime::Thunk::make(address_of(win32_enter_dll), function));
  }
  return pointer_to(thunk.address());
}

std::optional<void*> Dll::find_symbol(const char* symbol, const char* version) {
  if (version != nullptr || *symbol == '\0') return std::nullopt;
  const auto address = export_for_host(pe::SymbolName::parse(symbol));
  return address && *address != nullptr ? std::optional(*address) : std::nullopt;
}

Error Dll::lookup_error(const char* symbol, const char* version) {
  Error error =
      fail(DLGRAFT_ERROR_SYMBOL_NOT_FOUND, Untrusted{location_}, ": it exports no ", link::readable_symbol(symbol));
  if (version != nullptr) {
    append(error.message, " of version ", Untrusted{version}, "; a DLL's exports have no versions");
  } else if (auto address = export_for_host(pe::SymbolName::parse(symbol)); !address) {
    return address.take_error().about(concat(location_, ": ", symbol));
  } else if (const std::string hint = hint_about(symbol, image_->exports(), location_); !hint.empty()) {
    append(error.message, "\n  ", hint);
  }
  return error;
}

void Dll::for_each_segment(FunctionRef<bool(const dlgraft_segment&)> visit) const {
  for (const pe::Section& section : image_->headers().sections) {
    if (!visit({image_->at(section.address), section.size, true, section.is_writable(), section.is_executable()}))
      return;
  }
}

void Dll::for_each_export(FunctionRef<bool(const dlgraft_export&)> visit) const {
  const auto all = image_->exports().list();
  if (!all) return;
  for (const pe::NamedExport& entry : *all) {
    const std::string name(entry.name);
    const bool is_function = !entry.forwarder.empty() || image_->headers().is_code(entry.address);
    if (!visit({name.empty() ? nullptr : name.c_str(), nullptr, entry.ordinal, is_function})) return;
  }
}

// ---- What it asks for while it runs ----

Result<void*> Dll::bind_to_runtime(const win32::ExportRecord& record) {
  void* const function = record.address();
  if (!win32::needs_calling_dll(record)) return function;
  const os::Locked locked(dll_thunks_mutex);
  CallerNote& note = caller_notes_[function];
  if (!note.thunk) {
    note.function = function;
    note.caller = this;
    DLGRAFT_TRY_ASSIGN(note.thunk, runtime::Thunk::make(address_of(win32_note_calling_dll), &note));
  }
  return pointer_to(note.thunk.address());
}

void* Dll::system_symbol(std::string_view dll, win32::Provider provider, const pe::SymbolName& symbol) {
  return find_system_symbol(*this, dll, provider, symbol).address;
}

// The result has a handle.
Result<Dll*> Dll::load_for_self(FunctionRef<Result<Library*>(Transaction&)> find_root) {
  DLGRAFT_TRY_ASSIGN(Library* const library,
                     loader::load({.space = space(), .policy = policy(), .caller = this}, find_root));
  return from(library);
}

Result<win32::HMODULE> Dll::load(const std::string& name, std::span<const std::string> more_folders) {
  DLGRAFT_TRY_ASSIGN(const Dll* const dll, load_for_self([&](Transaction& transaction) -> Result<Library*> {
                       DLGRAFT_TRY_ASSIGN(Dll* const found, locate_dll(transaction, name, requester_, more_folders));
                       return found;
                     }));
  return dll->image_->base();
}

void Dll::hold(win32::Hold hold) {
  if (hold == win32::Hold::counted) add_handle(*this, space());
  if (hold == win32::Hold::pinned) life.is_kept = true;
}

win32::HMODULE Dll::find(const std::string& name, win32::Hold hold) {
  const LoaderLock lock;
  const Registry& registry = space()->registry_of(*this);
  Dll* dll = nullptr;
  if (!name.starts_with('/')) {
    dll = from(registry.find_by_name(pe::lower_case(name)));
  } else if (const auto source = link::Source::open(name)) {
    dll = from(registry.find_by_file(*source));
  }
  // While it unloads it is no longer registered, and one from memory has no file.
  if (dll == nullptr && pe::same_name(file_name_of(name), this->name()) && (!life.is_registered || !life.file))
    dll = this;
  if (dll == nullptr) return nullptr;
  dll->hold(hold);
  return dll->image_->base();
}

std::vector<win32::HMODULE> Dll::modules() {
  const LoaderLock lock;
  std::vector<win32::HMODULE> handles;
  for (const auto& [order, library] : space()->libraries()) {
    const Dll* dll = from(library.get());
    if (dll != nullptr && dll->life.is_registered && dll->policy()->run_code) handles.push_back(dll->image_->base());
  }
  return handles;
}

}  // namespace dlgraft::loader
