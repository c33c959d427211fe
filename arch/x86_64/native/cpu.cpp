// The CPU's features come from glibc's copy: CPUID traps in a virtual machine, and costs as much as a small load.
#include <cstring>
#include <initializer_list>

#include "arch/native.h"

#define _Bool bool  // the header is written for C
#include <sys/platform/x86.h>

// What XSAVE needs, or zero where only FXSAVE exists.
extern "C" {
[[gnu::visibility("hidden")]] uint64_t dlgraft_arch_xsave_size = 0;
}

namespace dlgraft::arch {
namespace {

bool has_all(std::initializer_list<unsigned> features) {
  return std::all_of(features.begin(), features.end(), x86_cpu_active);
}

size_t levels_above_baseline() {
  if (!has_all({x86_cpu_CMPXCHG16B, x86_cpu_LAHF64_SAHF64, x86_cpu_POPCNT, x86_cpu_SSE3, x86_cpu_SSSE3, x86_cpu_SSE4_1,
                x86_cpu_SSE4_2})) {
    return 0;
  }
  if (!has_all({x86_cpu_AVX, x86_cpu_AVX2, x86_cpu_BMI1, x86_cpu_BMI2, x86_cpu_F16C, x86_cpu_FMA, x86_cpu_LZCNT,
                x86_cpu_MOVBE})) {
    return 1;
  }
  return has_all({x86_cpu_AVX512F, x86_cpu_AVX512BW, x86_cpu_AVX512CD, x86_cpu_AVX512DQ, x86_cpu_AVX512VL}) ? 3 : 2;
}

}  // namespace

const Architecture& native() { return x86_64; }

std::span<const std::string_view> hwcaps_folders() {
  static constexpr std::string_view levels[] = {"x86-64-v4", "x86-64-v3", "x86-64-v2"};
  return std::span(levels).last(levels_above_baseline());
}

Address thread_pointer() {
  uint64_t pointer = 0;
  asm("movq %%fs:0, %0" : "=r"(pointer));
  return Address(pointer);
}

Address call_ifunc_resolver(Address resolver) { return Address(pointer_to<uint64_t()>(resolver)()); }

void flush_instruction_cache(std::span<std::byte> /*code*/) {}  // the caches are coherent

uint8_t branch_guard_protection() { return 0; }

void write_thunk(std::byte* code, uint32_t distance_to_data) {
  constexpr uint8_t instructions[thunk_size] = {0xf3, 0x0f, 0x1e, 0xfa,           // endbr64
                                                0x4c, 0x8d, 0x1d, 0,    0, 0, 0,  // lea data(%rip), %r11
                                                0x41, 0xff, 0x23,                 // jmp *(%r11)
                                                0xcc, 0xcc};
  constexpr uint32_t end_of_lea = 11;
  const uint32_t displacement = distance_to_data - end_of_lea;
  std::memcpy(code, instructions, thunk_size);
  std::memcpy(code + end_of_lea - sizeof displacement, &displacement, sizeof displacement);
}

void prepare_register_saving() {
  // The standard layout up to and including AVX-512, which is all that entry.S asks XSAVE for.
  constexpr uint64_t through_avx512 = 2688;
  if (dlgraft_arch_xsave_size == 0 && x86_cpu_active(x86_cpu_OSXSAVE)) dlgraft_arch_xsave_size = through_avx512;
}

}  // namespace dlgraft::arch
