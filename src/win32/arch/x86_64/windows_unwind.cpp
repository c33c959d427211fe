#include "win32/arch/x86_64/windows_unwind.h"

#include <algorithm>
#include <array>

namespace dlgraft::arch::win_x64 {
namespace {

// Windows' own limit, which also ends a chain that is a circle.
constexpr int longest_chain = 32;

enum Operation : uint8_t {
  push_register = 0,
  allocate_large = 1,
  allocate_small = 2,
  set_frame_register = 3,
  save_register = 4,
  save_register_far = 5,
  epilogue = 6,
  spare = 7,
  save_xmm = 8,
  save_xmm_far = 9,
  push_machine_frame = 10,
};

struct Code {
  uint8_t offset;
  uint8_t operation_and_info;

  Operation operation() const { return static_cast<Operation>(operation_and_info & 15); }
  uint8_t info() const { return operation_and_info >> 4; }
  uint32_t as_number() const { return offset | uint32_t{operation_and_info} << 8; }
};

// UNWIND_INFO, with the entry that it belongs to.
struct Info {
  RuntimeFunction function;
  uint8_t version;
  uint8_t flags;
  uint8_t prologue_size;
  uint8_t count;
  uint8_t frame_register;  // rax stands for none
  uint32_t frame_offset;
  std::array<Code, 255> codes;

  bool is_chained() const { return (flags & 4) != 0; }
  // The RVA of the chained entry, or of the handler.
  uint64_t tail() const { return function.unwind_info + 4 + align_up(count, 2) * sizeof(Code); }

  size_t slots_of(Code code) const {
    switch (code.operation()) {
      case allocate_large:
        return code.info() == 0 ? 2 : 3;
      case epilogue:
        return version == 2 ? 1 : 2;
      case save_register:
      case save_xmm:
        return 2;
      case save_register_far:
      case save_xmm_far:
      case spare:
        return 3;
      default:
        return 1;
    }
  }
};

bool read_info(const Memory& image, std::optional<RuntimeFunction> function, Info& info) {
  for (int steps = 0; function && function->unwind_info % 2 != 0; ++steps) {
    if (steps == longest_chain) return false;
    function = image.read<RuntimeFunction>(function->unwind_info - 1);
  }
  if (!function) return false;
  const auto header = image.read<std::array<uint8_t, 4>>(function->unwind_info);
  if (!header) return false;
  info.function = *function;
  info.version = (*header)[0] & 7;
  info.flags = (*header)[0] >> 3;
  info.prologue_size = (*header)[1];
  info.count = (*header)[2];
  info.frame_register = (*header)[3] & 15;
  info.frame_offset = (*header)[3] & 0xf0;
  return (info.version == 1 || info.version == 2) &&
         image.copy(uint64_t{function->unwind_info} + 4, info.codes.data(), info.count * sizeof(Code));
}

// Whether a jump to `rva` calls a function, rather than going on in one that has a frame.
bool is_entry_point(const Tables& tables, const Info& from, uint32_t rva) {
  const bool inside = rva >= from.function.begin && rva < from.function.end;
  const RuntimeFunction* function = inside ? &from.function : find_function(tables, rva);
  Info info;
  if (function == nullptr || !read_info(tables.bytes, *function, info)) return true;
  // GCC does not chain a function's cold part, but gives it steps that are complete at its first byte.
  const bool starts_with_frame = info.is_chained() || (info.prologue_size == 0 && info.count != 0);
  return rva == info.function.begin && !starts_with_frame;
}

// The instructions from some point of an epilogue to its end.
class Epilogue {
 public:
  Epilogue(const Memory& image, uint32_t rva, uint8_t frame_register) : image_(image), start_(rva), at_(rva) {
    read_release(frame_register);
    while (pop_count_ < pops_.size()) {
      const bool prefixed = (byte(0) & 0xf0) == 0x40;
      const uint8_t opcode = byte(prefixed ? 1 : 0);
      if ((opcode & 0xf8) != 0x58) break;
      pops_[pop_count_++] = static_cast<uint8_t>((opcode & 7) | (prefixed ? (byte(0) & 1) << 3 : 0));
      at_ += prefixed ? 2 : 1;
    }
  }

  // Whether a return or a tail call comes next.
  bool leaves(const Tables& tables, const Info& info) const {
    const size_t skip = byte(0) == 0xf2 || byte(0) == 0xf3 ? 1 : 0;  // bnd, rep
    const uint8_t opcode = byte(skip);
    if (opcode == 0xc3 || opcode == 0xc2) return true;
    if (opcode == 0xff) return byte(skip + 1) == 0x25;
    // REX.W marks an indirect jump as a tail call, which sets it apart from that of a switch.
    if ((opcode & 0xf8) == 0x48) return byte(skip + 1) == 0xff && (byte(skip + 2) & 0x38) == 0x20;
    if (opcode != 0xeb && opcode != 0xe9) return false;
    const size_t size = opcode == 0xeb ? 1 : 4;
    const uint64_t target = at_ + skip + 1 + size + signed_number(skip + 1, size);
    return at_ != start_ || is_entry_point(tables, info, static_cast<uint32_t>(target));
  }

  uint64_t released_stack(const Context& context) const { return context.r[base_] + displacement_; }
  std::span<const uint8_t> pops() const { return std::span(pops_).first(pop_count_); }

 private:
  uint8_t byte(size_t ahead) const { return image_.read<uint8_t>(at_ + ahead).value_or(0); }
  uint64_t signed_number(size_t ahead, size_t size) const {
    const int64_t number = size == 1 ? static_cast<int8_t>(byte(ahead)) : image_.read<int32_t>(at_ + ahead).value_or(0);
    return static_cast<uint64_t>(number);
  }

  // add rsp, n  or  lea rsp, [frame register + n]
  void read_release(uint8_t frame_register) {
    if ((byte(0) & 0xfe) != 0x48) return;
    const uint8_t opcode = byte(1);
    const uint8_t modrm = byte(2);
    size_t ahead = 3;
    size_t size = 0;
    if (byte(0) == 0x48 && (opcode == 0x83 || opcode == 0x81) && modrm == 0xc4) {
      size = opcode == 0x83 ? 1 : 4;
    } else if (opcode == 0x8d && ((modrm & 0xf8) == 0x60 || (modrm & 0xf8) == 0xa0)) {
      const int base = (modrm & 7) | (byte(0) & 1) << 3;
      if (frame_register == rax || base != frame_register) return;
      base_ = frame_register;
      size = modrm < 0x80 ? 1 : 4;
      if (base == r12) ++ahead;  // its SIB byte
    } else {
      return;
    }
    displacement_ = signed_number(ahead, size);
    at_ += ahead + size;
  }

  const Memory& image_;
  uint64_t start_;
  uint64_t at_;
  uint8_t base_ = rsp;
  uint64_t displacement_ = 0;
  std::array<uint8_t, 17> pops_{};
  size_t pop_count_ = 0;
};

// Version 2. The first code gives the size of every epilogue, and the others how far before the end each starts.
bool is_in_listed_epilogue(const Info& info, uint32_t rva) {
  const uint32_t size = info.codes[0].offset;
  for (size_t i = 0; i < info.count && info.codes[i].operation() == epilogue; ++i) {
    const Code code = info.codes[i];
    const uint32_t distance = i == 0 ? (code.info() & 1u) * size : code.offset | uint32_t{code.info()} << 8;
    if (distance != 0 && rva - (info.function.end - distance) < size) return true;
  }
  return false;
}

uint64_t establisher_of(const Info& info, uint32_t offset, const Context& context) {
  if (info.frame_register == rax) return context.sp();
  for (size_t i = 0; i < info.count; i += info.slots_of(info.codes[i])) {
    if (info.codes[i].operation() == set_frame_register && offset < info.codes[i].offset) return context.sp();
  }
  return context.r[info.frame_register] - info.frame_offset;
}

class Undoer {
 public:
  Undoer(const Memory& stack, Context& context, SavedAt* saved_at)
      : stack_(stack), context_(context), saved_at_(saved_at) {}

  bool finish(const Epilogue& rest) {
    context_.sp() = rest.released_stack(context_);
    for (const uint8_t number : rest.pops()) {
      if (!pop(number)) return false;
    }
    return unwind_leaf(stack_, context_);
  }

  // The steps that are complete at `offset`.
  bool undo(const Info& info, uint32_t offset, UnwoundFrame& frame) {
    for (size_t i = 0, slots = 0; i < info.count; i += slots) {
      const Code code = info.codes[i];
      slots = info.slots_of(code);
      if (i + slots > info.count) return false;
      if (code.offset > offset) continue;
      uint64_t operand = slots > 1 ? info.codes[i + 1].as_number() : 0;
      if (slots > 2) operand |= info.codes[i + 2].as_number() << 16;
      if (!undo_step(info, code, operand, frame)) return false;
    }
    return true;
  }

 private:
  bool undo_step(const Info& info, Code code, uint64_t operand, UnwoundFrame& frame) {
    switch (code.operation()) {
      case push_register:
        return pop(code.info());
      case allocate_large:
        context_.sp() += code.info() == 0 ? operand * 8 : operand;
        return true;
      case allocate_small:
        context_.sp() += (code.info() + 1u) * 8;
        return true;
      case set_frame_register:
        context_.sp() = context_.r[info.frame_register] - info.frame_offset;
        return true;
      case save_register:
        return load(code.info(), frame.establisher + operand * 8);
      case save_register_far:
        return load(code.info(), frame.establisher + operand);
      case save_xmm:
        return load_xmm(code.info(), frame.establisher + operand * 16);
      case save_xmm_far:
        return load_xmm(code.info(), frame.establisher + operand);
      case push_machine_frame: {
        const uint64_t pushed = context_.sp() + (code.info() != 0 ? 8 : 0);  // past an error code
        frame.caller_interrupted = true;
        return stack_.copy(pushed, &context_.pc, 8) && stack_.copy(pushed + 24, &context_.sp(), 8);
      }
      case epilogue:
      case spare:
        return true;
    }
    return false;
  }

  bool pop(uint8_t number) { return load(number, (context_.sp() += 8) - 8); }
  bool load(uint8_t number, uint64_t address) {
    if (saved_at_ != nullptr) saved_at_->r[number] = address;
    return stack_.copy(address, &context_.r[number], 8);
  }
  bool load_xmm(uint8_t number, uint64_t address) {
    if (saved_at_ != nullptr) saved_at_->xmm[number] = address;
    return stack_.copy(address, &context_.floating.xmm[number], sizeof(Vector));
  }

  const Memory& stack_;
  Context& context_;
  SavedAt* saved_at_;
};

}  // namespace

std::span<std::byte> Context::dwarf_register(uint64_t number) {
  static constexpr Register first_eight[] = {rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp};
  if (number < 16) return std::as_writable_bytes(std::span(&r[number < 8 ? uint64_t{first_eight[number]} : number], 1));
  if (number == 16) return std::as_writable_bytes(std::span(&pc, 1));
  if (number <= 32) return std::as_writable_bytes(std::span(&floating.xmm[number - 17], 1));
  return {};
}

void JumpBuffer::restore_into(Context& context) const {
  context.r[win_x64::rbx] = rbx;
  context.r[win_x64::rbp] = rbp;
  context.r[win_x64::rsi] = rsi;
  context.r[win_x64::rdi] = rdi;
  context.r[win_x64::r12] = r12;
  context.r[win_x64::r13] = r13;
  context.r[win_x64::r14] = r14;
  context.r[win_x64::r15] = r15;
  context.sp() = sp;
  context.pc = pc;
  context.mxcsr = context.floating.mxcsr = mxcsr;
  context.floating.control_word = control_word;
  std::memcpy(&context.floating.xmm[6], xmm6_to_15, sizeof xmm6_to_15);
}

const RuntimeFunction* find_function(const Tables& tables, uint32_t rva) {
  const RuntimeFunction* function = tables.last_from(rva);
  return function != nullptr && rva < function->end ? function : nullptr;
}

// Epilogues are left out: without decoding the body, one cannot be told from the operand of a call.
FunctionShape shape_of(const Tables& tables, RuntimeFunction function) {
  Info info;
  if (function.end <= function.begin || !read_info(tables.bytes, function, info)) return {};
  const uint32_t size = function.end - function.begin;
  return {size, std::min(size, info.prologue_size + 1u)};
}

std::optional<UnwoundFrame> unwind_function(const Tables& tables, RuntimeFunction function, uint32_t rva,
                                            const Memory& stack, Context& context, SavedAt* saved_at) {
  Info info;
  if (!read_info(tables.bytes, function, info)) return std::nullopt;
  uint32_t offset = rva - info.function.begin;
  UnwoundFrame frame{.establisher = establisher_of(info, offset, context)};
  Undoer undoer(stack, context, saved_at);

  const Epilogue rest(tables.bytes, rva, info.frame_register);
  const bool lists_epilogues = info.version == 2 && info.count != 0 && info.codes[0].operation() == epilogue;
  if (lists_epilogues ? is_in_listed_epilogue(info, rva) : rest.leaves(tables, info)) {
    return undoer.finish(rest) ? std::optional(frame) : std::nullopt;
  }

  for (int links = 0;; ++links) {
    if (!undoer.undo(info, offset, frame)) return std::nullopt;
    if (!info.is_chained()) break;
    if (links == longest_chain) return std::nullopt;
    if (!read_info(tables.bytes, tables.bytes.read<RuntimeFunction>(info.tail()), info)) return std::nullopt;
    offset = UINT32_MAX;
  }
  if (!frame.caller_interrupted && !unwind_leaf(stack, context)) return std::nullopt;

  const uint32_t phases = info.flags & (search_phase | unwind_phase);
  if (phases != 0 && offset >= info.prologue_size) {
    if (!tables.bytes.copy(info.tail(), &frame.handler, 4)) return std::nullopt;
    frame.handler_phases = phases;
    frame.handler_data = static_cast<uint32_t>(info.tail() + 4);
  }
  return frame;
}

bool unwind_leaf(const Memory& stack, Context& context) { return stack.copy((context.sp() += 8) - 8, &context.pc, 8); }

}  // namespace dlgraft::arch::win_x64
