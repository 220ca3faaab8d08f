#pragma once

#include "codelets/base/errors.hpp"
#include "graphs/multigrid/graph.hpp"

namespace starla::core {

/// The sizes, the weights and the cut of a partition. They are counted again from the labels and the graph as it was
/// given, so that no error in the partitioner can reach them.
struct PartTotals {
  PartTotals(const HostGraph& graph, const std::vector<double>& vertex_weights, const std::vector<int>& labels,
             Index parts)
      : sizes(parts), weights(parts) {
    long double sum = 0;
    for (Index v = 0; v < graph.order(); ++v) {
      const int own = labels[v];
      ++sizes.at(own);
      weights[own] += static_cast<Index>(vertex_weights[v]);
      graph.for_each_edge(v, [&](int u, double weight) {
        if (u < v && labels[u] != own) sum += weight;
      });
    }
    cut = static_cast<double>(sum);
    if (!std::isfinite(cut)) throw NumericalError("the cut overflows f64");
  }

  std::vector<Index> sizes, weights;
  double cut;
};

}  // namespace starla::core
