#include "graphs/partition/row_ranges.hpp"

#include <fmt/format.h>

#include "codelets/base/errors.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {

RowRanges RowRanges::of_counts(int own) {
  RowRanges ranges;
  ranges.rank_ = job().ranks().rank();
  ranges.starts_ = job().ranks().gather(std::vector{own});
  ranges.starts_.push_back(0);
  std::exclusive_scan(ranges.starts_.begin(), ranges.starts_.end(), ranges.starts_.begin(), 0);
  return ranges;
}

RowRanges RowRanges::agreed(std::vector<int> starts, const char* what) {
  RowRanges ranges;
  ranges.rank_ = job().ranks().rank();
  ranges.starts_ = std::move(starts);
  const std::vector<int> all = ranges.gather(ranges.starts_);
  const std::size_t length = ranges.starts_.size();
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (all[k] == all[k % length]) continue;
    throw std::invalid_argument(
        fmt::format("{} differs between ranks 0 and {}, which work together and need the same", what, k / length));
  }
  return ranges;
}

RowRanges RowRanges::given(const std::vector<Index>& starts) {
  job().on_every_rank([&] {
    const std::string place = job().ranks().count() > 1 ? fmt::format("rank {}: ", job().ranks().rank()) : "";
    if (starts.empty()) throw std::invalid_argument(place + "vertex_starts is a null pointer");
    const auto wrong = starts[0] != 0 ? starts.begin() : std::ranges::is_sorted_until(starts);
    if (wrong != starts.end()) {
      throw std::invalid_argument(fmt::format("{}vertex_starts[{}] is {}, but the starts must rise from 0", place,
                                              wrong - starts.begin(), *wrong));
    }
    if (starts.back() >= std::numeric_limits<int>::max())
      throw ResourceError(fmt::format("the graph has {} vertices, and the most is 2^31 - 2", starts.back()));
  });
  RowRanges ranges = agreed({starts.begin(), starts.end()}, "vertex_starts");
  ranges.are_given_ = true;
  return ranges;
}

RowRanges RowRanges::balanced(int order, double size, const std::function<void(const Tally&)>& measure) {
  const Index ranks = job().ranks().count();
  if (ranks == 1 || !job().ranks().uses_mpi() || size <= static_cast<double>(tuning().one_task_graph_size))
    return RowRanges(order);
  // The sizes are kept for runs of rows, so that no rank needs an array as long as the graph.
  const Index run = order / (4096 * ranks) + 1;
  std::vector<Index> sizes(order / run + 1);
  job().on_every_rank([&] { measure([&](Index row, Index more) { sizes[row / run] += more; }); });
  std::partial_sum(sizes.begin(), sizes.end(), sizes.begin());
  std::vector<int> starts(ranks + 1, order);
  starts[0] = 0;
  for (Index rank = 1; rank < ranks; ++rank) {
    const Index runs = std::ranges::upper_bound(sizes, sizes.back() * rank / ranks) - sizes.begin();
    starts[rank] = static_cast<int>(std::min<Index>(runs * run, order));
  }
  return agreed(std::move(starts), "the graph");
}

void RowRanges::validate(const std::function<void()>& work) const {
  if (!is_split()) return work();
  job().on_every_rank([&] {
    try {
      work();
    } catch (const std::invalid_argument& fault) {
      if (!are_given_) throw;
      throw std::invalid_argument(fmt::format("rank {}: {}", rank_, fault.what()));
    }
  });
}

}  // namespace starla::core
