#include "graphs/partition/distributed_multilevel.hpp"

#include "codelets/partition/adjacency.hpp"
#include "graphs/partition/distributed_hierarchy.hpp"
#include "graphs/partition/distributed_refinement.hpp"
#include "graphs/partition/hierarchy.hpp"
#include "graphs/partition/multilevel.hpp"
#include "graphs/partition/row_transfer.hpp"

namespace starla::core {
namespace {

/// Every rank partitions the whole graph with a seed of its own, and all take the best result.
Buffer<int> partition_gathered(const WeightedGraph& rows, const Halo& halo, const PartBounds& bounds,
                               const MultilevelPlan& plan, std::uint32_t seed, Team& team) {
  const RowRanges& ranges = halo.ranges();
  const PackedGraph whole = gather_graph(rows, halo, team);
  const Assignment own = partition_multilevel(whole.view(), bounds, plan, scramble(seed, ranges.rank()), team);
  const PartTotals totals = count_parts(whole.view(), RowRanges(ranges.order()), own.labels, bounds.parts(), team);
  const std::vector<Merit> merits = ranges.gather(std::vector{Merit(totals, bounds)});
  const bool is_best = std::min_element(merits.begin(), merits.end()) - merits.begin() == ranges.rank();

  Buffer<int> best(ranges.order());
  AllToAll::to_every_rank(is_best ? ranges.order() : 0).run(own.labels.data(), best.data());
  Buffer<int> labels(halo.extent());
  team.once(GraphStage::project, [&] {
    for (int v = 0; v < halo.extent(); ++v) labels[v] = best[halo.global(v)];
  });
  return labels;
}

}  // namespace

Buffer<int> partition_across_ranks(const WeightedGraph& graph, const Halo& halo, const PartBounds& bounds,
                                   std::uint32_t seed, Team& team) {
  const Index ranks = halo.ranges().ranks();
  const Index size = halo.ranges().sum(graph.size());
  const MultilevelPlan plan(halo.ranges().order(), size, bounds);
  // The graph that is gathered should be small beside a rank's own rows. A graph with hubs keeps most of its edges
  // until few vertices are left, so it may become coarser than it would on one rank.
  const Index order = plan.least_order / 2;
  DistributedHierarchy hierarchy(graph, halo, order, size / (8 * ranks), rules_for(order, bounds, seed), team);
  const auto bounds_now = [&] {
    return hierarchy.depth() > 0 ? loosened_for(hierarchy.halo().ranges().order(), bounds) : bounds;
  };
  Buffer<int> labels = partition_gathered(hierarchy.coarsest(), hierarchy.halo(), bounds_now(), plan, seed, team);
  while (hierarchy.depth() > 0) {
    labels = hierarchy.uncoarsen(labels);
    DistributedRefinement(hierarchy.coarsest(), hierarchy.halo(), bounds_now(), labels, team)
        .refine(plan.size, hierarchy.depth() == 0, scramble(seed, hierarchy.depth()));
  }
  if (graph.constraints == 1) DistributedRefinement(graph, halo, bounds, labels, team).repack_in_turns();
  return labels;
}

}  // namespace starla::core
