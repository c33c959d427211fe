// A Windows DLL that dlgraft has mapped.
#pragma once

#include <deque>

#include "loader/pe/entry_points.h"
#include "loader/transaction.h"
#include "runtime/thunks.h"
#include "win32/module_loader.h"
#include "win32/static_tls.h"

namespace dlgraft::loader {

class Dll;

// What a name stands for.
struct Target {
  void* address = nullptr;
  bool is_code = false;
};

// An import that nothing provides, and the context of the thunk that stands in for it.
struct MissingImport {
  void (*report)(const MissingImport*);
  const Dll* importer;
  std::string dll;
  std::string name;
  runtime::Thunk thunk = {};
};

class Dll final : public Library, public win32::ModuleLoader {
 public:
  Dll(std::unique_ptr<MappedImage> image, const link::Source& source, const Provenance& provenance);

  // Each gives null for anything else. None takes a lock.
  static Dll* from(Library* library) {
    return library != nullptr && library->format() == DLGRAFT_FORMAT_PE ? static_cast<Dll*>(library) : nullptr;
  }
  static Dll* at(Address address) { return from(library_at(address)); }
  static Dll* with_handle(win32::HMODULE module);

  const std::string& location() const override { return location_; }
  std::optional<void*> find_symbol(const char* symbol, const char* version) override;
  Error lookup_error(const char* symbol, const char* version) override;
  void for_each_segment(FunctionRef<bool(const dlgraft_segment&)> visit) const override;
  void for_each_export(FunctionRef<bool(const dlgraft_export&)> visit) const override;
  Result<void> find_dependencies(Transaction& transaction) override;
  bool binds_alike_under(const Policy& other) const override;
  Result<void> initialize() override;
  void finalize(bool is_process_ending) override;

  Result<win32::HMODULE> load(const std::string& name, std::span<const std::string> more_folders) override;
  win32::HMODULE find(const std::string& name, win32::Hold hold) override;
  std::vector<win32::HMODULE> modules() override;
  void* system_symbol(std::string_view dll, win32::Provider provider, const pe::SymbolName& symbol) override;

  MappedImage& image() const { return *image_; }
  win32::ModuleView view() const { return {image_->bytes(), image_->exception_table(), absolute_path_}; }
  const SharedRequester& requester() const { return requester_; }
  const std::deque<MissingImport>& missing_imports() const { return missing_imports_; }
  const std::vector<std::string>& denied_imports() const { return denied_imports_; }
  EntryPoints& entry_points() { return *entry_points_; }

  // Relocates, writes what find_dependencies() has bound, protects and publishes.
  Result<void> link(Stopwatch& stopwatch);
  // Needs the loader's lock.
  void hold(win32::Hold hold);

  // These three need no lock. The first may load the DLL that a forwarder names, and gives a null address if there is
  // no such export.
  Result<Target> find_export(const pe::SymbolName& symbol);
  // As the host is given it: a function behind a thunk that attaches the thread.
  Result<void*> export_for_host(const pe::SymbolName& symbol);
  Result<void*> entry_thunk(void* function);
  // A function of the runtime, for this DLL to call.
  Result<void*> bind_to_runtime(const win32::ExportRecord& record);

 private:
  friend class ImportBinder;

  struct Binding {
    LinkAddress slot;
    void* address;
  };
  // The context of win32_note_calling_dll.
  struct CallerNote {
    void* function = nullptr;
    win32::ModuleLoader* caller = nullptr;
    runtime::Thunk thunk;
  };

  Result<Dll*> load_for_self(FunctionRef<Result<Library*>(Transaction&)> find_root);

  std::unique_ptr<MappedImage> image_;
  std::string location_;
  std::string absolute_path_;  // or the label, if it has no path
  SharedRequester requester_;
  std::shared_ptr<EntryPoints> entry_points_;
  std::optional<win32::StaticTls> tls_;
  std::vector<Binding> bindings_;
  std::deque<MissingImport> missing_imports_;
  std::vector<std::string> denied_imports_;

  // Under dll_thunks_mutex.
  std::map<void*, runtime::Thunk> entry_thunks_;
  std::map<void*, CallerNote> caller_notes_;
};

// The DLL of this name that is loaded already, or that the provider or a search gives. It is never null.
Result<Dll*> locate_dll(Transaction& transaction, std::string_view name, const SharedRequester& requester,
                        std::span<const std::string> more_folders = {});

}  // namespace dlgraft::loader
