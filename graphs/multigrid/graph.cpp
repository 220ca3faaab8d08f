#include "graphs/multigrid/graph.hpp"

#include <fmt/format.h>

#include "codelets/base/errors.hpp"
#include "codelets/partition/weights.hpp"
#include "tasks/matrix.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

Graph upload(const HostGraph& graph) {
  const Index order = graph.order();
  const Index edges = std::ssize(graph.neighbours);
  constexpr Index most = std::numeric_limits<int>::max() - 1;
  if (order + edges > most)
    throw ResourceError(
        fmt::format("the graph has {} vertices and ends of edges, and the most is {}", order + edges, most));
  const Tile<int> pattern(allocate_tiles({{{}, {order + 1 + edges, 1}, sizeof(int), {Graph::owner}}}).front());
  pattern.write([&](View<int> entries) {
    std::ranges::copy(graph.neighbours, std::ranges::copy(graph.starts, entries.data).out);
  });
  return {static_cast<int>(order), static_cast<int>(edges), pattern,
          upload_weights(std::max<Index>(edges, 1), graph.weights)};
}

Tile<double> upload_weights(Index count, const Buffer<double>& weights, Index step) {
  if (weights.empty()) {
    Tile<double> ones({count, 1}, Graph::owner);
    submit({}, UnitWeights{}, ones);
    return ones;
  }
  Tile<double> tile(allocate_tiles({{{}, {count, 1}, sizeof(double), {Graph::owner}}}).front());
  tile.write([&](View<double> entries) {
    for (Index k = 0; k < count; ++k) entries(k) = weights[k * step];
  });
  return tile;
}

}  // namespace starla::core
