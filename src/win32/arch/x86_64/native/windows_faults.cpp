// Between Linux's signals and Windows' exceptions.
#include <ucontext.h>

#include "win32/arch/signal_status.h"

namespace dlgraft::arch {
namespace {

constexpr int slot_of_register[16] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                      REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
// Linux keeps notes of its own in the rest.
constexpr size_t floating_bytes = offsetof(windows::FloatingState, reserved);

enum Trap : uint8_t { breakpoint = 3, stack_segment = 12, general_protection = 13 };

// The instruction that trapped, past its prefixes.
class Instruction {
 public:
  Instruction(const Memory& memory, const windows::Context& context)
      : memory_(memory), context_(context), at_(context.pc) {
    constexpr std::string_view prefixes = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
    for (; at_ - context.pc < 15 && prefixes.find(static_cast<char>(byte(0))) != std::string_view::npos; ++at_) {
      narrow_ = narrow_ || byte(0) == 0x66;
    }
    if ((byte(0) & 0xf0) == 0x40) {
      rex_ = byte(0);
      ++at_;
    }
  }

  uint8_t byte(size_t ahead) const { return memory_.read<uint8_t>(at_ + ahead).value_or(0); }

  bool is_privileged() const {
    const uint8_t opcode = byte(0);
    const bool uses_port = (opcode & 0xfc) == 0x6c || (opcode & 0xf4) == 0xe4;
    const uint8_t second = opcode == 0x0f ? byte(1) : 0xff;
    const bool is_system = second <= 0x09 || (second & 0xfc) == 0x20 || second == 0x30 || second == 0x32;
    return uses_port || is_system || opcode == 0xf4 || opcode == 0xfa || opcode == 0xfb;
  }

  // Of div and idiv, which raise one trap for a zero divisor and for a quotient that is too large.
  uint64_t divisor() const {
    const size_t size = byte(0) == 0xf6 ? 1 : (rex_ & 8) != 0 ? 8 : narrow_ ? 2 : 4;
    const uint8_t modrm = byte(1);
    uint64_t value = 0;
    if (modrm < 0xc0) {
      memory_.copy(operand_address(), &value, size);
    } else if (size == 1 && rex_ == 0 && (modrm & 4) != 0) {
      value = (context_.r[modrm & 3] >> 8) & 0xff;  // ah to bh
    } else {
      std::memcpy(&value, &context_.r[extended(modrm, 1)], size);
    }
    return value;
  }

 private:
  size_t extended(uint8_t number, uint8_t rex_bit) const { return (number & 7u) | ((rex_ & rex_bit) != 0 ? 8 : 0); }

  uint64_t operand_address() const {
    const int mode = byte(1) >> 6;
    const bool has_index = (byte(1) & 7) == 4;
    const uint8_t base = byte(has_index ? 2 : 1);
    const uint64_t displacement_at = at_ + (has_index ? 3 : 2);
    const bool has_base = mode != 0 || (base & 7) != 5;
    uint64_t address = has_base ? context_.r[extended(base, 1)] : has_index ? 0 : displacement_at + 4;
    const size_t index = extended(base >> 3, 2);
    if (has_index && index != windows::rsp) address += context_.r[index] << (base >> 6);
    if (mode == 1) address += static_cast<uint64_t>(memory_.read<int8_t>(displacement_at).value_or(0));
    if (mode == 2 || !has_base) address += static_cast<uint64_t>(memory_.read<int32_t>(displacement_at).value_or(0));
    return address;
  }

  const Memory& memory_;
  const windows::Context& context_;
  uint64_t at_;
  uint8_t rex_ = 0;
  bool narrow_ = false;
};

HardwareException protection_exception(const Instruction& instruction, const windows::Context& context) {
  if (instruction.byte(0) == 0xcd && instruction.byte(1) == 0x29) {  // __fastfail
    return {status::STACK_BUFFER_OVERRUN, 1, {context.r[windows::rcx]}};
  }
  if (instruction.byte(0) == 0xcd && instruction.byte(1) == 0x2c) return {status::ASSERTION_FAILURE};
  if (instruction.is_privileged()) return {status::PRIVILEGED_INSTRUCTION};
  return {status::ACCESS_VIOLATION, 2, {status::reading, UINT64_MAX}};  // the CPU does not tell the address
}

}  // namespace

Interruption interruption_from_signal(const void* signal_context) {
  const mcontext_t& machine = static_cast<const ucontext_t*>(signal_context)->uc_mcontext;
  return {static_cast<uint64_t>(machine.gregs[REG_RIP]), static_cast<uint64_t>(machine.gregs[REG_RSP])};
}

void context_from_signal(const void* signal_context, windows::Context& context) {
  const mcontext_t& machine = static_cast<const ucontext_t*>(signal_context)->uc_mcontext;
  win32_capture_context(&context);  // for the segments and the flags that say what is filled in
  for (size_t i = 0; i < 16; ++i) context.r[i] = static_cast<uint64_t>(machine.gregs[slot_of_register[i]]);
  context.pc = static_cast<uint64_t>(machine.gregs[REG_RIP]);
  context.eflags = static_cast<uint32_t>(machine.gregs[REG_EFL]);
  std::memcpy(&context.floating, machine.fpregs, floating_bytes);
  context.mxcsr = context.floating.mxcsr;
}

void context_to_signal(const windows::Context& context, void* signal_context) {
  mcontext_t& machine = static_cast<ucontext_t*>(signal_context)->uc_mcontext;
  for (size_t i = 0; i < 16; ++i) machine.gregs[slot_of_register[i]] = static_cast<greg_t>(context.r[i]);
  machine.gregs[REG_RIP] = static_cast<greg_t>(context.pc);
  machine.gregs[REG_EFL] = context.eflags;
  std::memcpy(machine.fpregs, &context.floating, floating_bytes);
  machine.fpregs->mxcsr = context.mxcsr & 0xffff;
}

HardwareException exception_from_signal(const void* signal_info, const void* signal_context, const Memory& memory,
                                        windows::Context& context) {
  constexpr uint32_t trap_flag = 0x100;
  const auto& info = *static_cast<const siginfo_t*>(signal_info);
  const mcontext_t& machine = static_cast<const ucontext_t*>(signal_context)->uc_mcontext;
  const greg_t trap = machine.gregs[REG_TRAPNO];
  const greg_t error = machine.gregs[REG_ERR];
  switch (info.si_signo) {
    case SIGILL:
      return {status::ILLEGAL_INSTRUCTION};
    case SIGTRAP:
      if (trap != breakpoint) {
        context.eflags &= ~trap_flag;
        return {status::SINGLE_STEP};
      }
      --context.pc;
      return {status::BREAKPOINT, 1};
    case SIGFPE:
      if (info.si_code == FPE_INTDIV && Instruction(memory, context).divisor() != 0) return {status::INTEGER_OVERFLOW};
      return arithmetic_exception(info);
    default:
      if (trap == general_protection || trap == stack_segment) {
        return protection_exception(Instruction(memory, context), context);
      }
      return memory_exception(info, (error & 16) != 0  ? status::executing
                                    : (error & 2) != 0 ? status::writing
                                                       : status::reading);
  }
}

}  // namespace dlgraft::arch
