#include "pe/headers.h"

#include <algorithm>

#include "pe/limits.h"

namespace dlgraft::pe {
namespace {

constexpr size_t optional_header_offset = sizeof(pe_signature) + sizeof(FileHeader);
// Windows reads sections in whole sectors, and so ignores the low bits of their offsets.
constexpr uint64_t sector_size = 512;

std::array<DataDirectory, max_directories> read_directories(Bytes optional_header, size_t offset) {
  std::array<DataDirectory, max_directories> directories{};
  const size_t count = std::min<size_t>(optional_header.read<uint32_t>(offset - 4).value_or(0), max_directories);
  for (size_t index = 0; index < count; ++index) {
    const auto directory = optional_header.read<DataDirectory>(offset + index * sizeof(DataDirectory));
    if (directory && directory->address != 0) directories[index] = *directory;
  }
  return directories;
}

Result<void> check_kind(const Headers& headers, uint16_t magic) {
  if (magic != pe32_magic && magic != pe32_plus_magic) {
    return bad_image("the optional header has the unknown magic number ", Hex{magic});
  }
  // First, because most assemblies claim to be for 32-bit x86.
  if (headers.directory(Directory::clr).address != 0) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED,
                "it is a .NET assembly, which needs the .NET runtime; only native DLLs load");
  }
  if (magic == pe32_magic) {
    return fail(DLGRAFT_ERROR_WRONG_ARCHITECTURE, "it is a 32-bit Windows image for ", machine_name(headers.machine));
  }
  if (headers.machine != Machine::x64 && headers.machine != Machine::arm64) {
    return fail(DLGRAFT_ERROR_WRONG_ARCHITECTURE, "it is a Windows image for ", machine_name(headers.machine));
  }
  return {};
}

Result<void> take_layout(Headers& headers, const OptionalHeader& optional) {
  if (optional.image_size > max_image_size) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "its size in memory, ", optional.image_size,
                " bytes, is beyond the limit of ", max_image_size);
  }
  if (!is_power_of_two(optional.section_alignment)) {
    return bad_image("the section alignment ", optional.section_alignment, " is no power of two");
  }
  if (optional.headers_size > optional.image_size) return bad_image("the headers are larger than the image");
  headers.image_base = optional.image_base;
  headers.image_size = optional.image_size;
  headers.headers_size = optional.headers_size;
  headers.section_alignment = optional.section_alignment;
  headers.entry_point = LinkAddress(optional.entry_point);
  return {};
}

Section section_of(const SectionHeader& header, uint32_t section_alignment) {
  const uint32_t size = header.virtual_size != 0 ? header.virtual_size : header.file_size;
  const uint64_t offset =
      section_alignment < sector_size ? header.file_offset : align_down(header.file_offset, sector_size);
  return {.name = std::string(header.name, strnlen(header.name, sizeof(header.name))),
          .address = LinkAddress(header.address),
          .size = size,
          .file_offset = FileOffset(offset),
          .file_size = header.file_offset == 0 ? 0 : std::min(header.file_size, size),
          .characteristics = header.characteristics};
}

Result<void> take_sections(Headers& headers, Bytes table, uint64_t file_size) {
  uint64_t memory_end = headers.headers_size;
  uint64_t file_end = headers.headers_size;
  uint64_t contents_size = 0;
  headers.sections.reserve(table.size() / sizeof(SectionHeader));
  for (size_t offset = 0; const auto header = table.read<SectionHeader>(offset); offset += sizeof(SectionHeader)) {
    Section section = section_of(*header, headers.section_alignment);
    if (section.address.value < memory_end) {
      return bad_image("section ", Untrusted{section.name}, " overlaps what comes before it");
    }
    if (!fits(section.address.value, section.size, headers.image_size)) {
      return bad_image("section ", Untrusted{section.name}, " lies outside the image");
    }
    memory_end = section.address.value + section.size;
    if (section.file_size != 0) file_end = std::max(file_end, section.file_offset.value + section.file_size);
    contents_size += section.file_size;
    headers.sections.push_back(std::move(section));
  }
  if (file_end > file_size) return truncated(file_size, file_end);
  if (contents_size / max_file_repeats > file_size) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "its sections repeat the file more than ", max_file_repeats, " times");
  }
  return {};
}

}  // namespace

const Section* Headers::section_at(LinkAddress address) const {
  const auto after = std::upper_bound(sections.begin(), sections.end(), address,
                                      [](LinkAddress at, const Section& section) { return at < section.address; });
  if (after == sections.begin()) return nullptr;
  const Section& section = after[-1];
  return address - section.address < section.size ? &section : nullptr;
}

bool Headers::is_code(LinkAddress address) const {
  const Section* section = section_at(address);
  return section != nullptr && section->is_executable();
}

size_t headers_extent(Bytes start) {
  const auto pe_offset = start.read<uint32_t>(pe_offset_field);
  if (!pe_offset) return dos_header_size;
  const size_t optional_offset = *pe_offset + optional_header_offset;
  const auto file = start.read<FileHeader>(*pe_offset + sizeof(pe_signature));
  if (!file) return optional_offset;
  return optional_offset + file->optional_header_size + file->section_count * sizeof(SectionHeader);
}

Result<Headers> read_headers(Bytes start, uint64_t file_size) {
  if (!looks_like_pe(start)) return bad_image("it is not a Windows image");
  const auto pe_offset = start.read<uint32_t>(pe_offset_field);
  if (!pe_offset) return truncated(file_size, dos_header_size);
  if (start.read<uint32_t>(*pe_offset).value_or(pe_signature) != pe_signature || *pe_offset > max_headers_size) {
    return bad_image("it starts like a DLL but has no PE header: it is damaged, or for DOS or 16-bit Windows");
  }
  const size_t extent = headers_extent(start);
  if (extent > max_headers_size) {
    return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "its headers are longer than the limit of ", max_headers_size, " bytes");
  }
  if (extent > start.size()) return truncated(file_size, extent);

  const FileHeader file = *start.read<FileHeader>(*pe_offset + sizeof(pe_signature));
  const size_t optional_offset = *pe_offset + optional_header_offset;
  const Bytes optional_bytes = *start.slice(optional_offset, file.optional_header_size);
  const uint16_t magic = optional_bytes.read<uint16_t>(0).value_or(0);

  Headers headers;
  headers.machine = file.machine;
  headers.symbol_table = FileOffset(file.symbol_table);
  headers.symbol_count = file.symbol_count;
  headers.is_dll = (file.characteristics & FileHeader::dll) != 0;
  headers.is_relocatable = (file.characteristics & FileHeader::relocations_stripped) == 0;
  headers.image_base_field = LinkAddress(optional_offset + offsetof(OptionalHeader, image_base));
  headers.directories =
      read_directories(optional_bytes, magic == pe32_magic ? pe32_optional_header_size : sizeof(OptionalHeader));
  DLGRAFT_TRY(check_kind(headers, magic));

  const auto optional = optional_bytes.read<OptionalHeader>(0);
  if (!optional) return bad_image("the optional header is too short");
  DLGRAFT_TRY(take_layout(headers, *optional));
  if (extent > headers.headers_size) return bad_image("the section table lies outside the headers");
  const size_t table_offset = optional_offset + file.optional_header_size;
  DLGRAFT_TRY(take_sections(headers, *start.slice(table_offset, extent - table_offset), file_size));
  if (headers.entry_point.value != 0 && !headers.is_code(headers.entry_point)) {
    return bad_image("the entry point ", Hex{headers.entry_point.value}, " is not in an executable section");
  }
  return headers;
}

std::string machine_name(Machine machine) {
  switch (machine) {
    case Machine::x86:
      return "x86";
    case Machine::arm:
      return "ARM";
    case Machine::itanium:
      return "Itanium";
    case Machine::x64:
      return "x86-64";
    case Machine::arm64:
      return "aarch64";
  }
  return concat("machine ", Hex{static_cast<uint16_t>(machine)});
}

}  // namespace dlgraft::pe
