#include "graphs/partition/spectral.hpp"

#include <bit>
#include <numeric>

#include "codelets/partition/weights.hpp"
#include "graphs/partition/linking.hpp"
#include "graphs/partition/multi_jagged.hpp"
#include "tasks/submit.hpp"

namespace starla::core {
namespace {

long double total_weight_of(const HostGraph& graph) {
  if (graph.weights.empty()) return static_cast<long double>(graph.neighbours.size());
  return std::accumulate(graph.weights.begin(), graph.weights.end(), 0.0L);
}

}  // namespace

SpectralGraph::SpectralGraph(const InputGraph& graph, LaplacianKind laplacian) : input_(graph), laplacian_(laplacian) {
  if (graph.on_gpu) {
    total_edge_weight_ = graph.on_gpu->survey().total / 2;
    connected_ = graph_ = with_vertices(graph.on_gpu->tiles());
    return;
  }
  // Sums must be exact, so other weights are rounded up to multiples of a tiny share of their total.
  const long double total = total_weight_of(graph.edges);
  HostGraph rounded;
  if (total > 0x1p50 ||
      !std::ranges::all_of(graph.edges.weights, [](double weight) { return weight == std::floor(weight); })) {
    rounded = graph.edges;
    const int exponent = 44 - std::ilogb(total);
    for (double& weight : rounded.weights) weight = std::max(std::round(std::ldexp(weight, exponent)), 1.0);
  }
  const HostGraph& whole = rounded.starts.empty() ? graph.edges : rounded;
  total_edge_weight_ = static_cast<double>(total_weight_of(whole) / 2);
  graph_ = with_vertices(upload(whole));
  connected_ = graph.components > 1 ? with_vertices(upload(linked(whole))) : graph_;
}

double SpectralGraph::bytes_for(const InputGraph& graph) {
  return volume(graph.order(), 1000) + volume(graph.ends, 100);
}

Graph SpectralGraph::with_vertices(Graph graph) const {
  const bool are_ones = input_.heaviest_vertices[0].weight == 1 && input_.total_weights[0] == graph.order;
  const Tile<double> weights = are_ones ? upload_weights(graph.order, {})
                                        : upload_weights(graph.order, input_.vertex_weights, input_.constraints);
  graph.vertices = Tile<double>({graph.order, Vertex::columns}, Graph::owner);
  submit({}, VertexTable{laplacian_ != LaplacianKind::combinatorial}, graph.pattern, graph.weights, weights,
         graph.vertices);
  return graph;
}

Vectors<double> SpectralGraph::embedding(int parts, Preconditioning preconditioning, std::uint32_t seed) const {
  const Index dimensions =
      std::clamp<Index>(static_cast<Index>(std::bit_width(static_cast<unsigned>(parts))) - 1, 3, 7);
  return embed(connected_, dimensions, laplacian_ == LaplacianKind::normalised, preconditioning, seed);
}

std::vector<int> SpectralGraph::cut(const Vectors<double>& coordinates, int parts, double limit, bool refines,
                                    std::uint32_t seed) const {
  Tile<int> labels = multi_jagged(connected_, coordinates[0], parts);
  const Balance balance{parts, limit, input_.total_weights[0], total_edge_weight_};
  // Each cycle coarsens differently, and small graphs can afford several.
  const int cycles = refines ? std::clamp(1'000'000 / (graph_.edges + 1), 1, 4) : 0;
  for (int cycle = 0; cycle < cycles; ++cycle) refine(graph_, labels, balance, scramble(seed, cycle));
  std::vector<int> result(graph_.order);
  labels.read([&](In<int> entries) { std::copy_n(entries.data, entries.rows, result.begin()); });
  job().wait();
  return result;
}

}  // namespace starla::core
