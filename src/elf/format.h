// The structures and numbers of ELF64, from the System V gABI and GNU's extensions. The host's <elf.h> will not do: it
// may be older than the images, or absent. Each constant is the specification's name in lower case, so DT_NEEDED is
// dt_needed, which keeps it clear of that header's macros.
#pragma once

#include <cstdint>
#include <string_view>

namespace dlgraft::elf {

// ---- The file header ----

inline constexpr std::string_view magic = "\177ELF";

struct Header {
  uint8_t e_ident[16];
  uint16_t e_type;
  uint16_t e_machine;
  uint32_t e_version;
  uint64_t e_entry;
  uint64_t e_phoff;
  uint64_t e_shoff;
  uint32_t e_flags;
  uint16_t e_ehsize;
  uint16_t e_phentsize;
  uint16_t e_phnum;
  uint16_t e_shentsize;
  uint16_t e_shnum;
  uint16_t e_shstrndx;
};

// Places in e_ident, and their values.
inline constexpr unsigned ei_class = 4, ei_data = 5, ei_version = 6, ei_osabi = 7;
inline constexpr uint8_t elfclass32 = 1, elfclass64 = 2;
inline constexpr uint8_t elfdata2lsb = 1, elfdata2msb = 2;
inline constexpr uint8_t ev_current = 1;
inline constexpr uint8_t elfosabi_sysv = 0, elfosabi_gnu = 3;

inline constexpr uint16_t et_rel = 1, et_exec = 2, et_dyn = 3, et_core = 4;

// For a file that dlgraft writes, which as yet has no segments or sections.
constexpr Header header_for(uint16_t type, uint16_t machine) {
  Header header{};
  for (size_t at = 0; at < magic.size(); ++at) header.e_ident[at] = static_cast<uint8_t>(magic[at]);
  header.e_ident[ei_class] = elfclass64;
  header.e_ident[ei_data] = elfdata2lsb;
  header.e_version = header.e_ident[ei_version] = ev_current;
  header.e_type = type;
  header.e_machine = machine;
  header.e_ehsize = sizeof header;
  return header;
}

// CPUs that are only named in errors. Those that dlgraft links for have their numbers in arch/.
inline constexpr uint16_t em_386 = 3, em_mips = 8, em_ppc = 20, em_ppc64 = 21, em_s390 = 22, em_arm = 40,
                          em_sparcv9 = 43, em_riscv = 243, em_loongarch = 258;

// ---- Segments ----

struct ProgramHeader {
  uint32_t p_type;
  uint32_t p_flags;
  uint64_t p_offset;
  uint64_t p_vaddr;
  uint64_t p_paddr;
  uint64_t p_filesz;
  uint64_t p_memsz;
  uint64_t p_align;
};

inline constexpr uint32_t pt_load = 1, pt_dynamic = 2, pt_interp = 3, pt_note = 4, pt_tls = 7;
inline constexpr uint32_t pt_gnu_eh_frame = 0x6474e550, pt_gnu_stack = 0x6474e551, pt_gnu_relro = 0x6474e552,
                          pt_gnu_property = 0x6474e553;
inline constexpr uint32_t pf_x = 1, pf_w = 2, pf_r = 4;

struct NoteHeader {
  uint32_t n_namesz;
  uint32_t n_descsz;
  uint32_t n_type;
};

inline constexpr std::string_view gnu_note_owner = "GNU";
inline constexpr uint32_t nt_gnu_build_id = 3, nt_gnu_property_type_0 = 5;

// ---- Sections ----

struct SectionHeader {
  uint32_t sh_name;
  uint32_t sh_type;
  uint64_t sh_flags;
  uint64_t sh_addr;
  uint64_t sh_offset;
  uint64_t sh_size;
  uint32_t sh_link;
  uint32_t sh_info;
  uint64_t sh_addralign;
  uint64_t sh_entsize;
};

inline constexpr uint32_t sht_null = 0, sht_progbits = 1, sht_symtab = 2, sht_strtab = 3, sht_rela = 4, sht_dynamic = 6,
                          sht_nobits = 8, sht_rel = 9, sht_dynsym = 11, sht_init_array = 14, sht_fini_array = 15,
                          sht_preinit_array = 16, sht_group = 17, sht_symtab_shndx = 18, sht_crel = 0x40000014,
                          sht_gnu_hash = 0x6ffffff6, sht_gnu_verneed = 0x6ffffffe, sht_gnu_versym = 0x6fffffff;
inline constexpr uint64_t shf_write = 1, shf_alloc = 2, shf_execinstr = 4, shf_tls = 0x400, shf_compressed = 0x800,
                          shf_exclude = 0x80000000;
inline constexpr uint32_t grp_comdat = 1;

// ---- The dynamic section ----

struct DynamicEntry {
  int64_t d_tag;
  uint64_t d_val;  // a number or a link address, as the tag says
};

inline constexpr int64_t dt_null = 0, dt_needed = 1, dt_pltrelsz = 2, dt_pltgot = 3, dt_hash = 4, dt_strtab = 5,
                         dt_symtab = 6, dt_rela = 7, dt_relasz = 8, dt_relaent = 9, dt_strsz = 10, dt_syment = 11,
                         dt_init = 12, dt_fini = 13, dt_soname = 14, dt_rpath = 15, dt_symbolic = 16, dt_rel = 17,
                         dt_relsz = 18, dt_pltrel = 20, dt_debug = 21, dt_textrel = 22, dt_jmprel = 23,
                         dt_bind_now = 24, dt_init_array = 25, dt_fini_array = 26, dt_init_arraysz = 27,
                         dt_fini_arraysz = 28, dt_runpath = 29, dt_flags = 30, dt_relrsz = 35, dt_relr = 36,
                         dt_relrent = 37;
inline constexpr int64_t dt_android_rela = 0x60000011, dt_android_relr = 0x6fffe000;
inline constexpr int64_t dt_gnu_hash = 0x6ffffef5, dt_versym = 0x6ffffff0, dt_relacount = 0x6ffffff9,
                         dt_flags_1 = 0x6ffffffb, dt_verdef = 0x6ffffffc, dt_verneed = 0x6ffffffe,
                         dt_verneednum = 0x6fffffff;
inline constexpr int64_t dt_auxiliary = 0x7ffffffd, dt_filter = 0x7fffffff;

inline constexpr uint64_t df_symbolic = 0x2, df_textrel = 0x4, df_bind_now = 0x8, df_static_tls = 0x10;
inline constexpr uint64_t df_1_now = 0x1, df_1_nodelete = 0x8, df_1_initfirst = 0x20, df_1_noopen = 0x40,
                          df_1_nodeflib = 0x800, df_1_pie = 0x8000000;

// ---- Symbols ----

struct Symbol {
  uint32_t st_name;
  uint8_t st_info;   // the binding, above four bits of type
  uint8_t st_other;  // the visibility, in the low two bits
  uint16_t st_shndx;
  uint64_t st_value;
  uint64_t st_size;
};

inline constexpr uint32_t stn_undef = 0;
inline constexpr unsigned stb_local = 0, stb_global = 1, stb_weak = 2, stb_gnu_unique = 10;
inline constexpr unsigned stt_notype = 0, stt_object = 1, stt_func = 2, stt_section = 3, stt_common = 5, stt_tls = 6,
                          stt_gnu_ifunc = 10;
inline constexpr unsigned stv_default = 0, stv_hidden = 2, stv_protected = 3;
inline constexpr uint16_t shn_undef = 0, shn_loreserve = 0xff00, shn_x86_64_lcommon = 0xff02, shn_abs = 0xfff1,
                          shn_common = 0xfff2, shn_xindex = 0xffff;

struct GnuHashHeader {
  uint32_t bucket_count;
  uint32_t first_hashed;
  uint32_t filter_words;
  uint32_t filter_shift;
};

// ---- Symbol versions ----

struct Verdef {
  uint16_t vd_version;
  uint16_t vd_flags;
  uint16_t vd_ndx;
  uint16_t vd_cnt;
  uint32_t vd_hash;
  uint32_t vd_aux;
  uint32_t vd_next;
};

struct Verdaux {
  uint32_t vda_name;
  uint32_t vda_next;
};

struct Verneed {
  uint16_t vn_version;
  uint16_t vn_cnt;
  uint32_t vn_file;
  uint32_t vn_aux;
  uint32_t vn_next;
};

struct Vernaux {
  uint32_t vna_hash;
  uint16_t vna_flags;
  uint16_t vna_other;
  uint32_t vna_name;
  uint32_t vna_next;
};

inline constexpr uint16_t ver_def_current = 1, ver_need_current = 1;
inline constexpr uint16_t ver_flg_base = 1, ver_flg_weak = 2;
inline constexpr uint16_t ver_ndx_global = 1;
// The two parts of an entry of DT_VERSYM.
inline constexpr uint16_t versym_hidden = 0x8000, versym_version = 0x7fff;

// ---- Relocations ----

struct Rela {
  uint64_t r_offset;
  uint64_t r_info;
  int64_t r_addend;
};

constexpr uint64_t r_info(uint32_t symbol, uint32_t type) { return uint64_t{symbol} << 32 | type; }
constexpr uint32_t r_sym(uint64_t info) { return static_cast<uint32_t>(info >> 32); }
constexpr uint32_t r_type(uint64_t info) { return static_cast<uint32_t>(info); }

}  // namespace dlgraft::elf
