#include "cli/explain/text.h"
#include "cli/output.h"
#include "inspect/explain/formulas.h"
#include "inspect/explain/totals.h"

namespace dlgraft::cli {
namespace {

using explain::Explanation;
using explain::Status;
using explain::Totals;

// These keep the summary on one screen.
constexpr size_t most_mappings = 12;
constexpr size_t most_counts = 10;
constexpr size_t most_missing = 4;
constexpr size_t room_for_sections = 32;

constexpr auto right = Table::Align::right;

std::string hex(uint64_t value) { return concat(Hex{value}); }

// Those that relocations write to, and then the largest, as far as there is room.
std::string sections_in(const Explanation& explanation, const explain::Mapping& mapping,
                        const std::vector<bool>& is_written) {
  std::vector<size_t> inside;
  for (size_t index = 0; index < explanation.sections.size(); ++index) {
    if (mapping.holds(explanation.sections[index].address)) inside.push_back(index);
  }
  std::ranges::stable_sort(inside, std::greater(), [&](size_t index) {
    return std::pair(is_written[index], explanation.sections[index].size);
  });
  size_t kept = 0;
  for (size_t length = 0; kept < inside.size(); ++kept) {
    length += explanation.sections[inside[kept]].name.size() + 1;
    if (length > room_for_sections) break;
  }
  std::sort(inside.begin(), inside.begin() + static_cast<ptrdiff_t>(kept));
  std::string text;
  for (const size_t index : std::span(inside).first(kept)) {
    append(text, text.empty() ? "" : " ", Untrusted{explanation.sections[index].name});
  }
  return kept < inside.size() ? concat(text, " +", inside.size() - kept) : text;
}

void print_mappings(const Explanation& explanation, const Totals& totals) {
  std::vector<bool> is_written(explanation.sections.size());
  for (const explain::Row& row : explanation.rows) {
    if (row.section != explain::no_index) is_written[row.section] = true;
  }
  print("\n", styled("Segments", Style::bold), explanation.link ? " of the linked image" : "", ", in pages of ",
        explanation.page_size / 1024, " KiB\n");
  Table table({{""},
               {explanation.link ? "IN IMAGE" : "IN FILE", right},
               {explanation.image_base ? "RVA" : "LINKED", right},
               {"LOADED", right},
               {"SIZE", right},
               {"PAGES", right},
               {"DIRTY", right},
               {"SECTIONS"}});
  const size_t shown = std::min(explanation.mappings.size(), most_mappings);
  for (const explain::Mapping& mapping : std::span(explanation.mappings).first(shown)) {
    const uint64_t dirty = totals.dirty_pages_of(mapping);
    table.add({mapping.access(), hex(mapping.offset.value), hex(mapping.address.value),
               hex(explanation.address_of(mapping.address).value), size_text(mapping.size),
               concat(totals.pages_of(mapping)), styled(concat(dirty), dirty != 0 ? Style::yellow : Style::dim),
               sections_in(explanation, mapping, is_written)});
  }
  table.print("  ");
  if (shown < explanation.mappings.size()) print("  and ", explanation.mappings.size() - shown, " more\n");
}

void print_bias(const Explanation& explanation) {
  print("\n", styled("Load bias", Style::bold), ": B = ", explain::signed_hex(explanation.bias), "\n");
  Table table({{""}, {""}, {""}});
  for (const explain::BiasMethod& method : explanation.bias_methods) {
    std::string working = method.working;
    if (method.value && working != hex(*method.value)) append(working, " = ", explain::signed_hex(*method.value));
    const bool is_wrong = method.value && method.value != explanation.bias;
    table.add({std::string(method.method), working, styled(method.note, is_wrong ? Style::red : Style::dim)});
  }
  table.print("  ");
  if (explanation.image_base) print("  ", explain::bias_meaning(explanation), "\n");
}

// The name and the count for one line of a list, whose last line stands for all the rest.
std::pair<std::string, std::string> count_cells(const std::vector<explain::Count>& counts, size_t line) {
  if (line >= counts.size()) return {};
  if (line + 1 < most_counts || counts.size() == most_counts) {
    return {printable(counts[line].name), concat(counts[line].count)};
  }
  uint64_t rest = 0;
  for (const explain::Count& entry : std::span(counts).subspan(line)) rest += entry.count;
  return {concat(counts.size() - line, " others"), concat(rest)};
}

void print_counts(const Explanation& explanation, const Totals& totals) {
  print("\n", styled(counted(explanation.own_rows().size(), "relocation"), Style::bold));
  if (const uint64_t later = totals.with(Status::at_run_time)) print(", ", later, " known only at run time");
  if (const uint64_t unresolved = totals.with(Status::unresolved)) {
    print(", ", styled(concat(unresolved, " unresolved"), Style::red));
  }
  print("\n");
  if (explanation.own_rows().empty()) return;
  Table table({{"BY TYPE"}, {"", right}, {""}, {"BY PROVIDER"}, {"", right}});
  const size_t lines = std::min(std::max(totals.by_type.size(), totals.by_provider.size()), most_counts);
  for (size_t line = 0; line < lines; ++line) {
    const auto [type, type_count] = count_cells(totals.by_type, line);
    const auto [provider, provider_count] = count_cells(totals.by_provider, line);
    table.add({type, type_count, "", provider, provider_count});
  }
  table.print("  ");
}

void print_dirty_pages(const Explanation& explanation, const Totals& totals) {
  const uint64_t page = explanation.page_size;
  const uint64_t dirty = totals.dirty_pages.size();
  if (dirty == 0) return;
  print("\nThey dirty ", styled(counted(dirty, "page"), Style::bold), ": ", size_text(dirty * page),
        " that processes cannot share.");
  if (const auto& relro = explanation.relro) {
    // Only a page that ends inside it can be sealed.
    const uint64_t sealed =
        totals.dirty_pages_of({align_down(relro->address, page),
                               align_down(relro->address + relro->size, page) - align_down(relro->address, page)});
    if (sealed != 0) print(" RELRO then makes ", sealed, " read-only.");
  }
  print("\n");
}

void print_link_counts(const Explanation& explanation) {
  const explain::ObjectLink& link = *explanation.link;
  print("\nThe link makes ", counted(link.stubs.size(), "stub"), " and ", counted(link.slots.size(), "GOT slot"),
        ", and leaves ", counted(explanation.rows.size() - link.patches.size(), "relocation"), " to the loader.\n");
}

void print_missing(const Explanation& explanation) {
  std::string names;
  size_t count = 0;
  for (const explain::Library& library : explanation.libraries) {
    if (library.is_missing && ++count <= most_missing) append(names, count == 1 ? "" : ", ", Untrusted{library.name});
  }
  if (count > most_missing) append(names, " and ", count - most_missing, " more");
  if (count != 0) print(styled("Missing", Style::red), ": ", names, ". `dlgraft deps` says why.\n");
}

}  // namespace

void print_heading(const Explanation& explanation) {
  const std::string kind = explanation.kind == "library" ? ""
                           : explanation.kind == "archive"
                               ? concat(" archive of ", counted(explanation.link->member_count, "object"))
                               : concat(" ", explanation.kind);
  print(styled(printable(explanation.libraries.front().path), Style::bold), ": ", explanation.format, kind, ", ",
        explanation.architecture, explanation.other_system.empty() ? "" : " and ", explanation.other_system,
        ", as if loaded at ", Hex{explanation.base.value}, "\n");
  for (const std::string& note : explanation.notes) print(styled(printable(note), Style::yellow), "\n");
}

void print_summary(const Explanation& explanation) {
  const Totals totals(explanation);
  print_mappings(explanation, totals);
  print_bias(explanation);
  print_counts(explanation, totals);
  explanation.link ? print_link_counts(explanation) : print_dirty_pages(explanation, totals);
  print_missing(explanation);
}

}  // namespace dlgraft::cli
