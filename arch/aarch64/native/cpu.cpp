#include <sys/auxv.h>
#include <sys/mman.h>

#include <cerrno>

#include "arch/native.h"

namespace dlgraft::arch {

const Architecture& native() { return aarch64; }

std::span<const std::string_view> hwcaps_folders() { return {}; }

Address thread_pointer() {
  uint64_t pointer = 0;
  asm("mrs %0, tpidr_el0" : "=r"(pointer));
  return Address(pointer);
}

Address call_ifunc_resolver(Address resolver) {
  // The psABI's __ifunc_arg_t, and the bit of the first argument which says that it follows.
  struct Features {
    uint64_t size;
    uint64_t hwcap;
    uint64_t hwcap2;
    uint64_t hwcap3;
    uint64_t hwcap4;
  };
  constexpr uint64_t has_features = uint64_t{1} << 62;
  constexpr unsigned long at_hwcap3 = 29;
  constexpr unsigned long at_hwcap4 = 30;
  const int saved_errno = errno;  // an older kernel gives neither
  const Features features{sizeof(Features), getauxval(AT_HWCAP), getauxval(AT_HWCAP2), getauxval(at_hwcap3),
                          getauxval(at_hwcap4)};
  errno = saved_errno;
  return Address(pointer_to<uint64_t(uint64_t, const Features*)>(resolver)(features.hwcap | has_features, &features));
}

void flush_instruction_cache(std::span<std::byte> code) {
  auto* start = reinterpret_cast<char*>(code.data());
  __builtin___clear_cache(start, start + code.size());
}

bool is_breakpoint_at(Address code) { return *pointer_to<const volatile uint32_t>(code) == 0xd4200000; }  // brk #0

uint8_t branch_guard_protection() { return (getauxval(AT_HWCAP2) & HWCAP2_BTI) != 0 ? PROT_BTI : 0; }

void prepare_register_saving() {}  // their number is fixed

}  // namespace dlgraft::arch
