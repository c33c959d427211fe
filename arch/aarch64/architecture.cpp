// aarch64. Every type adds its addend, GLOB_DAT and JUMP_SLOT too. Compilers reach dynamic TLS through descriptors by
// default. TLS blocks lie above the thread pointer, past a control block of two words. An image opts in to branch
// target identification through a GNU property, and functions with SVE or vector conventions mark their symbols.
#include "arch/architecture.h"

#include "arch/aarch64/load_address.h"

namespace dlgraft::arch {
namespace {

using enum RelocationKind;

constexpr RelocationType relocation_types[] = {
    {1027, relative, 8, "R_AARCH64_RELATIVE"},
    {257, absolute, 8, "R_AARCH64_ABS64"},
    {1025, absolute, 8, "R_AARCH64_GLOB_DAT"},
    {1026, jump_slot, 8, "R_AARCH64_JUMP_SLOT"},
    {1031, tls_descriptor, 16, "R_AARCH64_TLSDESC"},
    {1030, tls_static, 8, "R_AARCH64_TLS_TPREL64"},
    {1028, tls_module, 8, "R_AARCH64_TLS_DTPMOD64", FieldRange::either, false},
    {1029, tls_offset, 8, "R_AARCH64_TLS_DTPREL64"},
    {1032, irelative, 8, "R_AARCH64_IRELATIVE"},
    {0, none, 0, "R_AARCH64_NONE"},
    {256, none, 0, "R_AARCH64_NULL"},  // withdrawn from the ABI
    {1024, copy, 0, "R_AARCH64_COPY"},
    {258, absolute, 4, "R_AARCH64_ABS32"},
    {259, absolute, 2, "R_AARCH64_ABS16"},
    {260, pc_relative, 8, "R_AARCH64_PREL64"},
    {261, pc_relative, 4, "R_AARCH64_PREL32"},
    {262, pc_relative, 2, "R_AARCH64_PREL16"},
};

}  // namespace

constexpr Architecture aarch64{.name = "aarch64",
                               .multiarch = "aarch64-linux-gnu",
                               .elf_machine = 183,  // EM_AARCH64
                               .pe_machine = 0xaa64,
                               .ld_cache_flags = 0x0a03,
                               .relocation_types = relocation_types,
                               .got_relocation = 1025,  // R_AARCH64_GLOB_DAT
                               .thread_pointer_alignment = 16,
                               .load_address = aarch64_load_address,
                               .feature_property = 0xc0000000,  // GNU_PROPERTY_AARCH64_FEATURE_1_AND
                               .branch_guard_feature = 1,       // GNU_PROPERTY_AARCH64_FEATURE_1_BTI
                               .variant_call_flag = 0x80};      // STO_AARCH64_VARIANT_PCS

}  // namespace dlgraft::arch
