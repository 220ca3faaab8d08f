#pragma once

#include "codelets/partition/weighted_graph.hpp"
#include "graphs/partition/team.hpp"

namespace starla::core {

/// The pairs of a matching, which become the vertices of a coarser graph. A single vertex is its own mate.
///
/// Of a pair across two ranks, one rank builds the row. There the mate is a guest, whose number follows those of the
/// own vertices. On the other rank the mate is −1.
struct Pairs {
  /// Numbers the pairs from 0. `extent` is the length of `numbers`, in which only the vertices of these pairs are set.
  Pairs(Buffer<int> matching, int extent, Team& team);

  Buffer<int> mates;
  Buffer<int> numbers;  ///< for each vertex, of its pair
  int count = 0;
  int first = 0, total = 0;  ///< the lowest number on this rank, and the count on all ranks
};

/// The rows of the pairs. The neighbours in the rows of the guests must be numbers of pairs already.
DerivedGraph contract_pairs(const WeightedGraph& fine, const Pairs& pairs, const WeightedGraph& guests, Team& team);

}  // namespace starla::core
