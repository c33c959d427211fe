#include "inspect/dll_binding.h"

#include "link/pe/binder.h"
#include "windows/runtime.h"

namespace dlgraft::inspect {
namespace {

class HopRecorder final : public link::ExportFinder {
 public:
  HopRecorder(const Graph& graph, std::vector<DllBinding::Hop>& hops)
      : ExportFinder(windows::windows_runtime()), graph_(graph), hops_(hops) {}

 private:
  const link::ImportPolicy& policy_of(const link::Module&) const override { return graph_.import_policy(); }
  Result<link::Module*> find_dll(std::string_view name, link::Module& asker) override {
    return Graph::found_for(name, asker);
  }
  void on_forwarder(const link::Module& dll, const pe::Forwarder& forwarder) override {
    const Need* need = static_cast<const Module&>(dll).need_for(forwarder.dll);
    if (need != nullptr) hops_.push_back({need, forwarder.symbol.text()});
  }

  const Graph& graph_;
  std::vector<DllBinding::Hop>& hops_;
};

}  // namespace

DllBinding bind_import(const Graph& graph, const Module& importer, std::string_view dll, const pe::SymbolName& symbol) {
  const Need& need = *importer.need_for(dll);
  DllBinding binding{.hops = {{&need, symbol.text()}}};
  if (need.is_windows) {
    const link::SystemDlls& system = windows::windows_runtime();
    if (system.find_export(*system.family_of(dll), symbol)) binding.kind = DllBinding::Kind::built_in;
    return binding;
  }
  const auto target =
      need.module != nullptr ? HopRecorder(graph, binding.hops).follow(*need.module, symbol) : *need.failure;
  if (binding.hops.back().need->failure) binding.kind = DllBinding::Kind::missing_dll;
  if (target && target->kind == link::DllTarget::Kind::system) binding.kind = DllBinding::Kind::built_in;
  if (target && target->kind == link::DllTarget::Kind::exported) {
    binding.kind = DllBinding::Kind::exported;
    binding.address = target->address;
  }
  return binding;
}

}  // namespace dlgraft::inspect
