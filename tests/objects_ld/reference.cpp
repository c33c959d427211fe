#include "objects_ld/reference.h"

#include <stdexcept>

#include "objects/steps.h"
#include "support/files.h"
#include "support/process.h"

namespace dlgraft::test {
namespace {

using objects::Link;

template <typename T>
void edit(std::string& bytes, uint64_t offset, const auto& change) {
  T value = Bytes(bytes).read<T>(offset).value();
  change(value);
  std::memcpy(&bytes[offset], &value, sizeof value);
}

// Without the relocations that are for the other output.
std::string input_for(const Link& link, LdOutput output) {
  std::string input(Bytes(link.input.data(), link.input_size).as_text());
  const objects::Section* section = nullptr;
  uint64_t next = 0;
  for (const objects::Relocation& relocation : link.relocations) {
    if (relocation.section->member->is_support) continue;
    if (std::exchange(section, relocation.section) != relocation.section)
      next = static_cast<uint64_t>(section->relocations.data() - link.input.data());
    if (output_for(relocation) != output) edit<Elf64_Rela>(input, next, [](Elf64_Rela& entry) { entry.r_info = 0; });
    next += sizeof(Elf64_Rela);
  }
  return input;
}

// Members may share a name, so each is a file that is named by its number.
std::string file_of(const TemporaryFolder& folder, const Link& link, const objects::Member& member) {
  return folder / concat(&member - link.members.data(), ".o");
}

// Under a name of its own, the script can place each section without a slow match of file names, and ld does not edit
// .eh_frame. Those that code walks from __start_NAME keep theirs.
bool is_renamed(const objects::Section& section) { return objects::is_loaded(section.part) && !section.keeps_name; }
std::string new_name(const Link& link, const objects::Section& section) {
  return concat(".", section.member - link.members.data(), "_", &section - section.member->sections.data());
}

void adapt_symbol(Elf64_Sym& symbol, LdOutput output) {
  // -Bsymbolic does not cover a unique symbol, and ld would refuse -fPIE code.
  if (ELF64_ST_BIND(symbol.st_info) == STB_GNU_UNIQUE) symbol.st_info = ELF64_ST_INFO(STB_WEAK, symbol.st_info);
  // For aarch64, ld 2.40 fails on an IFUNC that -Bsymbolic covers, and on one that a program does not use.
  if (ELF64_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC) return;
  symbol.st_other = STV_HIDDEN;
  if (output == LdOutput::program)
    symbol.st_info = static_cast<uint8_t>(ELF64_ST_INFO(ELF64_ST_BIND(symbol.st_info), STT_FUNC));
}

// Leaves the layout to the script: ld would move merged strings about.
std::string prepared_for_ld(const Link& link, const objects::Member& member, std::string object, LdOutput output) {
  const auto header = Bytes(object).read<Elf64_Ehdr>(0).value();
  const uint64_t names_header = header.e_shoff + header.e_shstrndx * sizeof(Elf64_Shdr);
  const auto old_names = Bytes(object).read<Elf64_Shdr>(names_header).value();
  std::string names = object.substr(old_names.sh_offset, old_names.sh_size);
  for (size_t index = 0; index < member.sections.size(); ++index) {
    edit<Elf64_Shdr>(object, header.e_shoff + index * sizeof(Elf64_Shdr), [&](Elf64_Shdr& section) {
      for (uint64_t at = 0; section.sh_type == SHT_SYMTAB && at < section.sh_size; at += sizeof(Elf64_Sym))
        edit<Elf64_Sym>(object, section.sh_offset + at, [&](Elf64_Sym& symbol) { adapt_symbol(symbol, output); });
      if (!is_renamed(member.sections[index])) return;
      section.sh_flags &= ~uint64_t{SHF_MERGE | SHF_STRINGS};
      if (member.sections[index].part == objects::Part::eh_frame) section.sh_addralign = 1;
      section.sh_name = static_cast<uint32_t>(names.size());
      names += new_name(link, member.sections[index]) + '\0';
    });
  }
  edit<Elf64_Shdr>(object, names_header, [&](Elf64_Shdr& section) {
    section.sh_offset = object.size();
    section.sh_size = names.size();
  });
  return object + names;
}

std::string script_for(const Link& link, const TemporaryFolder& folder, const FixedImports& fixed_imports) {
  std::multimap<uint64_t, const objects::Section*> by_address;
  for (const objects::Member& member : link.members) {
    for (const objects::Section& section : member.sections) {
      if (!member.is_support && objects::is_loaded(section.part)) by_address.emplace(section.address.value, &section);
    }
  }
  std::vector<std::string> inputs(link.outputs.size());
  for (const auto& [address, section] : by_address) {
    const std::string pattern = is_renamed(*section)
                                    ? concat("*(", new_name(link, *section), ")")
                                    : concat(file_of(folder, link, *section->member), "(", section->name, ")");
    append(inputs[section->output], "    . = ", address - link.outputs[section->output].address.value, "; ", pattern,
           "\n");
  }

  // Symbols are defined in a section, as ld would take any other for an address that does not move.
  std::string script = "SECTIONS {\n  .start 0 : {\n";
  const auto define = [&](std::string_view name, uint64_t address) {
    append(script, "    HIDDEN(\"", name, "\" = ", address, ");\n");
  };
  for (const auto& [name, address] : fixed_imports) define(name, address);
  // Common symbols, and what stands in for the compiler's own objects.
  for (const auto& [name, symbol] : link.globals) {
    if (symbol.is_in_image() && symbol.member != nullptr &&
        (symbol.section->member == nullptr || symbol.member->is_support))
      define(name.text, symbol.address().value);
  }
  script += "    BYTE(0)\n  }\n";

  for (size_t index = 0; index < inputs.size(); ++index) {
    const objects::Output& output = link.outputs[index];
    if (!inputs[index].empty())
      append(script, "  ", output.part == objects::Part::eh_frame ? ".frames" : output.name, " ", output.address.value,
             " : {\n", inputs[index], "  }\n");
  }
  const objects::Section& last = link.made(objects::Part::large_bss);
  append(script, "  . = ", align_up(link.outputs[last.output].address.value + link.outputs[last.output].size, 4096),
         ";\n");
  for (const char* name : {".plt", ".plt.got", ".plt.sec", ".iplt", ".got", ".got.plt", ".igot.plt", ".dynamic",
                           ".dynsym", ".dynstr", ".gnu.hash"}) {
    append(script, "  ", name, " : { *(", name, ") }\n");
  }
  script += "  .rela.plt : { *(.rela.plt .rela.iplt) }\n  .rela.dyn : { *(.rela.*) }\n";
  script += "  /DISCARD/ : { *(.note.gnu.property .eh_frame) }\n}\n";

  return script;
}

}  // namespace

LdOutput output_for(const objects::Relocation& relocation) {
  const arch::ObjectRelocationType& type = *relocation.type;
  const bool is_left_out = relocation.symbol->section != nullptr && relocation.symbol->section->is_duplicate;
  if (is_left_out || (relocation.symbol->is_ifunc() && type.origin == arch::Origin::got)) return LdOutput::neither;
  const bool is_absolute = type.operand == arch::Operand::symbol && type.origin == arch::Origin::zero &&
                           type.field != arch::Field::imm12 && type.width() != sizeof(uint64_t);
  return is_absolute || type.operand == arch::Operand::tls_static ? LdOutput::program : LdOutput::shared_library;
}

std::string link_with_ld(const Link& link, LdOutput output, const FixedImports& fixed_imports) {
  const TemporaryFolder folder;
  std::vector<std::string> command{concat(link.architecture->multiarch, "-ld.bfd"), "--no-relax",

                                   "--strip-all", "--hash-style=gnu", "--unresolved-symbols=ignore-all"};
  command.insert(command.end(),
                 {"-T", folder.write("script", script_for(link, folder, fixed_imports)), "-o", folder / "out"});
  if (output == LdOutput::shared_library) command.insert(command.end(), {"-shared", "-Bsymbolic"});

  auto member = link.members.begin();
  const auto add_member = [&](std::string_view, Bytes bytes) -> Result<void> {
    command.push_back(file_of(folder, link, *member));
    write_file(command.back(), prepared_for_ld(link, *member++, std::string(bytes.as_text()), output));
    return {};
  };
  const std::string input = input_for(link, output);
  if (!(input.starts_with("!<") ? objects::for_each_member(Bytes(input), add_member) : add_member({}, Bytes(input))))
    throw std::runtime_error("the archive cannot be read again");
  const Finished finished = run(command);
  if (finished.status != 0) throw std::runtime_error(concat("ld ended with ", finished.status, ": ", finished.err));
  return read_file(folder / "out");
}

}  // namespace dlgraft::test
