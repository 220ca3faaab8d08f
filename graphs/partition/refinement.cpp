#include "graphs/partition/refinement.hpp"

#include "codelets/partition/refine.hpp"
#include "graphs/multigrid/coarsening.hpp"
#include "tasks/submit.hpp"

namespace starla::core {
namespace {

void refine_level(const Graph& graph, const Tile<int>& labels, const Balance& balance, bool is_finest,
                  std::uint32_t seed) {
  Refine task{{.limit = balance.limit,
               .mean_part = balance.total_weight / balance.parts,
               .mean_vertex = balance.total_weight / graph.order,
               .mean_edge = std::max(balance.total_edge_weight, 1.0) / std::max(graph.edges / 2, 1),
               .daring = is_finest ? 0.25 : 0.5,
               .progress = 0.002,
               .patience = graph.order < 5000 ? 60 : 12,
               .seed = seed},
              true,
              24};
  const Tile<int> marks({graph.order, RefinementSteps::marks_per_vertex}, Graph::owner);
  const Tile<double> gains({graph.order, RefinementSteps::gains_per_vertex}, Graph::owner);
  const Tile<double> ledger({balance.parts, RefinementSteps::accounts_per_part}, Graph::owner);
  const Tile<RefinementState> state({1, 1}, Graph::owner);
  for (;; task.is_first = false) {
    submit({}, task, graph.pattern, graph.weights, graph.vertices, labels, marks, gains, ledger, state);
    if (read_one(state).is_done) return;
  }
}

void refine_from(const Graph& graph, Tile<int>& labels, const Balance& balance, bool is_finest, std::uint32_t seed) {
  const double fewest = 15.0 * balance.parts;
  if (graph.order > fewest) {
    const Coarsening coarse(graph, labels, 3 * balance.total_weight / fewest, seed);
    if (coarse.graph.order < 0.9 * graph.order) {
      Tile<int> coarse_labels = coarse.shared(labels);
      refine_from(coarse.graph, coarse_labels, balance, false, scramble(seed, 1));
      labels = coarse.spread(coarse_labels);
    }
  }
  refine_level(graph, labels, balance, is_finest, seed);
}

}  // namespace

void refine(const Graph& graph, Tile<int>& labels, const Balance& balance, std::uint32_t seed) {
  refine_from(graph, labels, balance, true, seed);
}

}  // namespace starla::core
