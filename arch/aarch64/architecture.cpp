// aarch64. Every type adds its addend, GLOB_DAT and JUMP_SLOT too. Compilers reach dynamic TLS through descriptors by
// default. TLS blocks lie above the thread pointer, past a control block of two words. An image opts in to branch
// target identification through a GNU property, and functions with SVE or vector conventions mark their symbols.
#include "arch/architecture.h"

#include <elf.h>

#include "arch/aarch64/load_address.h"

namespace dlgraft::arch {
namespace {

using enum RelocationKind;

constexpr uint16_t withdrawn_none = 256;

constexpr RelocationType relocation_types[] = {
    {R_AARCH64_RELATIVE, relative, 8, "R_AARCH64_RELATIVE"},
    {R_AARCH64_ABS64, absolute, 8, "R_AARCH64_ABS64"},
    {R_AARCH64_GLOB_DAT, absolute, 8, "R_AARCH64_GLOB_DAT"},
    {R_AARCH64_JUMP_SLOT, jump_slot, 8, "R_AARCH64_JUMP_SLOT"},
    {R_AARCH64_TLSDESC, tls_descriptor, 16, "R_AARCH64_TLSDESC"},
    {R_AARCH64_TLS_TPREL, tls_static, 8, "R_AARCH64_TLS_TPREL64"},
    {R_AARCH64_TLS_DTPMOD, tls_module, 8, "R_AARCH64_TLS_DTPMOD64", FieldRange::either, false},
    {R_AARCH64_TLS_DTPREL, tls_offset, 8, "R_AARCH64_TLS_DTPREL64"},
    {R_AARCH64_IRELATIVE, irelative, 8, "R_AARCH64_IRELATIVE"},
    {R_AARCH64_NONE, none, 0, "R_AARCH64_NONE"},
    {withdrawn_none, none, 0, "R_AARCH64_NULL"},
    {R_AARCH64_COPY, copy, 0, "R_AARCH64_COPY"},
    {R_AARCH64_ABS32, absolute, 4, "R_AARCH64_ABS32"},
    {R_AARCH64_ABS16, absolute, 2, "R_AARCH64_ABS16"},
    {R_AARCH64_PREL64, pc_relative, 8, "R_AARCH64_PREL64"},
    {R_AARCH64_PREL32, pc_relative, 4, "R_AARCH64_PREL32"},
    {R_AARCH64_PREL16, pc_relative, 2, "R_AARCH64_PREL16"},
};

}  // namespace

constexpr Architecture aarch64{.name = "aarch64",
                               .multiarch = "aarch64-linux-gnu",
                               .elf_machine = EM_AARCH64,
                               .pe_machine = 0xaa64,
                               .ld_cache_flags = 0x0a03,
                               .relocation_types = relocation_types,
                               .got_relocation = R_AARCH64_GLOB_DAT,
                               .thread_pointer_alignment = 16,
                               .load_address = aarch64_load_address,
                               .feature_property = GNU_PROPERTY_AARCH64_FEATURE_1_AND,
                               .branch_guard_feature = GNU_PROPERTY_AARCH64_FEATURE_1_BTI,
                               .variant_call_flag = STO_AARCH64_VARIANT_PCS};

}  // namespace dlgraft::arch
