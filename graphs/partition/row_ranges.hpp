#pragma once

#include <numeric>

#include "tasks/job.hpp"

namespace starla::core {

/// Which rank holds which rows of a graph: a run of consecutive rows for each, or all rows on every rank. In the second
/// case nothing here communicates, so the same code serves both, even inside a task.
class RowRanges {
 public:
  /// Adds to the size of a row.
  using Tally = std::function<void(Index row, Index size)>;

  explicit RowRanges(int order = 0) : starts_{0, order} {}
  /// Each rank has so many rows.
  static RowRanges of_counts(int own);
  /// Validates the caller's ranges, which have an entry for each rank and one more.
  static RowRanges given(const std::vector<Index>& starts);
  /// Shares out a graph with `size` vertices and ends of edges, by the sizes of its rows. A small graph stays whole, as
  /// does any graph on a single rank, and then `measure` is not called.
  static RowRanges balanced(int order, double size, const std::function<void(const Tally&)>& measure);

  int ranks() const { return static_cast<int>(starts_.size()) - 1; }
  int rank() const { return rank_; }
  bool is_split() const { return ranks() > 1; }
  /// Whether the caller has only this rank's rows, and counts them from 0.
  bool are_given() const { return are_given_; }
  int order() const { return starts_.back(); }
  int first() const { return starts_[rank_]; }
  int own() const { return starts_[rank_ + 1] - first(); }
  bool holds(Index row) const { return row >= first() && row < starts_[rank_ + 1]; }
  int owner(int row) const { return static_cast<int>(std::ranges::upper_bound(starts_, row) - starts_.begin()) - 1; }

  /// Does work that may fail on some ranks, and throws the first failure on all. If the ranges were given, a message
  /// about the input names its rank.
  void validate(const std::function<void()>& work) const;
  /// The values of all ranks, one rank after the other.
  template <class T> std::vector<T> gather(const std::vector<T>& own) const {
    return is_split() ? job().ranks().gather(own) : own;
  }
  /// The sums over all ranks, with the same bits on each.
  template <class T> std::vector<T> sums(const std::vector<T>& own) const {
    const std::vector<T> all = gather(own);
    std::vector<T> total(own.size());
    for (std::size_t k = 0; k < all.size(); ++k) total[k % own.size()] += all[k];
    return total;
  }
  template <class T> T sum(T own) const { return sums(std::vector{own})[0]; }

 private:
  static RowRanges agreed(std::vector<int> starts, const char* what);

  std::vector<int> starts_;
  int rank_ = 0;
  bool are_given_ = false;
};

}  // namespace starla::core
