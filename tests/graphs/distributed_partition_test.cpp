// These tests pass on any number of ranks. tests/drivers/test_distributed_partition.py starts them on several.
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "tasks/job.hpp"
#include "tests/support/runtime.hpp"

namespace starla::test {
namespace {

/// A random graph that every rank knows, so that a test can check what the ranks have found from their own rows.
struct SpreadGraph {
  using Index = std::int64_t;

  /// A grid with holes and a few hubs. Some seeds shuffle its numbers, weigh it, or leave edges one-sided.
  explicit SpreadGraph(unsigned seed) : random(seed), weights_each(seed % 3), has_edge_weights(seed % 4 >= 2) {
    const Index width = 20 + draw(20);
    rows.resize(width * (20 + draw(20)));
    std::vector<Index> numbers(rows.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    if (seed % 2 == 1) std::shuffle(numbers.begin(), numbers.end(), random);
    for (Index v = 0; v < order(); ++v) {
      for (const Index u : {v % width + 1 < width ? v + 1 : v, v + width, draw(40) == 0 ? draw(3) : v}) {
        if (u == v || u >= order() || draw(5) == 0) continue;
        const double weight = has_edge_weights ? static_cast<double>(1 + draw(50)) : 1;
        rows[numbers[v]][numbers[u]] = weight;
        if (seed % 5 != 1 || draw(4) > 0) rows[numbers[u]][numbers[v]] = weight;
      }
    }
    for (Index k = 0; k < order() * weights_each; ++k) vertex_weights.push_back(draw(6));
    vertex_starts = {0, order()};
    for (int rank = 1; rank < shared_runtime().ranks(); ++rank)
      vertex_starts.push_back(seed % 4 == 3 && rank == 1 ? 0 : draw(order()));
    std::ranges::sort(vertex_starts);
  }

  Index draw(Index bound) { return static_cast<Index>(random() % bound); }
  Index order() const { return std::ssize(rows); }
  Index first() const { return vertex_starts[shared_runtime().rank()]; }
  Index end() const { return vertex_starts[shared_runtime().rank() + 1]; }

  template <class I> struct Arrays {
    Graph graph() const {
      const auto or_null = [](const auto& array) { return array.empty() ? nullptr : array.data(); };
      return Graph::distributed(shared_runtime(), or_null(vertex_starts), or_null(starts), or_null(neighbours),
                                or_null(edge_weights), or_null(vertex_weights), weights_each);
    }

    std::vector<I> vertex_starts, starts, neighbours;
    std::vector<double> edge_weights;
    std::vector<Index> vertex_weights;
    Index weights_each;
  };
  template <class I> Arrays<I> own_arrays() const {
    Arrays<I> own{{vertex_starts.begin(), vertex_starts.end()}, {0}, {}, {}, {}, std::max<Index>(weights_each, 1)};
    own.vertex_weights.assign(vertex_weights.begin() + first() * weights_each,
                              vertex_weights.begin() + end() * weights_each);
    for (Index v = first(); v < end(); ++v) {
      for (const auto& [u, weight] : rows[v]) {
        own.neighbours.push_back(static_cast<I>(u));
        if (has_edge_weights) own.edge_weights.push_back(weight);
      }
      own.starts.push_back(static_cast<I>(own.neighbours.size()));
    }
    return own;
  }

  std::vector<int> all_labels(const std::vector<int>& own) const {
    std::vector<int> padded(order());
    std::ranges::copy(own, padded.begin() + first());
    inside([&] { padded = core::job().ranks().gather(padded); });
    std::vector<int> labels(order());
    for (Index k = 0; k < std::ssize(padded); ++k) labels[k % order()] += padded[k];
    return labels;
  }

  /// Compares every figure of a result with one that is counted here.
  void check(const Graph& graph, const Partition& found, const PartitionOptions& goal) const {
    ASSERT_EQ(std::ssize(found.labels), end() - first());
    const std::vector<int> labels = all_labels(found.labels);
    std::map<std::pair<Index, Index>, double> edges;
    for (Index v = 0; v < order(); ++v) {
      for (const auto& [u, weight] : rows[v]) edges[std::minmax(u, v)] = std::max(edges[std::minmax(u, v)], weight);
    }
    std::vector<Index> trees(order());
    std::iota(trees.begin(), trees.end(), 0);
    Index components = order();
    double cut = 0;
    for (const auto& [ends, weight] : edges) {
      auto [v, u] = ends;
      cut += labels[v] != labels[u] ? weight : 0;
      while (trees[v] != v) v = trees[v];
      while (trees[u] != u) u = trees[u];
      components -= v != u ? 1 : 0;
      trees[v] = u;
    }
    EXPECT_EQ(std::tuple(graph.vertices(), graph.edges(), found.components, found.cut),
              std::tuple(order(), std::ssize(edges), components, cut));
    const Index each = std::max<Index>(weights_each, 1);
    std::vector<Index> loads(goal.parts * each);
    std::vector<double> totals(each);
    for (Index k = 0; k < order() * each; ++k) {
      const Index weight = weights_each > 0 ? vertex_weights[k] : 1;
      loads.at(labels[k / each] * each + k % each) += weight;
      totals[k % each] += static_cast<double>(weight);
    }
    EXPECT_EQ(found.part_weights, loads);
    EXPECT_GT(std::ranges::min(found.part_sizes), 0);
    EXPECT_TRUE(found.balanced) << found.why_unbalanced;
    for (Index k = 0; k < std::ssize(loads); ++k) {
      const double share = goal.targets.empty() ? 1 / static_cast<double>(goal.parts) : goal.targets[k / each];
      EXPECT_LE(loads[k], std::ceil(totals[k % each] * share * (1 + goal.imbalance)));
    }
  }

  std::mt19937 random;
  Index weights_each;
  bool has_edge_weights;
  std::vector<std::map<Index, double>> rows;
  std::vector<Index> vertex_weights, vertex_starts;
};

/// Makes even these small graphs take the route of large ones.
class DistributedPartition : public testing::Test {
 protected:
  void SetUp() override {
    if (const char* const given = std::getenv("STARLA_TUNING")) before_ = given;
    setenv("STARLA_TUNING", "one_task_graph_size=0,graph_block_size=1500", 1);
  }
  void TearDown() override { before_ ? setenv("STARLA_TUNING", before_->c_str(), 1) : unsetenv("STARLA_TUNING"); }

 private:
  std::optional<std::string> before_;
};

TEST_F(DistributedPartition, AnyGraphOnAnyRangesGetsTrueFiguresAndABalance) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    SpreadGraph spread(seed);
    PartitionOptions goal{.parts = 1 + spread.draw(9), .imbalance = seed % 3 == 2 || seed % 2 == 0 ? 0.03 : 0};
    if (seed % 4 == 2) goal = {.parts = 3, .targets = {0.125, 0.25, 0.625}};
    const Graph graph = seed % 2 == 0 ? spread.own_arrays<int>().graph() : spread.own_arrays<std::int64_t>().graph();
    const Partition found = partition(graph, goal, {.seed = seed});
    EXPECT_EQ(found.report.method, shared_runtime().ranks() > 1 ? "distributed multilevel" : "multilevel");
    spread.check(graph, found, goal);
  }
}

TEST_F(DistributedPartition, AGraphThatIsGatheredGivesOwnLabelsToo) {
  const SpreadGraph spread(3);
  const Graph graph = spread.own_arrays<int>().graph();
  const PartitionOptions spectral{.parts = 3, .laplacian = Laplacian::combinatorial};
  spread.check(graph, partition(graph, spectral), spectral);
  unsetenv("STARLA_TUNING");
  const Partition small = partition(graph, {.parts = 4});
  EXPECT_EQ(small.report.method, "multilevel");
  spread.check(graph, small, {.parts = 4});
}

TEST_F(DistributedPartition, AVertexThatIsTooHeavyIsNamedOnEveryRank) {
  SpreadGraph spread(4);
  spread.vertex_weights.back() = 100000;
  const std::string vertex = "vertex " + std::to_string(spread.order()) + " of ";
  EXPECT_TRUE(partition(spread.own_arrays<int>().graph()).why_unbalanced.starts_with(vertex));
}

TEST_F(DistributedPartition, BadInputOnOneRankFailsOnAll) {
  const SpreadGraph spread(10);
  const int ranks = shared_runtime().ranks();
  const std::string last = "rank " + std::to_string(ranks - 1);
  const std::string place = ranks > 1 ? last + ": " : "";
  const auto is_refused = [&](const std::string& text, const std::function<void(SpreadGraph::Arrays<int>&)>& spoil) {
    SpreadGraph::Arrays<int> own = spread.own_arrays<int>();
    if (shared_runtime().rank() == ranks - 1) spoil(own);
    return fails(Error::Kind::input, text, [&] { own.graph(); });
  };
  EXPECT_TRUE(is_refused(place + "columns[1] is -7", [](auto& own) { own.neighbours[1] = -7; }));
  EXPECT_TRUE(is_refused(place + "row_starts[1] is -1", [](auto& own) { own.starts[1] = -1; }));
  EXPECT_TRUE(is_refused(place + "edge_weights[0] is negative", [](auto& own) { own.edge_weights[0] = -1; }));
  EXPECT_TRUE(is_refused("is NaN", [](auto& own) { own.edge_weights[0] = NAN; }));
  EXPECT_TRUE(is_refused(place + "vertex_weights[2] is negative", [](auto& own) { own.vertex_weights[2] = -1; }));
  EXPECT_TRUE(is_refused(place + "vertex_starts[0] is 1", [](auto& own) { own.vertex_starts[0] = 1; }));
  EXPECT_TRUE(is_refused(place + "vertex_starts is a null", [](auto& own) { own.vertex_starts.clear(); }));
  EXPECT_TRUE(is_refused(place + "an array", [](auto& own) { own.neighbours.clear(); }));
  if (ranks == 1) return;
  EXPECT_TRUE(is_refused("vertex_starts differs", [](auto& own) { ++own.vertex_starts.back(); }));
  EXPECT_TRUE(is_refused("edge_weights, and " + last + " has not", [](auto& own) { own.edge_weights.clear(); }));
  EXPECT_TRUE(is_refused("vertex_weights, and " + last + " has not", [](auto& own) { own.vertex_weights.clear(); }));
  EXPECT_TRUE(is_refused("2 on " + last, [](auto& own) { own.weights_each = 2; }));
  const Graph graph = spread.own_arrays<int>().graph();
  EXPECT_TRUE(
      fails(Error::Kind::input, "number of parts", [&] { partition(graph, {.parts = 2 + shared_runtime().rank()}); }));
  spread.check(graph, partition(graph), {});
}

}  // namespace
}  // namespace starla::test
