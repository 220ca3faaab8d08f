#include <algorithm>
#include <map>
#include <numeric>

#include "tests/support/operators.hpp"

namespace starla::test {
namespace {

struct Edges {
  explicit Edges(Index order) : rows(order) {}

  void join(Index u, Index v, double weight = 1) {
    if (u != v) rows[u][v] = rows[v][u] = weight;
  }
  Graph graph(const std::vector<Index>& vertex_weights = {}) const {
    std::vector<Index> starts{0};
    std::vector<Index> neighbours;
    std::vector<double> weights;
    for (const auto& row : rows) {
      for (const auto& [u, weight] : row) {
        neighbours.push_back(u);
        weights.push_back(weight);
      }
      starts.push_back(std::ssize(neighbours));
    }
    return Graph::of(shared_runtime(), std::ssize(rows), starts.data(), neighbours.data(), weights.data(),
                     vertex_weights.empty() ? nullptr : vertex_weights.data(),
                     std::max<Index>(std::ssize(vertex_weights) / std::ssize(rows), 1));
  }
  double cut(const std::vector<std::int32_t>& labels) const {
    double sum = 0;
    for (std::size_t v = 0; v < rows.size(); ++v) {
      for (const auto& [u, weight] : rows[v]) sum += labels[u] == labels[v] ? 0 : weight / 2;
    }
    return sum;
  }

  std::vector<std::map<Index, double>> rows;
};

Edges grid(Index width, Index height, double along = 1, double across = 1) {
  Edges edges(width * height);
  for (Index v = 0; v < width * height; ++v) {
    if (v % width + 1 < width) edges.join(v, v + 1, along);
    if (v + width < width * height) edges.join(v, v + width, across);
  }
  return edges;
}

TEST(Partition, TheLadderIsCutAlongItsRungs) {
  for (const double scale : {1.0, 1e-200, 1e200}) {
    EXPECT_DOUBLE_EQ(partition(grid(8, 2, 100 * scale, scale).graph()).cut, 8 * scale);
  }
}

TEST(Partition, ASeamOfLightEdgesIsFound) {
  Edges edges = grid(30, 60, 10, 10);
  for (Index row = 0; row < 60; ++row) edges.join(30 * row + 14, 30 * row + 15, 1);
  for (std::uint64_t seed = 0; seed < 5; ++seed) EXPECT_EQ(partition(edges.graph(), {}, {.seed = seed}).cut, 60);
}

TEST(Partition, OneHugeWeightDoesNotHideTheRest) {
  for (const double huge : {1e16, 1e100, 1.7e308}) {
    Edges ring(12);
    for (Index v = 0; v < 12; ++v) ring.join(v, (v + 1) % 12, v == 1 ? huge : (v % 6 == 3 ? 1 : 100));
    for (std::uint64_t seed = 0; seed < 5; ++seed) EXPECT_EQ(partition(ring.graph(), {}, {.seed = seed}).cut, 2);
  }
}

TEST(Partition, PlantedPartsAreFoundOverAnyRangeOfWeights) {
  std::mt19937 random(3);
  const auto weight = [&](double least, double most) {
    return std::pow(10.0, std::uniform_real_distribution(least, most)(random));
  };
  for (int trial = 0; trial < 12; ++trial) {
    // The parts are stripes along the grid, which an unweighted cut would cross.
    const Index parts = 2 + trial % 3;
    const Index width = 4 * parts;
    const double range = trial < 4 ? 1 : (trial < 8 ? 12 : 300);
    Edges edges = grid(width, 80);
    std::vector<std::int32_t> planted(width * 80);
    for (Index v = 0; v < width * 80; ++v) {
      planted[v] = static_cast<std::int32_t>(v % width / 4);
      for (const auto& edge : edges.rows[v])
        edges.join(v, edge.first, edge.first % width / 4 == planted[v] ? weight(2, 2 + range) : weight(-range, 0));
    }
    EXPECT_LE(partition(edges.graph(), {.parts = parts}).cut, edges.cut(planted) * (1 + 1e-9)) << trial;
  }
}

TEST(Partition, APathFallsIntoFewMorePiecesThanParts) {
  for (const Index parts : {7, 24, 64})
    EXPECT_LE(partition(grid(20000, 1).graph(), {.parts = parts}).cut, 1.1 * (parts - 1));
}

TEST(Partition, EveryWeightKeepsToItsShare) {
  std::mt19937 random(5);
  const auto draw = [&](Index least, Index most) { return std::uniform_int_distribution<Index>(least, most)(random); };
  for (int trial = 0; trial < 24; ++trial) {
    const Index each = 1 + trial % 4;
    const Index parts = draw(2, 9);
    const Index width = draw(30, 50);
    const Edges edges = grid(width, 40);
    std::vector<Index> weights(width * 40 * each);
    std::vector<double> totals(each);
    for (Index k = 0; k < std::ssize(weights); ++k) {
      // The odd weights lie in a part of the grid only.
      weights[k] = k % each % 2 == 1 && k / each % width > width / 3 ? 0 : draw(1, 4);
      totals[k % each] += static_cast<double>(weights[k]);
    }
    // Weights that lie in the same places could hardly have different shares.
    const Index columns = each == 2 ? 2 : 1;
    std::vector<double> shares(parts * columns);
    std::vector<double> sums(columns);
    for (Index k = 0; k < parts * columns; ++k) sums[k % columns] += shares[k] = static_cast<double>(draw(2, 5));
    for (Index k = 0; k < parts * columns; ++k) shares[k] /= sums[k % columns];

    const Partition result = partition(edges.graph(weights), {.parts = parts, .targets = shares});
    SCOPED_TRACE(trial);
    std::vector<Index> loads(parts * each);
    for (Index k = 0; k < std::ssize(weights); ++k) loads.at(result.labels[k / each] * each + k % each) += weights[k];
    EXPECT_TRUE(result.balanced) << result.why_unbalanced;
    EXPECT_EQ(loads, result.part_weights);
    for (Index k = 0; k < parts * each; ++k)
      EXPECT_LE(loads[k], 1.03 * totals[k % each] * shares[k / each * columns + k % columns] + 1e-9);
    EXPECT_EQ(result.cut, edges.cut(result.labels));
    EXPECT_LT(result.cut, 60 * parts);
  }
}

TEST(Partition, SharesThatAreWholeNumbersAreMetExactly) {
  const Partition result = partition(grid(10, 1).graph(), {.parts = 3, .imbalance = 0, .targets = {0.1, 0.3, 0.6}});
  EXPECT_EQ(result.part_sizes, (std::vector<Index>{1, 3, 6}));
  EXPECT_EQ(result.cut, 2);
}

TEST(Partition, EveryLaplacianAndPreconditionerCutsAGridNearlyStraight) {
  const Graph graph = grid(48, 48).graph();
  for (const Laplacian laplacian : {Laplacian::combinatorial, Laplacian::normalized, Laplacian::generalized}) {
    for (const Preconditioner kind : {Preconditioner::jacobi, Preconditioner::polynomial, Preconditioner::multilevel}) {
      const Partition result = partition(graph, {.parts = 4, .laplacian = laplacian, .preconditioner = kind});
      EXPECT_LE(result.cut, 1.15 * 96);
      EXPECT_EQ(result.laplacian, laplacian);
    }
  }
}

TEST(Partition, RandomGraphsGetBalancedPartsThatRepeat) {
  std::mt19937 random(2);
  const auto draw = [&](Index least, Index most) { return std::uniform_int_distribution<Index>(least, most)(random); };
  for (int trial = 0; trial < 40; ++trial) {
    const Index order = draw(1, trial < 10 ? 12 : 700);
    Edges edges(order);
    for (Index k = trial % 4 * order * 2 / 3; k > 0; --k) {
      const Index v = draw(0, order - 1);
      const Index others[] = {draw(0, order - 1), std::min(v + draw(1, 9), order - 1), draw(0, order / 100)};
      edges.join(v, others[trial % 3], trial % 5 == 0 ? std::ldexp(1.1, static_cast<int>(draw(-9, 9))) : 1);
    }
    std::vector<Index> weights(order, 1);
    const bool is_weighted = trial % 2 == 1 && order > 100;
    for (Index& weight : weights) weight = is_weighted ? draw(0, 9) : 1;
    const PartitionOptions wanted{
        draw(1, is_weighted ? order / 10 : (trial % 3 == 0 ? order : std::min<Index>(order, 9))), trial % 7 * 0.01};
    SCOPED_TRACE(testing::Message() << "trial " << trial << ": " << order << " vertices, " << wanted.parts << " parts");

    const Graph graph = edges.graph(weights);
    const Partition result = partition(graph, wanted);
    std::vector<Index> loads(wanted.parts);
    for (Index v = 0; v < order; ++v) loads.at(result.labels[v]) += weights[v];
    const double mean = std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(wanted.parts);
    EXPECT_EQ(loads, result.part_weights);
    EXPECT_LE(std::ranges::max(loads), std::max(mean * (1 + wanted.imbalance), std::ceil(mean)));
    EXPECT_GT(std::ranges::min(result.part_sizes), 0);
    EXPECT_NEAR(result.cut, edges.cut(result.labels), 1e-12 * result.cut);
    if (trial % 4 == 2) {
      EXPECT_EQ(partition(graph, wanted).labels, result.labels);
      EXPECT_LE(result.cut, partition(graph, {wanted.parts, wanted.imbalance, false}).cut * (1 + 1e-9));
    }
  }
}

TEST(Partition, EqualComponentsAreNotCut) {
  const Edges one = grid(10, 10);
  Edges edges(400);
  for (Index v = 0; v < 400; ++v) {
    for (const auto& [u, weight] : one.rows[v / 4]) edges.join(v, 4 * u + v % 4);
  }
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const Partition result = partition(edges.graph(), {.parts = seed % 2 == 0 ? 4 : 2}, {.seed = seed});
    EXPECT_EQ(result.components, 4);
    EXPECT_EQ(result.cut, 0);
  }
}

TEST(Partition, AnImpossibleBalanceGivesTheBestReached) {
  const Partition result = partition(grid(5, 1).graph({1, 1, 20, 1, 1}));
  EXPECT_FALSE(result.balanced);
  EXPECT_EQ(std::ranges::max(result.part_weights), 20);
  EXPECT_EQ(result.why_unbalanced, "vertex 3 of 5 weighs 20, and no part may weigh more than 12");
}

TEST(Partition, BadInputIsNamed) {
  EXPECT_TRUE(fails(Error::Kind::input, "7 parts were asked for, and the graph has 6",
                    [] { partition(grid(3, 2).graph(), {7}); }));
  EXPECT_TRUE(fails(Error::Kind::input, "vertex_weights[1] is negative", [] { grid(2, 1).graph({1, -1}); }));
  EXPECT_TRUE(fails(Error::Kind::input, "edge_weights[0] is negative", [] { grid(2, 1, -1).graph(); }));
  EXPECT_TRUE(fails(Error::Kind::input, "row 2, column 1 is NaN", [] { grid(2, 1, NAN).graph(); }));
  EXPECT_TRUE(fails(Error::Kind::input, "vertex_weights[1, 0] is negative", [] { grid(2, 1).graph({1, 1, -1, 1}); }));
  EXPECT_TRUE(fails(Error::Kind::input, "in column 2 of 2 add up to 0", [] { grid(2, 1).graph({1, 0, 1, 0}); }));
  const Graph graph = grid(3, 2).graph();
  const auto refuses = [&](const char* cause, const PartitionOptions& wanted) {
    return fails(Error::Kind::input, cause, [&] { partition(graph, wanted); });
  };
  EXPECT_TRUE(refuses("the shares add up to 0.9, not to 1", {.targets = {0.5, 0.4}}));
  EXPECT_TRUE(refuses("part 1 has the share -0.5", {.targets = {1.5, -0.5}}));
  EXPECT_TRUE(refuses("part 0 has the share nan", {.targets = {NAN, 1}}));
  EXPECT_TRUE(refuses("3 shares, and 2 parts need 2", {.targets = {0.5, 0.25, 0.25}}));
  EXPECT_TRUE(refuses("cannot keep to unequal shares", {.refine = false, .targets = {0.6, 0.4}}));
}

class LobpcgIn : public testing::TestWithParam<Precision> {};
INSTANTIATE_TEST_SUITE_P(Graphs, LobpcgIn,
                         testing::Values(Precision::f64, Precision::f32, Precision::c128, Precision::c64));

TEST_P(LobpcgIn, EitherEndOfRandomSpectraWithRepeatedValues) {
  std::mt19937 random(4);
  for (const Index order : {1, 9, 22, 23, 90}) {
    std::vector<double> values = geometric(order, 20);
    for (Index k = 1; k < order; k += 3) values[k] = values[k - 1];
    const Operator a(upload(with_values(order, order, values, true, GetParam(), random), GetParam(), 40));
    for (const Which which : {Which::largest_magnitude, Which::smallest_real}) {
      const Index count = std::min<Index>(order, 5);
      const Eigenpairs found = eig(a, {count, which, EigMethod::lobpcg});
      EXPECT_TRUE(found.converged) << order;
      for (Index k = 0; k < count; ++k)
        EXPECT_NEAR(found.values[k].real(), values[which == Which::smallest_real ? order - 1 - k : k],
                    1e3 * epsilon(GetParam()));
    }
  }
}

TEST(Lobpcg, PreconditionersSaveSteps) {
  const Operator a = Operator::load(shared_runtime(), "gen:grid:40x40");
  std::vector<Index> steps;
  for (const Preconditioner kind : {Preconditioner::jacobi, Preconditioner::polynomial, Preconditioner::multilevel}) {
    const Eigenpairs found =
        eig(a, {.count = 3, .which = Which::smallest_real, .method = EigMethod::lobpcg, .preconditioner = kind});
    EXPECT_TRUE(found.converged);
    EXPECT_NEAR(found.values[2].real(), 4 - 2 * std::cos(M_PI / 41) - 2 * std::cos(2 * M_PI / 41), 1e-12);
    steps.push_back(found.restarts);
  }
  EXPECT_LT(2 * std::max(steps[1], steps[2]), steps[0]);
}

TEST(Lobpcg, StaysStableLongAfterItsBasisHasTurnedSingular) {
  std::vector<double> values(60, 1);
  values[0] = values[1] = 3;
  const Operator a(upload(diagonal_of(values), Precision::f64));
  const Eigenpairs found = eig(a, {.count = 4, .method = EigMethod::lobpcg, .tolerance = 1e-30, .max_restarts = 100});
  for (Index k = 0; k < 4; ++k) {
    EXPECT_NEAR(found.values[k].real(), values[k], 1e-13);
    EXPECT_LT(found.residuals[k], 1e-13);
  }
}

}  // namespace
}  // namespace starla::test
