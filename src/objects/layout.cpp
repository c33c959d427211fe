// Puts the sections in order and gives them addresses. Mergeable sections are not merged: that saves only space.
#include "elf/limits.h"
#include "objects/steps.h"

namespace dlgraft::objects {
namespace {

constexpr char part_names[][16] = {
    "",         ".gnu.hash",     ".dynsym",   ".dynstr",     ".gnu.version", ".gnu.version_r", ".rela.dyn",
    ".rodata",  ".eh_frame_hdr", ".eh_frame", ".text",       ".init",        ".fini",          ".plt",
    ".detours", ".tdata",        ".tbss",     ".init_array", ".fini_array",  ".data.rel.ro",   ".dynamic",
    ".got",     ".data",         ".bss",      ".lbss",       ".debug",       ".symtab",        ".strtab",
    ".shstrtab"};
static_assert(std::size(part_names) == static_cast<size_t>(Part::none));

// By part, then by name for those that keep theirs, then by priority, and otherwise as in the input.
arena::Vector<Section*> in_order(Link& link) {
  arena::Vector<Section*> all;
  for (Section& section : link.made_sections) all.push_back(&section);
  for (Member& member : link.members) {
    for (Section& section : member.sections) {
      if (section.part != Part::none) all.push_back(&section);
    }
  }
  arena::Map<Name, Index> name_ranks;
  SortKeys keys;
  keys.reserve(all.size());
  for (const Section* section : all) {
    Index name_rank = 0;
    if (section->keeps_name) {
      Index& known = name_ranks[Name(section->name)];
      name_rank = known = known != 0 ? known : static_cast<Index>(name_ranks.size());
    }
    keys.emplace_back(
        uint64_t{static_cast<uint8_t>(section->part)} << 56 | uint64_t{name_rank} << 24 | section->priority,
        keys.size());
  }
  sort(keys);
  arena::Vector<Section*> ordered;
  ordered.reserve(all.size());
  for (const auto& [key, index] : keys) ordered.push_back(all[index]);
  return ordered;
}

// Makes the output sections. Until place_outputs(), an input section's address is its offset in its output.
Result<void> gather(Link& link, std::span<Section* const> sections) {
  for (Section* section : sections) {
    const std::string_view name = section->keeps_name ? section->name : part_names[static_cast<size_t>(section->part)];
    if (link.outputs.empty() || link.outputs.back().part != section->part || link.outputs.back().name != name)
      link.outputs.push_back({name, section->part, {}, {}, 0, 1});
    Output& output = link.outputs.back();
    section->output = static_cast<Index>(link.outputs.size() - 1);
    section->address = LinkAddress(align_up(output.size, section->alignment));
    output.size = section->address.value + section->size;
    output.alignment = std::max(output.alignment, section->alignment);
    if (output.size > elf::max_mapped_size)
      return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "its sections take more than ", elf::max_mapped_size, " bytes");
  }
  if (link.outputs.size() <= max_output_sections) return {};
  return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "it has sections of more than ", max_output_sections, " names");
}

// Gives the end of the file.
FileOffset place_outputs(Link& link) {
  Output& tdata = link.outputs[link.made(Part::tdata).output];
  tdata.alignment = std::max(tdata.alignment, link.outputs[link.made(Part::tbss).output].alignment);
  LinkAddress next;
  FileOffset end;
  Part last = Part::headers;
  for (Output& output : link.outputs) {
    if (!is_loaded(output.part)) {
      output.position = align_up(end, output.alignment);
      end = output.position + output.size;
      continue;
    }
    if (segment_of(output.part) != segment_of(std::exchange(last, output.part)))
      next = align_up(next, link.code->largest_page);
    output.address = align_up(next, output.alignment);
    // .tbss takes room only in each thread's block.
    if (output.part != Part::tbss) next = output.address + output.size;
    output.position = is_zero_filled(output.part) ? end : FileOffset(output.address.value);
    if (!is_zero_filled(output.part)) end = FileOffset(next.value);
  }
  return end;
}

}  // namespace

Result<void> lay_out(Link& link) {
  const arena::Vector<Section*> sections = in_order(link);
  DLGRAFT_TRY(gather(link, sections));
  size_section_headers(link);
  link.image_size = place_outputs(link).value;
  uint64_t contents_size = link.input_size;
  for (Section* section : sections) {
    const Output& output = link.outputs[section->output];
    section->position = output.position + section->address.value;
    section->address = output.address + section->address.value;
    if (section->member == nullptr && !is_zero_filled(section->part)) contents_size += section->size;
  }
  if (link.image_size > contents_size + max_padding) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "its sections need more than ", max_padding, " bytes of padding");
  }
  DLGRAFT_TRY_ASSIGN(link.image, os::Mapping::anonymous(link.image_size, os::read_write));
  return {};
}

}  // namespace dlgraft::objects
