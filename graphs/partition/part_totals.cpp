#include "graphs/partition/part_totals.hpp"

#include <cmath>
#include <numeric>

#include "codelets/base/errors.hpp"

namespace starla::core {

PartTotals count_parts(const WeightedGraph& graph, const RowRanges& ranges, std::span<const int> labels, int parts,
                       Team& team) {
  const Index constraints = graph.constraints;
  const VertexBlocks blocks = team.blocks(graph.order, graph.edges);
  PartTotals all{std::vector<Index>(parts), std::vector<Index>(parts * constraints)};
  std::vector<PartTotals> shares(team.size());
  std::vector<long double> cuts(blocks.count());
  team.run(GraphStage::survey, blocks.count(), [&](int block, int member) {
    PartTotals& own = shares[member];
    if (own.sizes.empty()) own = all;
    long double cut = 0;
    for (int v = blocks.begin(block), end = blocks.end(block); v < end; ++v) {
      const int part = labels[v];
      ++own.sizes.at(part);
      for (Index j = 0; j < constraints; ++j)
        own.weights[part * constraints + j] += static_cast<Index>(graph.weights_of(v)[j]);
      graph.for_each_edge(v, [&](int u, double weight) {
        if (labels[u] == part) return;
        if (u < v) cut += weight;
        // The owner of a ghost counts the other half.
        if (u >= graph.order) cut += static_cast<long double>(weight) / 2;
      });
    }
    cuts[block] = cut;
  });
  for (const PartTotals& own : shares) {
    std::ranges::transform(own.sizes, all.sizes, all.sizes.begin(), std::plus());
    std::ranges::transform(own.weights, all.weights, all.weights.begin(), std::plus());
  }
  all.sizes = ranges.sums(all.sizes);
  all.weights = ranges.sums(all.weights);
  all.cut = static_cast<double>(ranges.sum(std::accumulate(cuts.begin(), cuts.end(), 0.0L)));
  if (!std::isfinite(all.cut)) throw NumericalError("the cut overflows f64");
  return all;
}

}  // namespace starla::core
