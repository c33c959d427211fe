// An object file's relocations on a terminal, with the stubs and slots that they lead to.
#include "base/demangle.h"
#include "cli/explain/selection.h"
#include "cli/explain/text.h"
#include "cli/output.h"
#include "inspect/explain/formulas.h"

namespace dlgraft::cli {
namespace {

using explain::Explanation;
using explain::Index;
using explain::no_index;
using explain::Patch;
using explain::Row;

constexpr size_t most_partners = 4;
constexpr size_t widest_cell = 32;
constexpr std::string_view patch_margin = "    ";

std::string site_text(const Explanation& explanation, const Row& row) {
  return concat(Untrusted{explanation.section_name_of(row)}, "+", Hex{explanation.offset_of(row)});
}

// Three lines of the same length. The marks are ^ under what changes, and - under the rest of the field.
struct Picture {
  std::string before;
  std::string after;
  std::string marks;

  void add(std::string_view old_text, std::optional<std::string_view> new_text, bool is_in_field) {
    before += old_text;
    after += new_text      ? std::string(*new_text)
             : is_in_field ? std::string(old_text.size(), '?')
                           : std::string(old_text);
    marks.append(old_text.size(), new_text && new_text != old_text ? '^' : is_in_field ? '-' : ' ');
  }
  void add_gap() { add(" ", " ", false); }
};

// One instruction of aarch64, from its highest bit.
Picture draw_bits(const explain::Field& field, uint64_t before, std::optional<uint64_t> after) {
  Picture picture;
  const auto digit = [](uint64_t word, unsigned bit) { return std::string_view((word >> bit & 1) != 0 ? "1" : "0"); };
  for (unsigned bit = 32; bit-- != 0;) {
    const bool is_in_field = (field.mask >> bit & 1) != 0;
    if (bit != 31 && is_in_field != ((field.mask >> (bit + 1) & 1) != 0)) picture.add_gap();
    picture.add(digit(before, bit), after ? std::optional(digit(*after, bit)) : std::nullopt, is_in_field);
  }
  return picture;
}

// `before` is a whole instruction, or else the field alone.
Picture draw_bytes(Bytes before, size_t field_at, size_t width, std::optional<uint64_t> after) {
  Picture picture;
  for (size_t at = 0; at < before.size(); ++at) {
    if (at != 0) picture.add_gap();
    const bool is_in_field = at - field_at < width;
    const uint64_t byte = is_in_field ? after.value_or(0) >> 8 * (at - field_at) & 0xff : 0;
    const std::string new_text = hex_digits(byte, 2);
    picture.add(explain::hex_bytes(*before.slice(at, 1), ""),
                is_in_field && after ? std::optional<std::string_view>(new_text) : std::nullopt, is_in_field);
  }
  return picture;
}

// "bits 13:12 and 32:14; range -0x100000000 to 0xffffffff"
std::string field_text(const explain::Field& field) {
  std::string text;
  for (const explain::BitRun& run : field.runs) append(text, text.empty() ? "bits " : " and ", run.high, ":", run.low);
  if (!field.range) return text;
  const auto [least, greatest] = *field.range;
  return concat(text, "; range ", explain::signed_hex(static_cast<uint64_t>(least)), " to ",
                Hex{static_cast<uint64_t>(greatest)});
}

void print_change(const Explanation& explanation, const Row& row, const Patch& patch) {
  const explain::Rule& rule = explanation.rule_of(row);
  const auto& rewrite = patch.rewrite;
  if (rule.width == 0) {
    if (rewrite) print(patch_margin, "marks   ", rewrite->before.text, "\n");
    return;
  }
  if (patch.detour) {
    print(patch_margin, "That is out of range, so ", rewrite ? rewrite->before.text : "the instruction",
          " moves to a detour at ", Hex{patch.detour->value}, ", which has the whole address.\n");
    return;
  }
  const auto after = explanation.contents_of(row);
  const Picture picture = !rule.field.is_whole_bytes ? draw_bits(rule.field, row.before[0], after)
                          : rewrite ? draw_bytes(rewrite->before.bytes, rewrite->field_at, rule.width, after)
                                    : draw_bytes(Bytes(row.before.data(), rule.width), 0, rule.width, after);
  const std::string unknown = rule.status == explain::Status::unresolved ? "unresolved" : "known only at run time";
  const std::string now = !after ? unknown : rewrite && rewrite->after ? rewrite->after->text : "";
  print(patch_margin, "before  ", picture.before, rewrite ? "  " + rewrite->before.text : "", "\n");
  print(patch_margin, "after   ", picture.after, now.empty() ? "" : "  ", now, "\n");
  print(patch_margin, "        ", styled(picture.marks, Style::yellow), "  ",
        styled(field_text(rule.field), Style::dim), "\n");
}

std::string types_text(const Explanation& explanation, std::span<const Index> rows) {
  std::string text;
  for (const Index row : rows)
    append(text, text.empty() ? "" : " and ", explanation.rule_of(explanation.rows[row]).type);
  return text.empty() ? "the link" : text;
}

// The row that starts a sequence names the others and the result. They name only it.
std::string sequence_text(const Explanation& explanation, const Row& row, const explain::Sequence& sequence) {
  const Row& first = explanation.rows[sequence.rows.front()];
  if (&row != &first) return concat("It goes with ", site_text(explanation, first), ".");
  std::string text = "With ";
  const size_t shown = std::min(sequence.rows.size() - 1, most_partners);
  for (size_t at = 1; at <= shown; ++at)
    append(text,
           at == 1                          ? ""
           : at + 1 == sequence.rows.size() ? " and "
                                            : ", ",
           site_text(explanation, explanation.rows[sequence.rows[at]]));
  if (shown + 1 < sequence.rows.size()) append(text, " and ", sequence.rows.size() - shown - 1, " more");
  return concat(text, " it makes ", sequence.result, sequence.value ? concat(": ", Hex{*sequence.value}) : "", ".");
}

void print_patch(const Explanation& explanation, const Row& row, bool demangles) {
  const explain::ObjectLink& link = *explanation.link;
  const explain::Rule& rule = explanation.rule_of(row);
  const Patch& patch = *explanation.patch_of(row);
  const auto remark = [&](const auto&... pieces) { print(patch_margin, styled(concat(pieces...), Style::cyan), "\n"); };
  print(patch_margin, rule.status == explain::Status::ignored ? rule.meaning : sum_text(explanation, row, demangles),
        "\n");
  print_change(explanation, row, patch);
  if (patch.sequence != no_index) remark(sequence_text(explanation, row, link.sequences[patch.sequence]));
  if (patch.load_row != no_index) remark("The loader does it, by ", types_text(explanation, {&patch.load_row, 1}), ".");
}

void print_patches(const Explanation& explanation, std::span<const Row* const> rows, bool demangles) {
  if (rows.empty()) return;
  std::vector<std::string> symbols(explanation.references.size());
  std::array<size_t, 3> widths = {5, 4, 6};
  for (const Row* row : rows) {
    std::string& symbol = symbols[row->reference];
    if (symbol.empty()) symbol = symbol_text(explanation.reference_of(*row), demangles);
    widths = {std::max(widths[0], std::min(site_text(explanation, *row).size(), widest_cell)),
              std::max(widths[1], explanation.rule_of(*row).type.size()),
              std::max(widths[2], std::min(symbol.size(), widest_cell))};
  }
  const auto line = [&](std::string site, std::string type, std::string symbol, std::string_view provider) {
    return concat(padded(std::move(site), widths[0]), padded(std::move(type), widths[1]),
                  padded(std::move(symbol), widths[2]), Untrusted{provider});
  };
  std::string legend = legend_for(explanation, rows);
  if (!legend.empty()) legend.back() = '\n';
  legend += "Below each field, ^ marks what changes, and then come the bits of the value that it takes.";
  print("\n", styled(legend, Style::dim), "\n");
  print(styled(line("PLACE", "TYPE", "SYMBOL", "PROVIDER"), Style::bold), "\n");
  const char* member = nullptr;
  for (const Row* row : rows) {
    // Two members may have one name.
    const std::string_view name = explanation.member_of(*row);
    if (!name.empty() && std::exchange(member, name.data()) != name.data())
      print("\n", styled(concat("In ", Untrusted{name}, ":"), Style::bold), "\n");
    const explain::Reference& reference = explanation.reference_of(*row);
    print(line(site_text(explanation, *row), explanation.rule_of(*row).type, symbols[row->reference],
               reference.member.empty() ? explanation.provider_name_of(reference) : reference.member),
          "\n");
    print_patch(explanation, *row, demangles);
  }
}

}  // namespace

void print_link(const Explanation& explanation, std::span<const Row* const> rows, bool demangles) {
  const LinkSelection selection = select_link(explanation, rows);
  const auto name_of = [&](std::string_view name) {
    return name.empty() ? "-" : printable(demangles ? demangle(name) : name);
  };
  print_patches(explanation, selection.own_rows, demangles);
  if (!selection.stubs.empty()) print("\n", styled("Stubs", Style::bold), "\n");
  for (const explain::Stub* stub : selection.stubs) {
    print("  ", name_of(stub->symbol), ", through the slot at ", Hex{explanation.link->slots[stub->slot].address.value},
          "\n");
    for (const explain::Instruction& instruction : stub->code) {
      print(patch_margin, Hex{instruction.address.value}, "  ",
            styled(explain::hex_bytes(instruction.bytes, " "), Style::dim), "  ", instruction.text, "\n");
    }
  }
  if (!selection.slots.empty()) {
    print("\n", styled("GOT slots", Style::bold), "\n");
    Table table({{"AT"}, {"HOLDS"}, {"FILLED BY"}, {"SYMBOL"}});
    for (const explain::GotSlot* slot : selection.slots) {
      table.add({concat(Hex{slot->address.value}), std::string(slot->holds), types_text(explanation, slot->rows),
                 name_of(slot->symbol)});
    }
    table.print("  ");
  }
  if (!selection.load_rows.empty()) print("\n", styled("Left to the loader", Style::bold));
  print_rows(explanation, selection.load_rows, demangles);
}

}  // namespace dlgraft::cli
