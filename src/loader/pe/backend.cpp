// Which DLL a name or a file stands for, and the linking of a group of them.
#include "loader/pe/backend.h"

#include "link/identify.h"
#include "link/pe/binder.h"
#include "link/pe/search.h"
#include "link/problems.h"
#include "loader/pe/binder.h"
#include "loader/pe/host_dlls.h"
#include "loader/pe/image_cache.h"
#include "pe/names.h"

namespace dlgraft::loader {
namespace {

constexpr size_t most_listed_imports = 1000;

Result<Library*> seek(Transaction& transaction, std::string_view name, const link::SharedRequester& requester) {
  std::vector<std::string> folders = transaction.policy().search_paths;
  const std::span<const std::string> more_folders = transaction.request().dll_folders;
  folders.insert(folders.end(), more_folders.begin(), more_folders.end());
  DLGRAFT_TRY_ASSIGN(
      const link::Found found,
      link::find_dll(name, requester.get(), link::SearchSettings::of_process(transaction.files(), folders)));
  trace(Topic::libs, "libs: ", Untrusted{name}, " is ", Untrusted{found.source.name()}, " (",
        link::describe(found.rule), ")");
  DLGRAFT_TRY_ASSIGN(const link::Format format, about(found.source.name(), link::identify(found.source)));
  // The host may ask for either format by any name.
  const bool takes_any = platform::has_system_dlls && requester == nullptr;
  if (format != link::Format::pe && !takes_any) return link::wrong_format(format).about(found.source.name());
  return transaction.take(found.source, {.requester = requester});
}

// Null if there is no provider, or that has no such library.
Result<Library*> ask_provider(Transaction& transaction, std::string_view name, const link::SharedRequester& requester) {
  DLGRAFT_TRY_ASSIGN(Library* const provided, transaction.ask_provider(name, requester));
  if (provided == nullptr || provided->format() == link::Format::pe || requester == nullptr) return provided;
  return link::wrong_format(provided->format()).about(provided->path());
}

// Collects the imports of a whole group that share one fault, so that one error names them all.
class ImportList {
 public:
  void add(const Dll& importer, const std::string& import) {
    if (++count_ <= most_listed_imports) append(lines_, "\n  ", import, ", needed by ", Untrusted{importer.path()});
  }

  Result<void> refuse(dlgraft_status code, std::string_view fault) const {
    if (count_ == 0) return {};
    return fail(code, count_, count_ == 1 ? " import " : " imports ", fault, ":", lines_,
                count_ > most_listed_imports ? "\n  and more" : "");
  }

 private:
  std::string lines_;
  size_t count_ = 0;
};

Result<void> check_imports(const Transaction& transaction) {
  ImportList denied;
  ImportList missing;
  for (Library* library : transaction.added()) {
    const Dll& dll = *Dll::from(library);
    for (const std::string& import : dll.denied_imports()) denied.add(dll, printable(import));
    if (!transaction.policy().imports.refuses_missing_imports) continue;
    for (const MissingImport& import : dll.missing_imports()) {
      missing.add(dll, concat(link::readable_import(import.dll, pe::SymbolName::parse(import.name)), " of ",
                              Untrusted{import.dll}));
    }
  }
  DLGRAFT_TRY(denied.refuse(DLGRAFT_ERROR_IMPORT_DENIED, "that the allow-list lacks"));
  return missing.refuse(DLGRAFT_ERROR_UNRESOLVED_IMPORT, "that nothing provides");
}

class PeLoad final : public Backend::Load {
 public:
  explicit PeLoad(Transaction& transaction) : transaction_(transaction), cache_(transaction) {}

  Result<Library*> find_root(std::string_view name) override {
    if (is_path(name)) return nullptr;
    if constexpr (platform::has_system_dlls) {
      return locate_dll(transaction_, concat(name, name.find('.') == name.npos ? ".dll" : ""), nullptr);
    }
    const std::string lower = pe::lower_case(name);
    if (!lower.ends_with(".dll")) return nullptr;
    if (Dll* loaded = Dll::from(transaction_.registry().find_by_name(lower))) return loaded;
    return seek(transaction_, name, nullptr);
  }

  Result<Library*> find_dependency(std::string_view name, Library& importer) override {
    return locate_dll(transaction_, name, importer.requester());
  }

  Result<Library*> map(const link::Source& source, const Provenance& provenance) override {
    windows::windows_runtime().serve(PeBackend::get().services);
    if constexpr (platform::has_system_dlls) {
      auto hosts = provenance.has_path ? host_dlls::find_in_place_of(source, *transaction_.request().space) : nullptr;
      if (!hosts || *hosts != nullptr) return hosts;
    }
    DLGRAFT_TRY_ASSIGN(auto image, cache_.map(source));
    const std::string linked_name = provenance.has_path ? "" : pe::lower_case(image->exports.dll_name());
    auto owned = std::make_unique<Dll>(std::move(image), source, provenance);
    Dll& dll = *owned;
    DLGRAFT_TRY(transaction_.adopt(std::move(owned), source, provenance));
    transaction_.registry().add_name(dll, pe::lower_case(dll.name()));
    transaction_.registry().add_name(dll, linked_name);
    dll.read_names_for_debugger(source);
    return &dll;
  }

  Result<void> find_dependencies(Library& library) override { return bind_imports(*Dll::from(&library), transaction_); }

  // Linking a DLL runs none of its code.
  Result<void> link(Library& root) override {
    DLGRAFT_TRY(about(root.path(), check_imports(transaction_)));
    for (Library* library : transaction_.added()) {
      Dll& dll = *Dll::from(library);
      auto linked = link_one(dll);
      if (linked) continue;
      if (!dll.image().is_prepared()) return linked.take_error().about(dll.path());
      // The system may refuse to run code from the cache folder.
      trace(Topic::libs, "libs: the prepared image of ", Untrusted{dll.path()},
            " is not used: ", linked.error().message);
      return transaction_.restart({CacheUse::none});
    }
    return {};
  }

 private:
  Result<void> link_one(Dll& dll) {
    DLGRAFT_TRY(dll.image().relocate());
    cache_.store(dll.image());
    transaction_.stopwatch().lap(dll, DLGRAFT_PHASE_RELOCATE);
    DLGRAFT_TRY(dll.link());
    transaction_.stopwatch().lap(dll, DLGRAFT_PHASE_BIND);
    return {};
  }

  Transaction& transaction_;
  DllImageCache cache_;
};

}  // namespace

std::unique_ptr<Backend::Load> PeBackend::begin(Transaction& transaction) {
  return std::make_unique<PeLoad>(transaction);
}

void PeBackend::release_unused() noexcept {
  if constexpr (platform::has_system_dlls) host_dlls::release_unused();
}

void PeBackend::before_fork() noexcept {
  windows::windows_runtime().lock_for_fork();
  listeners_mutex.lock();
  thunks_mutex.lock();
}

void PeBackend::after_fork(bool is_child) noexcept {
  if (is_child) EntryPoints::forget_other_threads_calls();
  thunks_mutex.unlock();
  listeners_mutex.unlock();
  windows::windows_runtime().unlock_after_fork();
}

Result<Library*> locate_dll(Transaction& transaction, std::string_view name, const link::SharedRequester& requester) {
  if (link::is_dll_path(name)) {
    auto found = seek(transaction, name, requester);
    if (found || found.error().code != DLGRAFT_ERROR_FILE_NOT_FOUND) return found;
    if (Dll* const earlier = Dll::provided_for(name, transaction.registry())) return earlier;
    auto provided = ask_provider(transaction, name, requester);
    return provided && *provided == nullptr ? found : provided;
  }
  DLGRAFT_TRY(windows::windows_runtime().check_is_supported(name));
  if constexpr (platform::has_system_dlls) {
    if (Library* shared = host_dlls::find_shared(name)) return shared;
  }
  if (Dll* loaded = Dll::from(transaction.registry().find_by_name(pe::lower_case(name)))) return loaded;
  if constexpr (platform::has_system_dlls) {
    if (Library* hosts = transaction.request().space->sees_host() ? host_dlls::find_loaded(name) : nullptr)
      return hosts;
  }
  DLGRAFT_TRY_ASSIGN(Library* const provided, ask_provider(transaction, name, requester));
  return provided != nullptr ? provided : seek(transaction, name, requester);
}

}  // namespace dlgraft::loader
