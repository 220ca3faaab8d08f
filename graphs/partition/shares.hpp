#pragma once

#include "codelets/partition/assignment.hpp"
#include "graphs/partition/input_graph.hpp"

namespace starla::core {

/// How well a partition keeps to its shares.
struct BalanceVerdict {
  double imbalance = 0;  ///< the largest ratio of a part's weight to its share
  double fullness = 0;   ///< the same to its limit
  std::string failure;   ///< the cause, if a limit is exceeded
  std::string warning;   ///< if a part needed the next whole number
};

/// What each part may weigh: its share and the imbalance, or the next whole number if that is more.
class Shares {
 public:
  /// `targets` has a share for each part, or for each part and weight, or is empty for equal parts. It is validated.
  Shares(const InputGraph& graph, Index parts, double imbalance, const std::vector<double>& targets);

  const PartBounds& bounds() const { return bounds_; }
  bool are_equal() const { return are_equal_; }
  BalanceVerdict judge(const std::vector<Index>& part_weights) const;

 private:
  std::string cause_of_overload(Index entry, double load) const;

  const InputGraph& graph_;
  PartBounds bounds_;
  std::vector<double> asked_;  ///< the limits before they were raised to the next whole number
  bool are_equal_;
};

}  // namespace starla::core
