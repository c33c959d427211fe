#include "loader/pe/binder.h"

#include "link/pe/binder.h"
#include "loader/pe/backend.h"
#include "loader/pe/host_dlls.h"
#include "loader/state.h"

namespace dlgraft::loader {
namespace {

using link::DllTarget;
using windows::windows_runtime;

constexpr std::string_view system_name = platform::has_system_dlls ? "Windows" : "dlgraft's Windows runtime";

void* report_call(const MissingImport* import) {
  const std::string what = concat(Untrusted{import->importer->path()}, " called ",
                                  link::readable_import(import->dll, pe::SymbolName::parse(import->name)), " of ",
                                  Untrusted{import->dll}, ", which nothing provides");
  if (!import->importer->policy()->imports.logs_missing_imports) {
    windows_runtime().fail_with_backtrace(what +
                                          "; dlgraft_options_define_symbol can supply it, and "
                                          "dlgraft_options_log_missing_imports (--log-missing) finds all such calls");
  }
  write_trace({"missing: ", what, ", and gets zero"});
  return windows_runtime().zero_for_caller();
}

Dll& dll_of(link::Module& module) { return static_cast<Dll&>(module); }
const link::ImportPolicy& import_policy_of(const link::Module& module) {
  return static_cast<const Dll&>(module).policy()->imports;
}

// The address is null for what is missing or denied.
Result<Target> locate_target(const DllTarget& target) {
  if (target.kind == DllTarget::Kind::exported) {
    const MappedImage& image = dll_of(*target.module).image();
    return Target{image.at(target.address), image.headers().is_code(target.address)};
  }
  if (target.kind == DllTarget::Kind::system) {
    DLGRAFT_TRY_ASSIGN(void* const address, dll_of(*target.module).bind_to_system(target.system));
    return Target{address, target.system.is_code};
  }
  if (target.kind != DllTarget::Kind::supplied) return Target{};
  DLGRAFT_TRY_ASSIGN(void* const address, windows_runtime().import_from_host(target.supplied));
  return Target{address, false};
}

class LiveImportBinder final : public link::ImportBinder {
 public:
  LiveImportBinder(Dll& importer, Transaction& transaction)
      : ImportBinder(importer, windows_runtime()), dll_(importer), transaction_(transaction) {}

 private:
  const link::ImportPolicy& policy_of(const link::Module& module) const override { return import_policy_of(module); }
  link::SystemDlls::Family family_of_host(const link::Module& dll) const override { return host_dlls::family_of(dll); }

  std::optional<void*> ask_resolver(const link::Module& asker, std::string_view dll,
                                    const pe::SymbolName& symbol) override {
    const LockLent lent;
    return ExportFinder::ask_resolver(asker, dll, symbol);
  }

  Result<link::Module*> locate(std::string_view name, link::Module& asker) override {
    transaction_.stopwatch().lap(dll_, DLGRAFT_PHASE_BIND);
    return transaction_.find(name, asker);
  }

  Result<void> bind(const pe::ImportedDll& dll, const pe::Import& import, const DllTarget& target,
                    const link::Module* exporter) override {
    if (target.kind == DllTarget::Kind::denied) {
      dll_.note_denied_import(concat(target.system.name, " of ", dll.name));
      return {};
    }
    std::string_view source = target.kind == DllTarget::Kind::supplied ? "the host" : system_name;
    if (exporter != nullptr) source = exporter->path();
    DLGRAFT_TRY_ASSIGN(Target located, locate_target(target));
    if (target.kind == DllTarget::Kind::missing) {
      source = "nothing";
      MissingImport& missing =
          dll_.note_missing_import({report_call, &dll_, std::string(dll.name), import.symbol.text()});

      DLGRAFT_TRY_ASSIGN(missing.thunk,
                         about(dll_.path(), runtime::Thunk::make(windows_runtime().reporting_target(), &missing)));
      located.address = pointer_to(missing.thunk.address());
    }
    dll_.note_binding(import.slot, located.address);
    if (is_traced(Topic::bindings)) {
      write_trace({"bindings: ", Untrusted{import.symbol.text()}, " of ", Untrusted{dll_.path()}, " binds to ",
                   Untrusted{source}});
    }
    return {};
  }

  Result<void> on_fault(std::string_view /*subject*/, Error error) override { return error; }

  Dll& dll_;
  Transaction& transaction_;
};

class RunningExportFinder final : public link::ExportFinder {
 public:
  RunningExportFinder() : ExportFinder(windows_runtime()) {}

 private:
  const link::ImportPolicy& policy_of(const link::Module& module) const override { return import_policy_of(module); }
  link::SystemDlls::Family family_of_host(const link::Module& dll) const override { return host_dlls::family_of(dll); }

  std::optional<void*> ask_resolver(const link::Module& asker, std::string_view dll,
                                    const pe::SymbolName& symbol) override {
    const LoaderLock lock;
    const LockLent lent;
    return ExportFinder::ask_resolver(asker, dll, symbol);
  }

  // The DLL that has the forwarder keeps the one that it names.
  Result<link::Module*> find_dll(std::string_view name, link::Module& asker) override {
    Dll& forwarding = dll_of(asker);
    if (Library* const known = forwarding.known_target(name)) return known;
    const LoaderLock lock;
    DLGRAFT_TRY_ASSIGN(Library* const target, forwarding.load_for_self(name, {}));
    const ScopeExit drop([&] { state.collector.drop_handle(*target, &forwarding.space()); });
    forwarding.add_target(name, *target);
    return target;
  }
};

}  // namespace

Result<void> bind_imports(Dll& importer, Transaction& transaction) {
  DLGRAFT_TRY(LiveImportBinder(importer, transaction).bind_imports());
  transaction.stopwatch().lap(importer, DLGRAFT_PHASE_BIND);
  return {};
}

Result<Target> find_export(Dll& dll, const pe::SymbolName& symbol) {
  DLGRAFT_TRY_ASSIGN(const DllTarget target, RunningExportFinder().follow(dll, symbol));
  return locate_target(target);
}

Target find_system_export(Dll& asker, std::string_view dll, link::SystemDlls::Family family,
                          const pe::SymbolName& symbol) {
  const auto target = locate_target(RunningExportFinder().find_in_system(asker, dll, family, symbol));
  return target ? *target : Target{};
}

Result<void*> find_windows_function(std::string_view dll, const pe::SymbolName& symbol, Dll* asker) {
  windows::WindowsRuntime& runtime = windows_runtime();
  const auto family = runtime.family_of(dll);
  const auto found = family ? runtime.find_export(*family, symbol) : std::nullopt;
  if (!found)
    return fail(DLGRAFT_ERROR_SYMBOL_NOT_FOUND, system_name, " has no ", Untrusted{symbol.text()}, " of ",
                Untrusted{dll});
  {
    const LoaderLock lock;
    runtime.serve(PeBackend::get().services);
  }
  if (asker != nullptr) return asker->bind_to_system(*found);
  if (runtime.caller_noting_target(*found) == Address()) return runtime.address_of(*found);
  return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, found->name, " acts for the DLL that calls it, so it needs a caller");
}

}  // namespace dlgraft::loader
