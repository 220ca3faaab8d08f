#include "graphs/partition/components.hpp"

namespace starla::core {
namespace {

/// A union-find structure that several tasks may use at once. A parent is always lower than its child.
class SharedForest {
 public:
  SharedForest(VertexBlocks blocks, Team& team) : parents_(blocks.order) {
    team.for_each(GraphStage::survey, blocks,
                  [&](int, int begin, int end) { std::iota(parents_.data() + begin, parents_.data() + end, begin); });
  }

  /// Tells whether the two were in different trees.
  bool unite(int v, int u) {
    for (;;) {
      v = root_of(v);
      u = root_of(u);
      if (v == u) return false;
      int higher = std::max(v, u);
      if (std::atomic_ref(parents_[higher]).compare_exchange_strong(higher, std::min(v, u))) return true;
    }
  }

  int root_of(int v) {
    for (;;) {
      const int parent = load_shared(parents_[v]);
      const int grandparent = load_shared(parents_[parent]);
      if (parent == grandparent) return parent;
      store_shared(parents_[v], grandparent);
      v = grandparent;
    }
  }

 private:
  Buffer<int> parents_;
};

/// A ghost ties a tree of this rank to one of its owner. This gives the number of unions that all those ties make.
Index unions_between_ranks(SharedForest& forest, const Halo& halo, Team& team) {
  const int own = halo.ranges().own();
  Buffer<int> roots(halo.extent());
  team.for_each(GraphStage::survey, team.blocks(own, 0), [&](int, int begin, int end) {
    for (int v = begin; v < end; ++v) roots[v] = halo.global(forest.root_of(v));
  });
  halo.update(roots.data(), team);
  Buffer<std::array<int, 2>> ties;
  team.once(GraphStage::survey, [&] {
    for (int u = own; u < halo.extent(); ++u) {
      const std::array tie{halo.global(forest.root_of(u)), roots[u]};
      if (ties.empty() || tie != ties.back()) ties.push_back(tie);
    }
    std::ranges::sort(ties);
    ties.erase(std::unique(ties.begin(), ties.end()), ties.end());
  });
  const AllToAll plan = AllToAll::to_every_rank(std::ssize(ties));
  Buffer<std::array<int, 2>> all(plan.received());
  plan.run(ties.data(), all.data());

  Index unions = 0;
  team.once(GraphStage::survey, [&] {
    // Every tree that is tied to another has a ghost, so it comes first in some tie, and those are in order.
    const auto number_of = [&](int root) {
      return static_cast<int>(std::ranges::lower_bound(all, std::array{root, 0}) - all.begin());
    };
    Team alone;
    SharedForest trees(alone.blocks(static_cast<int>(all.size()), 0), alone);
    for (const auto& [first, second] : all) unions += trees.unite(number_of(first), number_of(second)) ? 1 : 0;
  });
  return unions;
}

}  // namespace

Index count_components(const WeightedGraph& graph, const Halo& halo, Team& team) {
  const VertexBlocks blocks = team.blocks(graph.order, graph.edges);
  SharedForest forest(team.blocks(halo.extent(), 0), team);
  std::atomic<Index> trees = halo.extent();
  team.for_each(GraphStage::survey, blocks, [&](int, int begin, int end) {
    Index unions = 0;
    for (int v = begin; v < end; ++v) {
      graph.for_each_edge(v, [&](int u, double) {
        if (u < v || u >= graph.order) unions += forest.unite(v, u) ? 1 : 0;
      });
    }
    trees -= unions;
  });
  if (!halo.ranges().is_split()) return trees;
  const Index on_all_ranks = halo.ranges().sum(trees.load());
  return on_all_ranks - unions_between_ranks(forest, halo, team);
}

}  // namespace starla::core
