// Which definition each global name has, by a static linker's rules.
#include "elf/limits.h"
#include "link/lookalikes.h"
#include "objects/steps.h"

namespace dlgraft::objects {
namespace {

using Kind = Symbol::Kind;

// A stronger definition replaces a weaker one.
enum class Strength : uint8_t { undefined, weak, common, strong };

Strength strength_of(const Symbol& symbol) {
  if (symbol.kind == Kind::undefined) return Strength::undefined;
  if (symbol.kind == Kind::common) return Strength::common;
  return symbol.binding == elf::stb_weak || symbol.binding == elf::stb_gnu_unique ? Strength::weak : Strength::strong;
}

// The most restrictive visibility wins. After STV_DEFAULT, they are numbered from the most restrictive.
uint8_t narrower_visibility(uint8_t one, uint8_t other) {
  const auto width = [](uint8_t st_other) { return (st_other - 1U) & 3U; };
  return (width(one) < width(other) ? one : other) & 3U;
}

Error duplicate(const Symbol& first, const Symbol& second) {
  return bad_image(link::readable_symbol(first.name), " is defined twice",
                   first.member->name.empty() ? ""
                                              : concat(", in its members ", Untrusted{first.member->name}, " and ",
                                                       Untrusted{second.member->name}),
                   "; remove one definition, or make it static or weak");
}

Result<void> merge(Symbol& known, const Symbol& symbol) {
  const uint8_t visibility = narrower_visibility(known.other, symbol.other);
  const Strength strength = strength_of(symbol);
  if (strength > strength_of(known)) {
    known = symbol;
  } else if (strength == Strength::strong) {
    // .symver gives one definition a second name, which without its version is the first.
    if (known.section != symbol.section || known.value != symbol.value) return duplicate(known, symbol);
  } else if (strength == Strength::common && known.kind == Kind::common) {
    known.is_large &= symbol.is_large;
    known.size = std::max(known.size, symbol.size);
    known.value = std::max(known.value, symbol.value);
  } else if (known.is_import() && symbol.binding != elf::stb_weak) {
    known.binding = elf::stb_global;
  }
  known.other = static_cast<uint8_t>((known.other & ~3U) | visibility);
  return {};
}

void define(Symbol& symbol, Section& section, uint64_t offset) {
  symbol.kind = Kind::in_section;
  symbol.section = &section;
  symbol.value = offset;
}

Result<void> give_room(Link& link, Symbol& common) {
  Section& section = link.made(common.type == elf::stt_tls ? Part::tbss
                               : common.is_large           ? Part::large_bss
                                                           : Part::bss);
  section.alignment = std::max(section.alignment, common.value);
  define(common, section, align_up(section.size, common.value));
  if (common.type != elf::stt_tls) common.type = elf::stt_object;
  section.size = common.value + common.size;
  if (section.size <= elf::max_mapped_size) return {};
  return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "its common symbols take more than ", elf::max_mapped_size, " bytes");
}

// What a linker defines belongs to no member, and is not exported.
void provide(Symbol& symbol, Section& section, uint64_t offset) {
  define(symbol, section, offset);
  symbol.member = nullptr;
  symbol.other = elf::stv_hidden;
}

void provide_section_bounds(Link& link, Section& section) {
  if (Symbol* start = find_undefined(link, arena::concat("__start_", section.name))) provide(*start, section, 0);
  // Each further section of the name moves the end on.
  const auto stop = link.globals.find(Name(arena::concat("__stop_", section.name)));
  if (stop != link.globals.end() && (stop->second.is_import() || stop->second.member == nullptr))
    provide(stop->second, section, section.size);
}

// Sections of one name must lie together, even if some members have constants in it and others variables.
void gather_named_sections(Link& link) {
  arena::Map<Name, Index> parts;
  for (const bool has_seen_all : {false, true}) {
    for (Member& member : link.members) {
      for (Section& section : member.sections) {
        if (!section.keeps_name || !is_loaded(section.part)) continue;
        Index& shared = parts[Name(section.name)];
        const auto own = static_cast<Index>(section.part);
        // It takes no room in the file only if all of them are zeros.
        shared = shared == 0 || shared == own ? own : std::min(std::max(shared, own), static_cast<Index>(Part::data));
        if (has_seen_all) section.part = static_cast<Part>(shared);
        if (has_seen_all) provide_section_bounds(link, section);
      }
    }
  }
}

}  // namespace

Symbol* find_undefined(Link& link, std::string_view name) {
  const auto found = link.globals.find(Name(name));
  return found != link.globals.end() && found->second.is_import() ? &found->second : nullptr;
}

Result<void> add_symbols(Link& link, Member& member) {
  for (const Group& group : member.groups) {
    if (link.group_counts[Name(group.signature)]++ == 0) continue;
    for (Section* section : group.sections) {
      section->is_duplicate = section->part != Part::none;
      section->part = Part::none;
    }
  }
  for (Section& section : member.sections) {
    if (section.part == Part::debug && !link.options.is_for_debugger) section.part = Part::none;
  }
  for (Symbol& symbol : member.symbols) {
    symbol.meaning = &symbol;
    if (symbol.binding == elf::stb_local) continue;
    Symbol offered = symbol;
    if (symbol.kind == Kind::in_section && symbol.section->is_duplicate) offered.kind = Kind::undefined;
    // The image has no versions of its own, so NAME@@VERSION defines NAME.
    offered.name = symbol.name.substr(0, symbol.name.find("@@"));
    const auto [entry, is_new] = link.globals.try_emplace(Name(offered.name), offered);
    symbol.meaning = &entry->second;
    if (!is_new) DLGRAFT_TRY(merge(entry->second, offered));
  }
  return {};
}

Result<void> finish_symbols(Link& link) {
  struct Provided {
    char name[22];
    Part part;
  };
  static constexpr Provided provided[] = {{"_GLOBAL_OFFSET_TABLE_", Part::got},
                                          {"_TLS_MODULE_BASE_", Part::tdata},
                                          {"_DYNAMIC", Part::dynamic},
                                          {"__ehdr_start", Part::headers},
                                          {"etext", Part::stubs},
                                          {"_etext", Part::stubs},
                                          {"__etext", Part::stubs},
                                          {"edata", Part::bss},
                                          {"_edata", Part::bss},
                                          {"__bss_start", Part::bss},
                                          {"_end", Part::large_bss}};
  for (const auto& [name, part] : provided) {
    if (Symbol* symbol = find_undefined(link, name)) provide(*symbol, link.made(part), 0);
  }
  gather_named_sections(link);
  for (auto& [name, symbol] : link.globals) {
    if (symbol.kind == Kind::common) DLGRAFT_TRY(give_room(link, symbol));
    const unsigned visibility = symbol.other & 3U;
    const bool is_visible = visibility == elf::stv_default || visibility == elf::stv_protected;
    if (symbol.is_import() && !is_visible && symbol.binding == elf::stb_weak && !symbol.is_tls()) {
      symbol.kind = Kind::absolute;
      symbol.value = 0;
    }
    const bool has_address = symbol.is_in_image() ? is_loaded(symbol.section->part) : symbol.kind == Kind::absolute;
    if (has_address && is_visible && symbol.name.find('@') == std::string_view::npos) link.exports.push_back(&symbol);
  }
  return {};
}

}  // namespace dlgraft::objects
