#include "graphs/multigrid/graph.hpp"

#include <fmt/format.h>

#include "codelets/base/errors.hpp"
#include "tasks/matrix.hpp"

namespace starla::core {

Graph upload(const HostGraph& graph, const HostMatrix<double>& vertices) {
  const Index order = graph.order();
  const Index edges = std::ssize(graph.neighbours);
  constexpr Index most = std::numeric_limits<int>::max() - 1;
  if (order + edges > most)
    throw ResourceError(
        fmt::format("the graph has {} vertices and ends of edges, and the most is {}", order + edges, most));
  const auto handles = allocate_tiles({{{}, {order + 1 + edges, 1}, sizeof(int), {Graph::owner}},
                                       {{}, {std::max<Index>(edges, 1), 1}, sizeof(double), {Graph::owner}},
                                       {{}, vertices.shape(), sizeof(double), {Graph::owner}}});
  Graph tiles{static_cast<int>(order), static_cast<int>(edges), Tile<int>(handles[0]), Tile<double>(handles[1]),
              Tile<double>(handles[2])};
  tiles.pattern.write([&](View<int> pattern) {
    std::ranges::copy(graph.neighbours, std::ranges::copy(graph.starts, pattern.data).out);
  });
  tiles.weights.write([&](View<double> weights) {
    if (graph.weights.empty()) std::fill_n(weights.data, edges, 1);
    std::ranges::copy(graph.weights, weights.data);
  });
  tiles.vertices.write([&](View<double> entries) { copy<double>(Cpu{}, vertices.view(), entries); });
  return tiles;
}

}  // namespace starla::core
