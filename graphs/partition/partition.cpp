#include "graphs/partition/partition.hpp"

#include <bit>
#include <numeric>

#include "graphs/partition/linking.hpp"
#include "graphs/partition/multi_jagged.hpp"
#include "graphs/partition/repack.hpp"

namespace starla::core {
namespace {

template <class X> long double sum_of(const std::vector<X>& terms) {
  return std::accumulate(terms.begin(), terms.end(), 0.0L);
}

bool has_hubs(const HostGraph& graph) {
  Index most = 0;
  for (Index v = 0; v < graph.order(); ++v) most = std::max(most, graph.starts[v + 1] - graph.starts[v]);
  return most * graph.order() > 10 * std::ssize(graph.neighbours);
}

}  // namespace

Partitioner::Partitioner(const HostGraph& graph, const std::vector<double>& weights, const PartitionGoal& goal)
    : host_(graph), weights_(weights), goal_(goal) {
  if (goal.laplacian == LaplacianKind::automatic)
    goal_.laplacian = has_hubs(graph) ? LaplacianKind::generalised : LaplacianKind::combinatorial;
  if (goal.preconditioning == Preconditioning::automatic) goal_.preconditioning = Preconditioning::polynomial;

  // Sums must be exact, so other weights are rounded up to multiples of a tiny share of their total.
  const long double total = sum_of(graph.weights);
  HostGraph rounded;
  if (total > 0x1p50 ||
      !std::ranges::all_of(graph.weights, [](double weight) { return weight == std::floor(weight); })) {
    rounded = graph;
    const int exponent = 44 - std::ilogb(total);
    for (double& weight : rounded.weights) weight = std::max(std::round(std::ldexp(weight, exponent)), 1.0);
  }
  const HostGraph& whole = rounded.starts.empty() ? graph : rounded;
  balance_ = {goal.parts, goal.limit, static_cast<double>(sum_of(weights)),
              static_cast<double>(sum_of(whole.weights) / 2)};
  const Linking linking(whole);
  components_ = linking.components;
  graph_ = upload_with_masses(whole);
  connected_ = components_ > 1 ? upload_with_masses(linking.graph) : graph_;
}

double Partitioner::bytes_for(const HostGraph& graph) {
  return volume(graph.order(), 1000) + volume(graph.starts.back(), 100);
}

Graph Partitioner::upload_with_masses(const HostGraph& graph) const {
  HostMatrix<double> vertices({graph.order(), Vertex::columns});
  for (Index v = 0; v < graph.order(); ++v) {
    double degree = 0;
    if (goal_.laplacian != LaplacianKind::combinatorial)
      graph.for_each_edge(v, [&](int, double weight) { degree += weight; });
    vertices(v, Vertex::weight) = weights_[v];
    vertices(v, Vertex::mass) = std::max(degree, 1.0);
  }
  return upload(graph, vertices);
}

std::vector<Handle*> Partitioner::tiles() const {
  std::vector<Handle*> all;
  for (const Graph* graph : {&graph_, &connected_}) {
    all.insert(all.end(), {&graph->pattern.handle(), &graph->weights.handle(), &graph->vertices.handle()});
    if (components_ < 2) break;
  }
  return all;
}

std::vector<int> Partitioner::run() {
  std::vector<int> result(graph_.order);
  if (graph_.order < 2) return result;
  const Index dimensions =
      std::clamp<Index>(static_cast<Index>(std::bit_width(static_cast<unsigned>(goal_.parts))) - 1, 3, 7);
  coordinates_ =
      embed(connected_, dimensions, goal_.laplacian == LaplacianKind::normalised, goal_.preconditioning, goal_.seed);
  if (goal_.parts == 1) return result;

  Tile<int> labels = multi_jagged(connected_, coordinates_[0], goal_.parts);
  // Each cycle coarsens differently, and small graphs can afford several.
  const int cycles = goal_.refines ? std::clamp(1'000'000 / (graph_.edges + 1), 1, 4) : 0;
  for (int cycle = 0; cycle < cycles; ++cycle) refine(graph_, labels, balance_, scramble(goal_.seed, cycle));
  labels.read([&](In<int> entries) { std::copy_n(entries.data, entries.rows, result.begin()); });
  job().wait();
  repack(host_, weights_, goal_.parts, goal_.limit, result);
  return result;
}

}  // namespace starla::core
