#include <cpuid.h>

#include <array>
#include <atomic>

#include "platform/platform.h"

namespace dlgraft::platform {
namespace {

enum Word : uint8_t { basic_ecx, extended_ebx, amd_ecx, amd_edx, enabled_state, word_count };

struct FeatureBit {
  Word word;
  uint8_t bit;
  uint8_t state = 0;  // the bits of XCR0 that the kernel must have set
};
constexpr uint8_t ymm = 0x06, zmm = 0xe6;

uint32_t ask_cpu(Word word) {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if (word == enabled_state) {
    if (has_feature(X86Feature::osxsave)) asm volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    return eax;
  }
  if (word == basic_ecx) {
    __cpuid(1, eax, ebx, ecx, edx);
  } else {
    __get_cpuid_count(word == extended_ebx ? 7 : 0x8000'0001, 0, &eax, &ebx, &ecx, &edx);
  }
  return word == extended_ebx ? ebx : word == amd_edx ? edx : ecx;
}

// CPUID traps in a virtual machine, so each word is asked for once, and only when it is needed.
uint32_t cpu_word(Word word) {
  constexpr uint64_t is_known = uint64_t{1} << 32;
  static constinit std::array<std::atomic<uint64_t>, word_count> words{};
  if (words[word] == 0) words[word] = is_known | ask_cpu(word);
  return static_cast<uint32_t>(words[word]);
}

}  // namespace

bool has_feature(X86Feature feature) {
  // In the order of X86Feature.
  static constexpr FeatureBit bits[] = {{basic_ecx, 28, ymm},
                                        {extended_ebx, 5, ymm},
                                        {extended_ebx, 30, zmm},
                                        {extended_ebx, 28, zmm},
                                        {extended_ebx, 17, zmm},
                                        {extended_ebx, 16, zmm},
                                        {extended_ebx, 31, zmm},
                                        {extended_ebx, 3},
                                        {extended_ebx, 8},
                                        {basic_ecx, 13},
                                        {extended_ebx, 9},
                                        {basic_ecx, 29, ymm},
                                        {basic_ecx, 12, ymm},
                                        {amd_ecx, 0},
                                        {amd_ecx, 5},
                                        {basic_ecx, 22},
                                        {basic_ecx, 27},
                                        {basic_ecx, 23},
                                        {basic_ecx, 30},
                                        {amd_edx, 27},
                                        {basic_ecx, 0},
                                        {basic_ecx, 19},
                                        {basic_ecx, 20},
                                        {basic_ecx, 9}};
  static_assert(std::size(bits) == static_cast<size_t>(X86Feature::ssse3) + 1);
  const auto [word, bit, state] = bits[static_cast<size_t>(feature)];
  return (cpu_word(word) >> bit & 1) != 0 && (state == 0 || (cpu_word(enabled_state) & state) == state);
}

}  // namespace dlgraft::platform
