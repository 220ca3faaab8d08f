#include "graphs/partition/input_graph.hpp"

#include <fmt/format.h>

#include "graphs/partition/components.hpp"
#include "graphs/partition/task_team.hpp"

namespace starla::core {

template <class Start, class Column, class Weight>
InputGraph::InputGraph(const std::string& graph_name, const GivenRows<Start, Column>& rows,
                       std::span<const Weight> weights, Index weights_each) {
  const int own = rows.ranges.own();
  const Index entries = rows.starts[own] - rows.starts[0];
  name = graph_name;
  constraints = rows.ranges.sum(std::ssize(weights)) == 0 ? 1 : static_cast<int>(weights_each);
  job().on_every_rank(
      [&] { job().host_memory().require_ram(volume(entries, rows.is_weighted ? 24 : 8) + volume(own, 28), name); });
  const auto take_in = [&](Team& team) {
    edges = symmetrised(rows, name, notes, team);
    team.once(GraphStage::survey, [&] {
      vertex_weights = weights.empty() ? Buffer<double>(own, 1) : Buffer<double>(weights.begin(), weights.end());
    });
    halo = Halo(rows.ranges, view(), edges.neighbours.data(), team);
    total_the_weights(team);
    survey(team);
  };
  rows.ranges.is_split() ? work_in_stages(take_in) : work_on_graph(own + entries, take_in);
}

#define INSTANTIATE(Start, Column, Weight) \
  template InputGraph::InputGraph(const std::string&, const GivenRows<Start, Column>&, std::span<const Weight>, Index);
INSTANTIATE(Index, Index, Index)
INSTANTIATE(int, int, Index)
INSTANTIATE(Index, int, double)
INSTANTIATE(Index, int, Index)

InputGraph::InputGraph(const std::string& graph_name, RowsOnGpu rows, std::span<const Index> weights,
                       Index weights_each)
    : halo(rows.tiles().order), on_gpu(std::move(rows)) {
  const RowSurvey& found = on_gpu->survey();
  name = graph_name;
  constraints = weights.empty() ? 1 : static_cast<int>(weights_each);
  vertex_weights = weights.empty() ? Buffer<double>(order(), 1) : Buffer<double>(weights.begin(), weights.end());
  edges.starts = Buffer<Index>(order() + 1, 0);
  ends = on_gpu->tiles().edges;
  std::tie(components, widest_degree) = std::pair(found.components, found.widest);
  std::tie(lightest_edge, heaviest_edge) = std::pair(found.lightest, found.heaviest);
  work_on_graph(order(), [&](Team& team) { total_the_weights(team); });
}

InputGraph::InputGraph(const GraphFacts& facts, PackedGraph all_rows)
    : GraphFacts(facts), PackedGraph(std::move(all_rows)), halo(static_cast<int>(edges.order())) {}

const InputGraph& InputGraph::whole() const {
  if (whole_if_held() != nullptr) return *whole_if_held();
  if (on_gpu) {
    gathered_ = std::make_shared<InputGraph>(*this, PackedGraph{on_gpu->download(), constraints, vertex_weights});
    return *gathered_;
  }
  // The graph is kept only once every rank has it, or they would disagree on whether to gather it again.
  std::shared_ptr<const InputGraph> all;
  work_in_stages([&](Team& team) { all = std::make_shared<InputGraph>(*this, gather_graph(view(), halo, team)); });
  gathered_ = all;
  return *all;
}

void InputGraph::total_the_weights(Team& team) {
  total_weights.resize(constraints);
  heaviest_vertices.resize(constraints);
  std::optional<Index> negative;
  team.once(GraphStage::survey, [&] {
    for (Index j = 0; j < constraints; ++j) {
      double total = 0;
      for (Index v = 0; v < ranges().own(); ++v) {
        const double weight = vertex_weights[v * constraints + j];
        total += weight;
        if (weight > heaviest_vertices[j].weight) heaviest_vertices[j] = {weight, ranges().first() + v};
        if (weight < 0 && !negative) negative = v * constraints + j;
      }
      total_weights[j] = total;
    }
  });
  ranges().validate([&] {
    if (!negative) return;
    const Index v = *negative / constraints + (ranges().are_given() ? 0 : ranges().first());
    const std::string place = constraints > 1 ? fmt::format("{}, {}", v, *negative % constraints) : fmt::to_string(v);
    throw std::invalid_argument(fmt::format("vertex_weights[{}] is negative: {}", place, vertex_weights[*negative]));
  });
  total_weights = ranges().sums(total_weights);
  const std::vector<HeavyVertex> all = ranges().gather(heaviest_vertices);
  for (std::size_t k = 0; k < all.size(); ++k) {
    HeavyVertex& heaviest = heaviest_vertices[k % constraints];
    if (k < heaviest_vertices.size() || all[k].weight > heaviest.weight) heaviest = all[k];
  }
  for (Index j = 0; j < constraints && order() > 0; ++j) {
    if (total_weights[j] > 0 && total_weights[j] <= 0x1p50) continue;
    const std::string which = constraints > 1 ? fmt::format(" in column {} of {}", j + 1, constraints) : "";
    throw std::invalid_argument(fmt::format("{}: the vertices' weights{} add up to {}, not to between 1 and 2^50", name,
                                            which, total_weights[j]));
  }
}

void InputGraph::survey(Team& team) {
  struct Extremes {
    void include(const Extremes& other) {
      widest = std::max(widest, other.widest);
      lightest = std::min(lightest, other.lightest);
      heaviest = std::max(heaviest, other.heaviest);
    }

    Index widest = 0;
    double lightest = INFINITY, heaviest = 0;
  };
  const WeightedGraph graph = view();
  const VertexBlocks blocks = team.blocks(graph.order, graph.edges);
  std::vector<Extremes> by_block(blocks.count());
  team.for_each(GraphStage::survey, blocks, [&](int block, int begin, int end) {
    Extremes own;
    for (int v = begin; v < end; ++v) own.widest = std::max<Index>(own.widest, graph.degree(v));
    if (graph.edge_weights == nullptr && own.widest > 0) own.include({0, 1, 1});
    for (Index k = graph.begins[begin]; graph.edge_weights != nullptr && k < graph.begins[end]; ++k)
      own.include({0, graph.edge_weights[k], graph.edge_weights[k]});
    by_block[block] = own;
  });
  Extremes all;
  for (const Extremes& own : by_block) all.include(own);
  for (const Extremes& own : ranges().gather(std::vector{all})) all.include(own);
  std::tie(widest_degree, lightest_edge, heaviest_edge) = std::tuple(all.widest, all.lightest, all.heaviest);
  ends = ranges().sum(graph.edges);
  components = count_components(graph, halo, team);
  if (lightest_edge == 1 && heaviest_edge == 1) edges.weights = Buffer<double>();
}

}  // namespace starla::core
