#pragma once

#include "graphs/partition/matching.hpp"

namespace starla::core {

/// A graph that is spread over the ranks, and coarser graphs that are spread likewise. A pair may join vertices of two
/// ranks, so the graphs shrink as they do on one rank, however the vertices are numbered.
class DistributedHierarchy {
 public:
  /// Coarsens until the whole graph has at most `order` vertices or at most this size, or until it hardly shrinks.
  DistributedHierarchy(const WeightedGraph& finest, const Halo& halo, Index order, Index size, MatchingRules rules,
                       Team& team);

  WeightedGraph coarsest() const { return levels_.empty() ? finest_ : levels_.back().graph.view(); }
  /// That of the coarsest graph.
  const Halo& halo() const { return levels_.empty() ? finest_halo_ : levels_.back().halo; }
  /// The number of coarse graphs.
  int depth() const { return static_cast<int>(levels_.size()); }
  /// Carries labels of the coarsest graph to the graph before it, with its ghosts, and drops the coarsest.
  Buffer<int> uncoarsen(const Buffer<int>& coarse);

 private:
  struct Level {
    DerivedGraph graph;
    Halo halo;
    /// For each finer vertex, the vertex that it is a part of. If another rank has that, it is ~u for its mate u.
    Buffer<int> numbers;
  };

  Buffer<int> match(const MatchingRules& rules) const;
  bool coarsen(const MatchingRules& rules);

  WeightedGraph finest_;
  const Halo& finest_halo_;
  Team& team_;
  std::vector<Level> levels_;
};

}  // namespace starla::core
