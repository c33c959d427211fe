// Seeded damage that leaves an image's offsets as they are.
#pragma once

#include <algorithm>
#include <cstring>
#include <random>
#include <span>

namespace dlgraft::test {

// Gives `changes` fields of 1, 2, 4 or 8 bytes the kind of value that finds a missing check.
inline void mutate(std::span<char> image, size_t changes, uint64_t seed) {
  if (image.size() < 8) return;
  std::mt19937_64 random(seed);
  while (changes-- != 0) {
    const size_t width = size_t{1} << random() % 4;
    // Near bytes that are not zero, since most of a small image is padding.
    const auto pick = [&] {
      size_t busy = random() % image.size();
      for (int tries = 100; tries != 0 && image[busy] == 0; --tries) busy = random() % image.size();
      return std::min(busy + random() % 8, image.size() - 8) & -width;
    };
    const size_t place = pick();
    uint64_t value = 0;
    std::memcpy(&value, &image[place], width);
    uint64_t other = 0;
    std::memcpy(&other, &image[pick()], width);
    const uint64_t bit = uint64_t{1} << random() % (8 * width);
    const uint64_t choices[] = {0,        UINT64_MAX,  bit,
                                bit - 1,  value ^ bit, value + random() % 65 - 32,
                                random(), other,       image.size() - random() % 16};
    std::memcpy(&image[place], &choices[random() % std::size(choices)], width);
  }
}

}  // namespace dlgraft::test
