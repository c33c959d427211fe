#include "inspect/explain/object_formulas.h"

#include <bit>

#include "objects/report.h"
#include "objects/steps.h"

namespace dlgraft::inspect::explain {
namespace {

using arch::Operand;
using arch::Origin;

struct OperandWords {
  std::string_view job;
  Term term;
  std::string_view subject;
};

OperandWords words_for(Operand operand, bool uses_stub) {
  constexpr Term symbol{"S", "the symbol's value"};
  constexpr Term slot{"G", "the address of the GOT slot"};
  if (uses_stub)
    return {"call", {"L", "the address of the stub"}, "a stub, which jumps to the function through the GOT"};
  switch (operand) {
    case Operand::none:
      return {"none", {}, {}};
    case Operand::symbol:
      return {"address", symbol, "the symbol"};
    case Operand::callee:
      return {"call", symbol, "the function itself, which is linked in and so needs no stub"};
    case Operand::size:
      return {"size", {"Z", "the symbol's size"}, "the symbol's size"};
    case Operand::got:
      return {"got_base", {"GOT", "the start of the GOT"}, "the GOT"};
    case Operand::tls_offset:
      return {"tls_offset", symbol, "the variable's offset in its TLS block (local dynamic)"};
    case Operand::tls_static:
      return {"tls_local",
              {"T", "the variable's offset from the thread pointer"},
              "the variable's offset from the thread pointer (local exec)"};
    case Operand::address_slot:
      return {"got", slot, "the GOT slot that holds the symbol's address"};
    case Operand::tls_static_slot:
      return {"tls_static", slot,
              "the GOT slot that holds the variable's offset from the thread pointer (initial exec)"};
    case Operand::tls_index_slot:
      return {"tls_index", slot, "the two GOT slots that __tls_get_addr takes (general dynamic)"};
    case Operand::tls_module_slot:
      return {"tls_module", slot, "the two GOT slots from which __tls_get_addr finds the whole block (local dynamic)"};
    case Operand::tls_descriptor_slot:
      break;
  }
  return {"tls_descriptor", slot, "the variable's TLS descriptor in the GOT"};
}

std::string formula_for(const arch::ObjectRelocationType& type, const std::string& operand) {
  switch (type.origin) {
    case Origin::zero:
      return operand;
    case Origin::place:
      return operand + " - P";
    case Origin::page:
      return concat("Page(", operand, ") - Page(P)");
    case Origin::got:
      return operand + " - GOT";
    case Origin::got_page:
      break;
  }
  return operand + " - Page(GOT)";
}

std::string meaning_for(const arch::ObjectRelocationType& type, std::string_view subject) {
  const bool is_number =
      type.operand == Operand::size || type.operand == Operand::tls_offset || type.operand == Operand::tls_static;
  constexpr std::string_view leads[] = {"the address of ", "the distance to ",
                                        "the distance from this 4 KiB page to the page of ",
                                        "the distance from the GOT to ", "the distance from the GOT's page to "};
  const std::string whole = concat(is_number ? "" : leads[static_cast<size_t>(type.origin)], subject);
  const bool is_part = type.field == arch::Field::imm16 || type.field == arch::Field::signed_imm16 ||
                       (type.field == arch::Field::imm12 && type.origin == Origin::zero);
  if (!is_part) return concat("T", whole.substr(1), ".");
  return concat("Bits ", unsigned{type.low_bit}, " to ", unsigned{type.high_bit}, " of ", whole, ".",
                type.scale() == 1 ? "" : concat(" The instruction counts in units of ", type.scale(), " bytes."));
}

std::string_view remark_on(const ObjectRuleKey& key) {
  using Timing = objects::Relocation::Timing;
  if (key.area == Area::debug) return " Only a debugger reads it, so it is as linked.";
  if (key.status == Status::absent) return " The symbol is weak and nothing defines it, so S is zero.";
  if (key.timing == Timing::loader) return " A whole address in data is left to the loader.";
  if (key.timing == Timing::deferred) return " It is written once the image has its place and the GOT is filled.";
  return "";
}

std::string_view reason_for(const ObjectRuleKey& key) {
  switch (key.omission) {
    case Omission::duplicate:
      return "Its section is left out, since an earlier member has the same COMDAT group.";
    case Omission::target_left_out:
      return "It describes something that is not in the image.";
    case Omission::not_loaded:
      return "Its section is not loaded.";
    case Omission::none:
    case Omission::marker:
      break;
  }
  if (key.area != Area::code) return "An empty entry. It writes nothing.";
  return "It writes nothing. It marks the instruction, for a linker that would rewrite the sequence.";
}

// The table tells only how to write a field, so each bit of X is sent through it in turn.
Field field_of(const arch::ObjectRelocationType& type) {
  Field field{.mask = type.mask(), .is_whole_bytes = type.field == arch::Field::data};
  if (type.range_bits != 0) field.range = {type.least(), type.greatest()};
  for (unsigned bit = type.low_bit; bit <= type.high_bit; ++bit) {
    // The highest bit is a sign, which a MOVN would invert.
    const uint64_t moved = bit == 63 ? 0 : type.with_value(0, uint64_t{1} << bit) ^ type.with_value(0, 0);
    const auto at = static_cast<unsigned>(std::countr_zero(moved));
    if (!field.runs.empty() && (moved == 0 || at == field.runs.back().at + bit - field.runs.back().low)) {
      field.runs.back().high = bit;
    } else {
      field.runs.push_back({bit, bit, at});
    }
  }
  std::ranges::sort(field.runs, std::greater(), &BitRun::at);
  return field;
}

}  // namespace

Rule object_rule(const objects::Link& link, const ObjectRuleKey& key) {
  Rule rule{.type = key.type != nullptr ? objects::name_of(link, *key.type) : "unknown",
            .table = {},
            .job = "none",
            .formula = {},
            .meaning = std::string(reason_for(key)),
            .status = key.status,
            .area = key.area};
  if (key.type == nullptr) return rule;
  const arch::ObjectRelocationType& type = *key.type;
  rule.is_tls = arch::is_about_tls(type.operand) || std::string_view(type.name).starts_with("TLS");
  if (key.omission != Omission::none) return rule;

  const OperandWords words = words_for(type.operand, key.uses_stub);
  const bool has_addend = !arch::is_slot(type.operand) || !objects::has_addend_in_slot(link, type);
  rule.job = words.job;
  rule.formula = formula_for(type, concat(words.term.letter, has_addend ? " + A" : ""));
  rule.meaning = concat(meaning_for(type, words.subject), remark_on(key));
  rule.width = static_cast<uint8_t>(type.width());
  rule.base = words.term;
  rule.field = field_of(type);
  return rule;
}

std::string_view slot_contents(Operand kind) {
  if (kind == Operand::callee) return "the stub's target";
  if (kind == Operand::tls_static_slot) return "the offset from the thread pointer";
  if (kind == Operand::tls_index_slot) return "the TLS module and offset";
  if (kind == Operand::tls_module_slot) return "the image's own TLS module";
  return kind == Operand::tls_descriptor_slot ? "the TLS descriptor" : "the address";
}

}  // namespace dlgraft::inspect::explain
