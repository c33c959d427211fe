#include "arch/x86_64/object_detour.h"

#include <algorithm>
#include <cstring>

namespace dlgraft::arch {
namespace {

// As much of an instruction as it takes to find its end and to change its memory operand.
struct X86Instruction {
  unsigned map = 0;  // 0 for one-byte opcodes, then 0F, 0F 38 and 0F 3A
  unsigned opcode = 0;
  unsigned modrm_at = 0;  // zero if it has none
  unsigned immediate_size = 0;
  unsigned length = 0;
  unsigned second_register = 0;  // of VEX and EVEX
};

constexpr unsigned longest_instruction = 15;
// With room to read past any instruction without a check.
using InstructionBytes = std::array<uint8_t, 2 * longest_instruction>;

bool is_among(unsigned byte, std::string_view list) { return list.find(static_cast<char>(byte)) != list.npos; }
bool is_between(unsigned byte, unsigned first, unsigned last) { return byte >= first && byte <= last; }

bool has_modrm(unsigned map, unsigned opcode) {
  if (map == 0) {
    return opcode < 0x40 ? (opcode & 7) < 4
                         : opcode >> 4 == 8 || is_between(opcode, 0xd0, 0xd3) || is_between(opcode, 0xd8, 0xdf) ||
                               is_among(opcode, "\x63\x69\x6b\xc0\xc1\xc6\xc7\xf6\xf7\xfe\xff");
  }
  return map != 1 || !(is_between(opcode, 0x30, 0x37) || opcode >> 4 == 8 || is_between(opcode, 0xc8, 0xcf) ||
                       is_among(opcode, "\x05\x06\x07\x08\x09\x0b\x0e\x77\xa0\xa1\xa2\xa8\xa9\xaa"));
}

// `extension` is ModRM's middle field, and `operand_size` is in bytes.
unsigned immediate_size_of(unsigned map, unsigned opcode, unsigned extension, unsigned operand_size) {
  if (map == 1) return opcode >> 4 == 8 ? 4 : is_among(opcode, "\x70\x71\x72\x73\xa4\xac\xba\xc2\xc4\xc5\xc6");
  if (map != 0) return map == 3;
  const unsigned full = std::min(operand_size, 4U);
  if (opcode < 0x40) return (opcode & 7) == 4 ? 1 : (opcode & 7) == 5 ? full : 0;
  if (opcode == 0xf6 || opcode == 0xf7) return extension > 1 ? 0 : opcode == 0xf6 ? 1 : full;
  if (is_among(opcode, "\x68\x69\x81\xa9\xc7")) return full;
  if (is_between(opcode, 0xb8, 0xbf)) return operand_size;
  if (is_between(opcode, 0xa0, 0xa3)) return 8;
  if (opcode == 0xe8 || opcode == 0xe9) return 4;
  if (opcode == 0xc8) return 3;
  if (opcode == 0xc2 || opcode == 0xca) return 2;
  return opcode >> 4 == 7 || is_between(opcode, 0xb0, 0xb7) || is_between(opcode, 0xe0, 0xe7) ||
         is_among(opcode, "\x6a\x6b\x80\x83\xa8\xc0\xc1\xc6\xcd\xeb");
}

X86Instruction decode(const InstructionBytes& bytes) {
  X86Instruction found;
  unsigned at = 0;
  unsigned operand_size = 4;
  for (; at < longest_instruction && is_among(bytes[at], "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3"); ++at) {
    if (bytes[at] == 0x66) operand_size = 2;
  }
  if (bytes[at] >> 4 == 4 && (bytes[at++] & 8) != 0) operand_size = 8;
  if (const unsigned lead = bytes[at]; lead == 0xc5 || lead == 0xc4 || lead == 0x62) {
    found.map = lead == 0xc5 ? 1 : bytes[at + 1] & 7U;
    found.second_register = ~unsigned{bytes[at + (lead == 0xc5 ? 1 : 2)]} >> 3 & 7;
    at += lead == 0xc5 ? 2 : lead == 0xc4 ? 3 : 4;
  } else if (lead == 0x0f) {
    found.map = bytes[at + 1] == 0x38 ? 2 : bytes[at + 1] == 0x3a ? 3 : 1;
    at += found.map == 1 ? 1 : 2;
  }
  found.opcode = bytes[at++];
  found.immediate_size = immediate_size_of(found.map, found.opcode, bytes[at] >> 3 & 7U, operand_size);
  if (has_modrm(found.map, found.opcode)) {
    found.modrm_at = at;
    const unsigned mode = bytes[at] >> 6U;
    unsigned base = bytes[at++] & 7U;
    if (mode != 3 && base == 4) base = bytes[at++] & 7U;
    at += mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
  }
  found.length = at + found.immediate_size;
  return found;
}

// Whether its register operand is %rsp, which a detour moves. Only integer instructions with a REX prefix take that.
bool takes_stack_pointer(const InstructionBytes& bytes, const X86Instruction& instruction) {
  constexpr unsigned rsp = 4;
  const bool has_register = instruction.opcode < 0x40 || is_between(instruction.opcode, 0x84, 0x8d);
  return instruction.map == 0 && has_register && (bytes[instruction.modrm_at] >> 3 & 7) == rsp &&
         instruction.modrm_at >= 2 && (bytes[instruction.modrm_at - 2] & 0xf4) == 0x40;
}

// Five bytes: a jump or a call.
void write_branch(std::byte* at, uint8_t opcode, const std::byte* target) {
  const auto distance = static_cast<int32_t>(target - (at + 5));
  *at = std::byte{opcode};
  std::memcpy(at + 1, &distance, sizeof distance);
}

}  // namespace

// An instruction's start cannot be told from behind, so the code is decoded from the last one that is known.
std::optional<uint64_t> write_x86_64_detour(const Detour& detour) {
  constexpr uint8_t call = 0xe8, jump = 0xe9, nop = 0x90;
  InstructionBytes bytes;
  X86Instruction instruction;
  uint64_t start = 0;
  for (; start <= detour.field; start += instruction.length) {
    bytes = {};
    std::memcpy(bytes.data(), &detour.code[start], std::min<uint64_t>(longest_instruction, detour.code.size() - start));
    instruction = decode(bytes);
    if (start + instruction.length > detour.field) break;
  }
  const unsigned modrm = bytes[instruction.modrm_at];
  const uint64_t end = start + instruction.length;
  if (instruction.modrm_at == 0 || (modrm & 0xc7) != 5 || start + instruction.modrm_at + 1 != detour.field ||
      instruction.length > longest_instruction || end > detour.code.size()) {
    return std::nullopt;
  }

  const unsigned first_register = modrm >> 3 & 7;
  const uint64_t address = detour.operand + (end - detour.field);
  const bool is_group_5 = instruction.map == 0 && instruction.opcode == 0xff;
  const bool is_call = is_group_5 && first_register == 2;
  const bool leaves = is_call || (is_group_5 && first_register == 4);
  const bool pushes = is_group_5 && first_register == 6;
  // Far branches and pop.
  if ((is_group_5 && first_register > 1 && !leaves && !pushes) || (instruction.map == 0 && instruction.opcode == 0x8f))
    return std::nullopt;

  Snippet code;
  if (leaves) {
    // No function expects anything in r11.
    code.add<uint8_t>({0x49, 0xbb});  // movabs $address, %r11
    code.add({address});
    code.add<uint8_t>({0x41, 0xff, 0x23});  // jmp *(%r11)
  } else if (pushes) {
    code.add<uint8_t>({0x50, 0x50, 0x48, 0xa1});  // push %rax; push %rax; movabs address, %rax
    code.add({address});
    code.add<uint8_t>({0x48, 0x89, 0x44, 0x24, 0x08, 0x58});  // mov %rax, 8(%rsp); pop %rax
  } else if (takes_stack_pointer(bytes, instruction)) {
    // Compilers store it, as the address of a variable. Any other use is refused.
    if (instruction.opcode != 0x89 || (bytes[instruction.modrm_at - 2] & 8) == 0) return std::nullopt;
    code.add<uint8_t>({0x48, 0x8d, 0x64, 0x24, 0x80, 0x50});  // lea -128(%rsp), %rsp; push %rax
    code.add<uint8_t>(
        {0x48, 0x8d, 0x84, 0x24, 0x88, 0, 0, 0, 0x48, 0xa3});  // lea 136(%rsp), %rax; movabs %rax, address
    code.add({address});
    code.add<uint8_t>({0x58, 0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0});  // pop %rax; lea 128(%rsp), %rsp
  } else {
    uint8_t base = 0;
    for (const unsigned candidate : {3U, 7U, 6U}) {  // rsi if it is free, or else rdi or rbx
      if (candidate != first_register && candidate != instruction.second_register)
        base = static_cast<uint8_t>(candidate);
    }
    // lea steps over the red zone, and leaves the flags alone.
    code.add<uint8_t>({0x48, 0x8d, 0x64, 0x24, 0x80});  // lea -128(%rsp), %rsp
    code.add<uint8_t>({static_cast<uint8_t>(0x50 + base), 0x48, static_cast<uint8_t>(0xb8 + base)});  // push, movabs
    code.add({address});
    bytes[instruction.modrm_at] = static_cast<uint8_t>(first_register << 3 | base);
    for (unsigned at = 0; at < instruction.length; ++at) {
      if (at <= instruction.modrm_at || at > instruction.modrm_at + 4) code.add({bytes[at]});
    }
    code.add<uint8_t>({static_cast<uint8_t>(0x58 + base), 0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0});  // pop, lea 128
  }
  std::memcpy(detour.room, code.code.data(), code.size);
  std::byte* const next = detour.code.data() + end;
  if (!leaves) write_branch(detour.room + code.size, jump, next);
  // The branch comes last, so that a call's return address stays where the unwind tables have it.
  std::memset(&detour.code[start], nop, instruction.length);
  write_branch(next - 5, is_call ? call : jump, detour.room);
  return end;
}

}  // namespace dlgraft::arch
