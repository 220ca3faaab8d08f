#include "graphs/partition/multilevel.hpp"

#include <bit>

#include "codelets/partition/adjacency.hpp"
#include "graphs/partition/bisection.hpp"
#include "graphs/partition/hierarchy.hpp"
#include "graphs/partition/pairwise_refinement.hpp"

namespace starla::core {

Assignment partition_multilevel(const WeightedGraph& graph, const PartBounds& bounds, std::uint32_t seed, Team& team) {
  const Index parts = bounds.parts();
  const Index depth = std::bit_width(static_cast<unsigned>(parts - 1));
  const auto size = static_cast<double>(graph.size());
  // The attempts at a bisection coarsen at random, and so find cuts that one regular coarsening would hide. But each is
  // a single task, so a large graph leaves them a smaller share of its vertices.
  const Index bisected = std::min(graph.order / 5, graph.order / 40 + 15000);
  // Each depth of the recursive bisection passes over the coarsest graph, so more parts need a smaller one.
  const auto coarse_order = std::max<Index>({30 * parts * graph.constraints, bisected / depth, 200});
  Hierarchy hierarchy(graph, coarse_order, {bounds.scales, 2 / static_cast<double>(coarse_order), false, seed}, team);
  const auto bounds_now = [&] { return hierarchy.depth() > 0 ? loosened_for(hierarchy.coarsest(), bounds) : bounds; };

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
