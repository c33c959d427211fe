#include "inspect/explain/explanation.h"

#include <algorithm>

namespace dlgraft::inspect::explain {
namespace {

// A symbol without a size, as assembly leaves them, names its first byte.
const Label* find(const std::vector<Label>& labels, LinkAddress address) {
  const auto after = std::ranges::upper_bound(labels, address, {}, &Label::address);
  if (after == labels.begin()) return nullptr;
  const Label& label = *std::prev(after);
  return label.holds(address) || label.address == address ? &label : nullptr;
}

Spot spot_in(const Label* label, LinkAddress address) {
  return {label, label != nullptr ? address - label->address : 0};
}

}  // namespace

std::string_view name_of(Status status) {
  constexpr std::string_view names[] = {"written", "absent", "at_run_time", "unresolved", "ignored"};
  return names[static_cast<size_t>(status)];
}

std::string_view name_of(Area area) {
  constexpr std::string_view names[] = {"load", "code", "data", "unwind", "debug", "left_out"};
  return names[static_cast<size_t>(area)];
}

std::optional<uint64_t> Explanation::value_of(const Row& row) const {
  return is_known(rule_of(row).status) ? std::optional(row.value) : std::nullopt;
}

std::optional<uint64_t> Explanation::contents_of(const Row& row) const {
  return patch_of(row) != nullptr && value_of(row) ? patch_of(row)->after : value_of(row);
}

std::string_view Explanation::section_name_of(const Row& row) const {
  if (const Patch* patch = patch_of(row)) return link->sections[patch->section].name;
  return row.section == no_index ? std::string_view() : std::string_view(sections[row.section].name);
}

std::string_view Explanation::member_of(const Row& row) const {
  return patch_of(row) != nullptr ? link->sections[patch_of(row)->section].member : std::string_view();
}

const Label* Explanation::symbol_at(LinkAddress address) const { return find(symbols, address); }

const Label* Explanation::label_at(LinkAddress address) const {
  const Label* symbol = symbol_at(address);
  return symbol != nullptr ? symbol : find(sections, address);
}

Spot Explanation::spot_at(LinkAddress address) const { return spot_in(label_at(address), address); }

Spot Explanation::target_of(const Row& row) const {
  if (row.target) return spot_at(*row.target);
  if (!rule_of(row).is_tls || (row.reference != 0 && !reference_of(row).is_anonymous)) return {};
  static const Label whole_block{{}, "TLS block"};
  const LinkAddress offset(row.tls_offset.value_or(0));
  const Label* variable = row.tls_offset ? find(tls_symbols, offset) : nullptr;
  return spot_in(variable != nullptr ? variable : &whole_block, offset);
}

std::string_view Explanation::provider_name_of(const Reference& reference) const {
  if (reference.provider != no_index) return libraries[reference.provider].name;
  if (reference.is_unsought) return "(not sought)";
  return reference.is_absent ? "(weak, absent)" : "(unresolved)";
}

void Explanation::index_labels() {
  // Of several at one address the largest comes last, where find() looks.
  const auto key = [](const Label& label) { return std::pair(label.address, label.size); };
  std::ranges::stable_sort(sections, {}, key);
  for (std::vector<Label>* labels : {&symbols, &tls_symbols}) {
    std::ranges::stable_sort(*labels, {}, key);
    for (Label& label : *labels) label.is_symbol = true;
  }
  for (Row& row : rows) {
    const Label* section = rule_of(row).has_place() ? find(sections, row.place) : nullptr;
    row.section = section == nullptr ? no_index : static_cast<Index>(section - sections.data());
  }
}

}  // namespace dlgraft::inspect::explain
