// Decides for each relocation when it can be applied, and through which slot or stub. Nothing is relaxed: each
// instruction stays the one that the compiler wrote.
#include <tuple>

#include "objects/steps.h"

namespace dlgraft::objects {
namespace {

using arch::Operand;
using Timing = Relocation::Timing;

class Planner {
 public:
  explicit Planner(Link& link) : link_(link) {}

  Result<void> plan(const Section& section) {
    for (uint64_t at = 0; const auto entry = section.relocations.read<elf::Rela>(at); at += sizeof *entry) {
      auto outcome = add(section, *entry);
      // A bad relocation in debug information is no error, since the verdict must not depend on whether that is kept.
      if (!outcome && is_loaded(section.part)) return about(*section.member, outcome.take_error());
    }
    return {};
  }

  Index stub_for(Symbol& symbol) {
    if (symbol.stub == no_index) {
      symbol.stub = static_cast<Index>(link_.stubs.size());
      link_.stubs.push_back({&symbol, slot_for(Operand::callee, &symbol, 0)});
      link_.made(Part::stubs).size += link_.code->stub_size;
    }
    return symbol.stub;
  }

 private:
  Result<void> add(const Section& section, const elf::Rela& entry) {
    const arch::ObjectRelocationType* const type = link_.code->type(elf::r_type(entry.r_info));
    if (type == nullptr) {
      return fail(DLGRAFT_ERROR_UNSUPPORTED, "the relocation at ", Untrusted{section.name}, "+", Hex{entry.r_offset},
                  " has type ", elf::r_type(entry.r_info), ", which is not known for ", link_.architecture->name);
    }
    const std::span symbols = section.member->symbols;
    const bool is_whole_entry = entry.r_offset % sizeof(uint64_t) == 0 && type->width() == sizeof(uint64_t);
    if (elf::r_sym(entry.r_info) >= symbols.size() || !fits(entry.r_offset, type->width(), section.size) ||
        is_zero_filled(section.part) || (section.is_reversed && !is_whole_entry)) {
      return bad_image("the relocation at ", Untrusted{section.name}, "+", Hex{entry.r_offset},
                       " lies outside its section, or names no symbol");
    }
    Relocation relocation{&section, symbols[elf::r_sym(entry.r_info)].meaning, type, entry.r_offset, entry.r_addend};
    const Symbol& symbol = *relocation.symbol;
    if (type->operand == Operand::none || section.is_duplicate) {
      relocation.timing = Timing::never;
    } else if (section.part == Part::debug) {
      const bool is_plain = type->operand == Operand::symbol || type->operand == Operand::tls_offset;
      if (!is_plain || !symbol.is_in_image()) relocation.timing = Timing::never;
    } else if (symbol.kind == Symbol::Kind::in_section && !is_loaded(symbol.section->part)) {
      // These tables are outside the groups of the functions that they describe.
      if (section.part != Part::eh_frame && !section.name.starts_with(".gcc_except_table") && !section.keeps_name &&
          section.name != ".sframe") {
        return bad_image(describe(link_, relocation), " refers to a section that is not loaded",
                         symbol.section->is_duplicate ? ", since an earlier member has its COMDAT group" : "");
      }
      relocation.timing = Timing::never;
    } else {
      DLGRAFT_TRY(check(relocation));
      choose_way(relocation);
    }
    if (relocation.timing == Timing::deferred) defer(relocation);
    link_.relocations.push_back(relocation);
    return {};
  }

  Result<void> check(const Relocation& relocation) const {
    const Operand operand = relocation.type->operand;
    const Symbol& symbol = *relocation.symbol;
    if (symbol.is_import() && (operand == Operand::size || operand == Operand::tls_offset)) {
      return fail(DLGRAFT_ERROR_UNSUPPORTED, describe(link_, relocation),
                  " needs a definition in the objects themselves; compile them with -fPIC, and no -ftls-model");
    }
    const bool is_any_symbol_apt = symbol.is_import() || operand == Operand::size || operand == Operand::got;
    if (!is_any_symbol_apt && arch::is_about_tls(operand) != (symbol.is_in_image() && symbol.is_tls()))
      return bad_image(describe(link_, relocation), " mixes thread-local and ordinary data");
    return {};
  }

  void choose_way(Relocation& relocation) {
    const arch::ObjectRelocationType& type = *relocation.type;
    Symbol& symbol = *relocation.symbol;
    const bool is_own = symbol.is_in_image();
    if (!std::exchange(symbol.is_used, true) && symbol.is_import()) link_.imports.push_back(&symbol);
    if (symbol.is_ifunc()) stub_for(symbol);

    if (arch::is_slot(type.operand)) {
      relocation.slot = type.operand == Operand::tls_module_slot
                            ? slot_for(type.operand, nullptr, 0)
                            : slot_for(type.operand, &symbol, has_addend_in_slot(link_, type) ? relocation.addend : 0);
    } else if (!is_own && (type.operand == Operand::callee || is_old_style_call(relocation))) {
      stub_for(symbol);
      relocation.uses_stub = true;
    } else if (type.operand == Operand::symbol && type.origin == arch::Origin::zero &&
               type.width() == sizeof(uint64_t) && is_writable(relocation.section->part)) {
      if (symbol.kind != Symbol::Kind::absolute) relocation.timing = Timing::loader;
      return;
    } else if (type.operand == Operand::tls_static || (type.operand == Operand::symbol && symbol.is_import())) {
      const bool is_tls = type.operand == Operand::tls_static;
      relocation.slot = slot_for(is_tls ? Operand::tls_static_slot : Operand::address_slot, &symbol, 0);
      relocation.timing = Timing::deferred;
    }
    symbol.is_reached_directly |= !arch::is_slot(type.operand);

    // The image moves by whole pages, so distances within it stay the same, and so do offsets in a page.
    const bool is_number = type.operand == Operand::size || type.operand == Operand::tls_offset ||
                           (type.operand == Operand::symbol && !is_own && !relocation.uses_stub);
    const bool is_offset_in_page = type.high_bit < 12 && type.range_bits == 0;
    if (type.origin == arch::Origin::zero ? !is_number && !is_offset_in_page : is_number)
      relocation.timing = Timing::deferred;
  }

  bool is_old_style_call(const Relocation& relocation) const {
    const Bytes contents = relocation.section->contents;
    return link_.code->is_branch != nullptr && is_pc_relative_operand(relocation) && !contents.empty() &&
           link_.code->is_branch({contents.data(), relocation.offset});
  }

  void defer(const Relocation& relocation) {
    link_.deferred.push_back(static_cast<Index>(link_.relocations.size()));
    if (is_pc_relative_operand(relocation)) link_.made(Part::detours).size += link_.code->detour_size;
  }

  Index slot_for(Operand kind, Symbol* symbol, int64_t addend) {
    const auto [entry, is_new] = slots_.try_emplace({address_of(symbol).value, kind, addend}, link_.slots.size());
    if (is_new) {
      Section& got = link_.made(Part::got);
      link_.slots.push_back({kind, symbol, addend, got.size});
      got.size += (kind >= Operand::tls_index_slot ? 2 : 1) * sizeof(uint64_t);
    }
    return entry->second;
  }

  Link& link_;
  arena::Map<std::tuple<uint64_t, Operand, int64_t>, Index> slots_;
};

// A variable and the guard of its initialisation must both be shared with other libraries, or neither.
void tie_guards_to_variables(Link& link) {
  constexpr std::string_view guard_prefix = "_ZGV";
  for (Symbol* guard : link.exports) {
    if (guard->binding != elf::stb_gnu_unique || !guard->name.starts_with(guard_prefix)) continue;
    const auto variable = link.globals.find(Name(arena::concat("_Z", guard->name.substr(guard_prefix.size()))));
    if (variable != link.globals.end())
      guard->is_reached_directly = variable->second.is_reached_directly |= guard->is_reached_directly;
  }
}

}  // namespace

Result<void> plan_relocations(Link& link) {
  // Only a report has a use for the relocations of what is left out.
  const auto is_planned = [&](const Section& section) {
    return section.part != Part::none || (section.is_duplicate && link.options.is_for_debugger);
  };
  uint64_t count = 0;
  for (const Member& member : link.members) {
    for (const Section& section : member.sections) count += is_planned(section) ? section.relocations.size() : 0;
  }
  link.relocations.reserve(count / sizeof(elf::Rela));
  link.made(Part::stubs).alignment = link.made(Part::got).alignment = 16;

  Planner planner(link);
  for (const Member& member : link.members) {
    for (const Section& section : member.sections) {
      if (is_planned(section)) DLGRAFT_TRY(planner.plan(section));
    }
  }
  for (Symbol* symbol : link.exports) {
    if (symbol->is_ifunc()) planner.stub_for(*symbol);
  }
  tie_guards_to_variables(link);
  return {};
}

}  // namespace dlgraft::objects
