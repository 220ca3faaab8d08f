#include "graphs/partition/multi_jagged.hpp"

#include "codelets/partition/cut_sections.hpp"
#include "codelets/partition/sample_embedding.hpp"
#include "graphs/base/vectors.hpp"
#include "graphs/partition/cut_plan.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

Tile<int> multi_jagged(const Graph& graph, const Tile<double>& coordinates, int parts) {
  const auto [order, dimensions] = coordinates.shape();
  const Index samples = std::min(order, std::clamp<Index>(Index{128} * parts, 8192, 1 << 17));
  const Tile<double> sample({samples, SampleEmbedding::columns(dimensions)}, Graph::owner);
  submit({}, SampleEmbedding{}, graph.pattern, graph.weights, graph.vertices, coordinates, sample);

  Tile<int> labels({order, 1}, Graph::owner);
  const Tile<int> starts({parts + 1, 1}, Graph::owner);
  const Tile<Key> keys({order, 2}, Graph::owner);
  const Tile<int> sorted({order, 2}, Graph::owner);
  const Tile<double> sums({order + 1, 1}, Graph::owner);
  bool is_first = true;
  for (const HostMatrix<double>& plan : plan_cuts(download(sample), dimensions, parts)) {
    submit({}, CutSections{std::exchange(is_first, false)}, upload(plan, plan.rows())[0], graph.vertices, coordinates,
           labels, starts, keys, sorted, sums);
  }
  return labels;
}

}  // namespace starla::core
