#include "objects/steps.h"

namespace dlgraft::objects {
namespace {

constexpr size_t most_program_headers = 9;
constexpr uint64_t program_headers_end = sizeof(elf::Header) + most_program_headers * sizeof(elf::ProgramHeader);

// The local symbols first, as ELF demands.
void for_each_listed_symbol(const Link& link, FunctionRef<void(const Symbol&)> visit) {
  if (!link.options.is_for_debugger) return;
  const auto offer = [&](const Symbol& symbol) {
    if (symbol.is_in_image() && is_loaded(symbol.section->part) && symbol.type != elf::stt_section &&
        !symbol.name.starts_with(".L")) {
      visit(symbol);
    }
  };
  for (const Member& member : link.members) {
    for (const Symbol& symbol : member.symbols) {
      if (symbol.binding == elf::stb_local) offer(symbol);
    }
  }
  for (const auto& [name, symbol] : link.globals) offer(symbol);
}

// Gives the number of local symbols, the null one included.
uint32_t write_symbol_table(const Link& link) {
  std::byte* next = link.contents_of(link.made(Part::symtab));
  uint32_t name = 1;
  uint32_t local_count = 1;
  for_each_listed_symbol(link, [&](Symbol symbol) {
    // A debugger is to see an IFUNC's resolver for what it is.
    symbol.stub = no_index;
    put(next += sizeof(elf::Symbol), table_entry(link, symbol, name));
    put_all(link.contents_of(link.made(Part::strtab)) + name, symbol.name);
    name += static_cast<uint32_t>(symbol.name.size() + 1);
    local_count += symbol.binding == elf::stb_local;
  });
  return local_count;
}

elf::SectionHeader header_of(const Link& link, const Output& output, uint32_t name, uint32_t local_count) {
  elf::SectionHeader header{.sh_name = name,
                            .sh_type = is_zero_filled(output.part) ? elf::sht_nobits : elf::sht_progbits,
                            .sh_flags = 0,
                            .sh_addr = output.address.value,
                            .sh_offset = output.position.value,
                            .sh_size = output.size,
                            .sh_link = 0,
                            .sh_info = 0,
                            .sh_addralign = output.alignment,
                            .sh_entsize = 0};
  if (is_loaded(output.part)) header.sh_flags |= elf::shf_alloc;
  if (is_writable(output.part)) header.sh_flags |= elf::shf_write;
  if (is_tls(output.part)) header.sh_flags |= elf::shf_tls;
  if (segment_of(output.part) == Segment::code) header.sh_flags |= elf::shf_execinstr;

  struct Table {
    Part part;
    Part linked;
    uint8_t entry_size;
    uint32_t type;
  };
  static constexpr Table tables[] = {{Part::gnu_hash, Part::dynsym, 0, elf::sht_gnu_hash},
                                     {Part::dynsym, Part::dynstr, sizeof(elf::Symbol), elf::sht_dynsym},
                                     {Part::dynstr, Part::headers, 0, elf::sht_strtab},
                                     {Part::versym, Part::dynsym, sizeof(uint16_t), elf::sht_gnu_versym},
                                     {Part::verneed, Part::dynstr, 0, elf::sht_gnu_verneed},
                                     {Part::rela, Part::dynsym, sizeof(elf::Rela), elf::sht_rela},
                                     {Part::dynamic, Part::dynstr, sizeof(elf::DynamicEntry), elf::sht_dynamic},
                                     {Part::symtab, Part::strtab, sizeof(elf::Symbol), elf::sht_symtab},
                                     {Part::strtab, Part::headers, 0, elf::sht_strtab},
                                     {Part::shstrtab, Part::headers, 0, elf::sht_strtab}};
  for (const Table& table : tables) {
    if (table.part != output.part || output.size == 0) continue;
    header.sh_type = table.type;
    header.sh_link = link.made(table.linked).output;
    header.sh_entsize = table.entry_size;
    header.sh_info =
        table.part == Part::symtab ? local_count : table.part == Part::dynsym || table.part == Part::verneed;
  }
  return header;
}

// The section headers follow the table of their names. The first Output holds the ELF header, and takes the place of
// the null section.
FileOffset write_section_headers(const Link& link) {
  const uint32_t local_count = write_symbol_table(link);
  const Output& names = link.outputs.back();
  const FileOffset start = names.position + names.size - link.outputs.size() * sizeof(elf::SectionHeader);
  uint32_t name = 1;
  for (size_t index = 1; index < link.outputs.size(); ++index) {
    const Output& output = link.outputs[index];
    elf::SectionHeader header = header_of(link, output, name, local_count);
    if (&output == &names) header.sh_size = start - names.position;
    put(link.image.data() + start.value + index * sizeof header, header);
    put_all(link.image.data() + names.position.value + name, output.name);
    name += static_cast<uint32_t>(output.name.size() + 1);
  }
  return start;
}

// Covers the outputs from one part to another.
elf::ProgramHeader segment_for(const Link& link, uint32_t type, uint32_t flags, Part first, Part last) {
  const uint64_t start = link.made(first).address.value;
  elf::ProgramHeader header{type, flags, start, start, start, 0, 0, type == elf::pt_load ? link.code->largest_page : 1};
  for (const Output& output : link.outputs) {
    if (output.part < first || output.part > last || (output.part == Part::tbss && type != elf::pt_tls)) continue;
    header.p_align = std::max(header.p_align, output.alignment);
    if (output.size == 0) continue;
    header.p_memsz = output.address.value + output.size - start;
    if (!is_zero_filled(output.part)) header.p_filesz = header.p_memsz;
  }
  return header;
}

}  // namespace

void size_headers(Link& link) {
  link.made(Part::headers).size = program_headers_end;
  Section& symbols = link.made(Part::symtab);
  Section& names = link.made(Part::strtab);
  symbols.size = sizeof(elf::Symbol);
  symbols.alignment = link.made(Part::shstrtab).alignment = sizeof(uint64_t);
  names.size = 1;
  for_each_listed_symbol(link, [&](const Symbol& symbol) {
    symbols.size += sizeof(elf::Symbol);
    names.size += symbol.name.size() + 1;
  });
}

void size_section_headers(Link& link) {
  uint64_t names_size = 0;
  for (const Output& output : link.outputs) names_size += output.name.size() + 1;
  link.outputs.back().size = link.made(Part::shstrtab).size =
      align_up(names_size, sizeof(uint64_t)) + link.outputs.size() * sizeof(elf::SectionHeader);
}

void write_headers(Link& link) {
  using elf::pf_r, elf::pf_w, elf::pf_x;
  const bool wants_executable_stack = std::ranges::any_of(link.members, &Member::wants_executable_stack);
  elf::ProgramHeader relro = segment_for(link, elf::pt_gnu_relro, pf_r, Part::tdata, Part::got);
  relro.p_memsz = align_up(relro.p_vaddr + relro.p_memsz, link.code->largest_page) - relro.p_vaddr;
  const elf::ProgramHeader segments[most_program_headers] = {
      segment_for(link, elf::pt_load, pf_r, Part::headers, Part::eh_frame),
      segment_for(link, elf::pt_load, pf_r | pf_x, Part::text, Part::detours),
      segment_for(link, elf::pt_load, pf_r | pf_w, Part::tdata, Part::got),
      segment_for(link, elf::pt_load, pf_r | pf_w, Part::data, Part::large_bss),
      segment_for(link, elf::pt_dynamic, pf_r | pf_w, Part::dynamic, Part::dynamic),
      segment_for(link, elf::pt_tls, pf_r, Part::tdata, Part::tbss),
      segment_for(link, elf::pt_gnu_eh_frame, pf_r, Part::eh_frame_hdr, Part::eh_frame_hdr),
      relro,
      {elf::pt_gnu_stack, pf_r | pf_w | (wants_executable_stack ? pf_x : 0), 0, 0, 0, 0, 0, 1}};

  elf::Header header = elf::header_for(elf::et_dyn, link.architecture->elf_machine);
  header.e_ident[elf::ei_osabi] = elf::elfosabi_gnu;
  header.e_phoff = sizeof header;
  header.e_phentsize = sizeof(elf::ProgramHeader);
  for (const elf::ProgramHeader& segment : segments) {
    if (segment.p_memsz != 0 || segment.p_type == elf::pt_gnu_stack)
      put(link.image.data() + header.e_phoff + header.e_phnum++ * sizeof segment, segment);
  }
  header.e_shoff = write_section_headers(link).value;
  header.e_shentsize = sizeof(elf::SectionHeader);
  header.e_shnum = static_cast<uint16_t>(link.outputs.size());
  header.e_shstrndx = header.e_shnum - 1;
  put(link.image.data(), header);
}

}  // namespace dlgraft::objects
