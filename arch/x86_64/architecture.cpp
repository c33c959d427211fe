// x86-64. GLOB_DAT and JUMP_SLOT ignore their addend, where some linkers note the PLT entry's place. The narrow and
// PC-relative types occur only in code that was not built position-independent. TLS blocks lie below the thread
// pointer, so their offsets are negative.
#include "arch/architecture.h"

#include <elf.h>

#include "arch/x86_64/load_address.h"

namespace dlgraft::arch {
namespace {

using enum RelocationKind;
using enum FieldRange;

constexpr RelocationType relocation_types[] = {
    {R_X86_64_RELATIVE, relative, 8, "R_X86_64_RELATIVE"},
    {R_X86_64_64, absolute, 8, "R_X86_64_64"},
    {R_X86_64_GLOB_DAT, absolute, 8, "R_X86_64_GLOB_DAT", either, false},
    {R_X86_64_JUMP_SLOT, jump_slot, 8, "R_X86_64_JUMP_SLOT", either, false},
    {R_X86_64_DTPMOD64, tls_module, 8, "R_X86_64_DTPMOD64", either, false},
    {R_X86_64_DTPOFF64, tls_offset, 8, "R_X86_64_DTPOFF64"},
    {R_X86_64_TPOFF64, tls_static, 8, "R_X86_64_TPOFF64"},
    {R_X86_64_TLSDESC, tls_descriptor, 16, "R_X86_64_TLSDESC"},
    {R_X86_64_IRELATIVE, irelative, 8, "R_X86_64_IRELATIVE"},
    {R_X86_64_NONE, none, 0, "R_X86_64_NONE"},
    {R_X86_64_COPY, copy, 0, "R_X86_64_COPY"},
    {R_X86_64_RELATIVE64, relative, 8, "R_X86_64_RELATIVE64"},
    {R_X86_64_32, absolute, 4, "R_X86_64_32", only_unsigned},
    {R_X86_64_32S, absolute, 4, "R_X86_64_32S", only_signed},
    {R_X86_64_16, absolute, 2, "R_X86_64_16"},
    {R_X86_64_8, absolute, 1, "R_X86_64_8"},
    {R_X86_64_PC64, pc_relative, 8, "R_X86_64_PC64"},
    {R_X86_64_PC32, pc_relative, 4, "R_X86_64_PC32", only_signed},
    {R_X86_64_PC16, pc_relative, 2, "R_X86_64_PC16", only_signed},
    {R_X86_64_PC8, pc_relative, 1, "R_X86_64_PC8", only_signed},
    {R_X86_64_SIZE64, size, 8, "R_X86_64_SIZE64"},
    {R_X86_64_SIZE32, size, 4, "R_X86_64_SIZE32", only_unsigned},
    {R_X86_64_DTPOFF32, tls_offset, 4, "R_X86_64_DTPOFF32", only_signed},
    {R_X86_64_TPOFF32, tls_static, 4, "R_X86_64_TPOFF32", only_signed},
};

}  // namespace

constexpr Architecture x86_64{.name = "x86-64",
                              .multiarch = "x86_64-linux-gnu",
                              .elf_machine = EM_X86_64,
                              .pe_machine = 0x8664,
                              .ld_cache_flags = 0x0303,
                              .relocation_types = relocation_types,
                              .got_relocation = R_X86_64_GLOB_DAT,
                              .thread_pointer_alignment = 64,
                              .load_address = x86_64_load_address};

}  // namespace dlgraft::arch
