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

  WeightedGraph finest_;
  Team& team_;
  std::vector<Level> levels_;
};

/// The vertices of a coarse graph of this order are too heavy for tight limits. This gives each part room for two more
/// of them.
PartBounds loosened_for(int order, PartBounds bounds);

}  // namespace starla::core
