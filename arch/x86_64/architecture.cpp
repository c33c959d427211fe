// x86-64. GLOB_DAT and JUMP_SLOT ignore their addend, where some linkers note the PLT entry's place. The narrow and
// PC-relative types occur only in code that was not built position-independent. TLS blocks lie below the thread
// pointer, so their offsets are negative.
#include "arch/architecture.h"

#include "arch/x86_64/load_address.h"

namespace dlgraft::arch {
namespace {

using enum RelocationKind;
using enum FieldRange;

constexpr RelocationType relocation_types[] = {
    {8, relative, 8, "R_X86_64_RELATIVE"},
    {1, absolute, 8, "R_X86_64_64"},
    {6, absolute, 8, "R_X86_64_GLOB_DAT", either, false},
    {7, jump_slot, 8, "R_X86_64_JUMP_SLOT", either, false},
    {16, tls_module, 8, "R_X86_64_DTPMOD64", either, false},
    {17, tls_offset, 8, "R_X86_64_DTPOFF64"},
    {18, tls_static, 8, "R_X86_64_TPOFF64"},
    {36, tls_descriptor, 16, "R_X86_64_TLSDESC"},
    {37, irelative, 8, "R_X86_64_IRELATIVE"},
    {0, none, 0, "R_X86_64_NONE"},
    {5, copy, 0, "R_X86_64_COPY"},
    {38, relative, 8, "R_X86_64_RELATIVE64"},
    {10, absolute, 4, "R_X86_64_32", only_unsigned},
    {11, absolute, 4, "R_X86_64_32S", only_signed},
    {12, absolute, 2, "R_X86_64_16"},
    {14, absolute, 1, "R_X86_64_8"},
    {24, pc_relative, 8, "R_X86_64_PC64"},
    {2, pc_relative, 4, "R_X86_64_PC32", only_signed},
    {13, pc_relative, 2, "R_X86_64_PC16", only_signed},
    {15, pc_relative, 1, "R_X86_64_PC8", only_signed},
    {33, size, 8, "R_X86_64_SIZE64"},
    {32, size, 4, "R_X86_64_SIZE32", only_unsigned},
    {21, tls_offset, 4, "R_X86_64_DTPOFF32", only_signed},
    {23, tls_static, 4, "R_X86_64_TPOFF32", only_signed},
};

}  // namespace

constexpr Architecture x86_64{.name = "x86-64",
                              .multiarch = "x86_64-linux-gnu",
                              .elf_machine = 62,  // EM_X86_64
                              .pe_machine = 0x8664,
                              .ld_cache_flags = 0x0303,
                              .relocation_types = relocation_types,
                              .got_relocation = 6,  // R_X86_64_GLOB_DAT
                              .thread_pointer_alignment = 64,
                              .load_address = x86_64_load_address,
                              .isa_level_property = 0xc0008002};  // GNU_PROPERTY_X86_ISA_1_NEEDED

}  // namespace dlgraft::arch
