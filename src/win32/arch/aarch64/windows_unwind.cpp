#include "win32/arch/aarch64/windows_unwind.h"

#include <algorithm>
#include <array>
#include <utility>

namespace dlgraft::arch::win_arm64 {
namespace {

constexpr uint32_t instruction_size = 4;

constexpr uint32_t field(uint32_t word, int start, int width) { return (word >> start) & ((1u << width) - 1); }

enum class Kind : uint8_t {
  // Each of these is one instruction.
  nop,
  allocate,
  set_frame,
  save_x,
  save_d,
  save_q,
  save_next,
  unknown,
  // These are none.
  end,
  end_of_fragment,
  machine_frame,
  whole_context,
  not_a_call,
};

constexpr uint32_t no_register = 0xff;

struct Step {
  Kind kind = Kind::nop;
  uint32_t first = no_register;
  uint32_t second = no_register;
  uint32_t offset = 0;     // of the registers or of fp, from sp after the instruction
  uint32_t allocated = 0;  // by the instruction
};

constexpr Step allocate(uint32_t bytes) { return {.kind = Kind::allocate, .allocated = bytes}; }
// stp a, b, [sp, #offset]
constexpr Step save(Kind kind, uint32_t a, uint32_t b, uint32_t offset) { return {kind, a, b, offset, 0}; }
// stp a, b, [sp, #-bytes]!
constexpr Step push(Kind kind, uint32_t a, uint32_t b, uint32_t bytes) { return {kind, a, b, 0, bytes}; }

// The codes from 0xc0 to 0xdf.
Step decode_two_bytes(uint32_t code) {
  const uint32_t wide = field(code, 0, 6) * 8;
  const uint32_t narrow = field(code, 0, 5) * 8;
  const uint32_t x = 19 + field(code, 6, 4);
  const uint32_t d = 8 + field(code, 6, 3);
  if (code < 0xc800) return allocate(field(code, 0, 11) * 16);
  if (code < 0xcc00) return save(Kind::save_x, x, x + 1, wide);
  if (code < 0xd000) return push(Kind::save_x, x, x + 1, wide + 8);
  if (code < 0xd400) return save(Kind::save_x, x, no_register, wide);
  if (code < 0xd600) return push(Kind::save_x, 19 + field(code, 5, 4), no_register, narrow + 8);
  if (code < 0xd800) return save(Kind::save_x, 19 + 2 * field(code, 6, 3), lr, wide);
  if (code < 0xda00) return save(Kind::save_d, d, d + 1, wide);
  if (code < 0xdc00) return push(Kind::save_d, d, d + 1, wide + 8);
  if (code < 0xde00) return save(Kind::save_d, d, no_register, wide);
  if (code < 0xdf00) return push(Kind::save_d, 8 + field(code, 5, 3), no_register, narrow + 8);
  return {Kind::unknown};  // an allocation in units of the SVE vector length
}

Step decode_any_register(uint32_t code) {
  static constexpr Kind kinds[] = {Kind::save_x, Kind::save_d, Kind::save_q, Kind::unknown};
  const Kind kind = field(code, 15, 1) == 0 ? kinds[field(code, 6, 2)] : Kind::unknown;
  const uint32_t first = field(code, 8, 5);
  const uint32_t second = field(code, 14, 1) != 0 ? first + 1 : no_register;
  const uint32_t units = field(code, 0, 6);
  if (field(code, 13, 1) != 0) return push(kind, first, second, (units + 1) * 16);
  return save(kind, first, second, units * (second != no_register || kind == Kind::save_q ? 16 : 8));
}

class CodeReader {
 public:
  CodeReader(std::span<const uint8_t> codes, size_t index) : codes_(codes), index_(index) {}

  Step next() {
    if (index_ >= codes_.size()) return {Kind::end};
    const uint8_t lead = codes_[index_];
    const size_t size = lead == 0xe0 ? 4 : lead == 0xe7 ? 3 : lead == 0xe2 || (lead & 0xe0) == 0xc0 ? 2 : 1;
    uint32_t code = 0;
    for (size_t i = 0; i < size; ++i) {
      if (index_ == codes_.size()) return {Kind::unknown};
      code = code << 8 | codes_[index_++];
    }
    return decode(lead, code);
  }

  // In a copy, so that this reader stays where it is. An epilogue's `end` stands for its return.
  uint32_t count_instructions(bool with_return) const {
    uint32_t count = 0;
    for (CodeReader rest = *this;;) {
      const Kind kind = rest.next().kind;
      if (kind == Kind::end || kind == Kind::end_of_fragment) return count + (with_return && kind == Kind::end ? 1 : 0);
      if (kind < Kind::end) ++count;
    }
  }

  void skip_instructions(uint32_t count) {
    while (count > 0 && index_ < codes_.size()) count -= next().kind < Kind::end ? 1 : 0;
  }

 private:
  static Step decode(uint8_t lead, uint32_t code) {
    if (lead < 0x20) return allocate(code * 16);
    if (lead < 0x40) return push(Kind::save_x, 19, 20, field(code, 0, 5) * 8);
    if (lead < 0x80) return save(Kind::save_x, fp, lr, field(code, 0, 6) * 8);
    if (lead < 0xc0) return push(Kind::save_x, fp, lr, field(code, 0, 6) * 8 + 8);
    if (lead < 0xe0) return decode_two_bytes(code);
    switch (lead) {
      case 0xe0:
        return allocate(field(code, 0, 24) * 16);
      case 0xe1:
        return {Kind::set_frame};
      case 0xe2:
        return {.kind = Kind::set_frame, .offset = field(code, 0, 8) * 8};
      case 0xe3:
      case 0xfc:  // pacibsp
        return {Kind::nop};
      case 0xe4:
        return {Kind::end};
      case 0xe5:
        return {Kind::end_of_fragment};
      case 0xe6:
        return {Kind::save_next};
      case 0xe7:
        return decode_any_register(code);
      case 0xe9:
        return {Kind::machine_frame};
      case 0xea:
        return {Kind::whole_context};
      case 0xec:
        return {Kind::not_a_call};
      default:
        return {Kind::unknown};
    }
  }

  std::span<const uint8_t> codes_;
  size_t index_;
};

class Undoer {
 public:
  Undoer(const Memory& stack, Context& context, SavedAt* saved_at)
      : stack_(stack), context_(context), saved_at_(saved_at) {}

  bool undo(const Step& step) {
    switch (step.kind) {
      case Kind::nop:
      case Kind::end:
      case Kind::end_of_fragment:
        return true;
      case Kind::allocate:
        context_.sp() += step.allocated;
        return true;
      case Kind::set_frame:
        context_.sp() = context_.x[fp] - step.offset;
        return true;
      case Kind::save_x:
      case Kind::save_d:
      case Kind::save_q:
        return restore(step);
      case Kind::save_next:
        ++further_pairs_;
        return true;
      case Kind::machine_frame:
        has_pc_ = interrupted_ = true;
        return stack_.copy(context_.sp() + 8, &context_.pc, 8) && stack_.copy(context_.sp(), &context_.sp(), 8);
      case Kind::whole_context:
        if (!stack_.copy(context_.sp(), &context_, sizeof(Context))) return false;
        has_pc_ = true;
        interrupted_ = (context_.flags & Context::unwound_to_call) == 0;
        return true;
      case Kind::not_a_call:
        interrupted_ = true;
        return true;
      case Kind::unknown:
        break;
    }
    return false;
  }

  UnwoundFrame finish() {
    if (!has_pc_) context_.pc = context_.x[lr];
    context_.flags = (context_.flags & ~Context::unwound_to_call) | (interrupted_ ? 0 : Context::unwound_to_call);
    return {.establisher = context_.sp(), .caller_interrupted = interrupted_};
  }

 private:
  bool restore(Step step) {
    const uint32_t size = step.kind == Kind::save_q ? 16 : 8;
    for (uint64_t address = context_.sp() + step.offset;; address += 2 * size, --further_pairs_) {
      if (!load(step.kind, step.first, address)) return false;
      if (step.second != no_register && !load(step.kind, step.second, address + size)) return false;
      if (further_pairs_ == 0) break;
      // The pair after x27 and x28 is d8 and d9.
      const bool wraps = step.kind == Kind::save_x && step.first == 27;
      if (wraps) step.kind = Kind::save_d;
      step.first = wraps ? 8 : step.first + 2;
      step.second = step.first + 1;
    }
    context_.sp() += step.allocated;
    return true;
  }

  bool load(Kind kind, uint32_t number, uint64_t address) {
    if (kind == Kind::save_x) {
      if (number > lr) return false;
      if (saved_at_ != nullptr && number >= 19) saved_at_->x19_to_lr[number - 19] = address;
      return stack_.copy(address, &context_.x[number], 8);
    }
    if (number > 31) return false;
    if (saved_at_ != nullptr && number - 8 < 8) saved_at_->d8_to_d15[number - 8] = address;
    return stack_.copy(address, &context_.v[number], kind == Kind::save_q ? 16 : 8);
  }

  const Memory& stack_;
  Context& context_;
  SavedAt* saved_at_;
  uint32_t further_pairs_ = 0;
  bool has_pc_ = false;
  bool interrupted_ = false;
};

// The prologue that a packed entry stands for, in the order in which it runs.
class PackedPrologue {
 public:
  explicit PackedPrologue(uint32_t packed) {
    const uint32_t floats = field(packed, 13, 3) == 0 ? 0 : field(packed, 13, 3) + 1;
    const uint32_t integers = field(packed, 16, 4);
    const bool homes_arguments = field(packed, 20, 1) != 0;
    const uint32_t chaining = field(packed, 21, 2);
    const bool lr_with_integers = chaining == 1;
    const uint32_t integer_bytes = (integers + (lr_with_integers ? 1 : 0)) * 8;
    unallocated_ = static_cast<uint32_t>(align_up(integer_bytes + floats * 8 + (homes_arguments ? 64 : 0), 16));
    valid_ = integers <= 10 && field(packed, 23, 9) * 16 >= unallocated_;
    if (!valid_) return;
    const uint32_t locals = field(packed, 23, 9) * 16 - unallocated_;

    if (chaining == 2) add({Kind::nop});  // pacibsp
    if (lr_with_integers && integers == 1) add(allocate(std::exchange(unallocated_, 0)));
    for (uint32_t i = 0; i < integers; i += 2) {
      const uint32_t partner = i + 1 < integers ? 20 + i : lr_with_integers ? lr : no_register;
      add_save(save(Kind::save_x, 19 + i, partner, i * 8));
    }
    if (lr_with_integers && integers % 2 == 0) add_save(save(Kind::save_x, lr, no_register, integers * 8));
    for (uint32_t i = 0; i < floats; i += 2) {
      add_save(save(Kind::save_d, 8 + i, i + 1 < floats ? 9 + i : no_register, integer_bytes + i * 8));
    }
    for (int i = 0; homes_arguments && i < 4; ++i) {
      const bool allocates = unallocated_ != 0;
      add(allocate(std::exchange(unallocated_, 0)), allocates);
    }
    add_locals(locals, chaining >= 2);
  }

  // `done` instructions of the function have run and `left` have not. A fragment has neither prologue nor epilogue.
  bool undo(Undoer& undoer, uint32_t done, uint32_t left, bool is_fragment) const {
    const bool in_prologue = !is_fragment && done < count_;
    const bool in_epilogue = !is_fragment && !in_prologue && left <= epilogue_count_ + 1;
    uint32_t undone = in_epilogue ? epilogue_count_ + 1 - left : 0;
    for (uint32_t i = in_prologue ? done : count_; i-- > 0;) {
      if (in_epilogue && !has_mirror_[i]) continue;
      if (undone > 0) {
        --undone;
      } else if (!undoer.undo(steps_[i])) {
        return false;
      }
    }
    return valid_;
  }

 private:
  void add(const Step& step, bool has_mirror = true) {
    has_mirror_[count_] = has_mirror;
    steps_[count_++] = step;
    if (has_mirror) ++epilogue_count_;
  }

  // The first store makes room for all of them.
  void add_save(Step step) {
    step.allocated = std::exchange(unallocated_, 0);
    add(step);
  }

  void add_locals(uint32_t size, bool with_frame_record) {
    constexpr uint32_t largest_push = 512;
    constexpr uint32_t largest_subtraction = 4080;
    if (with_frame_record && size <= largest_push) {
      add(push(Kind::save_x, fp, lr, size));
    } else {
      if (size > 0) add(allocate(std::min(size, largest_subtraction)));
      if (size > largest_subtraction) add(allocate(size - largest_subtraction));
      if (with_frame_record) add(save(Kind::save_x, fp, lr, 0));
    }
    if (with_frame_record) add({Kind::set_frame}, false);
  }

  std::array<Step, 20> steps_;
  std::array<bool, 20> has_mirror_{};  // in the epilogue
  uint32_t count_ = 0;
  uint32_t epilogue_count_ = 0;
  uint32_t unallocated_ = 0;
  bool valid_ = false;
};

// An .xdata record.
struct FullRecord {
  uint32_t length;  // in instructions
  bool has_handler;
  bool has_one_epilogue;  // at the end, and `epilogues` is the index of its first code
  uint32_t epilogues;
  uint64_t scopes;  // RVAs
  uint64_t tail;
  uint32_t code_bytes;
  std::array<uint8_t, 255 * 4> codes;

  CodeReader codes_from(size_t index) const { return {std::span(codes).first(code_bytes), index}; }
};

bool read_record(const Memory& image, uint64_t rva, FullRecord& record) {
  const auto header = image.read<uint32_t>(rva);
  if (!header || field(*header, 18, 2) != 0) return false;
  record.length = field(*header, 0, 18);
  record.has_handler = field(*header, 20, 1) != 0;
  record.has_one_epilogue = field(*header, 21, 1) != 0;
  record.epilogues = field(*header, 22, 5);
  record.code_bytes = field(*header, 27, 5) * 4;
  record.scopes = rva + 4;
  if (record.epilogues == 0 && record.code_bytes == 0) {
    const auto extension = image.read<uint32_t>(record.scopes);
    if (!extension) return false;
    record.epilogues = field(*extension, 0, 16);
    record.code_bytes = field(*extension, 16, 8) * 4;
    record.scopes += 4;
  }
  const uint64_t codes = record.scopes + (record.has_one_epilogue ? 0 : record.epilogues * 4);
  record.tail = codes + record.code_bytes;
  return image.copy(codes, record.codes.data(), record.code_bytes);
}

// The codes that are left to undo in a prologue or an epilogue. Nothing in the body.
std::optional<CodeReader> codes_outside_body(const Memory& image, const FullRecord& record, uint32_t done) {
  CodeReader reader = record.codes_from(0);
  if (const uint32_t length = reader.count_instructions(false); done < length) {
    reader.skip_instructions(length - done);
    return reader;
  }
  std::optional<uint32_t> start;
  if (record.has_one_epilogue) {
    reader = record.codes_from(record.epilogues);
    start = record.length - reader.count_instructions(true);
  }
  for (uint32_t i = 0; !record.has_one_epilogue && i < record.epilogues; ++i) {
    const uint32_t scope = image.read<uint32_t>(record.scopes + i * 4).value_or(UINT32_MAX);
    if (field(scope, 0, 18) > done) break;
    start = field(scope, 0, 18);
    reader = record.codes_from(field(scope, 22, 10));
  }
  if (!start || done < *start || done - *start >= reader.count_instructions(true)) return std::nullopt;
  reader.skip_instructions(done - *start);
  return reader;
}

}  // namespace

std::span<std::byte> Context::dwarf_register(uint64_t number) {
  if (number <= 31) return std::as_writable_bytes(std::span(number == 31 ? &stack_pointer : &x[number], 1));
  if (number - 64 < 32) return std::as_writable_bytes(std::span(&v[number - 64].low, 1));
  return {};
}

FuncletRegisters::FuncletRegisters(const Context& context) {
  std::copy_n(&context.x[19], 11, x19_to_fp);
  for (size_t i = 0; i < 8; ++i) d8_to_d15[i] = context.v[8 + i].low;
}

void JumpBuffer::restore_into(Context& context) const {
  std::copy_n(x19_to_fp, 11, &context.x[19]);
  for (size_t i = 0; i < 8; ++i) context.v[8 + i].low = d8_to_d15[i];
  context.pc = context.x[lr] = pc;
  context.sp() = sp;
  context.fpcr = fpcr;
  context.fpsr = fpsr;
}

FunctionShape shape_of(const Tables& tables, RuntimeFunction function) {
  const uint32_t data = function.unwind_data;
  const uint32_t length =
      data % 4 != 0 ? field(data, 2, 11) : field(tables.bytes.read<uint32_t>(data).value_or(0), 0, 18);
  return {length * instruction_size, length * instruction_size};
}

const RuntimeFunction* find_function(const Tables& tables, uint32_t rva) {
  const RuntimeFunction* function = tables.last_from(rva);
  return function != nullptr && rva - function->begin < shape_of(tables, *function).size ? function : nullptr;
}

std::optional<UnwoundFrame> unwind_function(const Tables& tables, RuntimeFunction function, uint32_t rva,
                                            const Memory& stack, Context& context, SavedAt* saved_at) {
  const uint32_t done = (rva - function.begin) / instruction_size;
  const uint32_t data = function.unwind_data;
  Undoer undoer(stack, context, saved_at);
  if (data % 4 == 3) return std::nullopt;
  if (data % 4 != 0) {
    // A return address just past the end belongs to the body.
    const uint32_t left = done < field(data, 2, 11) ? field(data, 2, 11) - done : UINT32_MAX;
    if (!PackedPrologue(data).undo(undoer, done, left, data % 4 == 2)) return std::nullopt;
    return undoer.finish();
  }

  FullRecord record;
  if (!read_record(tables.bytes, data, record)) return std::nullopt;
  const std::optional<CodeReader> partial = codes_outside_body(tables.bytes, record, done);
  CodeReader reader = partial.value_or(record.codes_from(0));
  for (Step step = reader.next(); step.kind != Kind::end; step = reader.next()) {
    if (!undoer.undo(step)) return std::nullopt;
  }
  UnwoundFrame frame = undoer.finish();
  if (record.has_handler && !partial) {
    if (!tables.bytes.copy(record.tail, &frame.handler, 4)) return std::nullopt;
    frame.handler_phases = search_phase | unwind_phase;
    frame.handler_data = static_cast<uint32_t>(record.tail + 4);
  }
  return frame;
}

bool unwind_leaf(const Memory& /*stack*/, Context& context) {
  context.flags |= Context::unwound_to_call;
  return std::exchange(context.pc, context.x[lr]) != context.x[lr];
}

}  // namespace dlgraft::arch::win_arm64
