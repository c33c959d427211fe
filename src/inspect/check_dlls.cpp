#include <unordered_set>

#include "inspect/dll_binding.h"
#include "inspect/findings.h"
#include "link/lookalikes.h"
#include "link/pe/binder.h"
#include "pe/relocations.h"
#include "windows/runtime.h"

namespace dlgraft::inspect {
namespace {

// A load succeeds without these imports, and only a call to one fails.
void warn_of_missing(const Module& module, const pe::ImportedDll& library, std::span<const pe::SymbolName> missing,
                     Findings& findings) {
  constexpr size_t most_explained = 256;
  if (missing.empty()) return;
  const Module* const exporter = module.need_for(library.name)->module;
  std::vector<std::string_view> names;
  for (const pe::SymbolName& symbol : missing.first(std::min(missing.size(), most_explained))) {
    names.push_back(symbol.name);
  }
  link::Lookalikes lookalikes(names);
  if (const auto exports = exporter != nullptr ? exporter->dll->exports.list() : std::vector<pe::NamedExport>()) {
    for (const pe::NamedExport& entry : *exports) lookalikes.offer(entry.name, exporter->path());
  }
  for (const pe::SymbolName& symbol : missing) {
    Finding::MissingImport import{std::string(library.name), link::readable_import(library.name, symbol),
                                  exporter != nullptr ? printable(exporter->path()) : "dlgraft",
                                  lookalikes.hint_for(symbol.name)};
    Finding& finding =
        findings.warn(Warning::missing_windows_import, module, symbol.text(), "it imports ", import.name, " from ",
                      Untrusted{library.name}, ", which ", import.lacker, " lacks; a call to it would be fatal",
                      import.hint.empty() ? "" : "\n  ", import.hint);
    finding.import = std::move(import);
  }
}

// Binds a DLL as a load does, and keeps what is worth telling.
class CheckingImportBinder final : link::ImportBinder {
 public:
  CheckingImportBinder(const Graph& graph, Module& module, Findings& findings)
      : ImportBinder(module, windows::windows_runtime()), graph_(graph), module_(module), findings_(findings) {}

  void check() {
    findings_.passes(module_, bind_imports());
    for (const pe::ImportedDll& library : module_.dll->imports) {
      std::vector<pe::SymbolName>& missing = missing_[&library];
      // A load leaves these to the DLL's own helper.
      if (library.is_delayed && module_.need_for(library.name)->module != nullptr) {
        for (const pe::Import& import : library.imports) {
          const DllBinding::Kind kind = bind_import(graph_, module_, library.name, import.symbol).kind;
          if (kind != DllBinding::Kind::exported && kind != DllBinding::Kind::built_in)
            missing.push_back(import.symbol);
        }
      }
      warn_of_missing(module_, library, missing, findings_);
    }
  }

 private:
  const link::ImportPolicy& policy_of(const link::Module&) const override { return graph_.import_policy(); }
  Result<link::Module*> locate(std::string_view name, link::Module& asker) override {
    return Graph::found_for(name, asker);
  }
  Result<void> bind(const pe::ImportedDll& dll, const pe::Import& import, const link::DllTarget& target,
                    const link::Module* /*exporter*/) override {
    if (target.kind == link::DllTarget::Kind::missing) missing_[&dll].push_back(import.symbol);
    if (target.kind == link::DllTarget::Kind::denied) {
      findings_.deny(
          module_, target.system.name,
          concat(target.system.name, " of ", Untrusted{dll.name}, " (needed by ", Untrusted{module_.path()}, ")"));
    }
    return {};
  }
  Result<void> on_fault(std::string_view subject, Error error) override {
    if (subjects_.emplace(subject).second) findings_.add(module_, subject, std::move(error));
    return {};
  }

  const Graph& graph_;
  Module& module_;
  Findings& findings_;
  std::unordered_map<const pe::ImportedDll*, std::vector<pe::SymbolName>> missing_;
  std::unordered_set<std::string> subjects_;  // a DLL may be named more than once
};

Result<void> check_tables(Dll& dll) {
  DLGRAFT_TRY(link::check_may_be_opened(dll.image.headers()));
  DLGRAFT_TRY(dll.read_directories());
  return pe::for_each_relocation(dll.image, [](const pe::Relocation&) {});
}

}  // namespace

void check_dlls(Graph& graph, Findings& findings) {
  // Binding a DLL tells which others the load would map.
  std::vector<Module*> modules{&graph.root()};
  for (size_t next = 0; next < modules.size(); ++next) {
    Module& module = *modules[next];
    check_file(graph, module, findings);
    findings.passes(module, check_tables(*module.dll));
    CheckingImportBinder(graph, module, findings).check();
    if (module.has_fixed_address()) {
      findings.warn(Warning::fixed_address, module, {}, "it has no base relocations, so it loads only while ",
                    Hex{module.dll->image.headers().image_base}, " is free; link it without /FIXED");
    }
    for (Module* dependency : link::ModulesAs<Module>(module.dependencies())) {
      if (std::ranges::find(modules, dependency) == modules.end()) modules.push_back(dependency);
    }
  }
}

}  // namespace dlgraft::inspect
