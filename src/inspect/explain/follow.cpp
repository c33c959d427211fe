#include "inspect/explain/follow.h"

#include "base/demangle.h"
#include "inspect/dll_binding.h"
#include "inspect/explain/formats.h"

namespace dlgraft::inspect::explain {
namespace {

// From the file, as relocation may have changed the copy in memory.
std::vector<Code> code_of(const Module& module, const Explanation& explanation) {
  std::vector<Code> code;
  for (const Mapping& mapping : explanation.mappings) {
    const Bytes file = module.object_link ? module.object_link->image_bytes() : module.file.bytes();
    const auto bytes = file.slice(mapping.offset.value, mapping.file_size);
    if (!mapping.is_executable || !bytes) continue;
    // By section where there are any, so that decoding starts on an instruction.
    const size_t earlier = code.size();
    for (const Label& section : explanation.sections) {
      const auto part = bytes->slice(section.address - mapping.address, section.size);
      if (part && !part->empty()) code.push_back({section.address, *part});
    }
    if (code.size() == earlier) code.push_back({mapping.address, *bytes});
  }
  return code;
}

Slot trace_slot(const Module& module, std::span<const Code> code, const Explanation& explanation, Index index) {
  const Row& row = explanation.rows[index];
  const std::string_view job = explanation.rule_of(row).job;
  Slot slot{index};
  // A vtable's entry is reached through its table, and a second TLS word through the first.
  if (job == "pointer" || job == "tls_offset") return slot;
  if (job != "copy") slot.stub = find_stub(*module.architecture, code, row.place);
  if (!slot.stub.empty()) slot.use = find_use(*module.architecture, code, slot.stub.front().address);
  if (slot.use.empty()) slot.use = find_use(*module.architecture, code, row.place);
  return slot;
}

std::string describe_definition(const elf::SymbolTable& symbols, const elf::Symbol& symbol) {
  if (!elf::is_defined(symbol)) return "the program's PLT entry, which stands for the function's address";
  const unsigned type = elf::type_of(symbol);
  std::string text = elf::binding_of(symbol) == elf::stb_weak ? "weak " : "";
  text += type == elf::stt_gnu_ifunc ? "IFUNC"
          : type == elf::stt_func    ? "function"
          : type == elf::stt_notype  ? "symbol"
                                     : "variable";
  if (type == elf::stt_tls) append(text, " at offset ", Hex{symbol.st_value}, " of its TLS block");
  if (const elf::Version* version = symbols.version_of(symbol)) append(text, ", version ", version->name);
  return text;
}

class ElfSearch {
 public:
  ElfSearch(const Graph& graph, const Reference& reference, elf::LookupPurpose purpose)
      : graph_(graph),
        importer_(*graph.root().object),
        symbol_(*importer_.image.symbols().at(static_cast<elf::SymbolIndex>(reference.origin))),
        query_(reference.name, purpose, importer_.image.symbols().version_of(symbol_)),
        binding_(graph.binder_for(importer_).resolve(importer_, symbol_, purpose)) {}

  std::vector<Probe> probes(bool is_built_in, bool is_copied) && {
    const bool is_private =
        elf::binding_of(symbol_) == elf::stb_local || elf::visibility_of(symbol_) != elf::stv_default;
    if (elf::is_defined(symbol_) && is_private) {
      note("the library itself, as the symbol cannot be overridden", importer_, &symbol_);
      return std::move(probes_);
    }
    if (is_built_in) {
      probes_.push_back({"the loader",
                         "dlgraft",
                         Verdict::wins,
                         {},
                         std::string(binding_.is_bridged ? bridge::describe(importer_.crossing)
                                                         : "its own function, which knows dlgraft's images")});
      is_decided_ = true;
    }
    if ((importer_.image.dynamic().flags & elf::df_symbolic) != 0) ask("the library itself, by DT_SYMBOLIC", importer_);
    const bool is_program = graph_.root().is_program();
    const std::string_view group = is_copied    ? "the program's libraries, breadth first"
                                   : is_program ? "the program and its libraries, breadth first"
                                                : "the library and its dependencies, breadth first";
    for (const link::Object* object : lookup_scope(graph_)) {
      if (is_copied && object == &importer_) continue;
      const Module& module = Module::of(*object);
      ask(is_program                 ? group
          : module.is_host()         ? "the host's global scope"
          : graph_.is_global(module) ? "the global libraries"
                                     : group,
          *object);
    }
    for (const Module* module : graph_.group()) {
      for (const Need& need : module->needs) {
        if (need.failure)
          probes_.push_back({group, need.name, Verdict::missing, {}, concat("needed by ", module->name())});
      }
    }
    return std::move(probes_);
  }

 private:
  void ask(std::string_view scope, const link::Object& object) {
    // The bridge decides what is taken from the C library.
    if (importer_.crossing != bridge::Crossing::none && is_c_library(object.role)) {
      return note(scope, object, binding_.definition.object == &object ? binding_.definition.symbol : nullptr);
    }
    note(scope, object, object.image.symbols().find(query_));
  }

  void note(std::string_view scope, const link::Object& object, const elf::Symbol* definition) {
    const elf::SymbolTable& symbols = object.image.symbols();
    Probe probe{scope, std::string(Module::of(object).name())};
    if (definition != nullptr) {
      const bool is_first = !std::exchange(is_decided_, true);
      if (!is_first && &object == winner_) return;  // DT_SYMBOLIC has asked it already
      if (is_first) winner_ = &object;
      probe.verdict = is_first ? Verdict::wins : Verdict::hidden;
      if (elf::type_of(*definition) != elf::stt_tls) probe.address = object.address_of(*definition);
      probe.detail = describe_definition(symbols, *definition);
    } else if (const elf::Symbol* other = symbols.find(elf::SymbolQuery(query_.name))) {
      probe.detail = "it has only: " + describe_definition(symbols, *other);
    }
    probes_.push_back(std::move(probe));
  }

  const Graph& graph_;
  const link::Object& importer_;
  const elf::Symbol& symbol_;
  const elf::SymbolQuery query_;
  const link::Binding binding_;
  std::vector<Probe> probes_;
  bool is_decided_ = false;
  const link::Object* winner_ = nullptr;
};

std::vector<Probe> probe_dlls(const Graph& graph, const Reference& reference) {
  const Module& module = graph.root();
  const DllBinding binding =
      bind_import(graph, module, module.dll->imports[reference.origin].name, pe::SymbolName::parse(reference.name));
  std::vector<Probe> probes;
  for (const DllBinding::Hop& hop : binding.hops) {
    if (!probes.empty()) {
      probes.back().verdict = Verdict::forwards;
      probes.back().detail = concat("to ", hop.symbol, " in ", hop.need->name);
    }
    probes.push_back({"the DLL that the import names, and no other", hop.need->name});
  }
  if (probes.empty()) return probes;
  Probe& last = probes.back();
  if (binding.kind == DllBinding::Kind::missing_dll) last.verdict = Verdict::missing;
  if (reference.provider != no_index) last.verdict = Verdict::wins;
  if (reference.value) last.address = Address(*reference.value);
  if (binding.hops.back().need->is_windows) {
    last.detail = last.verdict == Verdict::wins ? "built into dlgraft" : "part of Windows; dlgraft lacks this export";
  }
  return probes;
}

bool is_called(const Reference& reference, std::string_view wanted) {
  const std::string suffix = concat("@", reference.version);
  if (!reference.version.empty() && wanted.ends_with(suffix)) wanted.remove_suffix(suffix.size());
  return !wanted.empty() && (reference.name == wanted || demangle(reference.name) == wanted);
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::string_view names[] = {"lacks", "wins", "hidden", "forwards", "missing"};
  return names[static_cast<size_t>(verdict)];
}

Result<std::vector<Trail>> follow(const Graph& graph, const Explanation& explanation, std::string_view symbol) {
  const Module& module = graph.root();
  const std::vector<Code> code = code_of(module, explanation);
  std::vector<Trail> trails;
  bool is_settled = false;
  for (Index index = 1; index < explanation.references.size(); ++index) {
    const Reference& reference = explanation.references[index];
    if (!is_called(reference, symbol)) continue;
    Trail trail{index};
    for (Index row = 0; row < explanation.rows.size(); ++row) {
      if (explanation.rows[row].reference != index || explanation.patch_of(explanation.rows[row]) != nullptr) continue;
      trail.slots.push_back(trace_slot(module, code, explanation, row));
    }
    is_settled |= trail.slots.empty();
    if (trail.slots.empty()) continue;
    // The slots that code goes through come first.
    std::ranges::stable_sort(trail.slots, {}, [](const Slot& slot) { return slot.stub.empty() && slot.use.empty(); });
    const bool is_only_called = std::ranges::all_of(trail.slots, [&](const Slot& slot) {
      const Rule& rule = explanation.rule_of(explanation.rows[slot.row]);
      return rule.job == "plt" || rule.is_tls;
    });
    const auto purpose = module.object_link ? elf::LookupPurpose::by_name
                         : is_only_called   ? elf::LookupPurpose::call
                                            : elf::LookupPurpose::address;
    const bool is_built_in = reference.provider != no_index && explanation.libraries[reference.provider].path.empty();
    const bool is_copied = explanation.rule_of(explanation.rows[trail.slots.front().row]).is_copy();
    trail.probes =
        module.dll ? probe_dlls(graph, reference) : ElfSearch(graph, reference, purpose).probes(is_built_in, is_copied);
    trails.push_back(std::move(trail));
  }
  if (!trails.empty()) return trails;
  if (is_settled) {
    return fail(DLGRAFT_ERROR_SYMBOL_NOT_FOUND, Untrusted{symbol},
                " is no import: the link settles every use, which --symbol lists")
        .about(module.path());
  }
  const bool is_own = std::ranges::any_of(explanation.symbols, [&](const Label& own) { return own.name == symbol; });
  return fail(DLGRAFT_ERROR_SYMBOL_NOT_FOUND, "no relocation names ", Untrusted{symbol},
              is_own ? ": the library defines it, and the linker settled every use" : "")
      .about(module.path());
}

}  // namespace dlgraft::inspect::explain
