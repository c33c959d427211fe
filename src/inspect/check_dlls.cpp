#include "inspect/dll_binding.h"
#include "inspect/findings.h"
#include "link/lookalikes.h"
#include "link/problems.h"
#include "pe/directories.h"
#include "pe/limits.h"
#include "pe/relocations.h"
#include "win32/unsupported.h"

namespace dlgraft::inspect {
namespace {

constexpr size_t most_explained_imports = 256;

link::Lookalikes lookalikes_in(const Module* provider, std::span<const pe::SymbolName> missing) {
  std::vector<std::string_view> names;
  for (const pe::SymbolName& symbol : missing.first(std::min(missing.size(), most_explained_imports))) {
    names.push_back(symbol.name);
  }
  link::Lookalikes lookalikes(names);
  if (provider == nullptr || missing.empty()) return lookalikes;
  if (const auto exports = provider->dll->exports.list()) {
    for (const pe::NamedExport& entry : *exports) lookalikes.offer(entry.name, provider->path);
  }
  return lookalikes;
}

void check_imports(const Module& module, const pe::ImportedDll& library, Findings& findings) {
  const Need& need = *module.need_for(library.name);
  if (need.failure) return;
  std::vector<pe::SymbolName> missing;
  for (const pe::Import& import : library.imports) {
    const DllBinding binding = bind_import(module, library.name, import.symbol);
    const bool is_endless = binding.hops.size() > pe::max_forwarder_chain;
    if (binding.kind == DllBinding::Kind::exported || binding.kind == DllBinding::Kind::built_in) continue;
    if (library.is_delayed || (binding.kind == DllBinding::Kind::missing_export && !is_endless)) {
      missing.push_back(import.symbol);
      continue;
    }
    const Error cause = is_endless ? bad_image("its forwarders go round in a circle").about(need.module->path)
                                   : *binding.hops.back().need->failure;
    findings.add(module, import.symbol.text(), link::dependency_error(cause, *module.requester));
  }
  const link::Lookalikes lookalikes = lookalikes_in(need.module, missing);
  for (const pe::SymbolName& symbol : missing) {
    const std::string name = symbol.text();
    const std::string import = concat("it imports ", link::readable_symbol(name), " from ", Untrusted{library.name});
    if (const char* objection = win32::why_import_is_unsupported(name); objection != nullptr && !library.is_delayed) {
      findings.add(module, name, fail(DLGRAFT_ERROR_UNSUPPORTED, import, ": ", objection).about(module.path));
      continue;
    }
    const std::string hint = lookalikes.hint_for(symbol.name);
    findings.warn(Warning::missing_windows_import, module, name, import, ", which ",
                  Untrusted{need.module != nullptr ? std::string_view(need.module->path) : "dlgraft"},
                  " lacks; a call to it would be fatal", hint.empty() ? "" : "\n  ", hint);
  }
}

Result<void> check_tables(const Dll& dll) {
  DLGRAFT_TRY(pe::for_each_relocation(dll.image, [](const pe::Relocation&) {}));
  DLGRAFT_TRY(pe::read_tls(dll.image));
  DLGRAFT_TRY(pe::read_exception_table(dll.image));
  DLGRAFT_TRY(pe::read_load_config(dll.image));
  return {};
}

}  // namespace

void check_dlls(std::span<const Module* const> modules, Findings& findings) {
  for (const Module* module : modules) {
    findings.passes(*module, check_tables(*module->dll));
    for (const pe::ImportedDll& library : module->dll->imports) check_imports(*module, library, findings);
    if (module->has_fixed_address()) {
      findings.warn(Warning::fixed_address, *module, {}, "it has no base relocations, so it loads only while ",
                    Hex{module->dll->image.headers().image_base}, " is free; link it without /FIXED");
    }
  }
}

}  // namespace dlgraft::inspect
