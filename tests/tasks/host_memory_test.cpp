#include "tasks/memory/host_memory.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <span>

namespace starla::test {
namespace {

TEST(HostMemory, ReusedBlocksNeverOverlap) {
  std::mt19937 random(0);
  core::HostMemory host(core::Index{1} << 30, "", true);
  std::array<std::span<char>, 8> blocks;
  const auto release = [&](std::size_t k) {
    if (blocks[k].empty()) return;
    EXPECT_EQ(std::ranges::count(blocks[k], static_cast<char>(k)), std::ssize(blocks[k]));
    host.release(blocks[k].data(), std::ssize(blocks[k]), false);
  };
  for (int step = 0; step < 100; ++step) {
    const std::size_t k = random() % blocks.size();
    const std::size_t bytes = 1 + random() % (4 << 20);
    release(k);
    blocks[k] = {static_cast<char*>(host.allocate(static_cast<core::Index>(bytes), false)), bytes};
    std::ranges::fill(blocks[k], static_cast<char>(k));
  }
  for (std::size_t k = 0; k < blocks.size(); ++k) release(k);
}

TEST(HostMemory, ASpareIsSplitAndJoinedAgain) {
  constexpr core::Index half = 2 << 20;
  core::HostMemory host(core::Index{1} << 30, "", true);
  auto* const whole = static_cast<char*>(host.allocate(2 * half, false));
  whole[half] = 7;
  host.release(whole, 2 * half, false);
  const std::array parts = {host.allocate(half, false), host.allocate(half, false)};
  EXPECT_EQ(parts[1], whole + half);
  for (void* part : parts) host.release(part, half, false);
  auto* const again = static_cast<char*>(host.allocate(2 * half, false));
  EXPECT_EQ(again[half], 7);
  host.release(again, 2 * half, false);
}

}  // namespace
}  // namespace starla::test
