#include "inspect/explain/formulas.h"

#include "arch/architecture.h"
#include "base/demangle.h"
#include "base/function_ref.h"
#include "base/text.h"

namespace dlgraft::inspect::explain {
namespace {

using arch::RelocationKind;

struct Recipe {
  std::string_view job;
  std::string formula;
  std::string_view meaning;
  bool needs_run = false;
  bool is_tls = false;
};

Recipe recipe_for(const arch::RelocationType& type, SymbolUse use) {
  const std::string_view plus_addend = type.has_addend ? " + A" : "";
  // Without a symbol, S is the start of the image or of its TLS block.
  const std::string address = concat(use == SymbolUse::none       ? "B"
                                     : use == SymbolUse::indirect ? "call(S)"
                                                                  : "S",
                                     plus_addend);
  const std::string offset = use == SymbolUse::none ? "A" : "S + A";
  switch (type.kind) {
    case RelocationKind::relative:
      return {"relative", "B + A", "A pointer into the image itself. It needs only the load bias, and no lookup."};
    case RelocationKind::absolute:
      if (std::string_view(type.name).ends_with("_GLOB_DAT")) {
        return {"got", address, "A GOT slot. Code loads the symbol's address from it, and so needs no patching."};
      }
      return {"pointer", address, "A pointer to a symbol, which any library in scope may define."};
    case RelocationKind::jump_slot:
      return {"plt", address, "The GOT slot through which a PLT stub jumps to the function."};
    case RelocationKind::pc_relative:
      return {"distance", address + " - P", "The distance to a symbol, as in code that was built without -fPIC."};
    case RelocationKind::size:
      return {"size", "Z + A", "The size of the symbol, as its provider defines it."};
    case RelocationKind::irelative:
      return {"ifunc", "call(B + A)", "An IFUNC. The loader calls the resolver, and stores the function that it picks.",
              true};
    case RelocationKind::tls_module:
      return {"tls_module", "module_id(L)",
              "The first word of __tls_get_addr's argument: the id of the library that holds the variable.", true,
              true};
    case RelocationKind::tls_offset:
      return {"tls_offset", offset,
              "The second word of __tls_get_addr's argument: the variable's offset in its library's TLS block.", false,
              true};
    case RelocationKind::tls_static:
      return {"tls_static", "tp_offset(L) + " + offset,
              "Initial-exec TLS: the variable's distance from the thread pointer, which is the same in every thread.",
              true, true};
    case RelocationKind::tls_descriptor:
      return {
          "tls_descriptor", "descriptor(L, " + offset + ")",
          "A TLS descriptor: a function and its argument. Code calls it for the variable's distance from the thread "
          "pointer.",
          true, true};
    case RelocationKind::copy:
      return {"copy", "memcpy(P, S, Z)",
              "A copy relocation. The program's code has a fixed place for a library's variable, so the loader copies "
              "the first value there, and every library binds to the copy.",
              true};
    case RelocationKind::none:
      break;
  }
  return {"none", "", "An empty entry. It writes nothing."};
}

Status status_for(SymbolUse use, bool needs_run) {
  if (use == SymbolUse::unresolved) return Status::unresolved;
  if (needs_run || use == SymbolUse::indirect || use == SymbolUse::built_in) return Status::at_run_time;
  return use == SymbolUse::absent ? Status::absent : Status::written;
}

std::string_view remark_on(SymbolUse use) {
  if (use == SymbolUse::absent) return " The symbol is weak and nothing defines it, so S is zero.";
  if (use == SymbolUse::indirect) return " The symbol is an IFUNC: S is a resolver, which picks the function.";
  if (use == SymbolUse::built_in) return " dlgraft provides this symbol itself.";
  return "";
}

// Each word, and each character between them.
void for_each_piece(std::string_view formula, FunctionRef<void(std::string_view)> visit) {
  while (!formula.empty()) {
    const size_t size = std::clamp<size_t>(formula.find_first_of(" (),"), 1, formula.size());
    visit(formula.substr(0, size));
    formula.remove_prefix(size);
  }
}

}  // namespace

Rule elf_rule(const arch::RelocationType& type, std::string_view table, SymbolUse use) {
  if (type.kind == RelocationKind::size && use == SymbolUse::indirect) use = SymbolUse::known;
  Recipe recipe = recipe_for(type, use);
  return {.type = std::string(type.name),
          .table = table,
          .job = recipe.job,
          .formula = std::move(recipe.formula),
          .meaning = concat(recipe.meaning, remark_on(use)),
          .width = type.width,
          .status = type.kind == RelocationKind::none ? Status::ignored : status_for(use, recipe.needs_run),
          .is_tls = recipe.is_tls};
}

Rule base_relocation_rule(std::string_view type, uint8_t width) {
  return {
      .type = std::string(type),
      .table = "base relocations",
      .job = "relative",
      .formula = "A + B",
      .meaning = "A pointer into the image itself. The place holds A, which is right if the image lies at ImageBase.",
      .width = width};
}

Rule import_rule(bool is_delayed, SymbolUse use) {
  const std::string_view meaning =
      is_delayed ? "A delayed import. The DLL's own helper fills the slot at the first call."
                 : "A slot of the import address table, through which code reaches another DLL's export.";
  return {.type = is_delayed ? "DELAY_IMPORT" : "IMPORT",
          .table = is_delayed ? "delayed imports" : "imports",
          .job = is_delayed ? "delayed_import" : "import",
          .formula = is_delayed ? "at_first_call(S)" : "S",
          .meaning = concat(meaning, remark_on(use)),
          .width = sizeof(uint64_t),
          .status = status_for(use, is_delayed)};
}

std::string_view bias_meaning(const Explanation& explanation) {
  if (!explanation.image_base)
    return "B is how far the image lies from where it was linked. Add it to any linked address.";
  return "A DLL's places are RVAs: add the base to them, not B. B is for its pointers, which assume ImageBase.";
}

std::string spot_text(Spot spot, bool demangles) {
  if (spot.label == nullptr) return {};
  const std::string name = demangles ? demangle(spot.label->name) : spot.label->name;
  return spot.offset == 0 ? name : concat(name, "+", Hex{spot.offset});
}

std::string signed_hex(uint64_t word) {
  return static_cast<int64_t>(word) < 0 ? concat("-", Hex{-word}) : concat(Hex{word});
}

std::string hex_bytes(Bytes bytes, std::string_view separator) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const char byte : bytes.as_text()) {
    if (!text.empty()) text += separator;
    text += {digits[byte >> 4 & 15], digits[byte & 15]};
  }
  return text;
}

std::vector<Term> terms_of(const Rule& rule) {
  constexpr Term usual[] = {
      {"S", "the symbol's value"}, {"A", "the addend"},   {"B", "the load bias"},         {"P", "the place"},
      {"Z", "the symbol's size"},  {"L", "the provider"}, {"GOT", "the start of the GOT"}};
  std::vector<Term> terms;
  for_each_piece(rule.formula, [&](std::string_view piece) {
    const Term* term = piece == rule.base.letter ? &rule.base : std::ranges::find(usual, piece, &Term::letter);
    if (term != std::end(usual)) terms.push_back(*term);
  });
  return terms;
}

std::string value_text(const Explanation& explanation, const Row& row) {
  return explanation.patch_of(row) != nullptr ? signed_hex(row.value) : concat(Hex{row.value});
}

std::string working_of(const Explanation& explanation, const Row& row) {
  const Reference& reference = explanation.reference_of(row);
  const Rule& rule = explanation.rule_of(row);
  std::string text;
  const auto add_signed = [&](uint64_t word) {
    if (static_cast<int64_t>(word) < 0 && text.ends_with("+ ")) {
      text[text.size() - 2] = '-';
      append(text, Hex{-word});
    } else {
      text += signed_hex(word);
    }
  };
  for_each_piece(rule.formula, [&](std::string_view piece) {
    if (piece == rule.base.letter) {
      text += is_known(rule.status) ? concat(Hex{explanation.patch_of(row)->base})
              : piece == "T"        ? concat("tp_offset(", reference.name, ")")
                                    : "&" + reference.name;
    } else if (piece == "S") {
      text += reference.value ? concat(Hex{*reference.value}) : "&" + reference.name;
    } else if (piece == "A" || piece == "B") {
      add_signed(piece == "A" ? static_cast<uint64_t>(row.addend) : explanation.bias);
    } else if (piece == "P" || piece == "GOT") {
      append(text, Hex{explanation.address_of(piece == "P" ? row.place : explanation.link->got).value});
    } else if (piece == "Z") {
      append(text, Hex{reference.size});
    } else if (piece == "L") {
      text += reference.provider == no_index ? "?" : explanation.libraries[reference.provider].name;
    } else {
      text += piece;
    }
  });
  return text;
}

}  // namespace dlgraft::inspect::explain
