#include "elf/image.h"

#include <algorithm>
#include <bit>

namespace dlgraft::elf {

void Image::copy_headers() {
  layout_.copy_headers();
  if (tls_ != nullptr) tls_ = layout_.find(pt_tls);
}

Bytes Image::bytes_from(LinkAddress address) const {
  const Segment* segment = layout_.segment_holding(address, 1);
  if (segment == nullptr || !segment->is_readable() || address >= segment->file_end()) return {};
  return {memory_at(address), segment->file_end() - address};
}

const ProgramHeader* Image::mapped_headers() const {
  const auto headers = layout_.headers();
  const Bytes start = bytes_from(layout_.start());
  const auto header = start.read<Header>(0);
  const auto mapped = header ? start.array<ProgramHeader>(header->e_phoff, headers.size()) : std::nullopt;
  const bool is_same = mapped && std::memcmp(mapped->data(), headers.data(), headers.size_bytes()) == 0;
  return is_same ? mapped->data() : headers.data();
}

Bytes Image::find_note(uint32_t segment_type, std::string_view owner, uint32_t note_type) const {
  for (const ProgramHeader& header : layout_.headers()) {
    if (header.p_type != segment_type) continue;
    // Only GNU's notes are ever aligned to 8, and mold puts the others into the same segment.
    const uint64_t alignment = header.p_align == 8 && owner == gnu_note_owner ? 8 : 4;
    Bytes notes = bytes_from(LinkAddress(header.p_vaddr)).slice(0, header.p_filesz).value_or(Bytes());
    while (const auto note = notes.read<NoteHeader>(0)) {
      const uint64_t body_at = align_up(sizeof(NoteHeader) + note->n_namesz, alignment);
      if (note->n_type == note_type && notes.c_string(sizeof(NoteHeader)) == owner) {
        return notes.slice(body_at, note->n_descsz).value_or(Bytes());
      }
      notes = notes.from(align_up(body_at + note->n_descsz, alignment));
    }
  }
  return {};
}

Bytes Image::build_id() const { return find_note(pt_note, gnu_note_owner, nt_gnu_build_id); }

uint32_t Image::find_property(uint32_t segment_type, uint32_t property_type) const {
  struct Property {
    uint32_t type;
    uint32_t size;
    uint32_t first_word;
  };
  Bytes properties = find_note(segment_type, gnu_note_owner, nt_gnu_property_type_0);
  while (const auto property = properties.read<Property>(0)) {
    if (property->type == property_type) return property->first_word;
    properties = properties.from(offsetof(Property, first_word) + align_up(uint64_t{property->size}, 8));
  }
  return 0;
}

bool Image::wants_branch_guard() const {
  const uint32_t feature = architecture().branch_guard_feature;
  return feature != 0 && (find_property(pt_gnu_property, architecture().feature_property) & feature) != 0;
}

unsigned Image::isa_level() const {
  // Properties are the only notes that are aligned so, and gold gives them no header of their own.
  const auto has_properties = [](const ProgramHeader& header) {
    return header.p_type == pt_note && header.p_align == 8;
  };
  if (architecture().isa_level_property == 0 || std::ranges::none_of(layout_.headers(), has_properties)) return 0;
  return static_cast<unsigned>(std::bit_width(find_property(pt_note, architecture().isa_level_property)));
}

bool Image::wants_executable_stack() const {
  const Segment* const stack = layout_.find(pt_gnu_stack);
  return stack && stack->is_executable();
}

}  // namespace dlgraft::elf
