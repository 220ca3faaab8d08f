#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>

#include "codelets/base/scalar.hpp"

namespace starla::core {

/// The ranges of addresses that a pool has free. Neighbours are joined.
class FreeRanges {
 public:
  void add(std::byte* start, Index bytes) {
    if (const auto next = ranges_.extract(start + bytes)) bytes += next.mapped();
    const auto after = ranges_.lower_bound(start);
    if (after != ranges_.begin() && std::prev(after)->first + std::prev(after)->second == start)
      std::prev(after)->second += bytes;
    else
      ranges_.emplace(start, bytes);
  }

  /// Cuts so many bytes from the shortest range that has them. It gives null if none has.
  std::byte* take(Index bytes) {
    const auto waste = [&](const auto& range) { return std::pair(range.second < bytes, range.second); };
    const auto best = std::ranges::min_element(ranges_, {}, waste);
    if (best == ranges_.end() || best->second < bytes) return nullptr;
    const auto range = ranges_.extract(best);
    if (range.mapped() > bytes) ranges_.emplace(range.key() + bytes, range.mapped() - bytes);
    return range.key();
  }

  /// Removes the range with the lowest address, and gives its start and its length.
  std::optional<std::pair<std::byte*, Index>> take_first() {
    if (ranges_.empty()) return std::nullopt;
    const auto range = ranges_.extract(ranges_.begin());
    return std::pair(range.key(), range.mapped());
  }

 private:
  std::map<std::byte*, Index> ranges_;
};

}  // namespace starla::core
