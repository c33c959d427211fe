// Reads one ELF relocatable file. An archive aligns its members to two bytes, so every structure is copied out.
#include <charconv>

#include "elf/limits.h"
#include "elf/symbols.h"
#include "link/foreign_files.h"
#include "link/identify.h"
#include "objects/steps.h"

namespace dlgraft::objects {
namespace {

Error only_bytecode(std::string_view what) {
  return fail(DLGRAFT_ERROR_UNSUPPORTED, "it holds only ", what,
              " for link-time optimisation (LTO), and no machine code; compile it with -fno-lto or -ffat-lto-objects");
}

Error damaged(std::string_view what) { return bad_image("its ", what, " is damaged, or lies outside the file"); }

// ".text" for ".text" and ".text.hot", but not for ".textual".
bool is_of_family(std::string_view name, std::string_view family) {
  return name.starts_with(family) && (name.size() == family.size() || name[family.size()] == '.');
}

// Code can walk such a section, from __start_NAME to __stop_NAME.
bool is_c_identifier(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char letter) {
    return letter == '_' || (letter >= '0' && letter <= '9') || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
  });
}

// The number in ".init_array.00101". That in ".ctors.65434" counts down.
uint32_t priority_of(const Section& section) {
  const std::string_view digits = section.name.substr(section.name.rfind('.') + 1);
  uint16_t number = 0;
  if (std::from_chars(digits.begin(), digits.end(), number).ec != std::errc()) return default_priority;
  return section.is_reversed ? UINT16_MAX - number : number;
}

Part part_of(std::string_view name, const elf::SectionHeader& header) {
  const auto has = [&](uint64_t flag) { return (header.sh_flags & flag) != 0; };
  const bool is_zeros = header.sh_type == elf::sht_nobits;
  if (!has(elf::shf_alloc)) return name.starts_with(".debug_") && !has(elf::shf_exclude) ? Part::debug : Part::none;
  // GNU properties are dropped: one such as BTI would also be a promise about the stubs that the link writes.
  if (name == ".note.gnu.property") return Part::none;
  if (has(elf::shf_tls)) return is_zeros ? Part::tbss : Part::tdata;
  if (header.sh_type == elf::sht_init_array || is_of_family(name, ".init_array") || is_of_family(name, ".ctors"))
    return Part::init_array;
  if (header.sh_type == elf::sht_fini_array || is_of_family(name, ".fini_array") || is_of_family(name, ".dtors"))
    return Part::fini_array;
  if (name == ".eh_frame") return Part::eh_frame;
  if (has(elf::shf_execinstr)) return name == ".init" ? Part::init : name == ".fini" ? Part::fini : Part::text;
  if (!has(elf::shf_write)) return Part::rodata;
  if (is_zeros) return is_of_family(name, ".lbss") ? Part::large_bss : Part::bss;
  return is_of_family(name, ".data.rel.ro") ? Part::relro : Part::data;
}

class ObjectReader {
 public:
  ObjectReader(Member& member, Bytes file) : member_(member), file_(file) {}

  Result<void> read(const elf::Header& header) {
    DLGRAFT_TRY(read_headers(header));
    member_.sections.resize(headers_.size());
    for (size_t index = 1; index < headers_.size(); ++index) DLGRAFT_TRY(read_section(index));
    DLGRAFT_TRY(read_symbols());
    for (const elf::SectionHeader& table : headers_) {
      if (table.sh_type == elf::sht_group) DLGRAFT_TRY(read_group(table));
      if (table.sh_type == elf::sht_rela) DLGRAFT_TRY(attach_relocations(table));
    }
    if (has_compressed_debug_info_) {
      for (Section& section : member_.sections) section.part = section.part == Part::debug ? Part::none : section.part;
    }
    return {};
  }

 private:
  Result<void> read_headers(const elf::Header& header) {
    // Numbers that outgrow the file's header are in the first section's.
    const auto first = file_.read<elf::SectionHeader>(header.e_shoff);
    if (!first && header.e_shoff > file_.size()) return truncated(file_.size(), header.e_shoff);
    const uint64_t count = header.e_shnum != 0 || !first ? header.e_shnum : first->sh_size;
    const auto table = count <= file_.size() ? file_.slice(header.e_shoff, count * sizeof *first) : std::nullopt;
    if (!first || !table || header.e_shentsize != sizeof *first) return damaged("table of sections");
    headers_.resize(count);
    put_all(reinterpret_cast<std::byte*>(headers_.data()), table->as_text());

    uint64_t total = 0;
    for (const elf::SectionHeader& section : headers_) {
      if (section.sh_type == elf::sht_nobits || section.sh_type == elf::sht_null) continue;
      if (!fits(section.sh_offset, section.sh_size, file_.size())) return damaged("table of sections");
      if ((total += section.sh_size) > file_.size()) return bad_image("its sections overlap");
    }
    section_names_ = contents_at(header.e_shstrndx == elf::shn_xindex ? first->sh_link : header.e_shstrndx);
    return {};
  }

  // Empty for a section that has none, or does not exist.
  Bytes contents_of(const elf::SectionHeader& header) const {
    const bool has_contents = header.sh_type != elf::sht_nobits && header.sh_type != elf::sht_null;
    return has_contents ? *file_.slice(header.sh_offset, header.sh_size) : Bytes();
  }
  Bytes contents_at(uint64_t index) const { return index < headers_.size() ? contents_of(headers_[index]) : Bytes(); }

  // Many names may share the same long text, and each will be hashed and copied.
  Result<std::string_view> name_at(Bytes strings, uint32_t offset) {
    const auto name = strings.c_string(offset);
    if (!name) return damaged("string table");
    if ((name_bytes_ += name->size()) / max_name_repeats > file_.size()) {
      return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "its names repeat the file more than ", max_name_repeats, " times");
    }
    return *name;
  }

  Result<void> read_section(size_t index) {
    const elf::SectionHeader& header = headers_[index];
    Section& section = member_.sections[index];
    DLGRAFT_TRY_ASSIGN(section.name, name_at(section_names_, header.sh_name));
    const auto refuse = [&](dlgraft_status status, std::string_view why) {
      return fail(status, "its section ", Untrusted{section.name}, " ", why);
    };
    if (header.sh_type == elf::sht_rel || header.sh_type == elf::sht_crel)
      return refuse(DLGRAFT_ERROR_UNSUPPORTED, "has relocations in another form than RELA");
    member_.wants_executable_stack |= section.name == ".note.GNU-stack" && (header.sh_flags & elf::shf_execinstr) != 0;
    section.member = &member_;
    section.contents = contents_of(header);
    section.size = header.sh_size;
    section.alignment = std::max<uint64_t>(header.sh_addralign, 1);
    section.part = part_of(section.name, header);
    section.keeps_name = section.part == Part::debug || (is_c_identifier(section.name) && !is_tls(section.part));
    section.priority = default_priority;
    if (section.part == Part::none) return {};

    if (section.part == Part::init_array || section.part == Part::fini_array) {
      section.keeps_name = false;
      section.is_reversed = section.name.starts_with(".ctors") || section.name.starts_with(".dtors");
      section.priority = priority_of(section);
      section.alignment = sizeof(uint64_t);
      if (section.size % sizeof(uint64_t) != 0) return refuse(DLGRAFT_ERROR_BAD_IMAGE, "is no list of addresses");
    }
    // In .eh_frame, zero padding would read as the end of the list.
    if (section.part == Part::eh_frame) section.alignment = sizeof(uint32_t);
    // The pieces of .init and .fini form one function, so no padding may come between them.
    if (section.part == Part::init || section.part == Part::fini) section.alignment = 1;
    has_compressed_debug_info_ |= (header.sh_flags & elf::shf_compressed) != 0;
    if (!is_power_of_two(section.alignment)) return refuse(DLGRAFT_ERROR_BAD_IMAGE, "has an impossible alignment");
    if (section.alignment > max_section_alignment)
      return refuse(DLGRAFT_ERROR_LIMIT_EXCEEDED, concat("is aligned to more than ", max_section_alignment, " bytes"));
    if (section.size > elf::max_mapped_size)
      return refuse(DLGRAFT_ERROR_LIMIT_EXCEEDED, concat("is larger than ", elf::max_mapped_size, " bytes"));
    if (section.size == 0) return {};
    if (section.part == Part::text && (header.sh_flags & elf::shf_write) != 0)
      return refuse(DLGRAFT_ERROR_UNSUPPORTED, "is both writable and executable");
    if (header.sh_type == elf::sht_preinit_array)
      return refuse(DLGRAFT_ERROR_UNSUPPORTED, "is a part of a program's start-up; use a constructor function");
    return {};
  }

  Result<void> read_symbols() {
    const auto table = std::ranges::find(headers_, elf::sht_symtab, &elf::SectionHeader::sh_type);
    if (table == headers_.end()) return {};
    const auto extension = std::ranges::find(headers_, elf::sht_symtab_shndx, &elf::SectionHeader::sh_type);
    const Bytes wide_indexes = extension != headers_.end() ? contents_of(*extension) : Bytes();
    const Bytes entries = contents_of(*table);
    const Bytes names = contents_at(table->sh_link);
    member_.symbols.resize(entries.size() / sizeof(elf::Symbol));
    for (size_t index = 0; index < member_.symbols.size(); ++index) {
      const auto entry = *entries.read<elf::Symbol>(index * sizeof(elf::Symbol));
      Symbol& symbol = member_.symbols[index];
      symbol = {.member = &member_,
                .value = entry.st_value,
                .size = entry.st_size,
                .type = static_cast<uint8_t>(elf::type_of(entry)),
                .binding = static_cast<uint8_t>(elf::binding_of(entry)),
                .other = entry.st_other};
      DLGRAFT_TRY_ASSIGN(symbol.name, name_at(names, entry.st_name));
      if (symbol.name == "__gnu_lto_slim") return only_bytecode("GCC's bytecode");
      DLGRAFT_TRY(locate(symbol, entry.st_shndx, wide_indexes.read<uint32_t>(index * sizeof(uint32_t)).value_or(0)));
    }
    return {};
  }

  Result<void> locate(Symbol& symbol, uint16_t index, uint32_t wide_index) {
    const bool is_local = symbol.binding == elf::stb_local;
    if (index == elf::shn_undef || index == elf::shn_abs) {
      // The null symbol stands for zero.
      symbol.kind = index == elf::shn_abs || is_local ? Symbol::Kind::absolute : Symbol::Kind::undefined;
    } else if (index == elf::shn_common || index == elf::shn_x86_64_lcommon) {
      symbol.kind = Symbol::Kind::common;
      symbol.is_large = index != elf::shn_common;
      symbol.value = std::max<uint64_t>(symbol.value, 1);
      if (is_local || !is_power_of_two(symbol.value) || symbol.value > max_section_alignment ||
          symbol.size > elf::max_mapped_size) {
        return damaged("symbol table");
      }
    } else {
      const uint32_t home = index == elf::shn_xindex ? wide_index : index < elf::shn_loreserve ? index : 0;
      if (home == 0 || home >= headers_.size()) return damaged("symbol table");
      symbol.kind = Symbol::Kind::in_section;
      symbol.section = &member_.sections[home];
      if (symbol.type == elf::stt_section) {
        DLGRAFT_TRY_ASSIGN(symbol.name, name_at(section_names_, headers_[home].sh_name));
      }
    }
    return {};
  }

  Result<void> read_group(const elf::SectionHeader& header) {
    const Bytes words = contents_of(header);
    if ((words.read<uint32_t>(0).value_or(0) & elf::grp_comdat) == 0) return {};
    if (header.sh_info >= member_.symbols.size()) return damaged("COMDAT group");
    Group& group = member_.groups.emplace_back(Group{member_.symbols[header.sh_info].name, {}});
    if ((name_bytes_ += group.signature.size()) / max_name_repeats > file_.size()) return damaged("COMDAT group");
    for (uint64_t at = sizeof(uint32_t); const auto index = words.read<uint32_t>(at); at += sizeof(uint32_t)) {
      if (*index >= headers_.size()) return damaged("COMDAT group");
      group.sections.push_back(&member_.sections[*index]);
    }
    return {};
  }

  Result<void> attach_relocations(const elf::SectionHeader& header) {
    if (header.sh_info >= headers_.size() || header.sh_size % sizeof(elf::Rela) != 0 ||
        !member_.sections[header.sh_info].relocations.empty()) {
      return damaged("relocation table");
    }
    member_.sections[header.sh_info].relocations = contents_of(header);
    return {};
  }

  Member& member_;
  Bytes file_;
  arena::Vector<elf::SectionHeader> headers_;
  Bytes section_names_;
  uint64_t name_bytes_ = 0;
  bool has_compressed_debug_info_ = false;
};

}  // namespace

Result<void> read_member(Member& member, Bytes bytes, const arch::Architecture* wanted) {
  if (bytes.as_text().starts_with(link::llvm_bitcode_magic)) return only_bytecode("LLVM bitcode");
  const link::Source source = link::Source::from_memory(bytes, {});
  if (!bytes.as_text().starts_with(elf::magic)) {
    return bad_image(link::describe_foreign_file(source), "; a static archive may hold only ELF object files");
  }
  DLGRAFT_TRY_ASSIGN(member.architecture, link::elf_architecture(source, wanted));
  const auto header = *bytes.read<elf::Header>(0);
  if (header.e_type != elf::et_rel) return bad_image("it is linked already, and so is no object file");
  return ObjectReader(member, bytes).read(header);
}

}  // namespace dlgraft::objects
