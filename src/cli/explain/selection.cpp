#include "cli/explain/selection.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/demangle.h"

namespace dlgraft::cli {
namespace {

class Filter {
 public:
  Filter(const Arguments& arguments, std::string_view option) : patterns_(arguments.values(option)) {}

  bool is_off() const { return patterns_.empty(); }

  // A C++ name is full of * and [], so a pattern also stands for itself.
  bool passes(std::string_view name, int flags = 0) const {
    return is_off() || std::ranges::any_of(patterns_, [&](const std::string& pattern) {
             return pattern == name || fnmatch(pattern.c_str(), std::string(name).c_str(), flags) == 0;
           });
  }

  bool passes_symbol(const explain::Reference& symbol) const {
    if (is_off() || symbol.name.empty()) return is_off();
    return passes(symbol.name) || passes(demangle(symbol.name)) ||
           (!symbol.version.empty() && passes(concat(symbol.name, "@", symbol.version)));
  }

  // In any case, and without as many of its first words as the user likes: jump_slot is R_X86_64_JUMP_SLOT.
  bool passes_type(std::string_view type) const {
    for (; !type.empty(); take_field(type, "_")) {
      if (passes(type, FNM_CASEFOLD)) return true;
    }
    return false;
  }

 private:
  std::vector<std::string> patterns_;
};

}  // namespace

bool has_filters(const Arguments& arguments) {
  return arguments.has("--symbol") || arguments.has("--type") || arguments.has("--section") ||
         arguments.has("--provider") || arguments.has("--member");
}

std::vector<const explain::Row*> select_rows(const explain::Explanation& explanation, const Arguments& arguments) {
  const Filter symbols(arguments, "--symbol");
  const Filter types(arguments, "--type");
  const Filter sections(arguments, "--section");
  const Filter providers(arguments, "--provider");
  const Filter members(arguments, "--member");
  std::vector<bool> rule_passes;
  std::vector<bool> provider_passes;
  std::vector<bool> reference_passes;
  for (const explain::Rule& rule : explanation.rules) {
    rule_passes.push_back(types.passes_type(rule.type) || (rule.is_tls && types.passes_type("TLS")));
  }
  for (const explain::Reference& reference : explanation.references) {
    reference_passes.push_back(symbols.passes_symbol(reference));
    provider_passes.push_back(providers.passes(explanation.provider_name_of(reference)));
  }
  std::vector<const explain::Row*> rows;
  for (const explain::Row& row : explanation.rows) {
    // An object names its private functions and variables only by their sections.
    const auto passes_target = [&] {
      const explain::Label* target = explanation.patch_of(row) != nullptr ? explanation.target_of(row).label : nullptr;
      return target != nullptr && target->is_symbol && symbols.passes_symbol({.name = target->name});
    };
    if (rule_passes[row.rule] && provider_passes[row.reference] && sections.passes(explanation.section_name_of(row)) &&
        members.passes(explanation.member_of(row)) && (reference_passes[row.reference] || passes_target())) {
      rows.push_back(&row);
    }
  }
  return rows;
}

LinkSelection select_link(const explain::Explanation& explanation, std::span<const explain::Row* const> rows) {
  const explain::ObjectLink& link = *explanation.link;
  const bool is_whole = rows.size() == explanation.rows.size();
  std::vector<bool> has_row(explanation.rows.size());
  std::vector<bool> has_slot(link.slots.size(), is_whole);
  for (const explain::Row* row : rows) {
    has_row[explanation.index_of(*row)] = true;
    const explain::Patch* patch = explanation.patch_of(*row);
    if (patch != nullptr && patch->slot != explain::no_index) has_slot[patch->slot] = true;
  }
  LinkSelection selection;
  for (size_t index = 0; index < link.slots.size(); ++index) {
    const explain::GotSlot& slot = link.slots[index];
    if (std::ranges::any_of(slot.rows, [&](explain::Index row) { return has_row[row]; })) has_slot[index] = true;
    if (!has_slot[index]) continue;
    selection.slots.push_back(&slot);
    for (const explain::Index row : slot.rows) has_row[row] = true;
  }
  for (const explain::Stub& stub : link.stubs) {
    if (has_slot[stub.slot]) selection.stubs.push_back(&stub);
  }
  for (const explain::Row& row : explanation.rows) {
    if (!has_row[explanation.index_of(row)]) continue;
    (explanation.patch_of(row) != nullptr ? selection.own_rows : selection.load_rows).push_back(&row);
  }
  return selection;
}

}  // namespace dlgraft::cli
