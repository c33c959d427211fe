#include "link/pe/binder.h"

#include "link/lookalikes.h"
#include "link/pe/redistributable.h"
#include "link/problems.h"
#include "pe/limits.h"
#include "pe/names.h"
#include "pe/windows_dlls.h"

namespace dlgraft::link {
namespace {

using TargetKind = DllTarget::Kind;

// What a compiler and its start-up code import, whatever the source says. An allow-list need not name these.
constexpr std::string_view windows_compiler_support =
    "_initterm _initterm_e _amsg_exit _cexit _configure_narrow_argv _crt_atexit _crt_at_quick_exit "
    "_execute_onexit_table _initialize_narrow_environment _initialize_onexit_table _register_onexit_function "
    "_seh_filter_dll __chkstk __C_specific_handler __CxxFrameHandler3 _CxxThrowException __current_exception "
    "__current_exception_context __std_terminate __std_type_info_destroy_list RtlCaptureContext "
    "RtlLookupFunctionEntry RtlVirtualUnwind InitializeSListHead DisableThreadLibraryCalls";

bool is_allowed(const ImportPolicy& policy, std::string_view name) {
  if (policy.allows(name)) return true;
  for (std::string_view rest = windows_compiler_support; !rest.empty();) {
    if (take_field(rest, " ") == name) return true;
  }
  return false;
}

// "user32.dll!MessageBoxA" comes before "MessageBoxA", and is the only way to define an ordinal.
std::optional<void*> defined_by(const ImportPolicy& policy, std::string_view dll, const pe::SymbolName& symbol) {
  if (policy.symbols.empty()) return std::nullopt;
  const std::string text = symbol.text();
  for (const std::string& spelling : {pe::lower_case(dll), std::string(dll)}) {
    if (const auto address = policy.defined(concat(spelling, "!", text))) return address;
  }
  return symbol.is_ordinal() ? std::nullopt : policy.defined(text);
}

// For a forwarder: the allow-list is about what a DLL imports itself.
DllTarget unless_denied(const DllTarget& target) { return target.kind != TargetKind::denied ? target : DllTarget{}; }

}  // namespace

std::string readable_import(std::string_view dll, const pe::SymbolName& symbol) {
  const std::string_view known = symbol.is_ordinal() ? pe::name_of_ordinal(dll, symbol.ordinal) : "";
  return known.empty() ? readable_symbol(symbol.text()) : concat(symbol.text(), " (", known, ")");
}

bool provides_dll(const ImportPolicy& policy, std::string_view dll) {
  return std::ranges::any_of(policy.provided_libraries,
                             [&](const std::string& name) { return pe::same_name(name, dll); });
}

std::optional<SystemDlls::Family> family_for(const SystemDlls& system, std::string_view dll, bool uses_cxx_runtime) {
  return !platform::has_system_dlls && uses_cxx_runtime && is_vcruntime(dll) ? std::nullopt : system.family_of(dll);
}

bool needs_microsofts_vcruntime(const DllImage& dll, const ImportPolicy& policy) {
  return is_cxx_runtime(dll) ||
         (imports_frame_handler_4(dll) && !defined_by(policy, "vcruntime140.dll", {"__CxxFrameHandler4"}));
}

bool imports_bind_alike(const DllImage& dll, const SystemDlls& system, const ImportPolicy& one,
                        const ImportPolicy& other) {
  for (const pe::ImportedDll& imported : dll.imports) {
    const bool is_system = (imported.is_delayed && system.delays_loads()) || system.family_of(imported.name);
    for (const auto& [symbol, slot] : imported.imports) {
      const auto defined = defined_by(one, imported.name, symbol);
      if (defined != defined_by(other, imported.name, symbol)) return false;
      if (defined) continue;
      if (one.resolver != other.resolver) return false;
      if (!is_system && provides_dll(one, imported.name) != provides_dll(other, imported.name)) return false;
      if (is_system && is_allowed(one, symbol.name) != is_allowed(other, symbol.name)) return false;
    }
  }
  return true;
}

Result<DllTarget> ExportFinder::follow(Module& dll, pe::SymbolName symbol) {
  has_search_failed_ = false;
  Module* current = &dll;
  for (size_t step = 0; step <= pe::max_forwarder_chain; ++step) {
    const auto found = current->as_dll()->exports.find(symbol);
    if (!found) return DllTarget{};
    if (found->forwarder.empty()) return DllTarget{TargetKind::exported, current, found->address};

    const auto forwarder = pe::Forwarder::parse(found->forwarder);
    if (!forwarder) return bad_image("the forwarder ", Untrusted{found->forwarder}, " is damaged");
    on_forwarder(*current, *forwarder);
    symbol = forwarder->symbol;
    if (const auto family = family_for(system_, forwarder->dll, is_cxx_runtime(*current->as_dll()))) {
      return unless_denied(find_in_system(*current, forwarder->dll, *family, symbol));
    }
    if (provides_dll(policy_of(*current), forwarder->dll)) return find_in_host(*current, forwarder->dll, symbol);
    auto next = find_dll(forwarder->dll, *current);
    has_search_failed_ = !next;
    DLGRAFT_TRY_ASSIGN(Module* const target, std::move(next));
    if (target->is_host())
      return unless_denied(find_in_system(*current, forwarder->dll, family_of_host(*target), symbol));
    current = target;
  }
  return bad_image("its forwarders go round in a circle, or through more than ", pe::max_forwarder_chain, " DLLs");
}

DllTarget ExportFinder::find_in_system(Module& asker, std::string_view dll, SystemDlls::Family family,
                                       const pe::SymbolName& symbol) {
  if (const DllTarget hosts = find_in_host(asker, dll, symbol); hosts.kind == TargetKind::supplied) return hosts;
  return find_systems_own(asker, family, symbol);
}

DllTarget ExportFinder::find_systems_own(Module& asker, SystemDlls::Family family, const pe::SymbolName& symbol) {
  const auto found = system_.find_export(family, symbol);
  if (!found) return {};
  return {.kind = is_allowed(policy_of(asker), found->name) ? TargetKind::system : TargetKind::denied,
          .module = &asker,
          .system = *found};
}

DllTarget ExportFinder::find_in_host(const Module& asker, std::string_view dll, const pe::SymbolName& symbol) {
  const ImportPolicy& policy = policy_of(asker);
  auto address = defined_by(policy, dll, symbol);
  if (!address && policy.resolver.function != nullptr) address = ask_resolver(asker, dll, symbol);
  return address ? DllTarget{.kind = TargetKind::supplied, .supplied = *address} : DllTarget{};
}

std::optional<void*> ExportFinder::ask_resolver(const Module& asker, std::string_view dll,
                                                const pe::SymbolName& symbol) {
  return policy_of(asker).supplied(symbol.text(), dll, asker.path().c_str());
}

Result<void> ImportBinder::bind_imports() {
  const DllImage& image = *importer_.as_dll();
  uses_cxx_runtime_ = needs_microsofts_vcruntime(image, policy_of(importer_));
  // vcruntime140 comes last: importing from a file of the C++ runtime, such as msvcp140, also calls for Microsoft's.
  for (const bool is_its_turn : {false, true}) {
    for (const pe::ImportedDll& dll : image.imports) {
      if (is_vcruntime(dll.name) == is_its_turn) DLGRAFT_TRY(bind_all_from(dll));
    }
  }
  return {};
}

// A delay import of the host's or of an emulated Windows is bound now, so that a missing one is listed and named like
// any other. The rest are left to the DLL's helper, which calls LoadLibrary.
Result<void> ImportBinder::bind_all_from(const pe::ImportedDll& dll) {
  const auto family =
      dll.is_delayed && system_.delays_loads() ? std::nullopt : family_for(system_, dll.name, uses_cxx_runtime_);
  const bool is_provided = provides_dll(policy_of(importer_), dll.name);
  arena::Vector<const pe::Import*> unbound;
  for (const pe::Import& import : dll.imports) {
    if (family) {
      DLGRAFT_TRY(settle(dll, import, find_in_system(importer_, dll.name, *family, import.symbol), nullptr));
    } else if (const DllTarget hosts = find_in_host(importer_, dll.name, import.symbol);
               hosts.kind == TargetKind::supplied || is_provided) {
      DLGRAFT_TRY(bind(dll, import, hosts, nullptr));
    } else {
      unbound.push_back(&import);
    }
  }
  // The host can stand in for a whole DLL.
  if (family || is_provided || dll.is_delayed || (unbound.empty() && !dll.imports.empty())) return {};

  auto exporter = find_dll(dll.name, importer_);
  if (!exporter) return on_fault(dll.name, exporter.take_error());
  uses_cxx_runtime_ |= !(*exporter)->is_host() && is_cxx_runtime(*(*exporter)->as_dll());
  for (const pe::Import* import : unbound) {
    if ((*exporter)->is_host()) {
      DLGRAFT_TRY(
          settle(dll, *import, find_systems_own(importer_, family_of_host(**exporter), import->symbol), *exporter));
    } else if (auto target = follow(**exporter, import->symbol)) {
      DLGRAFT_TRY(settle(dll, *import, *target, *exporter));
    } else {
      DLGRAFT_TRY(on_fault(import->symbol.text(),
                           has_search_failed_ ? target.take_error() : target.take_error().about((*exporter)->path())));
    }
  }
  return {};
}

Result<void> ImportBinder::settle(const pe::ImportedDll& dll, const pe::Import& import, const DllTarget& target,
                                  const Module* exporter) {
  const std::string_view name = import.symbol.name;
  const char* const objection =
      target.kind == TargetKind::missing && !dll.is_delayed ? system_.why_import_is_unsupported(name) : nullptr;
  if (objection == nullptr) return bind(dll, import, target, exporter);
  return on_fault(name,
                  fail(DLGRAFT_ERROR_UNSUPPORTED, "it imports ", name, " from ", Untrusted{dll.name}, ": ", objection)
                      .about(importer_.path()));
}

Result<Module*> ImportBinder::find_dll(std::string_view name, Module& asker) {
  auto dll = locate(name, asker);
  if (!dll)
    return with_advice_on_runtime(dependency_error(dll.take_error(), *asker.requester()), name, *asker.as_dll());
  const auto known = importer_.dependencies();
  if (std::ranges::find(known, *dll) == known.end()) importer_.add_dependency(**dll);
  return dll;
}

}  // namespace dlgraft::link
