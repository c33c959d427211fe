#include <tuple>

#include "inspect/explain/formats.h"
#include "inspect/explain/formulas.h"
#include "inspect/symbol_listing.h"
#include "link/interposers.h"

namespace dlgraft::inspect::explain {
namespace {

using arch::RelocationKind;
using link::Binding;

std::string_view name_of(link::RelocationTable table) {
  constexpr std::string_view names[] = {"DT_RELR", "DT_RELA", "DT_JMPREL"};
  return names[static_cast<size_t>(table)];
}

// Stands where a live load has its resolver, and turns each step of the engine into a row.
class Recorder final : public link::Resolver, public link::Observer {
 public:
  Recorder(const Graph& graph, LibraryList& libraries, Explanation& explanation)
      : binder_(graph.binder_for(*graph.root().object)),
        image_(graph.root().object->image),
        scope_(lookup_scope(graph)),
        is_program_(graph.root().is_program()),
        libraries_(libraries),
        explanation_(explanation) {}

  Binding resolve(const link::Object& importer, const elf::Symbol& symbol, elf::LookupPurpose purpose) override {
    if (is_program_) return bind_in(scope_, symbol, purpose);
    const Binding binding = binder_.resolve(importer, symbol, purpose);
    const bool is_dlgrafts = !binding.definition && (binding.is_bridged || is_built_in(symbol));
    return is_dlgrafts ? Binding{.definition = {}, .is_bridged = binding.is_bridged} : binding;
  }

  void observe(const link::Step& step) override {
    const link::Relocation& relocation = step.relocation;
    const RelocationKind kind = relocation.type->kind;
    const bool points_inward = kind == RelocationKind::relative || kind == RelocationKind::irelative;
    const bool has_symbol =
        relocation.symbol != elf::SymbolIndex::none && !points_inward && kind != RelocationKind::none;
    const SymbolUse use = has_symbol ? use_of(step) : SymbolUse::none;
    Row row{.place = relocation.place,
            .rule = rule_for(*relocation.type, step.table, use),
            .reference = has_symbol ? reference_for(step, use) : 0,
            .addend = relocation.addend,
            .before = {step.before},
            .value = step.value.value_or(0)};
    if (points_inward) row.target = LinkAddress(static_cast<uint64_t>(relocation.addend));
    // The engine leaves a descriptor to the run, so the place is as it was.
    if (kind == RelocationKind::tls_descriptor) {
      std::memcpy(row.before.data(), image_.memory_at(relocation.place), sizeof row.before);
    }
    if (explanation_.rule_of(row).is_tls) row.tls_offset = tls_offset_of(step);
    explanation_.rows.push_back(row);
  }

  // The engine refuses these, as no library may have one. The search passes over the program, which holds the copy.
  Result<void> add_copy(const link::Relocation& relocation, link::RelocationTable table) {
    const elf::Symbol* const symbol = image_.symbols().at(relocation.symbol);
    const elf::Segment* const segment =
        symbol != nullptr ? image_.layout().segment_holding(relocation.place, symbol->st_size) : nullptr;
    if (relocation.symbol == elf::SymbolIndex::none || segment == nullptr || !segment->is_writable()) {
      return bad_image("the copy relocation at ", Hex{relocation.place.value}, " names no variable that fits there");
    }
    const Binding binding = bind_in(link::Objects(scope_).subspan(1), *symbol, elf::LookupPurpose::address);
    observe({relocation, table, binding, std::nullopt, 0});
    // As in glibc, where the two sizes differ.
    uint64_t& size = explanation_.references[explanation_.rows.back().reference].size;
    size = binding.definition ? std::min(size, symbol->st_size) : symbol->st_size;
    return {};
  }

 private:
  // As the system loader binds a program: dlgraft interposes nothing there.
  Binding bind_in(link::Objects objects, const elf::Symbol& symbol, elf::LookupPurpose purpose) const {
    const link::Definition found = link::find_in(objects, image_.symbols().query_for(symbol, purpose));
    if (found) return Binding::to(found);
    return elf::binding_of(symbol) == elf::stb_weak ? Binding{Binding::Kind::absent, 0, {}} : Binding();
  }

  std::optional<uint64_t> tls_offset_of(const link::Step& step) const {
    const link::Relocation& relocation = step.relocation;
    if (step.binding.kind != Binding::Kind::tls) return std::nullopt;
    if (relocation.type->kind != RelocationKind::tls_module || relocation.symbol != elf::SymbolIndex::none) {
      return step.binding.value + static_cast<uint64_t>(relocation.addend);
    }
    // The linker has put the offset in the next word. Zero there serves the whole block, as in local dynamic.
    const uint64_t offset = image_.bytes_from(relocation.place).read<uint64_t>(sizeof(uint64_t)).value_or(0);
    return offset != 0 ? std::optional(offset) : std::nullopt;
  }

  bool is_built_in(const elf::Symbol& symbol) const {
    return !is_program_ && !elf::is_defined(symbol) && link::is_interposed(image_.symbols().name_of(symbol));
  }

  SymbolUse use_of(const link::Step& step) const {
    if (step.binding.kind == Binding::Kind::absent) return SymbolUse::absent;
    if (step.binding.kind == Binding::Kind::indirect) return SymbolUse::indirect;
    if (step.binding.kind != Binding::Kind::unresolved) return SymbolUse::known;
    if (step.binding.is_bridged) return SymbolUse::built_in;
    return is_built_in(*image_.symbols().at(step.relocation.symbol)) ? SymbolUse::built_in : SymbolUse::unresolved;
  }

  Index rule_for(const arch::RelocationType& type, link::RelocationTable table, SymbolUse use) {
    const auto [entry, is_new] = rules_.try_emplace({&type, table, use}, explanation_.rules.size());
    if (is_new) explanation_.rules.push_back(elf_rule(type, name_of(table), use));
    return entry->second;
  }

  // One symbol may have two definitions: a call passes over a program's canonical PLT entry, and a pointer does not.
  Index reference_for(const link::Step& step, SymbolUse use) {
    const link::Definition& definition = step.binding.definition;
    const auto origin = static_cast<uint32_t>(step.relocation.symbol);
    const auto [entry, is_new] = references_.try_emplace({origin, definition.symbol}, explanation_.references.size());
    if (!is_new) return entry->second;
    const elf::Symbol& symbol = *image_.symbols().at(step.relocation.symbol);
    Reference reference{.name = name_of_symbol(symbol), .is_absent = use == SymbolUse::absent, .origin = origin};
    if (const elf::Version* version = image_.symbols().version_of(symbol)) reference.version = version->name;
    if (step.binding.kind != Binding::Kind::unresolved) reference.value = step.binding.value;
    if (use == SymbolUse::built_in) reference.provider = libraries_.index_of_dlgraft();
    if (definition) {
      reference.provider = libraries_.index_of(Module::of(*definition.object));
      reference.size = definition.symbol->st_size;
    }
    explanation_.references.push_back(std::move(reference));
    return entry->second;
  }

  std::string name_of_symbol(const elf::Symbol& symbol) const {
    if (elf::type_of(symbol) == elf::stt_section) {
      for (const Label& section : explanation_.sections) {
        if (section.address.value == symbol.st_value) return section.name;
      }
    }
    return std::string(image_.symbols().name_of(symbol));
  }

  link::Binder binder_;
  const elf::Image& image_;
  link::ObjectList scope_;
  bool is_program_;
  LibraryList& libraries_;
  Explanation& explanation_;
  std::map<std::tuple<const arch::RelocationType*, link::RelocationTable, SymbolUse>, Index> rules_;
  std::map<std::pair<uint32_t, const elf::Symbol*>, Index> references_;
};

// Relocator::apply_symbolic(), with copy relocations.
Result<void> relocate_program(const link::Object& program, link::Relocator& relocator, Recorder& recorder,
                              link::Fixups& fixups) {
  const arch::Architecture& architecture = program.image.architecture();
  const elf::Dynamic& dynamic = program.image.dynamic();
  const auto is_applied = [&](const elf::Rela& entry) { return entry.r_info == architecture.relative_type().number; };
  const std::span<const elf::Rela> rest(std::ranges::find_if_not(dynamic.relocations, is_applied),
                                        dynamic.relocations.end());
  for (const auto& [entries, table] :
       {std::pair(rest, link::RelocationTable::general), {dynamic.plt_relocations, link::RelocationTable::plt}}) {
    for (const elf::Rela& entry : entries) {
      const link::Relocation relocation{LinkAddress(entry.r_offset),
                                        architecture.relocation_type(elf::r_type(entry.r_info)),
                                        static_cast<elf::SymbolIndex>(elf::r_sym(entry.r_info)), entry.r_addend};
      if (relocation.type == nullptr) {
        return fail(DLGRAFT_ERROR_UNSUPPORTED, "the relocation at ", Hex{entry.r_offset}, " has type ",
                    elf::r_type(entry.r_info), ", which ", architecture.name, " programs do not use");
      }
      if (relocation.type->kind == RelocationKind::copy) {
        DLGRAFT_TRY(recorder.add_copy(relocation, table));
      } else {
        DLGRAFT_TRY_ASSIGN(const Binding binding, relocator.binding_of(relocation, recorder));
        DLGRAFT_TRY(relocator.apply(relocation, binding, fixups, table));
      }
    }
  }
  return {};
}

void read_labels(const Graph& graph, const ElfFile& file, Explanation& explanation) {
  for (const Section& section : file.sections()) {
    if (file.section_at(section.address) == &section) {
      explanation.sections.push_back({{section.address, section.size}, std::string(section.name)});
    }
  }
  // Loading needs no labels, so a damaged table only costs them.
  const auto tables = list_symbols(file, &graph);
  if (!tables) return;
  for (const ListedTable& table : *tables) {
    for (const ListedSymbol& symbol : table.symbols) {
      // An IFUNC shares its address with its resolver, whose name says more where .symtab has it.
      const bool is_label =
          symbol.type == "FUNC" || symbol.type == "OBJECT" || (symbol.type == "IFUNC" && table.is_dynamic);
      const bool is_tls = symbol.type == "TLS" && symbol.size != 0;
      if ((is_label || is_tls) && symbol.is_defined && symbol.section != "ABS" && !symbol.name.empty()) {
        (is_tls ? explanation.tls_symbols : explanation.symbols)
            .push_back({{LinkAddress(symbol.value), symbol.size}, std::string(symbol.name)});
      }
    }
  }
}

// _GLOBAL_OFFSET_TABLE_ is at the PLT's part of the GOT where the ABI reserves GOT[0], and otherwise at .got.
std::optional<LinkAddress> find_got(const elf::Image& image, const ElfFile& file) {
  if (image.architecture().load_address.got_starts_with_dynamic) {
    for (const elf::DynamicEntry& entry : image.dynamic().entries) {
      if (entry.d_tag == elf::dt_pltgot) return LinkAddress(entry.d_val);
    }
    if (const Section* section = file.section_named(".got.plt")) return section->address;
  }
  const Section* section = file.section_named(".got");
  return section != nullptr ? std::optional(section->address) : std::nullopt;
}

BiasMethod bias_by_got(const link::Object& object, const ElfFile& file) {
  BiasMethod method{"&_DYNAMIC - GOT[0]"};
  const auto got = find_got(object.image, file);
  const auto first = got ? object.image.bytes_from(*got).read<uint64_t>(0) : std::nullopt;
  if (!first) {
    method.note = "no GOT was found";
    return method;
  }
  const Address dynamic = object.bias + object.image.layout().find(elf::pt_dynamic)->address;
  method.working = concat(Hex{dynamic.value}, " - ", Hex{*first});
  method.value = dynamic.value - *first;
  if (method.value != object.bias.value) method.note = "wrong: GOT[0] does not hold _DYNAMIC";
  return method;
}

BiasMethod bias_by_header(const link::Object& object) {
  for (const elf::Segment& segment : object.image.layout().segments()) {
    if (segment.offset != FileOffset() || segment.file_size == 0) continue;
    const uint64_t header = (object.bias + segment.address).value;
    return {"&__ehdr_start", concat(Hex{header}), header,
            segment.address == LinkAddress() ? "" : concat("wrong: it is linked at ", Hex{segment.address.value})};
  }
  return {.method = "&__ehdr_start", .note = "the ELF header is not mapped"};
}

}  // namespace

Result<void> explain_elf(const Graph& graph, LibraryList& libraries, Explanation& explanation) {
  const link::Object& object = *graph.root().object;
  const elf::Layout& layout = object.image.layout();
  const objects::Link* const linked = graph.root().object_link.get();
  DLGRAFT_TRY_ASSIGN(const ElfFile file,
                     ElfFile::open(linked != nullptr ? linked->image.range() : graph.root().file.range()));
  read_labels(graph, file, explanation);
  for (const elf::Segment& segment : layout.segments()) {
    explanation.mappings.push_back({{segment.address, segment.memory_size},
                                    segment.offset,
                                    segment.file_size,
                                    segment.is_readable(),
                                    segment.is_writable(),
                                    segment.is_executable()});
  }
  if (const elf::Segment* const relro = layout.find(elf::pt_gnu_relro))
    explanation.relro = {relro->address, relro->memory_size};
  explanation.bias = object.bias.value;
  explanation.bias_methods = {
      {"base - first page", concat(Hex{explanation.base.value}, " - ", Hex{explanation.extent.address.value}),
       explanation.bias},
      bias_by_got(object, file),
      bias_by_header(object)};
  // The others serve code that relocates itself.
  if (linked != nullptr) explanation.bias_methods.resize(1);

  Recorder recorder(graph, libraries, explanation);
  link::Relocator relocator(object, &recorder);
  link::Fixups left_to_the_run;
  DLGRAFT_TRY(relocator.apply_relative());
  if (graph.root().is_program()) return relocate_program(object, relocator, recorder, left_to_the_run);
  return relocator.apply_symbolic(recorder, left_to_the_run);
}

}  // namespace dlgraft::inspect::explain
