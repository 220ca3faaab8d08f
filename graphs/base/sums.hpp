// Adds up partial results along trees whose shape depends on their number alone, so that results repeat.
#pragma once

#include <span>
#include <vector>

#include "codelets/elementwise/combine.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

template <class T> void combine(std::span<const Tile<Wide<T>>> parts, Blend blend, const Tile<T>& result) {
  const auto part = [&](std::size_t k) { return parts[k < parts.size() ? k : 0]; };
  submit({}, Combine<T>{static_cast<int>(parts.size()), blend}, part(0), part(1), part(2), part(3), result);
}

/// Leaves the sum of all parts in the first.
template <class W> void add_up(const std::vector<Tile<W>>& parts) {
  constexpr std::size_t fan = Combine<W>::most + 1;
  for (std::size_t stride = 1; stride < parts.size(); stride *= fan) {
    for (std::size_t first = 0; first + stride < parts.size(); first += fan * stride) {
      std::vector<Tile<W>> others;
      for (std::size_t k = 1; k < fan && first + k * stride < parts.size(); ++k)
        others.push_back(parts[first + k * stride]);
      combine<W>(others, {.beta = 1}, parts[first]);
    }
  }
}

/// Adds up parts that are submitted one by one, and keeps only a few of them in memory.
template <class W> class RunningSum {
 public:
  void add(Tile<W> part, std::size_t level = 0) {
    if (level == levels_.size()) levels_.emplace_back();
    if (levels_[level].size() == Combine<W>::most) carry(level);
    levels_[level].push_back(std::move(part));
  }
  /// result := β·result + α·sum. There must be a part.
  template <class T> void finish(Blend blend, const Tile<T>& result) {
    for (std::size_t level = 0; level + 1 < levels_.size(); ++level) carry(level);
    combine<T>(levels_.back(), blend, result);
  }

 private:
  void carry(std::size_t level) {
    const std::vector<Tile<W>> parts = std::exchange(levels_[level], {});
    add_up(parts);
    add(parts.front(), level + 1);
  }

  std::vector<std::vector<Tile<W>>> levels_;
};

}  // namespace starla::core
