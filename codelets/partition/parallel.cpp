#include "codelets/partition/parallel.hpp"

#include <algorithm>
#include <array>

namespace starla::core {

void sort_pairs(Cpu cpu, View<Key> keys, View<int> values, int bits) {
  constexpr int digit_bits = 10;
  Index from = 0;
  for (int shift = 0; shift < bits; shift += digit_bits, from = 1 - from) {
    std::array<int, 1 << digit_bits> places{};
    const auto digit = [&](Index k) { return keys(k, from) >> shift & (places.size() - 1); };
    for (Index k = 0; k < keys.rows; ++k) ++places[digit(k)];
    exclusive_sum<int>(cpu, {places.data(), std::ssize(places), 1});
    for (Index k = 0; k < keys.rows; ++k) {
      const int place = places[digit(k)]++;
      keys(place, 1 - from) = keys(k, from);
      values(place, 1 - from) = values(k, from);
    }
  }
  if (from == 0) return;
  std::copy_n(&keys(0, 1), keys.rows, keys.data);
  std::copy_n(&values(0, 1), keys.rows, values.data);
}

}  // namespace starla::core
