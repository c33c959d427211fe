#include "inspect/dll_binding.h"

#include "pe/limits.h"

namespace dlgraft::inspect {

DllBinding bind_import(const Module& importer, std::string_view dll, const pe::SymbolName& symbol) {
  using enum DllBinding::Kind;
  DllBinding binding;
  const Need* need = importer.need_for(dll);
  for (pe::SymbolName wanted = symbol; need != nullptr && binding.hops.size() <= pe::max_forwarder_chain;) {
    binding.hops.push_back({need, wanted.text()});
    if (need->module == nullptr) {
      if (need->failure) binding.kind = missing_dll;
      if (need->provider && win32::find_export(*need->provider, wanted) != nullptr) binding.kind = built_in;
      break;
    }
    const auto found = need->module->dll->exports.find(wanted);
    if (found && found->forwarder.empty()) {
      binding.kind = exported;
      binding.address = found->address;
    }
    const auto forwarder = found ? pe::Forwarder::parse(found->forwarder) : std::nullopt;
    if (!forwarder) break;
    need = need->module->need_for(forwarder->dll);
    wanted = forwarder->symbol;
  }
  return binding;
}

}  // namespace dlgraft::inspect
