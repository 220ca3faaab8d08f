#include "graphs/partition/input_graph.hpp"

#include <fmt/format.h>

#include <numeric>

#include "graphs/partition/task_team.hpp"

namespace starla::core {
namespace {

/// A union-find structure that several tasks may use at once. A parent is always lower than its child.
class SharedForest {
 public:
  SharedForest(VertexBlocks blocks, Team& team) : parents_(blocks.order) {
    team.for_each(GraphStage::survey, blocks,
                  [&](int, int begin, int end) { std::iota(parents_.data() + begin, parents_.data() + end, begin); });
  }

  /// Tells whether the two were in different trees.
  bool unite(int v, int u) {
    for (;;) {
      v = root_of(v);
      u = root_of(u);
      if (v == u) return false;
      int higher = std::max(v, u);
      if (std::atomic_ref(parents_[higher]).compare_exchange_strong(higher, std::min(v, u))) return true;
    }
  }

 private:
  int root_of(int v) {
    for (;;) {
      const int parent = load_shared(parents_[v]);
      const int grandparent = load_shared(parents_[parent]);
      if (parent == grandparent) return parent;
      store_shared(parents_[v], grandparent);
      v = grandparent;
    }
  }

  Buffer<int> parents_;
};

}  // namespace

template <class Start, class Column>
InputGraph::InputGraph(std::string graph_name, const GivenRows<Start, Column>& rows, std::vector<double> weights,
                       Index weights_each)
    : name(std::move(graph_name)),
      constraints(weights.empty() ? 1 : static_cast<int>(weights_each)),
      vertex_weights(std::move(weights)) {
  const Index entries = rows.starts[rows.order] - rows.starts[0];
  job().on_every_rank([&] {
    job().host_memory().require_ram(volume(entries, rows.is_weighted ? 24 : 8) + volume(rows.order, 28), name);
  });
  work_on_graph(rows.order + entries, [&](Team& team) {
    edges = symmetrised(rows, name, notes, team);
    team.once(GraphStage::survey, [&] { total_the_weights(rows.order); });
    survey(team);
  });
}

template InputGraph::InputGraph(std::string, const GivenRows<Index, Index>&, std::vector<double>, Index);
template InputGraph::InputGraph(std::string, const GivenRows<Index, int>&, std::vector<double>, Index);
template InputGraph::InputGraph(std::string, const GivenRows<int, int>&, std::vector<double>, Index);

WeightedGraph InputGraph::view() const {
  return {static_cast<int>(edges.order()),
          constraints,
          edges.starts.back(),
          edges.starts.data(),
          edges.starts.data() + 1,
          edges.neighbours.data(),
          edges.weights.empty() ? nullptr : edges.weights.data(),
          vertex_weights.data()};
}

void InputGraph::total_the_weights(int order) {
  if (vertex_weights.empty()) {
    vertex_weights.assign(order, 1);
    total_weights = {static_cast<double>(order)};
    return;
  }
  for (Index j = 0; j < constraints; ++j) {
    double total = 0;
    for (Index k = j; k < std::ssize(vertex_weights); k += constraints) {
      total += vertex_weights[k];
      if (vertex_weights[k] >= 0) continue;
      const std::string place = constraints > 1 ? fmt::format("{}, {}", k / constraints, j) : fmt::to_string(k);
      throw std::invalid_argument(fmt::format("vertex_weights[{}] is negative: {}", place, vertex_weights[k]));
    }
    if (total == 0 || total > 0x1p50) {
      const std::string which = constraints > 1 ? fmt::format(" in column {} of {}", j + 1, constraints) : "";
      throw std::invalid_argument(
          fmt::format("{}: the vertices' weights{} add up to {}, not to between 1 and 2^50", name, which, total));
    }
    total_weights.push_back(total);
  }
}

void InputGraph::survey(Team& team) {
  struct Facts {
    Index unions = 0, widest = 0;
    double lightest = INFINITY, heaviest = 0;
  };
  const WeightedGraph graph = view();
  const VertexBlocks blocks = team.blocks(graph.order, graph.edges);
  SharedForest forest(blocks, team);
  std::vector<Facts> facts(blocks.count());
  team.for_each(GraphStage::survey, blocks, [&](int block, int begin, int end) {
    Facts own;
    for (int v = begin; v < end; ++v) {
      own.widest = std::max<Index>(own.widest, graph.degree(v));
      graph.for_each_edge(v, [&](int u, double weight) {
        if (u > v) return;
        own.unions += forest.unite(v, u) ? 1 : 0;
        own.lightest = std::min(own.lightest, weight);
        own.heaviest = std::max(own.heaviest, weight);
      });
    }
    facts[block] = own;
  });
  components = graph.order;
  for (const Facts& own : facts) {
    components -= own.unions;
    widest_degree = std::max(widest_degree, own.widest);
    lightest_edge = std::min(lightest_edge, own.lightest);
    heaviest_edge = std::max(heaviest_edge, own.heaviest);
  }
  if (lightest_edge == 1 && heaviest_edge == 1) edges.weights = Buffer<double>();
}

}  // namespace starla::core
