#include "arch/aarch64/object_atomics.h"

namespace dlgraft::arch {
namespace {

// Each access both acquires and releases, which serves every memory order. `size` is the logarithm of the bytes.
constexpr uint32_t load_x0(uint32_t size, uint32_t pointer) { return size << 30 | 0x085ffc00 | pointer << 5; }
constexpr uint32_t store_with_status_in_w15(uint32_t size, uint32_t value, uint32_t pointer) {
  return size << 30 | 0x080ffc00 | pointer << 5 | value;
}
constexpr uint32_t retry_if_w15(uint32_t instructions_back) { return 0x3500000f | (-instructions_back & 0x7ffff) << 5; }

constexpr uint32_t copy_x0_to_x16 = 0xaa0003f0, compare_x0_with_x16 = 0xeb10001f;

// The operand is in x0 and the pointer in x1. `combine` makes x17 of the old value in x0 and the operand in x16.
void add_update(Snippet& code, uint32_t size, uint32_t combine) {
  code.add({copy_x0_to_x16, load_x0(size, 1), combine, store_with_status_in_w15(size, 17, 1), retry_if_w15(3)});
}

// The expected value is in x0, the new one in x1 and the pointer in x2.
void add_compare_and_swap(Snippet& code, uint32_t size) {
  const uint32_t zero_extend_x0_to_x16 = 0xd3400010 | ((8U << size) - 1) << 10;
  constexpr uint32_t leave_if_unequal = 0x54000061;
  code.add({zero_extend_x0_to_x16, load_x0(size, 2), compare_x0_with_x16, leave_if_unequal,
            store_with_status_in_w15(size, 1, 2), retry_if_w15(4)});
}

// The values are in x0 to x3, and the pointer in x4. A pair is read atomically only if a store to it then succeeds, so
// an unexpected value is written back.
void add_compare_and_swap_of_pair(Snippet& code) {
  code.add({copy_x0_to_x16,
            0xaa0103f1U,  // mov x17, x1
            0xc87f8480U,  // ldaxp x0, x1, [x4]
            compare_x0_with_x16,
            0xfa510020U,  // ccmp x1, x17, #0, eq
            0x9a80004dU,  // csel x13, x2, x0, eq
            0x9a81006eU,  // csel x14, x3, x1, eq
            0xc82fb88dU,  // stlxp w15, x13, x14, [x4]
            retry_if_w15(6)});
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace

std::optional<Snippet> outline_atomic(std::string_view name) {
  struct Update {
    char name[6];
    uint32_t combine;
  };
  // mov, add, bic, eor and orr.
  static constexpr Update updates[] = {
      {"swp", 0xaa1003f1}, {"ldadd", 0x8b100011}, {"ldclr", 0x8a300011}, {"ldeor", 0xca100011}, {"ldset", 0xaa100011}};
  if (!take_prefix(name, "__aarch64_")) return std::nullopt;
  const Update* update = nullptr;
  for (const Update& candidate : updates) {
    if (update == nullptr && take_prefix(name, candidate.name)) update = &candidate;
  }
  if (update == nullptr && !take_prefix(name, "cas")) return std::nullopt;

  Snippet code;
  const size_t size = name.empty() ? std::string_view::npos : std::string_view("1248").find(name.front());
  if (update == nullptr && take_prefix(name, "16")) {
    add_compare_and_swap_of_pair(code);
  } else if (size != std::string_view::npos) {
    name.remove_prefix(1);
    update != nullptr ? add_update(code, static_cast<uint32_t>(size), update->combine)
                      : add_compare_and_swap(code, static_cast<uint32_t>(size));
  } else {
    return std::nullopt;
  }
  if (name == "_sync") {
    code.add({0xd5033bbfU});  // dmb ish
  } else if (name != "_relax" && name != "_acq" && name != "_rel" && name != "_acq_rel") {
    return std::nullopt;
  }
  code.add({0xd65f03c0U});  // ret
  return code;
}

}  // namespace dlgraft::arch
