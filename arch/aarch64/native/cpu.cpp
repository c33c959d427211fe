#include <sys/auxv.h>
#include <sys/ifunc.h>
#include <sys/mman.h>

#include <cstring>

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
  const __ifunc_arg_t features{sizeof(__ifunc_arg_t), getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
  using Resolver = uint64_t(uint64_t, const __ifunc_arg_t*);
  return Address(pointer_to<Resolver>(resolver)(features._hwcap | _IFUNC_ARG_HWCAP, &features));
}

void flush_instruction_cache(std::span<std::byte> code) {
  auto* start = reinterpret_cast<char*>(code.data());
  __builtin___clear_cache(start, start + code.size());
}

uint8_t branch_guard_protection() { return (getauxval(AT_HWCAP2) & HWCAP2_BTI) != 0 ? PROT_BTI : 0; }

void write_thunk(std::byte* code, uint32_t distance_to_data) {
  const uint32_t words_from_adr = (distance_to_data - 4) / 4;
  const uint32_t instructions[] = {
      0xd503245f,                        // bti c
      0x10000010 | words_from_adr << 5,  // adr x16, data
      0xf9400211,                        // ldr x17, [x16]
      0xd61f0220,                        // br x17
  };
  std::memcpy(code, instructions, thunk_size);
}

void prepare_register_saving() {}  // their number is fixed

}  // namespace dlgraft::arch
