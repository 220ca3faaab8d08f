#include "graphs/partition/multilevel.hpp"

#include <bit>

#include "codelets/partition/adjacency.hpp"
#include "graphs/partition/bisection.hpp"
#include "graphs/partition/hierarchy.hpp"
#include "graphs/partition/pairwise_refinement.hpp"

namespace starla::core {

namespace {

Index depth_of_bisection(const PartBounds& bounds) { return std::bit_width(static_cast<unsigned>(bounds.parts() - 1)); }

}  // namespace

MultilevelPlan::MultilevelPlan(int order, Index graph_size, const PartBounds& bounds)
    : least_order(std::max<Index>(Index{30} * bounds.parts() * bounds.constraints(), 200)),
      size(static_cast<double>(graph_size)) {
  // The attempts at a bisection coarsen at random, and so find cuts that one regular coarsening would hide. But each is
  // a single task, so a large graph leaves them a smaller share of its vertices.
  const Index bisected = std::min(order / 5, order / 40 + 15000);
  // Each depth of the recursive bisection passes over the coarsest graph, so more parts need a smaller one.
  coarse_order = std::max(least_order, bisected / depth_of_bisection(bounds));
}

MatchingRules rules_for(Index coarse_order, const PartBounds& bounds, std::uint32_t seed) {
  return {bounds.scales, 2 / static_cast<double>(coarse_order), false, seed};
}

Assignment partition_multilevel(const WeightedGraph& graph, const PartBounds& bounds, const MultilevelPlan& plan,
                                std::uint32_t seed, Team& team) {
  const Index depth = depth_of_bisection(bounds);
  const double size = plan.size;
  Hierarchy hierarchy(graph, plan.coarse_order, rules_for(plan.coarse_order, bounds, seed), team);
  const auto bounds_now = [&] {
    return hierarchy.depth() > 0 ? loosened_for(hierarchy.coarsest().order, bounds) : bounds;
  };

  // The attempts together cost about as much as the coarsening. A tiny graph can afford more.
  const double affordable = (0.2 * size + 10000) / static_cast<double>(depth * hierarchy.coarsest().size());
  const auto attempts = static_cast<int>(std::clamp(affordable, 2.0, 16.0));
  Assignment state = bisect_recursively(hierarchy.coarsest(), bounds_now(), attempts, seed, team);
  for (;;) {
    const bool is_finest = hierarchy.depth() == 0;
    refine_pairwise(state, (is_finest ? 1 : 0.5) * size + 10000, scramble(seed, hierarchy.depth()), team);
    if (is_finest) return state;
    state = hierarchy.uncoarsen(state);
    state.bounds = bounds_now();
  }
}

}  // namespace starla::core
