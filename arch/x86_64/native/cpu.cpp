#include <atomic>
#include <initializer_list>

#include "arch/native.h"
#include "platform/platform.h"

// What XSAVE needs, or zero where only FXSAVE exists.
extern "C" {
[[gnu::visibility("hidden")]] uint64_t dlgraft_arch_xsave_size = 0;
}

namespace dlgraft::arch {
namespace {

bool has_all(std::initializer_list<platform::X86Feature> features) {
  return std::ranges::all_of(features, platform::has_feature);
}

uint8_t levels_above_baseline() {
  using enum platform::X86Feature;
  if (!has_all({cmpxchg16b, lahf64_sahf64, popcnt, sse3, ssse3, sse4_1, sse4_2})) {
    return 0;
  }
  if (!has_all({avx, avx2, bmi1, bmi2, f16c, fma, lzcnt, movbe})) {
    return 1;
  }
  return has_all({avx512f, avx512bw, avx512cd, avx512dq, avx512vl}) ? 3 : 2;
}

}  // namespace

const Architecture& native() { return x86_64; }

std::span<const std::string_view> hwcaps_folders() {
  static constexpr std::string_view levels[] = {"x86-64-v4", "x86-64-v3", "x86-64-v2"};
  // No guarded static, whose lock a fork could leave held.
  constexpr uint8_t unknown = UINT8_MAX;
  static constinit std::atomic<uint8_t> count{unknown};
  if (count.load(std::memory_order_relaxed) == unknown) count = levels_above_baseline();
  return std::span(levels).last(count.load(std::memory_order_relaxed));
}

Address thread_pointer() {
  uint64_t pointer = 0;
  asm("movq %%fs:0, %0" : "=r"(pointer));
  return Address(pointer);
}

Address call_ifunc_resolver(Address resolver) {
  using Resolver = uint64_t __attribute__((sysv_abi)) ();  // also in a Windows host
  return Address(reinterpret_cast<Resolver*>(resolver.value)());
}

void flush_instruction_cache(std::span<std::byte> /*code*/) {}  // the caches are coherent

bool is_breakpoint_at(Address code) { return *pointer_to<const volatile uint8_t>(code) == 0xcc; }  // int3

uint8_t branch_guard_protection() { return 0; }

void prepare_register_saving() {
  // The standard layout up to and including AVX-512, which is all that entry.S asks XSAVE for.
  constexpr uint64_t through_avx512 = 2688;
  if (dlgraft_arch_xsave_size == 0 && platform::has_feature(platform::X86Feature::osxsave))
    dlgraft_arch_xsave_size = through_avx512;
}

}  // namespace dlgraft::arch
