// x86-64's object files. Every field is whole bytes, and nearly every one a signed 32-bit distance, which reaches 2
// GiB. The CPU counts that from the end of the instruction and the formula from the field, so the addend is usually -4.
// Code built with -fPIE reaches a library's variables in the same way, since it expects them to be copied into its
// program.
#include "arch/object_code.h"

#include <algorithm>

#include "arch/x86_64/object_detour.h"

namespace dlgraft::arch {
namespace x86_64_objects {
namespace {

using enum Operand;
using enum Field;
using enum FieldRange;
constexpr Origin zero = Origin::zero, P = Origin::place, GOT = Origin::got;

// Number, name, operand, origin, field, the highest and the lowest bit of X that it takes, and the range of X.
constexpr ObjectRelocationType types[] = {
    {0, "NONE"},
    {1, "64", symbol, zero, data, 63},
    {2, "PC32", symbol, P, data, 31, 0, 32},
    {3, "GOT32", address_slot, GOT, data, 31, 0, 32},
    {4, "PLT32", callee, P, data, 31, 0, 32},
    {9, "GOTPCREL", address_slot, P, data, 31, 0, 32},
    {10, "32", symbol, zero, data, 31, 0, 32, only_unsigned},
    {11, "32S", symbol, zero, data, 31, 0, 32},
    {12, "16", symbol, zero, data, 15, 0, 16, either},
    {13, "PC16", symbol, P, data, 15, 0, 16},
    {14, "8", symbol, zero, data, 7, 0, 8, either},
    {15, "PC8", symbol, P, data, 7, 0, 8},
    {17, "DTPOFF64", tls_offset, zero, data, 63},
    {18, "TPOFF64", tls_static, zero, data, 63},
    {19, "TLSGD", tls_index_slot, P, data, 31, 0, 32},
    {20, "TLSLD", tls_module_slot, P, data, 31, 0, 32},
    {21, "DTPOFF32", tls_offset, zero, data, 31, 0, 32},
    {22, "GOTTPOFF", tls_static_slot, P, data, 31, 0, 32},
    {23, "TPOFF32", tls_static, zero, data, 31, 0, 32},
    {24, "PC64", symbol, P, data, 63},
    {25, "GOTOFF64", symbol, GOT, data, 63},
    {26, "GOTPC32", got, P, data, 31, 0, 32},
    {27, "GOT64", address_slot, GOT, data, 63},
    {28, "GOTPCREL64", address_slot, P, data, 63},
    {29, "GOTPC64", got, P, data, 63},
    {30, "GOTPLT64", address_slot, GOT, data, 63},
    {31, "PLTOFF64", callee, GOT, data, 63},
    {32, "SIZE32", size, zero, data, 31, 0, 32, only_unsigned},
    {33, "SIZE64", size, zero, data, 63},
    {34, "GOTPC32_TLSDESC", tls_descriptor_slot, P, data, 31, 0, 32},
    {35, "TLSDESC_CALL"},
    // These differ from the types above only in telling a linker how it could relax the instruction.
    {41, "GOTPCRELX", address_slot, P, data, 31, 0, 32},
    {42, "REX_GOTPCRELX", address_slot, P, data, 31, 0, 32},
    {43, "CODE_4_GOTPCRELX", address_slot, P, data, 31, 0, 32},
    {44, "CODE_4_GOTTPOFF", tls_static_slot, P, data, 31, 0, 32},
    {45, "CODE_4_GOTPC32_TLSDESC", tls_descriptor_slot, P, data, 31, 0, 32},
    {50, "CODE_6_GOTTPOFF", tls_static_slot, P, data, 31, 0, 32},
};
static_assert(std::ranges::is_sorted(types, {}, &ObjectRelocationType::number));

constexpr uint16_t pc32 = 2, plt32 = 4, gotpcrel = 9;

Snippet stub() {
  Snippet code;
  code.add<uint8_t>({0xff, 0x25});  // jmp *slot(%rip)
  code.relocate(gotpcrel, -4);
  code.add<uint8_t>({0, 0, 0, 0, 0xcc, 0xcc});
  return code;
}

Snippet call_with_handle(unsigned argument, bool clears_second_argument) {
  constexpr uint8_t registers[] = {7, 6, 2, 1};  // rdi, rsi, rdx and rcx
  Snippet code;
  if (clears_second_argument) code.add<uint8_t>({0x31, 0xf6});                          // xor %esi, %esi
  code.add<uint8_t>({0x48, 0x8d, static_cast<uint8_t>(registers[argument] << 3 | 5)});  // lea handle(%rip), register
  code.relocate(pc32, -4, true);
  code.add<uint8_t>({0, 0, 0, 0, 0xe9});  // jmp target
  code.relocate(plt32, -4);
  code.add<uint32_t>({0});
  return code;
}

// Assemblers older than binutils 2.31 give calls PC32. A memory operand's field follows a ModRM byte, which is none of
// these.
bool is_branch(std::span<const std::byte> before) {
  if (before.empty()) return false;
  const auto last = std::to_integer<unsigned>(before.back());
  return last == 0xe8 || last == 0xe9 || (last >> 4 == 8 && before.size() > 1 && before.rbegin()[1] == std::byte{0x0f});
}

}  // namespace
}  // namespace x86_64_objects

constexpr ObjectCode x86_64_object_code{.type_prefix = "R_X86_64_",
                                        .types = x86_64_objects::types,
                                        .largest_page = 4096,
                                        .has_addend_in_slot = false,
                                        .stub_size = 8,
                                        .detour_size = x86_64_detour_size,
                                        .prologue = "\x50",      // push %rax, which aligns the stack
                                        .epilogue = "\x58\xc3",  // pop %rax; ret
                                        .stub = x86_64_objects::stub,
                                        .call_with_handle = x86_64_objects::call_with_handle,
                                        .is_branch = x86_64_objects::is_branch,
                                        .write_detour = write_x86_64_detour};

}  // namespace dlgraft::arch
