#pragma once

#include "codelets/partition/assignment.hpp"
#include "graphs/partition/part_totals.hpp"

namespace starla::core {

/// Of two partitions, the better one has less overload, or else the smaller cut.
struct Merit {
  Merit() = default;
  Merit(const PartTotals& totals, const PartBounds& bounds);

  bool operator<(const Merit& other) const { return std::tie(overload, cut) < std::tie(other.overload, other.cut); }

  double overload = 0, cut = 0;
};

/// Improves the labels of a graph that is spread over the ranks, by the searches that serve a single rank.
///
/// The vertices near a border between two parts form a band (Chevalier and Pellegrini, 2006). Each band goes to one
/// rank, so that a search can follow the border wherever its vertices are held. The room that is left in each part is
/// shared out among the ranks, so their moves together keep to the limits.
class DistributedRefinement {
 public:
  /// The labels include those of the ghosts, which are kept up to date.
  DistributedRefinement(const WeightedGraph& graph, const Halo& halo, PartBounds bounds, Buffer<int>& labels,
                        Team& team);

  /// Restores the balance and lowers the cut. `size` is that of the finest graph, and bounds the work and the memory.
  void refine(double size, bool is_finest, std::uint32_t seed);
  /// The last resort for a single weight that still exceeds a limit.
  void repack_in_turns();

 private:
  Buffer<int> find_bands() const;
  Buffer<int> choose_ranks(double largest_band, int round) const;
  void search_bands(const Buffer<int>& receivers, double allowance, std::uint32_t seed);
  PartBounds own_share_of_room(const std::vector<double>& loads) const;
  void take_turns(const std::function<void(Assignment&)>& improve);
  void recount();
  Merit merit() const { return {totals_, bounds_}; }

  WeightedGraph graph_;
  const Halo& halo_;
  PartBounds bounds_;
  Buffer<int>& labels_;
  Team& team_;
  VertexBlocks blocks_;
  PartTotals totals_;
};

}  // namespace starla::core
