// Object files and archives. The shared library that they were linked into has been explained already, so its rows
// are the relocations that the link left to the loader. The objects' own go in front of those.
#include <unordered_map>

#include "inspect/explain/formats.h"
#include "inspect/explain/object_code.h"
#include "inspect/explain/object_formulas.h"
#include "objects/link.h"
#include "objects/report.h"

namespace dlgraft::inspect::explain {
namespace {

Area area_of(const objects::Section& section) {
  using objects::Part;
  if (section.part == Part::none) return Area::left_out;
  if (section.part == Part::debug) return Area::debug;
  if (section.part == Part::eh_frame) return Area::unwind;
  return section.part == Part::text || section.part == Part::init || section.part == Part::fini ? Area::code
                                                                                                : Area::data;
}

uint64_t word_in(Bytes bytes, uint64_t offset, size_t width) {
  uint64_t word = 0;
  if (const auto field = bytes.slice(offset, width); field && width != 0) std::memcpy(&word, field->data(), width);
  return word;
}

class ObjectExplainer {
 public:
  ObjectExplainer(const Module& module, Explanation& explanation)
      : module_(module),
        link_(*module.object_link),
        explanation_(explanation),
        result_(explanation.link.emplace()),
        disassembler_(*module.architecture),
        load_rows_(std::exchange(explanation.rows, {})) {}

  Result<void> explain() && {
    for (const objects::Member& member : members()) {
      for (const objects::Section& section : member.sections)
        first_load_row_ += static_cast<Index>(section.relocations.size() / sizeof(elf::Rela));
    }
    for (Index index = 0; const Row& row : load_rows_) {
      load_row_at_.try_emplace(row.place.value, index++);
      if (row.reference != 0) imports_.try_emplace(explanation_.reference_of(row).origin, row.reference);
    }
    DLGRAFT_TRY(complete());
    result_.member_count = members().size();
    result_.image_size = link_.image_size;
    result_.got = link_.made(objects::Part::got).address;
    result_.patches.reserve(first_load_row_);
    explanation_.rows.reserve(first_load_row_ + load_rows_.size());
    for (const objects::Member& member : members()) {
      for (const objects::Section& section : member.sections) add_section(member, section);
    }
    add_slots_and_stubs();
    explanation_.rows.insert(explanation_.rows.end(), load_rows_.begin(), load_rows_.end());
    for (auto& [address, label] : strings_) explanation_.symbols.push_back(std::move(label));
    return {};
  }

 private:
  using Timing = objects::Relocation::Timing;

  // The link adds one of its own.
  std::span<const objects::Member> members() const { return std::span(link_.members).first(link_.members.size() - 1); }

  Index load_row_index(LinkAddress place) const {
    const auto found = load_row_at_.find(place.value);
    return found != load_row_at_.end() ? found->second : no_index;
  }
  Status status_at(LinkAddress place) const {
    const Index index = load_row_index(place);
    return index != no_index ? explanation_.rule_of(load_rows_[index]).status : Status::written;
  }

  Result<void> complete() {
    const auto is_filled = [&](LinkAddress slot) { return is_known(status_at(slot)); };
    const auto note = [&](const objects::Relocation& relocation, LinkAddress detour) {
      detours_[&relocation] = detour;
    };
    const FunctionRef<void(const objects::Relocation&, LinkAddress)> on_detour = note;
    return objects::complete(link_, {module_.memory.data(), module_.object->bias, is_filled}, &on_detour);
  }

  Bytes relocated(const objects::Section& section) const {
    if (!objects::is_loaded(section.part)) return {link_.contents_of(section), section.contents.size()};
    return {module_.memory.data() + section.address.value, section.size};
  }

  // The link has no record of what it passed over, so the file's entries are read again beside its list.
  void add_section(const objects::Member& member, const objects::Section& section) {
    if (section.relocations.empty()) return;
    result_.sections.push_back({member.name, section.name});
    const auto first_row = static_cast<Index>(explanation_.rows.size());
    std::vector<const objects::Relocation*> planned;
    for (uint64_t at = 0; const auto entry = section.relocations.read<elf::Rela>(at); at += sizeof *entry) {
      const arch::ObjectRelocationType* const type = link_.code->type(elf::r_type(entry->r_info));
      const uint64_t index = elf::r_sym(entry->r_info);
      const objects::Symbol* const symbol = index < member.symbols.size() ? member.symbols[index].meaning : nullptr;
      const objects::Relocation* next = next_ < link_.relocations.size() ? &link_.relocations[next_] : nullptr;
      const bool is_planned = next != nullptr && next->section == &section && next->offset == entry->r_offset &&
                              next->type == type && next->symbol == symbol;
      planned.push_back(is_planned ? next : nullptr);
      next_ += is_planned;

      Row& row = explanation_.rows.emplace_back(
          Row{.place = {}, .reference = reference_for(symbol), .addend = entry->r_addend});
      Patch& patch =
          result_.patches.emplace_back(Patch{static_cast<Index>(result_.sections.size() - 1), entry->r_offset});
      ObjectRuleKey key{type, area_of(section), Status::ignored,
                        section.is_duplicate ? Omission::duplicate : Omission::not_loaded};
      if (!is_planned) key.area = Area::left_out;
      if (key.area != Area::left_out) work_out(*next, key, row, patch);
      row.rule = rule_for(key);
    }

    std::vector<CodeSite> sites;
    for (Index row = first_row; const objects::Relocation* relocation : planned) {
      if (relocation != nullptr && area_of(section) == Area::code) sites.push_back({row, relocation});
      ++row;
    }
    if (!sites.empty()) {
      std::ranges::stable_sort(sites, {}, [](const CodeSite& site) { return site.relocation->offset; });
      add_rewrites(disassembler_, sites, relocated(section), explanation_);
      add_sequences(sites, explanation_);
    }
    for (Index row = first_row; const objects::Relocation* relocation : planned) {
      if (relocation != nullptr && section.part != objects::Part::none) add_target(*relocation, row);
      ++row;
    }
  }

  void work_out(const objects::Relocation& relocation, ObjectRuleKey& key, Row& row, Patch& patch) {
    const objects::Section& section = *relocation.section;
    if (key.area != Area::debug) row.place = relocation.place();
    if (relocation.timing == Timing::never) {
      key.omission = relocation.type->operand == arch::Operand::none ? Omission::marker : Omission::target_left_out;
      return;
    }
    key = {key.type, key.area, Status::written, Omission::none, relocation.timing};
    patch.slot = relocation.slot;
    if (key.area != Area::debug &&
        (relocation.uses_stub || (relocation.symbol->is_ifunc() && relocation.slot == no_index)))
      patch.stub = relocation.symbol->stub;
    key.uses_stub = patch.stub != no_index;
    if (key.uses_stub) patch.slot = link_.stubs[patch.stub].slot;
    if (const auto detour = detours_.find(&relocation); detour != detours_.end()) patch.detour = detour->second;

    const unsigned width = relocation.type->width();
    row.before[0] = word_in(section.contents, relocation.offset, width);
    patch.after = word_in(relocated(section), section.offset_of(relocation.offset), width);
    if (relocation.timing == Timing::loader) {
      const Index load_row = load_row_index(row.place);
      if (load_row != no_index) patch.load_row = first_load_row_ + load_row;
      key.status = status_at(row.place);
      row.value = patch.after;
      patch.base = row.value - static_cast<uint64_t>(row.addend);
      return;
    }
    if (objects::reads_slot(relocation)) key.status = status_at(link_.address_of(link_.slots[relocation.slot]));
    const arch::Bias bias = key.area == Area::debug ? arch::Bias() : module_.object->bias;
    const objects::Working working = objects::work_out(link_, relocation, bias, module_.memory.data());
    row.value = working.value;
    patch.base = working.base;
  }

  // Compilers name what is private by its section, or by a label that says as little.
  void add_target(const objects::Relocation& relocation, Index index) {
    const objects::Symbol& symbol = *relocation.symbol;
    Row& row = explanation_.rows[index];
    if (!symbol.is_in_image() || !objects::is_loaded(symbol.section->part)) return;
    const uint64_t offset = static_cast<uint64_t>(row.addend) + result_.patches[index].lag;
    if (symbol.is_tls()) {
      row.tls_offset = link_.tls_offset_of(symbol) + offset;
    } else if (explanation_.reference_of(row).is_anonymous) {
      row.target = symbol.address() + offset;
      if (symbol.section->name.starts_with(".rodata.str")) add_string(*symbol.section, symbol.value + offset);
    }
  }

  void add_string(const objects::Section& section, uint64_t offset) {
    constexpr size_t longest = 40;
    const std::optional<std::string_view> text = section.contents.c_string(offset);
    if (!text) return;
    std::string name = "\"";
    for (const char letter : text->substr(0, longest)) letter == '\n' ? name.append("\\n") : name.append(1, letter);
    name += text->size() > longest ? "\"..." : "\"";
    strings_.try_emplace((section.address + offset).value, Label{{section.address + offset, 1}, std::move(name)});
  }

  Index rule_for(const ObjectRuleKey& key) {
    const auto [entry, is_new] = rules_.try_emplace(key, explanation_.rules.size());
    if (is_new) explanation_.rules.push_back(object_rule(link_, key));
    return entry->second;
  }

  // An import is bound as the loader has bound it.
  Index reference_for(const objects::Symbol* symbol) {
    if (symbol == nullptr || symbol->name.empty()) return 0;
    if (const auto bound = imports_.find(symbol->dynamic_index); bound != imports_.end()) return bound->second;
    const auto [entry, is_new] = references_.try_emplace(symbol, explanation_.references.size());
    if (!is_new) return entry->second;
    Reference reference{.name = std::string(symbol->name), .provider = symbol->is_import() ? no_index : 0};
    reference.size = symbol->size;
    reference.is_unsought = symbol->is_import();
    reference.is_anonymous = symbol->type == elf::stt_section || symbol->name.starts_with(".L");
    if (symbol->member != nullptr && !symbol->is_import()) reference.member = symbol->member->name;
    explanation_.references.push_back(std::move(reference));
    return entry->second;
  }

  void add_slots_and_stubs() {
    for (const objects::Slot& slot : link_.slots) {
      const uint64_t size = (slot.kind >= arch::Operand::tls_index_slot ? 2 : 1) * sizeof(uint64_t);
      GotSlot& made = result_.slots.emplace_back(GotSlot{link_.address_of(slot), size, slot_contents(slot.kind),
                                                         slot.symbol != nullptr ? slot.symbol->name : ""});
      for (uint64_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
        if (const Index row = load_row_index(made.address + offset); row != no_index)
          made.rows.push_back(first_load_row_ + row);
      }
    }
    const objects::Section& section = link_.made(objects::Part::stubs);
    for (Index index = 0; const objects::Stub& stub : link_.stubs) {
      const LinkAddress address = link_.address_of_stub(index++);
      const Code code{address, *relocated(section).slice(address - section.address, link_.code->stub_size)};
      Listing listing;
      for (uint64_t at = 0; auto instruction = disassembler_.at(code, at); at += listing.back().bytes.size()) {
        if (instruction->text == "int3") break;  // padding
        listing.push_back(std::move(*instruction));
      }
      result_.stubs.push_back({stub.symbol->name, stub.slot, address, std::move(listing)});
    }
  }

  const Module& module_;
  const objects::Link& link_;
  Explanation& explanation_;
  ObjectLink& result_;
  Disassembler disassembler_;
  const std::vector<Row> load_rows_;
  Index first_load_row_ = 0;
  size_t next_ = 0;  // of the link's relocations
  std::unordered_map<uint64_t, Index> load_row_at_;
  std::unordered_map<uint32_t, Index> imports_;  // references, by their index in the dynamic symbol table
  std::unordered_map<const objects::Symbol*, Index> references_;
  std::unordered_map<const objects::Relocation*, LinkAddress> detours_;
  std::map<uint64_t, Label> strings_;
  std::map<ObjectRuleKey, Index> rules_;
};

}  // namespace

Result<void> explain_objects(const Graph& graph, Explanation& explanation) {
  return ObjectExplainer(graph.root(), explanation).explain();
}

}  // namespace dlgraft::inspect::explain
