// The rules of PE resolution: what a DLL's imports and forwarders stand for. A load and a report differ only in where
// a DLL's name leads, and in what they do with the answers.
#pragma once

#include "link/import_policy.h"
#include "link/module.h"
#include "link/pe/image.h"
#include "link/pe/system_dlls.h"

namespace dlgraft::link {

struct DllTarget {
  enum class Kind : uint8_t {
    missing,
    exported,  // at `address` in `module`
    system,    // Windows' own, for `module` to call
    supplied,  // by the host, at `supplied`
    denied,    // `system` would be, but is off the allow-list
  };

  Kind kind = Kind::missing;
  Module* module = nullptr;
  LinkAddress address = {};
  SystemDlls::Export system = {};
  void* supplied = nullptr;
};

// Printable. An ordinal that Windows has fixed comes with its name: "#3 (closesocket)".
std::string readable_import(std::string_view dll, const pe::SymbolName& symbol);

// Whether the host stands in for it.
bool provides_dll(const ImportPolicy& policy, std::string_view dll);

// Nothing unless `dll` is a part of Windows. With `uses_cxx_runtime`, vcruntime140 does not count as one where Windows
// is emulated, so that Microsoft's file is sought (see redistributable.h).
std::optional<SystemDlls::Family> family_for(const SystemDlls& system, std::string_view dll, bool uses_cxx_runtime);

// Whether the DLL's own tables show that the built-in vcruntime140 will not do. Its dependencies may yet show that too.
bool needs_microsofts_vcruntime(const DllImage& dll, const ImportPolicy& policy);
// Whether the imports would be bound in the same way under both.
bool imports_bind_alike(const DllImage& dll, const SystemDlls& system, const ImportPolicy& one,
                        const ImportPolicy& other);

// The walk along forwarders.
class ExportFinder : Pinned {
 public:
  explicit ExportFinder(const SystemDlls& system) : system_(system) {}

  // An export of `dll`. An error is that of find_dll(), or else gives only the cause.
  Result<DllTarget> follow(Module& dll, pe::SymbolName symbol);
  // What `asker` gets from `dll`, which is a part of Windows.
  DllTarget find_in_system(Module& asker, std::string_view dll, SystemDlls::Family family,
                           const pe::SymbolName& symbol);

 protected:
  ~ExportFinder() = default;

  // What the policy defines, or else what its resolver gives. The host's ELF exports follow another calling convention.
  DllTarget find_in_host(const Module& asker, std::string_view dll, const pe::SymbolName& symbol);

  // The system's export, under the allow-list.
  DllTarget find_systems_own(Module& asker, SystemDlls::Family family, const pe::SymbolName& symbol);

  // For a DLL that Windows has loaded, which only a Windows host can have.
  virtual SystemDlls::Family family_of_host(const Module& /*dll*/) const { return {}; }
  // The DLL that an import or a forwarder of `asker` names.
  virtual Result<Module*> find_dll(std::string_view name, Module& asker) = 0;
  virtual const ImportPolicy& policy_of(const Module& module) const = 0;
  // Asks the policy's resolver, which is the host's code. It is called only if there is one.
  virtual std::optional<void*> ask_resolver(const Module& asker, std::string_view dll, const pe::SymbolName& symbol);
  virtual void on_forwarder(const Module& /*dll*/, const pe::Forwarder& /*forwarder*/) {}

  const SystemDlls& system_;
  bool has_search_failed_ = false;  // in the last follow()
};

// Binds all that a DLL imports at its load, and makes the DLLs that this takes its dependencies. A forwarder can bring
// in a further one, which is why the two go together.
class ImportBinder : protected ExportFinder {
 public:
  ImportBinder(Module& importer, const SystemDlls& system) : ExportFinder(system), importer_(importer) {}

  Result<void> bind_imports();

 protected:
  ~ImportBinder() = default;

  // As find_dll(), with an error about that DLL alone.
  virtual Result<Module*> locate(std::string_view name, Module& asker) = 0;
  // `exporter` is the DLL that the import names, or null for a part of Windows and for what the host supplies.
  virtual Result<void> bind(const pe::ImportedDll& dll, const pe::Import& import, const DllTarget& target,
                            const Module* exporter) = 0;
  // A load returns the error, and so ends. A report notes it and returns success. `subject` is the DLL or the import
  // that it is about.
  virtual Result<void> on_fault(std::string_view subject, Error error) = 0;

  Module& importer_;

 private:
  Result<Module*> find_dll(std::string_view name, Module& asker) final;
  Result<void> bind_all_from(const pe::ImportedDll& dll);
  Result<void> settle(const pe::ImportedDll& dll, const pe::Import& import, const DllTarget& target,
                      const Module* exporter);

  bool uses_cxx_runtime_ = false;
};

}  // namespace dlgraft::link
