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
         arguments.has("--provider");
}

std::vector<const explain::Row*> select_rows(const explain::Explanation& explanation, const Arguments& arguments) {
  const Filter symbols(arguments, "--symbol");
  const Filter types(arguments, "--type");
  const Filter sections(arguments, "--section");
  const Filter providers(arguments, "--provider");
  std::vector<bool> rule_passes;
  std::vector<bool> reference_passes;
  for (const explain::Rule& rule : explanation.rules) {
    rule_passes.push_back(types.passes_type(rule.type) || (rule.is_tls && types.passes_type("TLS")));
  }
  for (const explain::Reference& reference : explanation.references) {
    reference_passes.push_back(symbols.passes_symbol(reference) &&
                               providers.passes(explanation.provider_name_of(reference)));
  }
  std::vector<const explain::Row*> rows;
  for (const explain::Row& row : explanation.rows) {
    if (rule_passes[row.rule] && reference_passes[row.reference] && sections.passes(explanation.section_name_of(row))) {
      rows.push_back(&row);
    }
  }
  return rows;
}

}  // namespace dlgraft::cli
