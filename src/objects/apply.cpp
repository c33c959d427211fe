// Works relocations out and writes them: most at once, and the deferred ones into the loaded image.
#include "objects/link.h"
#include "objects/report.h"
#include "objects/steps.h"

namespace dlgraft::objects {
namespace {

using arch::Operand;
using arch::Origin;

uint64_t load_word(const std::byte* place, size_t width) {
  uint64_t value = 0;
  std::memcpy(&value, place, width);
  return value;
}

bool can_hold(const arch::ObjectRelocationType& type, uint64_t X) {
  return type.is_in_range(X) && X % type.scale() == 0;
}

void store(const arch::ObjectRelocationType& type, std::byte* place, uint64_t X) {
  const uint64_t contents = type.with_value(load_word(place, type.width()), X);
  std::memcpy(place, &contents, type.width());
}

std::string signed_hex(int64_t value) {
  return concat(value < 0 ? "-" : "", Hex{value < 0 ? -static_cast<uint64_t>(value) : static_cast<uint64_t>(value)});
}

std::string_view remedy_for(const Relocation& relocation) {
  const arch::ObjectRelocationType& type = *relocation.type;
  if (type.operand == Operand::tls_static) return "compile it with -fPIC, which leaves the offset to the loader";
  if (relocation.timing == Relocation::Timing::deferred) return "compile it with -fPIC, which reaches any address";
  if (arch::is_slot(type.operand) && type.origin >= Origin::got) return "compile it with -fPIC in place of -fpic";
  if (type.operand == Operand::callee) return "move the two closer, or split the archive";
  return "compile it with a larger -mcmodel, or split the archive";
}

[[gnu::cold]] Error overflow(const Link& link, const Relocation& relocation, uint64_t X) {
  const arch::ObjectRelocationType& type = *relocation.type;
  std::string text = describe(link, relocation);
  if (type.is_in_range(X)) {
    append(text, " needs a multiple of ", type.scale(), ", and has ", Hex{X}, "; align the symbol as its type demands");
  } else {
    append(text, " overflows: ", type.origin == Origin::zero ? "the value is " : "the distance is ",
           signed_hex(static_cast<int64_t>(X)), ", and the field reaches from ", signed_hex(type.least()), " to ",
           signed_hex(type.greatest()), "; ", remedy_for(relocation));
  }
  return about(*relocation.section->member, fail(DLGRAFT_ERROR_UNSUPPORTED, text));
}

uint64_t base_of(const Link& link, const Relocation& relocation, arch::Bias bias, const std::byte* memory) {
  const Symbol& symbol = *relocation.symbol;
  const Operand operand = relocation.type->operand;
  if (relocation.slot != no_index) {
    const LinkAddress slot = link.address_of(link.slots[relocation.slot]);
    return reads_slot(relocation) ? load_word(memory + slot.value, sizeof(uint64_t)) : (bias + slot).value;
  }
  if (relocation.uses_stub) return (bias + link.address_of_stub(symbol.stub)).value;
  if (operand == Operand::size) return symbol.size;
  if (operand == Operand::got) return (bias + link.made(Part::got).address).value;
  if (operand == Operand::tls_offset) return link.tls_offset_of(symbol);
  if (symbol.kind == Symbol::Kind::absolute) return symbol.value;
  // Debug information describes the file, and so an IFUNC's resolver.
  return relocation.section->part == Part::debug ? symbol.address().value : (bias + link.address_of(symbol)).value;
}

Result<void> apply(const Link& link, const Relocation& relocation) {
  const Section& section = *relocation.section;
  const uint64_t X = work_out(link, relocation, {}, nullptr).value;
  if (can_hold(*relocation.type, X)) {
    store(*relocation.type, link.contents_of(section) + section.offset_of(relocation.offset), X);
  } else if (is_loaded(section.part)) {
    return overflow(link, relocation, X);
  }
  return {};
}

// In these lists of ranges, two zeros for a function that was left out would read as the end.
void mark_as_dead(const Link& link, const Relocation& relocation) {
  const Section& section = *relocation.section;
  if (section.part == Part::debug && (section.name == ".debug_ranges" || section.name == ".debug_loc"))
    store(*relocation.type, link.contents_of(section) + relocation.offset, 1);
}

Result<void> write_stubs(Link& link) {
  const arch::Snippet snippet = link.code->stub();
  Section& section = link.made(Part::stubs);
  section.member = &link.members.back();
  section.name = ".plt";
  for (uint64_t start = 0; const Stub& stub : link.stubs) {
    std::memcpy(link.contents_of(section) + start, snippet.code.data(), snippet.size);
    for (const auto& field : std::span(snippet.relocations).first(snippet.relocation_count)) {
      DLGRAFT_TRY(apply(link, {&section, link.slots[stub.slot].symbol, link.code->type(field.type),
                               start + field.offset, field.addend, stub.slot}));
    }
    start += snippet.size;
  }
  return {};
}

// Detours are written in the order of their places, so each search for an instruction goes on from the last.
class DetourWriter {
 public:
  DetourWriter(const Link& link, std::byte* memory)
      : link_(link), memory_(memory), room_(link.made(Part::detours).address) {}

  // Gives where the instruction has gone.
  std::optional<LinkAddress> write(const Relocation& relocation, const Working& working) {
    if (link_.code->write_detour == nullptr || !is_pc_relative_operand(relocation)) return std::nullopt;
    const Section& section = *relocation.section;
    const LinkAddress start = std::max(section.address, searched_);
    if (relocation.place() < start || room_ - section.address > INT32_MAX / 2) return std::nullopt;
    const auto length = link_.code->write_detour({{memory_ + start.value, section.address + section.size - start},
                                                  relocation.place() - start,
                                                  working.base + static_cast<uint64_t>(working.addend),
                                                  memory_ + room_.value});
    searched_ = length ? start + *length : section.address + section.size;
    return length ? std::optional(std::exchange(room_, room_ + link_.code->detour_size)) : std::nullopt;
  }

 private:
  const Link& link_;
  std::byte* memory_;
  LinkAddress room_;
  LinkAddress searched_;
};

}  // namespace

Working work_out(const Link& link, const Relocation& relocation, arch::Bias bias, const std::byte* memory) {
  const arch::ObjectRelocationType& type = *relocation.type;
  Working working{base_of(link, relocation, bias, memory), relocation.addend};
  if (arch::is_slot(type.operand) && has_addend_in_slot(link, type)) working.addend = 0;
  uint64_t operand = working.base + static_cast<uint64_t>(working.addend);
  if (type.origin != Origin::zero)
    working.origin = (bias + (type.origin >= Origin::got ? link.made(Part::got).address : relocation.place())).value;
  if (type.origin == Origin::page || type.origin == Origin::got_page)
    working.origin = align_down(working.origin, arch::addressing_page);
  if (type.origin == Origin::page) operand = align_down(operand, arch::addressing_page);
  working.value = operand - working.origin;
  return working;
}

Result<void> write_sections(Link& link) {
  for (const Member& member : link.members) {
    for (const Section& section : member.sections) {
      if (section.part != Part::none && !section.contents.empty())
        std::memcpy(link.contents_of(section), section.contents.data(), section.contents.size());
    }
  }
  for (const Relocation& relocation : link.relocations) {
    if (relocation.timing == Relocation::Timing::link) DLGRAFT_TRY(apply(link, relocation));
    if (relocation.timing == Relocation::Timing::never) mark_as_dead(link, relocation);
  }
  SortKeys by_place;
  for (const Index index : link.deferred) by_place.emplace_back(link.relocations[index].place().value, index);
  sort(by_place);
  for (size_t at = 0; at < by_place.size(); ++at) link.deferred[at] = static_cast<Index>(by_place[at].second);
  return write_stubs(link);
}

Result<void> check_ifuncs_are_in_time(const Link& link, const link::Fixups& fixups) {
  SortKeys late_slots;
  for (const auto& [relocation, binding] : fixups) {
    if (binding.kind == link::Binding::Kind::indirect && !binding.definition.object->module.is_host())
      late_slots.emplace_back(relocation.place.value, 0);
  }
  sort(late_slots);
  for (const Index index : link.deferred) {
    const Relocation& relocation = link.relocations[index];
    if (reads_slot(relocation) &&
        std::ranges::binary_search(late_slots, link.address_of(link.slots[relocation.slot]).value, {},
                                   &SortKeys::value_type::first)) {
      return about(*relocation.section->member,
                   fail(DLGRAFT_ERROR_UNSUPPORTED, describe(link, relocation),
                        " needs the address of another library's IFUNC in an instruction; compile it with -fPIC"));
    }
  }
  return {};
}

Result<void> complete(const Link& link, const LoadedImage& image,
                      const FunctionRef<void(const Relocation&, LinkAddress detour)>* on_detour) {
  Result<void> outcome;
  DetourWriter detours(link, image.memory);
  for (const Index index : link.deferred) {
    const Relocation& relocation = link.relocations[index];
    if (reads_slot(relocation) && !image.is_filled(link.address_of(link.slots[relocation.slot]))) continue;
    const Working working = work_out(link, relocation, image.bias, image.memory);
    if (can_hold(*relocation.type, working.value)) {
      store(*relocation.type, image.memory + relocation.place().value, working.value);
    } else if (const auto detour = detours.write(relocation, working)) {
      if (on_detour != nullptr) (*on_detour)(relocation, *detour);
    } else if (outcome) {
      outcome = overflow(link, relocation, working.value);
    }
  }
  return outcome;
}

}  // namespace dlgraft::objects
