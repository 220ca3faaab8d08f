#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

namespace starla::core {

/// Gives each gain one of the buckets of a GainQueue. The buckets are spaced like floating-point numbers, eight to each
/// doubling, so they serve weights of any size, and keep small whole numbers apart.
class GainScale {
 public:
  static constexpr int buckets = 512;

  /// The gains that matter are at most about `largest`.
  explicit GainScale(double largest = 1) : offset_(steps_of(largest) - 224) {}

  int bucket(double gain) const {
    if (gain == 0) return buckets / 2;
    const int steps = std::clamp(steps_of(gain) - offset_, 1, buckets / 2 - 4);
    return buckets / 2 + (gain > 0 ? steps : -steps);
  }

 private:
  static int steps_of(double x) { return static_cast<int>(std::bit_cast<std::uint64_t>(x) << 1 >> 50); }

  int offset_;
};

/// The vertices that may move, in buckets by their gains. The last one that came to a bucket leaves it first, so a
/// search goes on where it has just been. A vertex whose gain changes is pushed again, and its old entry is skipped.
class GainQueue {
 public:
  void clear() {
    filled_ = {};
    entries_.clear();
  }

  void push(int v, int bucket) {
    std::uint64_t& word = filled_[bucket / 64];
    const std::uint64_t bit = std::uint64_t{1} << bucket % 64;
    entries_.push_back({v, (word & bit) != 0 ? heads_[bucket] : -1});
    heads_[bucket] = static_cast<int>(entries_.size()) - 1;
    word |= bit;
  }

  /// The first vertex that is still in the bucket which `buckets` names for it, or −1.
  int top(const std::int16_t* buckets) {
    for (int word = words - 1; word >= 0; --word) {
      while (filled_[word] != 0) {
        const int bit = 63 - std::countl_zero(filled_[word]);
        const int bucket = 64 * word + bit;
        for (int& head = heads_[bucket]; head >= 0; head = entries_[head].next) {
          if (buckets[entries_[head].vertex] == bucket) return entries_[head].vertex;
        }
        filled_[word] ^= std::uint64_t{1} << bit;
      }
    }
    return -1;
  }

 private:
  struct Entry {
    int vertex, next;
  };
  static constexpr int words = GainScale::buckets / 64;

  std::array<std::uint64_t, words> filled_{};
  std::array<int, GainScale::buckets> heads_{};
  std::vector<Entry> entries_;
};

}  // namespace starla::core
