// Nothing here decodes unwind data. The unwinder is run on a made-up machine, in which each register and each word of
// the stack holds a value that tells where it came from. What the caller then has is the rule for that instruction.
#include "win32/debugger/frame_table.h"

#include "base/function_ref.h"
#include "win32/arch/windows_exceptions.h"

namespace dlgraft::win32::debugger {
namespace {

namespace machine = arch::windows;

constexpr uint8_t DW_CFA_advance_loc4 = 0x04, DW_CFA_same_value = 0x08, DW_CFA_def_cfa = 0x0c,
                  DW_CFA_offset_extended_sf = 0x11;

// A register starts in the middle of a range of addresses that is its alone.
constexpr int range_bits = 40;
constexpr uint64_t was_loaded = uint64_t{1} << 62;
constexpr uint64_t first_value_of(uint64_t number) { return (2 * number + 1) << (range_bits - 1); }

class TellingStack final : public arch::Memory {
  bool copy(uint64_t position, void* out, size_t size) const override {
    const uint64_t value = position | was_loaded;
    std::memset(out, 0, size);
    std::memcpy(out, &value, std::min(size, sizeof value));
    return true;
  }
};

// The general registers and the return address, by DWARF's numbers.
constexpr uint8_t register_count = std::max(machine::dwarf_stack_pointer, machine::dwarf_return_address) + 1;

struct FrameRule {
  uint8_t base = machine::dwarf_stack_pointer;  // the caller's stack pointer is this register and `offset`
  uint64_t offset = 0;
  std::array<int64_t, register_count> saved_at{};  // from that pointer; zero for a register that is as it was
};

uint64_t value_in(machine::Context& context, uint8_t number) {
  uint64_t value = 0;
  std::memcpy(&value, context.dwarf_register(number).data(), sizeof value);
  return value;
}

machine::Context made_up_context() {
  machine::Context context{};
  for (uint8_t number = 0; number < register_count; ++number) {
    const uint64_t value = first_value_of(number);
    std::memcpy(context.dwarf_register(number).data(), &value, sizeof value);
  }
  return context;
}

// Nothing for a frame that is no plain offset from a register, such as an interrupt's.
std::optional<FrameRule> rule_that_gave(machine::Context& caller) {
  const uint64_t frame = caller.sp();
  const uint64_t base = frame >> range_bits;
  if (base >= register_count || frame < first_value_of(base)) return std::nullopt;
  FrameRule rule{static_cast<uint8_t>(base), frame - first_value_of(base)};
  for (uint8_t number = 0; number < register_count; ++number) {
    const uint64_t place = value_in(caller, number) ^ was_loaded;
    if (place >> range_bits == base) rule.saved_at[number] = static_cast<int64_t>(place - frame);
  }
  return rule;
}

class FrameTableWriter {
 public:
  FrameTableWriter(const windows::ModuleView& module) : base_(address_of(module.handle())) {
    machine::Context context = start_;
    machine::unwind_leaf(TellingStack(), context);
    leaf_ = *rule_that_gave(context);
    entry([&] {
      put(uint32_t{0xffffffff});
      // The version, no augmentation, and alignments of one.
      for (const int byte : {1, 0, 1, 1}) put(static_cast<uint8_t>(byte));
      put(machine::dwarf_return_address);
      FrameRule unknown{register_count};
      unknown.saved_at.fill(1);
      put_changes(unknown, leaf_);
    });
  }

  // Code without unwind data leaves the stack pointer alone.
  void add_leaves(uint64_t start, uint64_t end) {
    if (start < end) description(start, end - start, [] {});
  }

  void add_function(const machine::Tables& tables, const machine::RuntimeFunction& function,
                    machine::FunctionShape shape) {
    description(function.begin, shape.size, [&] {
      FrameRule current = leaf_;
      for (uint32_t offset = 0, written = 0; offset < shape.varying_size; offset += machine::instruction_alignment) {
        machine::Context context = start_;
        if (!machine::unwind_function(tables, function, function.begin + offset, TellingStack(), context)) return;
        const auto rule = rule_that_gave(context);
        if (!rule ||
            (rule->base == current.base && rule->offset == current.offset && rule->saved_at == current.saved_at))
          continue;
        put(DW_CFA_advance_loc4);
        put(offset - std::exchange(written, offset));
        put_changes(std::exchange(current, *rule), *rule);
      }
    });
  }

  std::vector<std::byte> take() { return std::move(bytes_); }

 private:
  template <typename T>
  void put(T value) {
    const auto bytes = std::as_bytes(std::span(&value, 1));
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  }

  // For a number that is not negative, this signed form of LEB128 is an unsigned one too.
  void put_leb128(int64_t value) {
    for (; value < -64 || value >= 64; value >>= 7) put(static_cast<uint8_t>(value | 0x80));
    put(static_cast<uint8_t>(value & 0x7f));
  }

  void put_changes(const FrameRule& before, const FrameRule& after) {
    if (before.base != after.base || before.offset != after.offset) {
      put(DW_CFA_def_cfa);
      put(after.base);
      put_leb128(static_cast<int64_t>(after.offset));
    }
    for (uint8_t number = 0; number < register_count; ++number) {
      const int64_t place = after.saved_at[number];
      if (place == before.saved_at[number] || number == machine::dwarf_stack_pointer) continue;
      put(place != 0 ? DW_CFA_offset_extended_sf : DW_CFA_same_value);
      put(number);
      if (place != 0) put_leb128(place);
    }
  }

  void entry(FunctionRef<void()> put_contents) {
    const size_t start = bytes_.size();
    put(uint32_t{0});
    put_contents();
    bytes_.resize(align_up(bytes_.size(), 8));
    const auto length = static_cast<uint32_t>(bytes_.size() - start - sizeof(uint32_t));
    std::memcpy(&bytes_[start], &length, sizeof length);
  }

  // An FDE, for the CIE that is the section's first entry.
  void description(uint64_t rva, uint64_t size, FunctionRef<void()> put_rules) {
    entry([&] {
      put(uint32_t{0});
      put((base_ + rva).value);
      put(size);
      put_rules();
    });
  }

  const machine::Context start_ = made_up_context();
  Address base_;
  FrameRule leaf_;
  std::vector<std::byte> bytes_;
};

}  // namespace

FrameTable frame_table_of(const windows::ModuleView& module, const pe::Headers& headers) {
  const arch::BytesAt image(module.image);
  const auto entries = module.exception_table.array<machine::RuntimeFunction>(
      0, module.exception_table.size() / sizeof(machine::RuntimeFunction));
  const machine::Tables tables{image, entries.value_or(std::span<const machine::RuntimeFunction>())};
  FrameTableWriter writer(module);
  FrameTable table;
  auto next = tables.functions.begin();
  for (const pe::Section& section : headers.sections) {
    if (!section.is_executable()) continue;
    const uint64_t end = section.address.value + section.file_size;
    uint64_t covered = section.address.value;
    for (; next != tables.functions.end() && next->begin < end; ++next) {
      const machine::FunctionShape shape = machine::shape_of(tables, *next);
      if (next->begin < covered || shape.size == 0 || shape.size > end - next->begin) continue;
      writer.add_leaves(covered, next->begin);
      writer.add_function(tables, *next, shape);
      table.functions.push_back({LinkAddress(next->begin), shape.size});
      covered = next->begin + shape.size;
    }
    writer.add_leaves(covered, end);
  }
  table.debug_frame = writer.take();
  return table;
}

}  // namespace dlgraft::win32::debugger
