#include "graphs/partition/rows_on_gpu.hpp"

#include "tasks/submit.hpp"

namespace starla::core {

RowsOnGpu::RowsOnGpu(const CopyRows& given)
    : tiles_{given.order,
             given.ends,
             {{Index{given.order} + 1 + given.ends, 1}, Graph::owner},
             {{std::max(given.ends, 1), 1}, Graph::owner}},
      is_weighted_(given.edge_weights != nullptr) {
  const WorkerScope on_gpus(Workers::gpus);
  submit({}, given, tiles_.pattern, tiles_.weights);
  const auto found = Tile<RowSurvey>::summary(Graph::owner);
  submit({}, SurveyRows{given.order, given.ends}, tiles_.pattern, tiles_.weights,
         Tile<int>({given.order, 1}, Graph::owner), found);
  survey_ = read_one(found);
}

HostGraph RowsOnGpu::download() const {
  HostGraph graph{Buffer<Index>(tiles_.order + 1), Buffer<int>(tiles_.edges),
                  Buffer<double>(is_weighted_ ? tiles_.edges : 0)};
  tiles_.pattern.read([&](In<int> pattern) {
    std::copy_n(pattern.data, graph.starts.size(), graph.starts.begin());
    std::copy_n(pattern.data + graph.starts.size(), graph.neighbours.size(), graph.neighbours.begin());
  });
  if (is_weighted_)
    tiles_.weights.read([&](In<double> weights) { std::copy_n(weights.data, tiles_.edges, graph.weights.begin()); });
  job().wait();
  return graph;
}

double RowsOnGpu::cut_of(const std::vector<int>& labels) const {
  const Tile<int> own({tiles_.order, 1}, Graph::owner);
  own.write([&](View<int> entries) { std::ranges::copy(labels, entries.data); });
  const auto cut = Tile<double>::summary(Graph::owner);
  submit({}, CountCut{}, tiles_.pattern, tiles_.weights, own, cut);
  return read_one(cut);
}

}  // namespace starla::core
