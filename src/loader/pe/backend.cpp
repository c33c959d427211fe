// Which DLL a name or a file stands for, and the linking of a group of them.
#include "loader/pe/backend.h"

#include "link/dll_search.h"
#include "link/identify.h"
#include "link/lookalikes.h"
#include "loader/pe/dll.h"
#include "loader/pe/runtime_services.h"
#include "pe/names.h"
#include "win32/unsupported.h"

namespace dlgraft::loader {
namespace {

constexpr size_t most_listed_imports = 1000;

Error not_a_dll(std::string_view path) { return bad_image("it is an ELF file, not a DLL").about(path); }

Result<Library*> take_dll(Transaction& transaction, const link::Source& source, const SharedRequester& requester) {
  DLGRAFT_TRY_ASSIGN(const link::Format format, about(source.name(), link::identify(source)));
  if (format != link::Format::pe) return not_a_dll(source.name());
  return transaction.take(source, {.requester = requester});
}

Result<Library*> seek(Transaction& transaction, std::string_view name, const SharedRequester& requester,
                      std::span<const std::string> more_folders) {
  DLGRAFT_TRY(transaction.check_may_open(name));
  std::vector<std::string> folders = transaction.policy().search_paths;
  folders.insert(folders.end(), more_folders.begin(), more_folders.end());
  DLGRAFT_TRY_ASSIGN(const link::Found found,
                     link::find_dll(name, requester.get(), link::SearchSettings::of_process(folders)));
  trace(Topic::libs, "libs: ", Untrusted{name}, " is ", Untrusted{found.source.name()}, " (", describe(found.rule),
        ")");
  return take_dll(transaction, found.source, requester);
}

Result<Library*> locate(Transaction& transaction, std::string_view name, const SharedRequester& requester,
                        std::span<const std::string> more_folders) {
  if (name.starts_with('/')) {
    DLGRAFT_TRY(transaction.check_may_open(name));
    DLGRAFT_TRY_ASSIGN(const link::Source source, about(name, link::Source::open(std::string(name))));
    return take_dll(transaction, source, requester);
  }
  if (const char* objection = win32::why_dll_is_unsupported(name)) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{name}, ": ", objection);
  }
  if (Dll* loaded = Dll::from(transaction.registry().find_by_name(pe::lower_case(name)))) return loaded;
  DLGRAFT_TRY_ASSIGN(Library* const provided, transaction.ask_provider(name, requester));
  return provided != nullptr ? provided : seek(transaction, name, requester, more_folders);
}

// Collects the imports of a whole group that share one fault, so that one error names them all.
class ImportList {
 public:
  void add(const Dll& importer, const std::string& import) {
    if (++count_ <= most_listed_imports) append(lines_, "\n  ", import, ", needed by ", Untrusted{importer.location()});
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
  for (Library* library : transaction.fresh()) {
    const Dll& dll = *Dll::from(library);
    for (const std::string& import : dll.denied_imports()) denied.add(dll, printable(import));
    if (!transaction.policy().refuses_missing_imports) continue;
    for (const MissingImport& import : dll.missing_imports()) {
      missing.add(dll, concat(link::readable_symbol(import.name), " of ", Untrusted{import.dll}));
    }
  }
  DLGRAFT_TRY(denied.refuse(DLGRAFT_ERROR_IMPORT_DENIED, "that the allow-list lacks"));
  return missing.refuse(DLGRAFT_ERROR_UNRESOLVED_IMPORT, "that nothing provides");
}

}  // namespace

Result<Dll*> locate_dll(Transaction& transaction, std::string_view name, const SharedRequester& requester,
                        std::span<const std::string> more_folders) {
  if (requester != nullptr && requester->depth >= link::max_dependency_depth) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, Untrusted{name}, ": dependencies are nested more than ",
                link::max_dependency_depth, " deep");
  }
  DLGRAFT_TRY_ASSIGN(Library* const library, locate(transaction, name, requester, more_folders));
  if (Dll* dll = Dll::from(library)) return dll;
  return not_a_dll(library->location());
}

Result<Library*> map_pe(Transaction& transaction, const link::Source& source, const Provenance& provenance) {
  serve_windows_runtime();
  DLGRAFT_TRY_ASSIGN(auto image, MappedImage::map(source));
  const std::string linked_name = provenance.has_path ? "" : pe::lower_case(image->exports().dll_name());
  Library& dll = transaction.adopt(std::make_unique<Dll>(std::move(image), source, provenance), source, provenance);
  transaction.registry().add_name(dll, pe::lower_case(dll.name()));
  transaction.registry().add_name(dll, linked_name);
  return &dll;
}

Result<void> link_pe(Transaction& transaction, Library& root) {
  add_fork_handlers();  // a thread enters a DLL without the loader's lock
  DLGRAFT_TRY(about(root.location(), check_imports(transaction)));
  for (Library* library : transaction.fresh()) {
    DLGRAFT_TRY(about(library->location(), Dll::from(library)->link(transaction.stopwatch())));
  }
  return {};
}

Result<Library*> find_dll_by_windows_rules(Transaction& transaction, std::string_view name) {
  const std::string lower = pe::lower_case(name);
  if (lower.find('/') != std::string::npos || !lower.ends_with(".dll")) return nullptr;
  if (Dll* loaded = Dll::from(transaction.registry().find_by_name(lower))) return loaded;
  auto found = seek(transaction, name, nullptr, {});
  if (!found && found.error().code == DLGRAFT_ERROR_FILE_NOT_FOUND) return nullptr;
  return found;
}

}  // namespace dlgraft::loader
