#include <unordered_set>

#include "arch/native.h"
#include "inspect/findings.h"
#include "link/group_linker.h"
#include "link/lookalikes.h"
#include "objects/link.h"

namespace dlgraft::inspect {
namespace {

void check_flags(const Module& module, Findings& findings) {
  const elf::Image& image = module.object->image;
  findings.passes(module, link::check_may_be_opened(image));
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

// Links the group as a load does, and keeps what is worth telling.
class CheckingLinker final : link::GroupLinker, link::Resolver {
 public:
  CheckingLinker(const Graph& graph, link::Objects group, Findings& findings)
      : graph_(graph), group_(group), findings_(findings) {}

  using GroupLinker::link;
  using GroupLinker::Member;

 private:
  Result<void> relocate(Member& member) override {
    check_flags(Module::of(member.object), findings_);
    binder_.emplace(graph_.binder_for(member.object));
    link::Relocator relocator(member.object);
    DLGRAFT_TRY(relocator.apply_relative());
    Result<void> outcome = relocator.apply_symbolic(*this, member.fixups);
    if (!bridged_.empty() || is_foreign(member.object.crossing)) {
      findings_.note_bridged(Module::of(member.object), std::exchange(bridged_, {}));
    }
    return outcome;
  }

  link::Binding resolve(const link::Object& importer, const elf::Symbol& symbol, elf::LookupPurpose purpose) override {
    const link::Binding binding = binder_->resolve(importer, symbol, purpose);
    if (binding.is_bridged) bridged_.emplace_back(name_of({&importer, &symbol}));
    if (binding.definition && binding.definition.object->module.is_host())
      note_override(importer, symbol, binding.definition);
    return binding;
  }

  void note_override(const link::Object& importer, const elf::Symbol& symbol, link::Definition winner) {
    const elf::SymbolTable& symbols = importer.image.symbols();
    const elf::SymbolQuery query(symbols.name_of(symbol), elf::LookupPurpose::call, symbols.version_of(symbol));
    const link::Definition hidden = link::find_in(group_, query);
    // Inline functions and templates are weak or unique, and are meant to be merged.
    if (!hidden || elf::binding_of(*hidden.symbol) != elf::stb_global || !overridden_.insert(hidden.symbol).second)
      return;
    if (hidden.object->role != link::SystemRole::none) return;
    // Every namespace has the C runtime first, so a new one is no way around that.
    findings_.warn(
        Warning::overridden_symbol, Module::of(*hidden.object), query.name, "its ", link::readable_symbol(query.name),
        " would be overridden by the host's, in ", Untrusted{winner.object->path()},
        is_taken_from_host(winner.object->role) ? "; hide it, or link with -Bsymbolic"
                                                : "; hide it, link with -Bsymbolic, or load into a new namespace");
  }

  bool is_code(Address address) const override { return link::is_code_in(graph_.scope(), address); }

  std::vector<std::string> later_copies(const link::Object& object) override {
    return graph_.later_copies(Module::of(object));
  }

  Result<void> on_fault(const link::Object& object, std::string_view subject, Error error) override {
    findings_.add(Module::of(object), subject, std::move(error));
    return {};
  }

  // An import from a missing library is not listed, as that library has been named as the problem.
  static bool is_from_missing_library(const link::Import& import) {
    const elf::Version* version = import.importer->image.symbols().version_of(*import.symbol);
    const Module& importer = Module::of(*import.importer);
    const Need* need = version != nullptr ? importer.need_for(version->file) : nullptr;
    if (need != nullptr) return need->stops_load;
    // A C library without versions may be where any import is from.
    return std::ranges::any_of(importer.needs, [](const Need& other) {
      const platform::SystemProfile* const system = platform::system_named_by(other.name);
      return other.stops_load && system != nullptr && system->is_one_file();
    });
  }

  static std::string_view name_of(const link::Import& import) {
    return import.importer->image.symbols().name_of(*import.symbol);
  }

  Result<void> on_unresolved(std::span<const link::Import> all, std::span<const link::Import> denied) override {
    std::unordered_set<const elf::Symbol*> seen;
    for (const link::Import& import : denied) {
      if (seen.insert(import.symbol).second)
        findings_.deny(Module::of(*import.importer), name_of(import), link::describe(import));
    }
    std::vector<link::Import> missing;
    for (const link::Import& import : all) {
      if (seen.insert(import.symbol).second && !is_from_missing_library(import)) missing.push_back(import);
    }
    const auto copies = [&](const link::Object& object) { return later_copies(object); };
    std::vector<std::string> texts = link::explain_missing(missing, {.scope = graph_.scope(), .later_copies = copies});
    if (graph_.has_export_table() && !texts.empty()) texts.back() += link::export_table_hint;
    for (size_t index = 0; index < texts.size(); ++index) {
      findings_.add(Module::of(*missing[index].importer), name_of(missing[index]),
                    fail(DLGRAFT_ERROR_UNRESOLVED_IMPORT, texts[index]));
    }
    return {};
  }

  const Graph& graph_;
  link::Objects group_;
  Findings& findings_;
  std::optional<link::Binder> binder_;
  std::unordered_set<const elf::Symbol*> overridden_;
  std::vector<std::string> bridged_;  // of the member that is being relocated
};

// Where a TLS block will lie is not known. It lies near the thread pointer, so an offset in the block judges the same.
Result<void> check_deferred_relocations(const Module& module, const link::Fixups& fixups) {
  DLGRAFT_TRY(objects::check_ifuncs_are_in_time(*module.object_link, fixups));
  std::unordered_set<uint64_t> unfilled;
  for (const auto& [relocation, binding] : fixups) {
    if (binding.kind == link::Binding::Kind::tls) {
      const uint64_t offset = binding.value + static_cast<uint64_t>(relocation.addend);
      std::memcpy(module.memory.data() + relocation.place.value, &offset, sizeof offset);
    } else {
      unfilled.insert(relocation.place.value);
    }
  }
  return objects::complete(*module.object_link, {module.memory.data(), module.object->bias,
                                                 [&](LinkAddress slot) { return !unfilled.contains(slot.value); }});
}

}  // namespace

void check_elf(Graph& graph, uint64_t added_static_tls, Findings& findings) {
  link::ObjectList group;
  std::vector<CheckingLinker::Member> members;
  for (const Module* module : graph.group()) {
    if (module->is_host()) continue;
    group.push_back(module->as_elf());
    members.push_back({*module->as_elf()});
    check_file(graph, *module, findings);
    // Another system's files say nothing of its CPU.
    if (const elf::Image& image = module->object->image;
        &image.architecture() == &arch::native() && !graph.options().sysroot) {
      findings.passes(*module, link::check_isa_level(image));
    }
    const auto is_namesake = [&](const Module* other) { return other->name() == module->name(); };
    const bool is_core = module->object->role == link::SystemRole::core;
    if (platform::is_whole_libc(module->object->image) || (is_core && graph.options().system->is_one_file())) {
      findings.passes(*module, link::check_system(*module->object));
    } else if (is_core && std::ranges::none_of(graph.host_modules(), is_namesake)) {
      findings.passes<void>(*module, link::second_c_runtime(module->name()));
    }
    for (const Need& need : module->needs) {
      if (need.stops_load) findings.add(*module, need.name, error_for(*module, need));
    }
  }
  findings.passes(graph.root(), CheckingLinker(graph, group, findings).link(members));
  if (graph.root().object_link)
    findings.passes(graph.root(), check_deferred_relocations(graph.root(), members.front().fixups));
  check_static_tls(graph, members, added_static_tls, findings);
}

}  // namespace dlgraft::inspect
