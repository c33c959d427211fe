#include "base/arena.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <set>
#include <thread>

#include "base/units.h"

namespace dlgraft {
namespace {

// Keeps blocks of random sizes for random times, each filled with a letter of its own. False if one was overwritten.
bool churn_arena(uint64_t seed, size_t rounds, unsigned size_bits) {
  struct Block {
    char* bytes = nullptr;
    size_t size = 0;
    char letter = 0;
  };
  std::mt19937_64 random(seed);
  std::vector<Block> blocks(64);
  bool is_sound = true;
  const auto release = [&](const Block& block) {
    is_sound &= std::string_view(block.bytes, block.size).find_first_not_of(block.letter) == std::string_view::npos;
    if (block.bytes != nullptr) arena::release(block.bytes, block.size);
  };
  for (; rounds != 0; --rounds) {
    Block& block = blocks[random() % blocks.size()];
    release(block);
    block.size = 1 + random() % (size_t{2} << random() % size_bits);
    block.letter = static_cast<char>(random());
    block.bytes = static_cast<char*>(std::memset(arena::allocate(block.size), block.letter, block.size));
    is_sound &= address_of(block.bytes).value % arena::alignment == 0;
  }
  std::ranges::for_each(blocks, release);
  return is_sound;
}

TEST(Arena, BlocksOfEverySizeStayApart) { EXPECT_TRUE(churn_arena(1, 3000, 19)); }

TEST(Arena, ThreadsShareItWithoutALock) {
  std::vector<std::jthread> threads;
  for (uint64_t seed = 0; seed < 4; ++seed) threads.emplace_back([=] { EXPECT_TRUE(churn_arena(seed, 100'000, 5)); });
}

TEST(Arena, ThreadsThatCollideTakeNoMoreBlocksThanTheyHold) {
  std::array<std::set<void*>, 2> seen;
  {
    std::vector<std::jthread> threads;
    for (std::set<void*>& blocks : seen) {
      threads.emplace_back([&blocks] {
        for (int round = 0; round < 200'000; ++round) arena::release(*blocks.insert(arena::allocate(500)).first, 500);
      });
    }
  }
  seen[0].merge(seen[1]);
  EXPECT_LE(seen[0].size(), 2U);
}

TEST(Arena, UsesAFreedBlockAgain) {
  void* const first = arena::allocate(1000);
  arena::release(first, 1000);
  void* const second = arena::allocate(1010);
  EXPECT_EQ(address_of(second), address_of(first));
  arena::release(second, 1010);
}

TEST(Arena, ThrowsWhenTheSystemHasNoMore) {
  EXPECT_THROW(arena::release(arena::allocate(size_t{1} << 60), 0), std::bad_alloc);
}

}  // namespace
}  // namespace dlgraft
