#pragma once

#include "codelets/partition/assignment.hpp"
#include "graphs/partition/matching.hpp"

namespace starla::core {

/// A graph, and ever coarser graphs whose vertices are pairs of vertices of the one before.
class Hierarchy {
 public:
  /// Coarsens until at most `order` vertices are left, or until the graph hardly shrinks.
  Hierarchy(const WeightedGraph& finest, Index order, MatchingRules rules, Team& team);

  WeightedGraph coarsest() const { return levels_.empty() ? finest_ : levels_.back().graph.view(); }
  /// The number of coarse graphs.
  int depth() const { return static_cast<int>(levels_.size()); }
  /// Carries an assignment of the coarsest graph to the graph before it, and drops the coarsest.
  Assignment uncoarsen(const Assignment& coarse);

 private:
  struct Level {
    DerivedGraph graph;
    Buffer<int> numbers;  ///< of the vertex that each finer vertex is a part of
  };

  static Level contract(const WeightedGraph& fine, const Buffer<int>& mates, Team& team);

  WeightedGraph finest_;
  Team& team_;
  std::vector<Level> levels_;
};

/// A coarse graph's vertices are too heavy for tight limits. This gives each part room for two more of them.
PartBounds loosened_for(const WeightedGraph& coarse, PartBounds bounds);

}  // namespace starla::core
