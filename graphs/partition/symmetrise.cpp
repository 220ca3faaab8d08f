#include "graphs/partition/symmetrise.hpp"

#include <fmt/format.h>

#include "tasks/stop_early.hpp"

namespace starla::core {

HostGraph symmetrised(const Csr<double>& a, bool weighted, std::vector<std::string>& notes) {
  const Csr<double> mirror = a.adjoint();
  HostGraph graph{{0}};
  Index loops = 0;
  Index uneven = 0;
  for (Index v = 0; v < a.shape.rows; ++v) {
    stop_if_interrupted();
    Index own = a.starts[v];
    Index other = mirror.starts[v];
    const auto column = [&](const Csr<double>& m, Index k) {
      return k < m.starts[v + 1] ? m.columns[k] : a.shape.cols;
    };
    for (Index u = 0; (u = std::min(column(a, own), column(mirror, other))) < a.shape.cols;) {
      const auto take = [&](const Csr<double>& m, Index& k) {
        const double size = column(m, k) == u ? std::abs(m.values[k++]) : 0;
        return weighted || size == 0 ? size : 1;
      };
      const double there = take(a, own);
      const double back = take(mirror, other);
      loops += u == v && there > 0 ? 1 : 0;
      uneven += there > back ? 1 : 0;
      if (u == v || there + back == 0) continue;
      graph.neighbours.push_back(static_cast<int>(u));
      graph.weights.push_back(std::max(there, back));
    }
    graph.starts.push_back(std::ssize(graph.neighbours));
  }
  if (loops > 0) notes.push_back(fmt::format("{} entries on the diagonal were dropped", loops));
  if (uneven > 0)
    notes.push_back(fmt::format("the matrix was symmetrised: {} edges took the larger of their two entries", uneven));
  return graph;
}

}  // namespace starla::core
