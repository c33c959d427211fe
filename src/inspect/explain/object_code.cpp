#include "inspect/explain/object_code.h"

#include <map>

namespace dlgraft::inspect::explain {
namespace {

// An object does not say which relocations belong together. A linker needs no such thing, since each is worked out
// alone. So those of one function are matched as a reader would, by symbol and register.
class SequenceFinder {
 public:
  explicit SequenceFinder(Explanation& explanation) : explanation_(explanation), link_(*explanation.link) {}

  void add(const CodeSite& site) {
    const objects::Relocation& relocation = *site.relocation;
    if (const std::optional<CodeSite> start = start_for(relocation)) return join(*start, site.row);

    const arch::ObjectRelocationType& type = *relocation.type;
    if (type.operand == arch::Operand::tls_index_slot || type.operand == arch::Operand::tls_module_slot)
      argument_ = site;
    if (type.operand == arch::Operand::tls_module_slot) module_ = site;
    if (relocation.symbol->name == "_GLOBAL_OFFSET_TABLE_") got_ = site;
    starts_[relocation.symbol].push_back(site);
  }

 private:
  static constexpr size_t most_candidates = 64;

  static uint32_t word_of(const objects::Relocation& relocation) {
    return relocation.section->contents.read<uint32_t>(relocation.offset).value_or(0);
  }
  static bool is_move_wide(const arch::ObjectRelocationType& type) {
    return type.field == arch::Field::imm16 || type.field == arch::Field::signed_imm16;
  }
  static bool is_high_part(const arch::ObjectRelocationType& type) {
    return type.origin == arch::Origin::page || (type.field == arch::Field::imm12 && type.low_bit == 12);
  }

  // The latest that fits, and of those one whose result is in `wanted_register`, if there is any.
  std::optional<CodeSite> latest(const objects::Symbol* symbol, std::optional<uint32_t> wanted_register,
                                 FunctionRef<bool(const objects::Relocation&)> fits) {
    std::optional<CodeSite> found;
    const std::vector<CodeSite>& starts = starts_[symbol];
    for (size_t age = 1; age <= std::min(starts.size(), most_candidates); ++age) {
      const CodeSite& start = starts[starts.size() - age];
      if (!fits(*start.relocation)) continue;
      if (!wanted_register || (word_of(*start.relocation) & 31) == wanted_register) return start;
      if (!found) found = start;
    }
    return found;
  }

  std::optional<CodeSite> start_for(const objects::Relocation& part) {
    const arch::ObjectRelocationType& type = *part.type;
    const uint32_t word = word_of(part);
    if (part.symbol->name == "__tls_get_addr") return std::exchange(argument_, std::nullopt);
    if (type.origin == arch::Origin::got_page) return got_;
    if (type.operand == arch::Operand::tls_offset && type.field == arch::Field::data) return module_;
    if (type.operand == arch::Operand::none) {
      return latest(part.symbol, std::nullopt, [](const objects::Relocation& start) {
        return start.type->operand == arch::Operand::tls_descriptor_slot;
      });
    }
    if (is_move_wide(type) && (word >> 29 & 3) == 3) {  // MOVK
      return latest(part.symbol, word & 31, [&](const objects::Relocation& start) {
        return is_move_wide(*start.type) && start.type->operand == type.operand;
      });
    }
    if (type.field != arch::Field::imm12 || is_high_part(type)) return std::nullopt;
    return latest(part.symbol, word >> 5 & 31, [&](const objects::Relocation& start) {
      return is_high_part(*start.type) && start.type->operand == type.operand && start.addend == part.addend;
    });
  }

  static std::string_view result_of(arch::Operand operand) {
    using enum arch::Operand;
    if (operand == tls_offset) return "the offset in the TLS block";
    if (operand == tls_static) return "the offset from the thread pointer";
    if (operand == tls_descriptor_slot) return "a call of the TLS descriptor";
    if (operand == tls_index_slot || operand == tls_module_slot) return "a call of __tls_get_addr with the GOT slots";
    return arch::is_slot(operand) ? "the address of the GOT slot" : "the address";
  }

  void join(const CodeSite& start, Index row) {
    Patch& first = link_.patches[start.row];
    if (first.sequence == no_index) {
      const arch::Operand operand = start.relocation->type->operand;
      const Row& head = explanation_.rows[start.row];
      const uint64_t value = first.base + (arch::is_slot(operand) ? 0 : static_cast<uint64_t>(head.addend));
      // Each part of a distance has a place of its own, and so an addend of its own.
      const bool is_distance =
          is_move_wide(*start.relocation->type) && start.relocation->type->origin != arch::Origin::zero;
      first.sequence = static_cast<Index>(link_.sequences.size());
      link_.sequences.push_back({{start.row},
                                 is_distance ? "one distance" : result_of(operand),
                                 explanation_.value_of(head) && !is_distance ? std::optional(value) : std::nullopt});
    }
    link_.patches[row].sequence = first.sequence;
    link_.sequences[first.sequence].rows.push_back(row);
  }

  Explanation& explanation_;
  ObjectLink& link_;
  std::map<const objects::Symbol*, std::vector<CodeSite>> starts_;
  std::optional<CodeSite> argument_;  // for the next call of __tls_get_addr
  std::optional<CodeSite> module_;    // of local dynamic, to which offsets are added
  std::optional<CodeSite> got_;       // the GOT's page, as -fpic uses it
};

}  // namespace

// An x86-64 instruction's start cannot be told from behind, so decoding goes on from the start of the function.
void add_rewrites(Disassembler& disassembler, std::span<const CodeSite> sites, Bytes relocated,
                  Explanation& explanation) {
  const objects::Section& section = *sites.front().relocation->section;
  const Code before{section.address, section.contents};
  uint64_t start = 0;
  for (const CodeSite& site : sites) {
    const objects::Relocation& relocation = *site.relocation;
    const Label* const function = explanation.symbol_at(relocation.place());
    if (function != nullptr && function->address > section.address + start) start = function->address - section.address;
    start = disassembler.start_of(before, start, relocation.offset);
    const std::optional<Instruction> instruction = disassembler.at(before, start);
    if (!instruction || relocation.offset + relocation.type->width() > start + instruction->bytes.size()) continue;

    Patch& patch = explanation.link->patches[site.row];
    const auto field_at = static_cast<uint8_t>(relocation.offset - start);
    // Data among the code: a field of whole bytes is never the start of an instruction.
    if (relocation.type->field == arch::Field::data && field_at == 0) continue;
    patch.rewrite = {*instruction, std::nullopt, field_at};
    if (explanation.value_of(explanation.rows[site.row])) {
      // A jump to a detour has five bytes, and ends where the instruction did.
      const uint64_t now_at = patch.detour ? start + instruction->bytes.size() - 5 : start;
      patch.rewrite->after = disassembler.at({section.address, relocated}, now_at);
    }
    if (relocation.type->field == arch::Field::data && relocation.type->origin == arch::Origin::place)
      patch.lag = static_cast<uint8_t>(instruction->bytes.size() - field_at);
  }
}

void add_sequences(std::span<const CodeSite> sites, Explanation& explanation) {
  std::optional<SequenceFinder> finder;
  const Label* function = nullptr;
  for (const CodeSite& site : sites) {
    const Label* const owner = explanation.symbol_at(site.relocation->place());
    if (std::exchange(function, owner) != owner || !finder) finder.emplace(explanation);
    finder->add(site);
  }
}

}  // namespace dlgraft::inspect::explain
