// aarch64's object files. Every instruction is four bytes, so none holds an address. ADRP gives the 4 KiB page, within
// 4 GiB, and a second instruction adds the low twelve bits, which a load or a store counts in units of its own size.
// BL reaches 128 MiB. Types that end in _NC take a part of X, and leave the check of its range to their partner.
#include "arch/object_code.h"

#include <algorithm>

#include "arch/aarch64/object_atomics.h"

namespace dlgraft::arch {
namespace aarch64_objects {
namespace {

using enum Operand;
using enum Field;
using enum FieldRange;
constexpr Origin zero = Origin::zero, P = Origin::place, page = Origin::page, GOT = Origin::got,
                 got_page = Origin::got_page;

// Number, name, operand, origin, field, the highest and the lowest bit of X that it takes, and the range of X.
constexpr ObjectRelocationType types[] = {
    {0, "NONE"},
    {256, "NULL"},
    // Data.
    {257, "ABS64", symbol, zero, data, 63},
    {258, "ABS32", symbol, zero, data, 31, 0, 32, either},
    {259, "ABS16", symbol, zero, data, 15, 0, 16, either},
    {260, "PREL64", symbol, P, data, 63},
    {261, "PREL32", symbol, P, data, 31, 0, 32},
    {262, "PREL16", symbol, P, data, 15, 0, 16},
    // An absolute address, sixteen bits at a time.
    {263, "MOVW_UABS_G0", symbol, zero, imm16, 15, 0, 16, only_unsigned},
    {264, "MOVW_UABS_G0_NC", symbol, zero, imm16, 15, 0},
    {265, "MOVW_UABS_G1", symbol, zero, imm16, 31, 16, 32, only_unsigned},
    {266, "MOVW_UABS_G1_NC", symbol, zero, imm16, 31, 16},
    {267, "MOVW_UABS_G2", symbol, zero, imm16, 47, 32, 48, only_unsigned},
    {268, "MOVW_UABS_G2_NC", symbol, zero, imm16, 47, 32},
    {269, "MOVW_UABS_G3", symbol, zero, imm16, 63, 48},
    {270, "MOVW_SABS_G0", symbol, zero, signed_imm16, 15, 0, 17},
    {271, "MOVW_SABS_G1", symbol, zero, signed_imm16, 31, 16, 33},
    {272, "MOVW_SABS_G2", symbol, zero, signed_imm16, 47, 32, 49},
    // Near the place; or a page, and then the offset in it.
    {273, "LD_PREL_LO19", symbol, P, imm19, 20, 2, 21},
    {274, "ADR_PREL_LO21", symbol, P, adr, 20, 0, 21},
    {275, "ADR_PREL_PG_HI21", symbol, page, adr, 32, 12, 33},
    {276, "ADR_PREL_PG_HI21_NC", symbol, page, adr, 32, 12},
    {277, "ADD_ABS_LO12_NC", symbol, zero, imm12, 11, 0},
    {278, "LDST8_ABS_LO12_NC", symbol, zero, imm12, 11, 0},
    // Branches.
    {279, "TSTBR14", callee, P, imm14, 15, 2, 16},
    {280, "CONDBR19", callee, P, imm19, 20, 2, 21},
    {282, "JUMP26", callee, P, imm26, 27, 2, 28},
    {283, "CALL26", callee, P, imm26, 27, 2, 28},
    // More offsets in a page.
    {284, "LDST16_ABS_LO12_NC", symbol, zero, imm12, 11, 1},
    {285, "LDST32_ABS_LO12_NC", symbol, zero, imm12, 11, 2},
    {286, "LDST64_ABS_LO12_NC", symbol, zero, imm12, 11, 3},
    // A distance, sixteen bits at a time.
    {287, "MOVW_PREL_G0", symbol, P, signed_imm16, 15, 0, 17},
    {288, "MOVW_PREL_G0_NC", symbol, P, imm16, 15, 0},
    {289, "MOVW_PREL_G1", symbol, P, signed_imm16, 31, 16, 33},
    {290, "MOVW_PREL_G1_NC", symbol, P, imm16, 31, 16},
    {291, "MOVW_PREL_G2", symbol, P, signed_imm16, 47, 32, 49},
    {292, "MOVW_PREL_G2_NC", symbol, P, imm16, 47, 32},
    {293, "MOVW_PREL_G3", symbol, P, signed_imm16, 63, 48},
    {299, "LDST128_ABS_LO12_NC", symbol, zero, imm12, 11, 4},
    // The GOT.
    {300, "MOVW_GOTOFF_G0", address_slot, GOT, signed_imm16, 15, 0, 17},
    {301, "MOVW_GOTOFF_G0_NC", address_slot, GOT, imm16, 15, 0},
    {302, "MOVW_GOTOFF_G1", address_slot, GOT, signed_imm16, 31, 16, 33},
    {303, "MOVW_GOTOFF_G1_NC", address_slot, GOT, imm16, 31, 16},
    {304, "MOVW_GOTOFF_G2", address_slot, GOT, signed_imm16, 47, 32, 49},
    {305, "MOVW_GOTOFF_G2_NC", address_slot, GOT, imm16, 47, 32},
    {306, "MOVW_GOTOFF_G3", address_slot, GOT, signed_imm16, 63, 48},
    {307, "GOTREL64", symbol, GOT, data, 63},
    {308, "GOTREL32", symbol, GOT, data, 31, 0, 32},
    {309, "GOT_LD_PREL19", address_slot, P, imm19, 20, 2, 21},
    {310, "LD64_GOTOFF_LO15", address_slot, GOT, imm12, 14, 3, 15, only_unsigned},
    {311, "ADR_GOT_PAGE", address_slot, page, adr, 32, 12, 33},
    {312, "LD64_GOT_LO12_NC", address_slot, zero, imm12, 11, 3},
    {313, "LD64_GOTPAGE_LO15", address_slot, got_page, imm12, 14, 3, 15, only_unsigned},
    {314, "PLT32", callee, P, data, 31, 0, 32},
    {315, "GOTPCREL32", address_slot, P, data, 31, 0, 32},
    // General-dynamic and local-dynamic TLS.
    {512, "TLSGD_ADR_PREL21", tls_index_slot, P, adr, 20, 0, 21},
    {513, "TLSGD_ADR_PAGE21", tls_index_slot, page, adr, 32, 12, 33},
    {514, "TLSGD_ADD_LO12_NC", tls_index_slot, zero, imm12, 11, 0},
    {515, "TLSGD_MOVW_G1", tls_index_slot, GOT, signed_imm16, 31, 16, 33},
    {516, "TLSGD_MOVW_G0_NC", tls_index_slot, GOT, imm16, 15, 0},
    {517, "TLSLD_ADR_PREL21", tls_module_slot, P, adr, 20, 0, 21},
    {518, "TLSLD_ADR_PAGE21", tls_module_slot, page, adr, 32, 12, 33},
    {519, "TLSLD_ADD_LO12_NC", tls_module_slot, zero, imm12, 11, 0},
    {520, "TLSLD_MOVW_G1", tls_module_slot, GOT, signed_imm16, 31, 16, 33},
    {521, "TLSLD_MOVW_G0_NC", tls_module_slot, GOT, imm16, 15, 0},
    {522, "TLSLD_LD_PREL19", tls_module_slot, P, imm19, 20, 2, 21},
    {523, "TLSLD_MOVW_DTPREL_G2", tls_offset, zero, signed_imm16, 47, 32, 49},
    {524, "TLSLD_MOVW_DTPREL_G1", tls_offset, zero, signed_imm16, 31, 16, 33},
    {525, "TLSLD_MOVW_DTPREL_G1_NC", tls_offset, zero, imm16, 31, 16},
    {526, "TLSLD_MOVW_DTPREL_G0", tls_offset, zero, signed_imm16, 15, 0, 17},
    {527, "TLSLD_MOVW_DTPREL_G0_NC", tls_offset, zero, imm16, 15, 0},
    {528, "TLSLD_ADD_DTPREL_HI12", tls_offset, zero, imm12, 23, 12, 24, only_unsigned},
    {529, "TLSLD_ADD_DTPREL_LO12", tls_offset, zero, imm12, 11, 0, 12, only_unsigned},
    {530, "TLSLD_ADD_DTPREL_LO12_NC", tls_offset, zero, imm12, 11, 0},
    {531, "TLSLD_LDST8_DTPREL_LO12", tls_offset, zero, imm12, 11, 0, 12, only_unsigned},
    {532, "TLSLD_LDST8_DTPREL_LO12_NC", tls_offset, zero, imm12, 11, 0},
    {533, "TLSLD_LDST16_DTPREL_LO12", tls_offset, zero, imm12, 11, 1, 12, only_unsigned},
    {534, "TLSLD_LDST16_DTPREL_LO12_NC", tls_offset, zero, imm12, 11, 1},
    {535, "TLSLD_LDST32_DTPREL_LO12", tls_offset, zero, imm12, 11, 2, 12, only_unsigned},
    {536, "TLSLD_LDST32_DTPREL_LO12_NC", tls_offset, zero, imm12, 11, 2},
    {537, "TLSLD_LDST64_DTPREL_LO12", tls_offset, zero, imm12, 11, 3, 12, only_unsigned},
    {538, "TLSLD_LDST64_DTPREL_LO12_NC", tls_offset, zero, imm12, 11, 3},
    // Initial-exec TLS.
    {539, "TLSIE_MOVW_GOTTPREL_G1", tls_static_slot, GOT, signed_imm16, 31, 16, 33},
    {540, "TLSIE_MOVW_GOTTPREL_G0_NC", tls_static_slot, GOT, imm16, 15, 0},
    {541, "TLSIE_ADR_GOTTPREL_PAGE21", tls_static_slot, page, adr, 32, 12, 33},
    {542, "TLSIE_LD64_GOTTPREL_LO12_NC", tls_static_slot, zero, imm12, 11, 3},
    {543, "TLSIE_LD_GOTTPREL_PREL19", tls_static_slot, P, imm19, 20, 2, 21},
    // Local-exec TLS.
    {544, "TLSLE_MOVW_TPREL_G2", tls_static, zero, signed_imm16, 47, 32, 49},
    {545, "TLSLE_MOVW_TPREL_G1", tls_static, zero, signed_imm16, 31, 16, 33},
    {546, "TLSLE_MOVW_TPREL_G1_NC", tls_static, zero, imm16, 31, 16},
    {547, "TLSLE_MOVW_TPREL_G0", tls_static, zero, signed_imm16, 15, 0, 17},
    {548, "TLSLE_MOVW_TPREL_G0_NC", tls_static, zero, imm16, 15, 0},
    {549, "TLSLE_ADD_TPREL_HI12", tls_static, zero, imm12, 23, 12, 24, only_unsigned},
    {550, "TLSLE_ADD_TPREL_LO12", tls_static, zero, imm12, 11, 0, 12, only_unsigned},
    {551, "TLSLE_ADD_TPREL_LO12_NC", tls_static, zero, imm12, 11, 0},
    {552, "TLSLE_LDST8_TPREL_LO12", tls_static, zero, imm12, 11, 0, 12, only_unsigned},
    {553, "TLSLE_LDST8_TPREL_LO12_NC", tls_static, zero, imm12, 11, 0},
    {554, "TLSLE_LDST16_TPREL_LO12", tls_static, zero, imm12, 11, 1, 12, only_unsigned},
    {555, "TLSLE_LDST16_TPREL_LO12_NC", tls_static, zero, imm12, 11, 1},
    {556, "TLSLE_LDST32_TPREL_LO12", tls_static, zero, imm12, 11, 2, 12, only_unsigned},
    {557, "TLSLE_LDST32_TPREL_LO12_NC", tls_static, zero, imm12, 11, 2},
    {558, "TLSLE_LDST64_TPREL_LO12", tls_static, zero, imm12, 11, 3, 12, only_unsigned},
    {559, "TLSLE_LDST64_TPREL_LO12_NC", tls_static, zero, imm12, 11, 3},
    // TLS descriptors.
    {560, "TLSDESC_LD_PREL19", tls_descriptor_slot, P, imm19, 20, 2, 21},
    {561, "TLSDESC_ADR_PREL21", tls_descriptor_slot, P, adr, 20, 0, 21},
    {562, "TLSDESC_ADR_PAGE21", tls_descriptor_slot, page, adr, 32, 12, 33},
    {563, "TLSDESC_LD64_LO12", tls_descriptor_slot, zero, imm12, 11, 3},
    {564, "TLSDESC_ADD_LO12", tls_descriptor_slot, zero, imm12, 11, 0},
    {565, "TLSDESC_OFF_G1", tls_descriptor_slot, GOT, signed_imm16, 31, 16, 33},
    {566, "TLSDESC_OFF_G0_NC", tls_descriptor_slot, GOT, imm16, 15, 0},
    {567, "TLSDESC_LDR"},
    {568, "TLSDESC_ADD"},
    {569, "TLSDESC_CALL"},
    // Sixteen-byte accesses to TLS.
    {570, "TLSLE_LDST128_TPREL_LO12", tls_static, zero, imm12, 11, 4, 12, only_unsigned},
    {571, "TLSLE_LDST128_TPREL_LO12_NC", tls_static, zero, imm12, 11, 4},
    {572, "TLSLD_LDST128_DTPREL_LO12", tls_offset, zero, imm12, 11, 4, 12, only_unsigned},
    {573, "TLSLD_LDST128_DTPREL_LO12_NC", tls_offset, zero, imm12, 11, 4},
};
static_assert(std::ranges::is_sorted(types, {}, &ObjectRelocationType::number));

constexpr uint16_t adr_prel_pg_hi21 = 275, add_abs_lo12_nc = 277, jump26 = 282, adr_got_page = 311,
                   ld64_got_lo12_nc = 312;

// The ABI leaves x16 and x17 to the code that a linker puts between a caller and its callee.
Snippet stub() {
  Snippet code;
  code.relocate(adr_got_page);
  code.add({0x90000010U});  // adrp x16, slot
  code.relocate(ld64_got_lo12_nc);
  code.add({0xf9400211U, 0xd61f0220U});  // ldr x17, [x16, :lo12:slot]; br x17
  return code;
}

Snippet call_with_handle(unsigned argument, bool clears_second_argument) {
  Snippet code;
  if (clears_second_argument) code.add({0xd2800001U});  // mov x1, #0
  code.relocate(adr_prel_pg_hi21, 0, true);
  code.add({0x90000000U | argument});  // adrp xN, handle
  code.relocate(add_abs_lo12_nc, 0, true);
  code.add({0x91000000U | argument << 5 | argument});  // add xN, xN, :lo12:handle
  code.relocate(jump26);
  code.add({0x14000000U});  // b target
  return code;
}

}  // namespace
}  // namespace aarch64_objects

constexpr ObjectCode aarch64_object_code{.type_prefix = "R_AARCH64_",
                                         .types = aarch64_objects::types,
                                         .largest_page = 65536,
                                         .has_addend_in_slot = true,
                                         .stub_size = 12,
                                         .prologue = "\xfd\x7b\xbf\xa9",                  // stp x29, x30, [sp, #-16]!
                                         .epilogue = "\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6",  // ldp them; ret
                                         .stub = aarch64_objects::stub,
                                         .call_with_handle = aarch64_objects::call_with_handle,
                                         .compiler_helper = outline_atomic};

}  // namespace dlgraft::arch
