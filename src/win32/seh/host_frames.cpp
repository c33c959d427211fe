#include "win32/seh/host_frames.h"

#include <algorithm>
#include <array>

extern "C" {
struct FdeBases {
  void* text;
  void* data;
  void* function;
};
const void* _Unwind_Find_FDE(void* address, FdeBases* bases);

[[gnu::visibility("hidden")]] extern const char __ehdr_start[];
[[gnu::visibility("hidden")]] extern const char _etext[];
// Where the link of an archive has marked its code.
[[gnu::weak, gnu::visibility("hidden")]] extern const char dlgraft_code_start[], dlgraft_code_end[];
}

namespace dlgraft::win32::seh {
namespace {

// Reads zeros past its end.
class Cursor {
 public:
  Cursor() = default;
  explicit Cursor(Bytes bytes) : rest_(bytes) {}

  // A CIE or an FDE, past its length.
  static Cursor of_record(const std::byte* record) {
    return Cursor(Bytes(record + 4, *Bytes(record, 4).read<uint32_t>(0)));
  }

  bool at_end() const { return rest_.empty(); }
  const std::byte* position() const { return rest_.data(); }

  Cursor take(uint64_t size) {
    const Bytes taken = rest_.slice(0, size).value_or(Bytes());
    rest_ = rest_.from(size);
    return Cursor(taken);
  }
  Cursor block() { return take(number()); }

  template <typename T>
  T fixed() {
    return take(sizeof(T)).rest_.template read<T>(0).value_or(0);
  }
  uint8_t byte() { return fixed<uint8_t>(); }

  // LEB128.
  uint64_t number(bool is_signed = false) {
    uint64_t value = 0;
    for (unsigned shift = 7; shift < 77; shift += 7) {
      const uint8_t part = byte();
      value |= uint64_t{part & 0x7fu} << (shift - 7);
      if (part < 0x80) return is_signed && part >= 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
    }
    return value;
  }
  uint64_t signed_number() { return number(true); }

  std::string_view text() {
    const std::string_view found = rest_.c_string(0).value_or("");
    take(found.size() + 1);
    return found;
  }

  void skip_pointer(uint8_t encoding) {
    static constexpr uint8_t sizes[] = {8, 0, 2, 4, 8, 0, 0, 0};
    if (sizes[encoding & 7] == 0) number();
    take(sizes[encoding & 7]);
  }

 private:
  Bytes rest_;
};

// A function's FDE with its CIE.
struct Description {
  uint64_t code_unit = 0;
  uint64_t data_unit = 0;
  uint64_t return_column = 0;
  Cursor common_program;
  Cursor program;
};

std::optional<Description> describe(const std::byte* fde) {
  Description description;
  Cursor entry = Cursor::of_record(fde);
  Cursor common = Cursor::of_record(fde + 4 - entry.fixed<uint32_t>());
  common.take(4);
  const uint8_t version = common.byte();
  const std::string_view augmentation = common.text();
  if (!augmentation.starts_with('z')) return std::nullopt;
  if (version >= 4) common.take(2);
  description.code_unit = common.number();
  description.data_unit = common.signed_number();
  description.return_column = version == 1 ? common.byte() : common.number();
  Cursor extras = common.block();
  uint8_t encoding = 0;
  for (const char letter : augmentation) {
    if (letter == 'R') encoding = extras.byte();
    if (letter == 'L') extras.byte();
    if (letter == 'P') extras.skip_pointer(extras.byte());
  }
  entry.skip_pointer(encoding);
  entry.skip_pointer(encoding);
  entry.block();
  description.common_program = common;
  description.program = entry;
  return description;
}

// How to find a register of the caller.
struct Rule {
  enum Kind : uint8_t { same, undefined, at_offset, is_offset, in_register, at_expression };
  uint64_t column;
  Kind kind;
  uint64_t operand;  // for an expression, the address of its length
};

// The rules that hold at one instruction. CFA is the caller's stack pointer.
struct Row {
  uint64_t cfa_column = 0;
  uint64_t cfa_offset = 0;
  uint64_t cfa_expression = 0;
  size_t count = 0;
  std::array<Rule, 36> rules;

  std::span<const Rule> in_use() const { return std::span(rules).first(count); }
  Rule rule_for(uint64_t column) const {
    const auto found = std::ranges::find(in_use(), column, &Rule::column);
    return found != in_use().end() ? *found : Rule{column, Rule::same, 0};
  }
  bool set(const Rule& rule) {
    const auto index = static_cast<size_t>(std::ranges::find(in_use(), rule.column, &Rule::column) - in_use().begin());
    if (index == rules.size()) return false;
    rules[index] = rule;
    count = std::max(count, index + 1);
    return true;
  }
};

class Interpreter {
 public:
  explicit Interpreter(const Description& description) : description_(description) {}

  // `offset` counts from the start of the function.
  const Row* row_at(uint64_t offset) {
    if (!run(description_.common_program, offset)) return nullptr;
    initial_ = row_;
    return run(description_.program, offset) ? &row_ : nullptr;
  }

 private:
  bool run(Cursor program, uint64_t offset) {
    while (!program.at_end() && location_ <= offset) {
      const uint8_t code = program.byte();
      const uint8_t low = code & 0x3f;
      const bool understood = code >= 0xc0   ? row_.set(initial_.rule_for(low))
                              : code >= 0x80 ? row_.set({low, Rule::at_offset, scaled(program.number())})
                              : code >= 0x40 ? advance(low)
                                             : run_extended(code, program);
      if (!understood) return false;
    }
    return true;
  }

  bool run_extended(uint8_t code, Cursor& in) {
    switch (code) {
      case 0x00:  // nop
      case 0x2d:  // negate_ra_state: return addresses lose their signatures in any case
        return true;
      case 0x02:
        return advance(in.byte());
      case 0x03:
        return advance(in.fixed<uint16_t>());
      case 0x04:
        return advance(in.fixed<uint32_t>());
      case 0x05:  // offset_extended
      case 0x11:  // the same, signed
        return row_.set({in.number(), Rule::at_offset, scaled(in.number(code == 0x11))});
      case 0x06:  // restore_extended
        return row_.set(initial_.rule_for(in.number()));
      case 0x07:
        return row_.set({in.number(), Rule::undefined, 0});
      case 0x08:
        return row_.set({in.number(), Rule::same, 0});
      case 0x09:
        return row_.set({in.number(), Rule::in_register, in.number()});
      case 0x0a:  // remember_state
        if (depth_ == remembered_.size()) return false;
        remembered_[depth_++] = row_;
        return true;
      case 0x0b:  // restore_state
        if (depth_ == 0) return false;
        row_ = remembered_[--depth_];
        return true;
      case 0x0c:  // def_cfa
      case 0x0d:  // def_cfa_register
      case 0x12:  // def_cfa, signed
        row_.cfa_expression = 0;
        row_.cfa_column = in.number();
        if (code != 0x0d) row_.cfa_offset = code == 0x12 ? scaled(in.signed_number()) : in.number();
        return true;
      case 0x0e:  // def_cfa_offset
      case 0x13:  // the same, signed
        row_.cfa_offset = code == 0x13 ? scaled(in.signed_number()) : in.number();
        return true;
      case 0x0f:
        row_.cfa_expression = skip_expression(in);
        return true;
      case 0x10:
        return row_.set({in.number(), Rule::at_expression, skip_expression(in)});
      case 0x14:  // val_offset
      case 0x15:  // the same, signed
        return row_.set({in.number(), Rule::is_offset, scaled(in.number(code == 0x15))});
      case 0x2e:  // GNU_args_size
        in.number();
        return true;
      default:
        return false;
    }
  }

  bool advance(uint64_t units) {
    location_ += units * description_.code_unit;
    return true;
  }
  uint64_t scaled(uint64_t units) const { return units * description_.data_unit; }
  static uint64_t skip_expression(Cursor& in) {
    const Address start = address_of(in.position());
    in.block();
    return start.value;
  }

  const Description& description_;
  uint64_t location_ = 0;
  Row row_;
  Row initial_;
  std::array<Row, 3> remembered_;
  size_t depth_ = 0;
};

std::optional<uint64_t> value_of(Context& context, uint64_t column) {
  const std::span<std::byte> storage = context.dwarf_register(column);
  return Bytes(storage.data(), storage.size()).read<uint64_t>(0);
}

// The operations that compilers use for a frame whose stack is realigned.
std::optional<uint64_t> evaluate(uint64_t expression, const arch::Memory& stack, Context& context) {
  constexpr size_t unbounded = 1 << 16;  // the expression starts with its own length
  std::optional<uint64_t> value;
  for (Cursor in = Cursor(Bytes(pointer_to(Address(expression)), unbounded)).block(); !in.at_end();) {
    const uint8_t code = in.byte();
    if (code >= 0x70 && code <= 0x8f && !value) {  // a register plus an offset
      value = value_of(context, code - 0x70u);
      if (value) *value += in.signed_number();
    } else if (code == 0x06 && value) {
      value = stack.read<uint64_t>(*value);
    } else if (code == 0x23 && value) {
      *value += in.number();
    } else {
      return std::nullopt;
    }
  }
  return value;
}

bool apply(const Rule& rule, uint64_t cfa, const arch::Memory& stack, Context& callee, Context& caller) {
  const std::span<std::byte> storage = caller.dwarf_register(rule.column);
  if (storage.empty() || rule.kind == Rule::same || rule.kind == Rule::undefined) return true;
  const std::optional<uint64_t> found = rule.kind == Rule::in_register     ? value_of(callee, rule.operand)
                                        : rule.kind == Rule::at_expression ? evaluate(rule.operand, stack, callee)
                                                                           : cfa + rule.operand;
  if (!found) return false;
  if (rule.kind == Rule::at_offset || rule.kind == Rule::at_expression) {
    return stack.copy(*found, storage.data(), storage.size());
  }
  std::memcpy(storage.data(), &*found, sizeof *found);
  return true;
}

}  // namespace

HostStep unwind_host_frame(uint64_t address, const arch::Memory& stack, Context& context) {
  FdeBases bases{};
  const void* fde = _Unwind_Find_FDE(pointer_to(Address(address)), &bases);
  const auto description = fde != nullptr ? describe(static_cast<const std::byte*>(fde)) : std::nullopt;
  if (!description) return HostStep::unknown_code;
  Interpreter interpreter(*description);
  const Row* row = interpreter.row_at(address - address_of(bases.function).value);
  if (row == nullptr) return HostStep::unknown_code;
  if (row->rule_for(description->return_column).kind == Rule::undefined) return HostStep::outermost;

  Context callee = context;
  const bool by_expression = row->cfa_expression != 0;
  const auto base = by_expression ? evaluate(row->cfa_expression, stack, callee) : value_of(callee, row->cfa_column);
  if (!base) return HostStep::unknown_code;
  const uint64_t cfa = *base + (by_expression ? 0 : row->cfa_offset);
  context.sp() = cfa;
  for (const Rule& rule : row->in_use()) {
    if (!apply(rule, cfa, stack, callee, context)) return HostStep::unknown_code;
  }
  context.pc = arch::without_signature(value_of(context, description->return_column).value_or(0));
  return HostStep::done;
}

Address runtime_base() { return address_of(__ehdr_start); }

bool is_runtime_code(uint64_t address) {
  const bool is_marked = address_of(dlgraft_code_end) > runtime_base();
  return Address(address) >= (is_marked ? address_of(dlgraft_code_start) : runtime_base()) &&
         Address(address) < address_of(is_marked ? dlgraft_code_end : _etext);
}

}  // namespace dlgraft::win32::seh
