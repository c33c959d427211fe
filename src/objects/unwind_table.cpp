// Builds .eh_frame_hdr. .eh_frame is a list of records, each led by its length. An FDE, which describes one function,
// goes on with a nonzero pointer to its CIE, and then the function's address. The relocation of that address identifies
// the function, so the address need not be decoded.
#include "objects/steps.h"

namespace dlgraft::objects {
namespace {

struct UnwindTableHeader {
  uint8_t version = 1;
  uint8_t pointer_encoding = 0x1b;  // DW_EH_PE_pcrel | DW_EH_PE_sdata4
  uint8_t count_encoding = 0x03;    // DW_EH_PE_udata4
  uint8_t table_encoding = 0x3b;    // DW_EH_PE_datarel | DW_EH_PE_sdata4
  uint32_t eh_frame;
  uint32_t count;
};

constexpr uint64_t function_in_fde = 8;

// In order.
arena::Vector<uint64_t> fdes_in(Bytes section) {
  arena::Vector<uint64_t> offsets;
  for (uint64_t at = 0; const auto record = section.read<std::array<uint32_t, 2>>(at);) {
    const auto [length, cie] = *record;
    if (length != 0 && cie != 0) offsets.push_back(at);
    at += sizeof length + length;
  }
  return offsets;
}

// Visits the relocation of each FDE's function. The function's length follows that field, and is as wide.
void for_each_fde(const Link& link, FunctionRef<void(const Relocation&, Bytes length)> visit) {
  const Section* section = nullptr;
  arena::Vector<uint64_t> fdes;
  for (const Relocation& relocation : link.relocations) {
    if (relocation.section->part != Part::eh_frame) continue;
    if (std::exchange(section, relocation.section) != relocation.section) fdes = fdes_in(section->contents);
    const auto length = section->contents.slice(relocation.offset + relocation.type->width(), relocation.type->width());
    if (length && std::ranges::binary_search(fdes, relocation.offset - function_in_fde)) visit(relocation, *length);
  }
}

// An empty function has the address of the next, whose entry it would hide.
bool is_listed(const Relocation& function, Bytes length) {
  return function.timing != Relocation::Timing::never && function.symbol->is_in_image() &&
         length.as_text().find_first_not_of('\0') != std::string_view::npos;
}

}  // namespace

void size_unwind_table(Link& link) {
  Section& table = link.made(Part::eh_frame_hdr);
  table.size = sizeof(UnwindTableHeader);
  for_each_fde(link, [&](const Relocation& function, Bytes length) {
    if (is_listed(function, length)) table.size += 2 * sizeof(uint32_t);
  });
  Section& terminator = link.made(Part::eh_frame);
  terminator.size = terminator.alignment = table.alignment = sizeof(uint32_t);
  terminator.priority = last_priority;
}

void write_unwind_table(Link& link) {
  const Section& table = link.made(Part::eh_frame_hdr);
  const auto from_table = [&](uint64_t address) { return static_cast<uint32_t>(address - table.address.value); };
  const LinkAddress eh_frame = link.outputs[link.made(Part::eh_frame).output].address;
  SortKeys functions;
  const uint64_t room = (table.size - sizeof(UnwindTableHeader)) / (2 * sizeof(uint32_t));
  for_each_fde(link, [&](const Relocation& function, Bytes length) {
    // The input is mapped, and so may have changed since the table was given its size.
    if (is_listed(function, length) && functions.size() < room) {
      functions.emplace_back(function.symbol->address().value + static_cast<uint64_t>(function.addend),
                             function.place().value - function_in_fde);
    } else {
      // A debugger reads all of .eh_frame.
      std::memset(link.contents_of(*function.section) + function.offset + length.size(), 0, length.size());
    }
  });
  sort(functions);
  std::byte* next =
      put(link.contents_of(table),
          UnwindTableHeader{.eh_frame = from_table(eh_frame.value - offsetof(UnwindTableHeader, eh_frame)),
                            .count = static_cast<uint32_t>(functions.size())});
  for (const auto& [function, fde] : functions) next = put(put(next, from_table(function)), from_table(fde));
}

}  // namespace dlgraft::objects
