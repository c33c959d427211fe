#include <map>

#include "base/demangle.h"
#include "cli/explain/text.h"
#include "cli/output.h"
#include "inspect/explain/formulas.h"

namespace dlgraft::cli {
namespace {

using explain::Explanation;
using explain::Row;
using explain::Status;

constexpr size_t widest_symbol = 32;
constexpr size_t most_slots = 4;  // a function may stand in thousands of vtables

std::string name_text(std::string_view name, bool demangles) { return printable(demangles ? demangle(name) : name); }

std::string label_text(const Explanation& explanation, LinkAddress address, bool demangles) {
  return printable(explain::spot_text(explanation.spot_at(address), demangles));
}

// "half", or "calls, at 0x4 of its TLS block". Empty where the symbol's name says all.
std::string target_text(const Explanation& explanation, const Row& row, bool demangles) {
  const explain::Spot target = explanation.target_of(row);
  const bool is_named = target.label != nullptr && (target.label->is_symbol || !row.tls_offset);
  std::string text = is_named ? printable(explain::spot_text(target, demangles)) : "";
  if (row.tls_offset && target.label != nullptr)
    append(text, is_named ? ", at " : "at ", Hex{*row.tls_offset}, " of its TLS block");
  return text;
}

std::string spaced_bytes(Bytes bytes) { return explain::hex_bytes(bytes, " "); }

std::string bytes_text(const Explanation& explanation, const Row& row) {
  const explain::Rule& rule = explanation.rule_of(row);
  const auto value = explanation.value_of(row);
  if (rule.is_copy()) {
    const std::string_view provider = explanation.provider_name_of(explanation.reference_of(row));
    return concat(counted(explanation.size_of(row), "byte"),
                  rule.status == Status::at_run_time ? concat(" from ", Untrusted{provider}, ", once that is relocated")
                                                     : ", with no library to copy from");
  }
  const char* const unknown = rule.status == Status::unresolved ? "unresolved" : "known only at run time";
  return concat(spaced_bytes(Bytes(row.before.data(), rule.width)), " -> ",
                value ? spaced_bytes(Bytes(&*value, rule.width)) : unknown);
}

// `lead` starts the first of two lines.
void print_working(const Explanation& explanation, const Row& row, std::string_view lead, bool demangles) {
  print(lead, sum_text(explanation, row, demangles), "\n");
  if (explanation.rule_of(row).status == Status::ignored) return;
  print(std::string(lead.size(), ' '), styled(bytes_text(explanation, row), Style::dim), "\n");
}

void print_listing(const Explanation& explanation, const explain::Slot& slot, const explain::Listing& listing) {
  Table table({{"", Table::Align::right}, {""}, {""}, {""}});
  for (const explain::Instruction& instruction : listing) {
    std::string remark;
    if (const auto& target = instruction.refers_to) {
      const std::string label = *target == explanation.rows[slot.row].place ? "the slot"
                                : !slot.stub.empty() && *target == slot.stub.front().address
                                    ? "the stub"
                                    : label_text(explanation, *target, false);
      remark = concat("; ", Hex{target->value}, label.empty() ? "" : ", ", label);
    }
    table.add({concat(Hex{instruction.address.value}), styled(spaced_bytes(instruction.bytes), Style::dim),
               instruction.text, styled(remark, Style::cyan)});
  }
  table.print("     ");
}

void print_probes(const std::vector<explain::Probe>& probes) {
  using explain::Verdict;
  size_t width = 0;
  for (const explain::Probe& probe : probes) width = std::max(width, std::min(probe.library.size(), widest_symbol));
  std::string_view scope;
  for (const explain::Probe& probe : probes) {
    if (probe.scope != std::exchange(scope, probe.scope)) print("     in ", scope, "\n");
    const Style style = probe.verdict == Verdict::wins      ? Style::green
                        : probe.verdict == Verdict::missing ? Style::red
                        : probe.verdict == Verdict::lacks   ? Style::dim
                                                            : Style::yellow;
    std::string line = styled(probe.verdict == Verdict::lacks ? "lacks it" : name_of(probe.verdict), style);
    if (probe.address) append(line, ": ", Hex{probe.address->value});
    if (!probe.detail.empty()) append(line, probe.address ? ", " : ": ", Untrusted{probe.detail});
    print("       ", padded(printable(probe.library), width), line, "\n");
  }
}

}  // namespace

std::string symbol_text(const explain::Reference& symbol, bool demangles) {
  if (symbol.name.empty()) return "-";
  return concat(name_text(symbol.name, demangles), symbol.version.empty() ? "" : "@", Untrusted{symbol.version});
}

std::string sum_text(const Explanation& explanation, const Row& row, bool demangles) {
  const explain::Rule& rule = explanation.rule_of(row);
  if (rule.status == Status::ignored) return "nothing is written";
  const std::string working = printable(explain::working_of(explanation, row));
  std::string text = concat(rule.formula, " = ");
  if (explanation.value_of(row)) {
    const std::string result = explain::value_text(explanation, row);
    append(text, working == result ? "" : working + " = ", styled(result, Style::green));
  } else {
    text += styled(working, rule.status == Status::unresolved ? Style::red : Style::yellow);
  }
  const std::string target = target_text(explanation, row, demangles);
  return target.empty() ? text : concat(text, " (", target, ")");
}

std::string padded(std::string text, size_t width) {
  text.resize(std::max(text.size(), width) + 2, ' ');
  return text;
}

std::string legend_for(const Explanation& explanation, std::span<const Row* const> rows) {
  std::vector<bool> is_used(explanation.rules.size());
  for (const Row* row : rows) is_used[row->rule] = true;
  std::map<std::string_view, std::string_view> meanings;
  for (size_t rule = 0; rule < is_used.size(); ++rule) {
    if (!is_used[rule]) continue;
    for (const explain::Term& term : terms_of(explanation.rules[rule])) meanings[term.letter] = term.meaning;
  }
  std::string legend;
  for (const std::string_view letter : {"S", "A", "B", "P", "Z", "L", "G", "GOT", "T"}) {
    if (meanings.contains(letter)) append(legend, letter, ": ", meanings[letter], ". ");
  }
  return legend;
}

void print_rows(const Explanation& explanation, std::span<const Row* const> rows, bool demangles) {
  if (rows.empty()) return;
  std::vector<std::string> symbols(explanation.references.size());
  std::array<size_t, 4> widths = {5, 7, 4, 6};
  for (const Row* row : rows) {
    std::string& symbol = symbols[row->reference];
    if (symbol.empty()) symbol = symbol_text(explanation.reference_of(*row), demangles);
    widths = {std::max(widths[0], concat(Hex{row->place.value}).size()),
              std::max(widths[1], std::min(explanation.section_name_of(*row).size(), widest_symbol)),
              std::max(widths[2], explanation.rule_of(*row).type.size()),
              std::max(widths[3], std::min(symbol.size(), widest_symbol))};
  }
  const auto line = [&](std::array<std::string, 4> cells, std::string_view provider) {
    std::string text;
    for (size_t column = 0; column < cells.size(); ++column) text += padded(std::move(cells[column]), widths[column]);
    return concat(text, Untrusted{provider});
  };
  print("\n", styled(legend_for(explanation, rows) + "Bytes: before -> after.", Style::dim), "\n");
  print(styled(line({explanation.image_base ? "RVA" : "PLACE", "SECTION", "TYPE", "SYMBOL"}, "PROVIDER"), Style::bold),
        "\n");
  const std::string margin(widths[0] + 2, ' ');
  for (const Row* row : rows) {
    const std::string_view section = explanation.section_name_of(*row);
    print(line({concat(Hex{row->place.value}), section.empty() ? "-" : printable(section),
                std::string(explanation.rule_of(*row).type), symbols[row->reference]},
               explanation.provider_name_of(explanation.reference_of(*row))),
          "\n");
    print_working(explanation, *row, margin, demangles);
  }
}

void print_trail(const Explanation& explanation, const explain::Trail& trail, bool demangles) {
  const explain::Reference& reference = explanation.references[trail.reference];
  const std::string symbol = symbol_text(reference, demangles);
  const auto slots = std::span(trail.slots).first(std::min(trail.slots.size(), most_slots));
  unsigned number = 0;
  const auto step = [&](const auto&... title) {
    print("\n", styled(concat(++number, ". ", title...), Style::bold), "\n");
  };
  const auto where = [&](LinkAddress address) {
    const std::string label = label_text(explanation, address, demangles);
    return concat(Hex{address.value}, label.empty() ? "" : concat(" (", label, ")"));
  };
  explain::Index last_rule = explain::no_index;
  for (const explain::Slot& slot : slots) {
    const Row& row = explanation.rows[slot.row];
    if (std::exchange(last_rule, row.rule) == row.rule && slot.use.empty() && slot.stub.empty()) {
      print("     So is the slot at ", where(row.place), ".\n");
      continue;
    }
    if (!slot.use.empty()) {
      step("The code at ", where(slot.use.front().address), " uses ", symbol);
      print_listing(explanation, slot, slot.use);
    }
    if (!slot.stub.empty()) {
      step("The stub at ", where(slot.stub.front().address), " jumps through a slot");
      print_listing(explanation, slot, slot.stub);
    }
    step(explanation.rule_of(row).is_copy() ? "The variable at " : "The slot at ", where(row.place),
         " is relocated by ", explanation.rule_of(row).type);
    print("     ", explanation.rule_of(row).meaning, "\n");
  }
  if (slots.size() < trail.slots.size()) {
    print("     --symbol lists the other ", counted(trail.slots.size() - slots.size(), "slot"), ".\n");
  }
  step("The loader seeks ", symbol);
  print_probes(trail.probes);
  step(reference.provider != explain::no_index
           ? concat("It binds to ", Untrusted{explanation.provider_name_of(reference)})
       : reference.is_absent ? "Nothing defines it, which a weak symbol allows"
                             : "Nothing defines it");
  for (const explain::Slot& slot : slots) {
    const Row& row = explanation.rows[slot.row];
    print_working(explanation, row, concat("     ", Hex{row.place.value}, "  "), demangles);
  }
}

}  // namespace dlgraft::cli
