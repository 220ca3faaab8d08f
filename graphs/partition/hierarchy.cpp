#include "graphs/partition/hierarchy.hpp"

#include <cmath>

#include "codelets/partition/adjacency.hpp"
#include "graphs/partition/contraction.hpp"

namespace starla::core {

Hierarchy::Hierarchy(const WeightedGraph& finest, Index order, MatchingRules rules, Team& team)
    : finest_(finest), team_(team) {
  // Tells whether there is a new level.
  const auto coarsen = [&](Team& workers) {
    const WeightedGraph fine = coarsest();
    if (fine.order <= order) return false;
    rules.seed = scramble(rules.seed, 1);
    Pairs pairs(match_vertices(fine, Halo(fine.order), rules, workers), fine.order, workers);
    if (pairs.count > 0.95 * fine.order) return false;
    DerivedGraph coarse = contract_pairs(fine, pairs, {}, workers);
    levels_.push_back({std::move(coarse), std::move(pairs.numbers)});
    return true;
  };
  while (team.blocks(coarsest().order, coarsest().edges).count() > 1) {
    if (!coarsen(team)) return;
  }
  // The levels that are a single block share one task.
  team.once(GraphStage::contract, [&] {
    Team alone;
    while (coarsen(alone)) continue;
  });
}

Assignment Hierarchy::uncoarsen(const Assignment& coarse) {
  const Buffer<int> numbers = std::move(levels_.back().numbers);
  levels_.pop_back();
  Assignment fine(coarsest(), coarse.bounds);
  fine.loads = coarse.loads;
  const VertexBlocks blocks = team_.blocks(fine.graph.order, 0);
  std::vector<std::vector<int>> counts(team_.size());
  team_.run(GraphStage::project, blocks.count(), [&](int block, int member) {
    std::vector<int>& sizes = counts[member];
    sizes.resize(fine.sizes.size());
    for (int v = blocks.begin(block), end = blocks.end(block); v < end; ++v) {
      ++sizes[fine.labels[v] = coarse.labels[numbers[v]]];
      fine.is_near_cut[v] = coarse.is_near_cut[numbers[v]];
      fine.buckets[v] = 0;
    }
  });
  for (const std::vector<int>& own : counts) {
    for (std::size_t part = 0; part < own.size(); ++part) fine.sizes[part] += own[part];
  }
  return fine;
}

PartBounds loosened_for(int order, PartBounds bounds) {
  for (std::size_t k = 0; k < bounds.limits.size(); ++k) {
    const double mean_vertex = 1 / (bounds.scales[k % bounds.scales.size()] * order);
    bounds.limits[k] = std::max(bounds.limits[k], std::floor(bounds.targets[k] + 2 * mean_vertex));
  }
  return bounds;
}

}  // namespace starla::core
