#include <unordered_set>

#include "inspect/findings.h"
#include "link/lookalikes.h"
#include "link/problems.h"
#include "link/routines.h"
#include "link/system_libraries.h"

namespace dlgraft::inspect {
namespace {

// Binds as the loader would, and keeps what is worth telling.
class NotingResolver final : public link::Resolver {
 public:
  NotingResolver(const Graph& graph, link::Objects group, Findings& findings)
      : graph_(graph), group_(group), findings_(findings) {}

  link::Binding resolve(const link::Object& importer, const elf::Symbol& symbol, elf::LookupPurpose purpose) override {
    const link::Binding binding = graph_.bind(importer, symbol, purpose);
    if (!seen_.insert(&symbol).second) return binding;
    if (binding.kind == link::Binding::Kind::unresolved && !is_from_missing_library(importer, symbol)) {
      missing_.push_back({&importer, &symbol});
    }
    if (binding.definition) note_override(importer, symbol, binding.definition);
    return binding;
  }

  std::span<const link::Import> missing() const { return missing_; }

 private:
  // Then that library is the problem, and has been named.
  bool is_from_missing_library(const link::Object& importer, const elf::Symbol& symbol) const {
    const elf::Version* version = importer.image.symbols().version_of(symbol);
    const Need* need = version != nullptr ? graph_.module_of(importer).need_for(version->file) : nullptr;
    return need != nullptr && need->failure;
  }

  void note_override(const link::Object& importer, const elf::Symbol& symbol, link::Definition winner) {
    if (!graph_.module_of(*winner.object).belongs_to_host) return;
    const elf::SymbolTable& symbols = importer.image.symbols();
    const elf::SymbolQuery query(symbols.name_of(symbol), elf::LookupPurpose::call, symbols.version_of(symbol));
    const link::Definition hidden = link::find_in(group_, query);
    // Inline functions and templates are weak or unique, and are meant to be merged.
    if (!hidden || elf::binding_of(*hidden.symbol) != STB_GLOBAL || !overridden_.insert(hidden.symbol).second) return;
    if (link::system_role(hidden.object->image.dynamic().soname) != link::SystemRole::none) return;
    findings_.warn(Warning::overridden_symbol, graph_.module_of(*hidden.object), query.name, "its ",
                   link::readable_symbol(query.name), " would be overridden by the host's, in ",
                   Untrusted{winner.object->path}, "; hide it, link with -Bsymbolic, or load into a new namespace");
  }

  const Graph& graph_;
  link::Objects group_;
  Findings& findings_;
  std::unordered_set<const elf::Symbol*> seen_;
  std::unordered_set<const elf::Symbol*> overridden_;
  std::vector<link::Import> missing_;
};

void check_versions(const Module& module, link::LaterCopies later_copies, Findings& findings) {
  for (const elf::Version& version : module.object->image.symbols().versions()) {
    const Need* need = version.file.empty() ? nullptr : module.need_for(version.file);
    if (need == nullptr || need->module == nullptr) continue;
    auto checked = link::check_version(*module.object, version, *need->module->object, later_copies);
    if (!checked) findings.add(module, version.name, checked.take_error());
  }
}

void check_flags(const Module& module, Findings& findings) {
  const elf::Image& image = module.object->image;
  findings.passes(module, link::check_may_be_opened(image.dynamic()));
  if (image.dynamic().has_text_relocations()) {
    findings.warn(
        Warning::text_relocations, module, {},
        "it has text relocations, so its code must be written to and cannot be shared; rebuild it with -fPIC");
  }
  if (image.wants_executable_stack()) {
    findings.warn(Warning::executable_stack, module, {},
                  "it asks for an executable stack, which dlgraft does not give; link it with -z noexecstack");
  }
}

// An entry that only a run can fill in is still zero, and so passes.
Result<void> check_routines(const link::Object& object, link::Objects scope) {
  return link::check_routines(object.image.dynamic(), [&](Address routine) {
    const auto holds_it = [&](const link::Object* other) {
      return other->image.layout().is_code(routine - other->bias);
    };
    return holds_it(&object) || std::ranges::any_of(scope, holds_it);
  });
}

Result<void> relocate(const Module& module, link::Resolver& resolver, std::vector<link::Fixup>& fixups) {
  link::Relocator relocator(*module.object);
  DLGRAFT_TRY(relocator.apply_relative());
  return relocator.apply_symbolic(resolver, fixups);
}

void check_static_tls(std::span<const Module* const> modules, std::span<const link::Fixup> fixups, Findings& findings) {
  std::unordered_set<const link::Object*> owners;
  for (const auto& [relocation, binding] : fixups) {
    if (relocation.type->kind == arch::RelocationKind::tls_static) owners.insert(binding.definition.object);
  }
  for (const Module* module : modules) {
    if (!owners.contains(&*module->object)) continue;
    findings.warn(Warning::static_tls, *module, {}, "it needs ", module->object->image.tls()->memory_size,
                  " bytes of static TLS (initial-exec), of which a host has little; reserve more with "
                  "DLGRAFT_STATIC_TLS, or rebuild it with -ftls-model=global-dynamic");
  }
}

}  // namespace

void check_elf(const Graph& graph, std::span<const Module* const> modules, Findings& findings) {
  std::vector<const link::Object*> group;
  for (const Module* module : modules) group.push_back(&*module->object);
  const auto later_copies = [&](const link::Object& object) { return graph.later_copies(graph.module_of(object)); };

  NotingResolver resolver(graph, group, findings);
  std::vector<link::Fixup> fixups;
  for (const Module* module : modules) {
    check_versions(*module, later_copies, findings);
    check_flags(*module, findings);
    if (findings.passes(*module, relocate(*module, resolver, fixups))) {
      findings.passes(*module, check_routines(*module->object, graph.scope()));
    }
  }
  check_static_tls(modules, fixups, findings);

  if (resolver.missing().empty()) return;
  const std::vector<std::string> texts =
      link::explain_missing(resolver.missing(), {.scope = graph.scope(), .later_copies = later_copies});
  for (size_t index = 0; index < texts.size(); ++index) {
    const auto& [importer, symbol] = resolver.missing()[index];
    findings.add(graph.module_of(*importer), importer->image.symbols().name_of(*symbol),
                 fail(DLGRAFT_ERROR_UNRESOLVED_IMPORT, texts[index]));
  }
}

}  // namespace dlgraft::inspect
