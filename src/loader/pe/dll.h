// A Windows DLL that dlgraft has mapped.
#pragma once

#include <deque>

#include "loader/pe/entry_points.h"
#include "loader/transaction.h"
#include "runtime/thunks.h"

namespace dlgraft::loader {

class Dll;

// What a name stands for.
struct Target {
  void* address = nullptr;
  bool is_code = false;
};

// An import that nothing provides, and the context of the thunk that stands in for it.
struct MissingImport {
  void* (*report)(const MissingImport*);
  const Dll* importer;
  std::string dll;
  std::string name;
  runtime::Thunk thunk = {};
};

class Dll final : public Library, public windows::ModuleLoader {
 public:
  Dll(std::unique_ptr<MappedImage> image, const link::Source& source, const Provenance& provenance);

  // The DLL that a library, handle or address stands for, or null. These take no lock.
  static Dll* from(Library* library) {
    return library != nullptr && library->as_dll() != nullptr ? static_cast<Dll*>(library) : nullptr;
  }
  static Dll* at(Address address) { return from(library_at(address)); }
  static Dll* with_handle(windows::ModuleHandle module);
  // The image that a provider has given for a path, which is then its name. Null if there is none.
  static Dll* provided_for(std::string_view path, const Registry& registry);

  std::optional<void*> find_symbol(const char* symbol, const char* version) override;
  Error lookup_error(const char* symbol, const char* version) override;
  void for_each_segment(FunctionRef<bool(const dlgraft_segment&)> visit) const override;
  void for_each_export(FunctionRef<bool(const dlgraft_export&)> visit) const override;
  bool binds_alike_under(const link::ImportPolicy& other) const override;
  Result<void> initialize() override;
  void finalize(bool is_process_ending) override;
  bool finalizes_in_reverse() const override { return true; }

  Result<windows::ModuleHandle> load(const std::string& name, std::span<const std::string> more_folders) override;
  windows::ModuleHandle find(const std::string& name, windows::Hold hold) override;
  void trace_failed_load(std::string_view name, std::string_view reason) const override;
  bool is_provided_by_host(std::string_view name) const override;
  std::vector<windows::ModuleHandle> modules() override;
  void* system_symbol(std::string_view dll, link::SystemDlls::Family family, const pe::SymbolName& symbol) override;

  MappedImage& image() const { return *image_; }
  windows::ModuleView view() const { return {image_->bytes(), image_->exception_table, absolute_path_, load_order()}; }
  const std::deque<MissingImport>& missing_imports() const { return missing_imports_; }
  const std::vector<std::string>& denied_imports() const { return denied_imports_; }
  EntryPoints& entry_points() { return *entry_points_; }

  // Call it while the DLL's file is still open. It does nothing unless a debugger is there, or the options expect one.
  void read_names_for_debugger(const link::Source& source);
  // For the binder, at the load.
  void note_binding(LinkAddress slot, void* address) { bindings_.push_back({slot, address}); }
  MissingImport& note_missing_import(MissingImport import) { return missing_imports_.emplace_back(std::move(import)); }
  void note_denied_import(std::string import) { denied_imports_.push_back(std::move(import)); }
  // Once its image is relocated: writes what has been bound, protects and publishes.
  Result<void> link();
  // Both need the loader's lock. add_target() records the DLL that one of this DLL's forwarders names, and keeps it
  // loaded.
  void hold(windows::Hold hold);
  void add_target(std::string_view name, Library& target);

  // The rest need no lock. As LoadLibrary from inside this DLL: the result has a handle.
  Result<Library*> load_for_self(std::string_view name, std::span<const std::string> more_folders);
  // The DLL of a forwarder, if this one imports that or has been given it by add_target(). Otherwise null.
  Library* known_target(std::string_view name);
  // An export as the host is given it: a function is behind a thunk that attaches the thread. Null if there is no such
  // export.
  Result<void*> export_for_host(const pe::SymbolName& symbol);
  Result<void*> entry_thunk(void* function);
  // An export of Windows, for this DLL to use.
  Result<void*> bind_to_system(const link::SystemDlls::Export& system_export);

 private:
  struct Binding {
    LinkAddress slot;
    void* address;
  };
  struct NotingThunk {
    windows::WindowsRuntime::CallerNote note;
    runtime::Thunk thunk;
  };

  // For DLGRAFT_DEBUG=calls. It is the context of its thunk.
  struct TracedCall {
    void* (*report)(TracedCall*);
    const Dll* caller;
    link::SystemDlls::Export callee;
    void* function;
    runtime::Thunk thunk = {};
  };

  Result<void*> noting_caller(const link::SystemDlls::Export& system_export);
  Result<void> reserve_tls(const pe::Tls& tls);
  Dll* find_by_path(const std::string& path);

  std::unique_ptr<MappedImage> image_;
  arena::String absolute_path_;  // or the label, if it has no path
  std::shared_ptr<EntryPoints> entry_points_;
  std::unique_ptr<windows::TlsIndex> tls_;
  std::unique_ptr<windows::Registration> unwinding_;
  std::unique_ptr<windows::Registration> clocks_;
  std::unique_ptr<windows::Registration> debugger_entry_;
  std::optional<std::vector<pe::NamedAddress>> names_for_debugger_;  // until link()
  arena::Vector<Binding> bindings_;
  std::deque<MissingImport> missing_imports_;
  std::vector<std::string> denied_imports_;

  // Under PeBackend::thunks_mutex.
  arena::Map<void*, runtime::Thunk> entry_thunks_;
  arena::Map<void*, NotingThunk> noting_thunks_;
  arena::Map<const void*, TracedCall> traced_calls_;
  arena::Map<arena::String, Library*> targets_;
};

}  // namespace dlgraft::loader
