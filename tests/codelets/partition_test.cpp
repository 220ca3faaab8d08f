#include <map>

#include "codelets/partition/contract.hpp"
#include "codelets/partition/cut_sections.hpp"
#include "codelets/partition/gather_rows.hpp"
#include "codelets/partition/given_rows.hpp"
#include "codelets/partition/laplacian_product.hpp"
#include "codelets/partition/match.hpp"
#include "codelets/partition/number_pairs.hpp"
#include "codelets/partition/pair_singles.hpp"
#include "codelets/partition/refine.hpp"
#include "codelets/partition/sample_embedding.hpp"
#include "codelets/partition/sum_pairs.hpp"
#include "codelets/partition/weights.hpp"
#include "tests/support/both_bodies.hpp"

namespace starla::test {
namespace {

using namespace core;

/// With a hub, vertices without edges, and four parts.
class GraphCuda : public BothBodies<double> {
 protected:
  static constexpr int order = 3001;

  GraphCuda() {
    std::mt19937 random(1);
    std::vector<std::map<int, double>> rows(order);
    for (int k = 0; k < 3 * order; ++k) {
      const auto v = static_cast<int>(1 + random() % (order - 100));
      const auto u = static_cast<int>(k % 9 == 0 ? 0 : v + 1 + random() % 20);
      rows[u][v] = rows[v][u] = static_cast<double>(1 + random() % 3);
    }
    for (int v = 0; v < order; ++v) {
      for (const auto& [u, weight] : rows[v]) {
        pattern(order + 1 + edges) = u;
        weights(edges++) = weight;
      }
      pattern(v + 1) = edges;
      vertices(v, Vertex::weight) = vertices(v, Vertex::mass) = 1 + v % 2;
      labels(v) = v / 7 % 4;
    }
  }

  template <std::size_t k, class... Arguments> static auto same_on_both(const Arguments&... arguments) {
    auto expected = on_cpu(arguments...);
    auto found = on_gpu(arguments...);
    for (Index i = 0; i < std::get<k>(found).rows; ++i) {
      if (std::get<k>(found)(i) == std::get<k>(expected)(i)) continue;
      ADD_FAILURE() << "row " << i << " of operand " << k << " differs";
      break;
    }
    return expected;
  }

  int edges = 0;
  Array<int> pattern{7 * order + 1, 1}, labels{order, 1}, pairs{order, 2}, count{1, 1};
  Array<double> weights{6 * order, 1}, vertices{order, Vertex::columns};
};

TEST_F(GraphCuda, GivenRowsMatchCpu) {
  GpuBench bench;
  const int* const starts = bench.mirror(pattern).data;
  const CopyRows copy{order, edges, starts, starts + order + 1, bench.mirror(weights).data, 0};
  const auto [copied, copied_weights] = on_gpu(copy, Array<int>(pattern.rows, 1), Array<double>(weights.rows, 1));
  EXPECT_TRUE(copied.entries == pattern.entries && copied_weights.entries == weights.entries);

  const auto surveyed = [&] {
    const SurveyRows survey{order, edges};
    const RowSurvey expected = std::get<3>(on_cpu(survey, pattern, weights, labels, Array<RowSurvey>(1, 1)))(0);
    const RowSurvey found = std::get<3>(on_gpu(survey, pattern, weights, labels, Array<RowSurvey>(1, 1)))(0);
    EXPECT_EQ(std::tie(found.faults, found.widest, found.components, found.lightest, found.heaviest, found.total),
              std::tie(expected.faults, expected.widest, expected.components, expected.lightest, expected.heaviest,
                       expected.total));
    return found;
  };
  const RowSurvey clean = surveyed();
  EXPECT_EQ(std::tie(clean.faults, clean.lightest, clean.heaviest), std::tuple(0, 1., 3.));
  EXPECT_GT(clean.components, 80);
  EXPECT_EQ(bodies_differ<3>(VertexTable{true}, pattern, weights, vertices, vertices), 0);
  EXPECT_EQ(bodies_differ<0>(UnitWeights{}, weights), 0);
  EXPECT_EQ(bodies_differ<3>(CountCut{}, pattern, weights, labels, Array<double>(1, 1)), 0);
  for (int* const index : {&pattern(70), &pattern(order + 900)}) {
    for (const int wrong : {-5, 2'000'000'000}) {
      const int right = std::exchange(*index, wrong);
      EXPECT_GT(surveyed().faults, 0);
      *index = right;
    }
  }
  ++weights(900);
  EXPECT_EQ(surveyed().faults, 2);
}

TEST_F(GraphCuda, CoarseningMatchesCpu) {
  Array<int> mates = std::get<4>(same_on_both<4>(Match{order, true, 3, 5}, pattern, weights, vertices, labels, pairs));
  mates = std::get<4>(same_on_both<4>(PairSingles{order, true, 4, true}, pattern, weights, vertices, labels, mates,
                                      Array<Key>(order, 2), pairs));
  auto [numbered, coarse, size] = same_on_both<1>(NumberPairs{}, mates, labels, count);
  const Array<double> x = random_array<double>(order, 3);
  EXPECT_EQ(bodies_differ<2>(SumPairs{}, numbered, x, Array<double>(size(0), 3)), 0);
  EXPECT_EQ(bodies_differ<2>(GatherRows<double>{}, coarse, x, x), 0);
  const Contract contract{order, size(0), edges};
  const auto edges_of = [&](auto results) {
    const Adjacency graph(contract.coarse_order, std::get<4>(results).view(), std::get<5>(results).view());
    std::multimap<std::pair<int, int>, double> all;
    EXPECT_EQ(std::get<6>(results)(0), graph.starts[graph.vertices]);
    for (int v = 0; v < graph.vertices; ++v)
      graph.for_each_edge(v, [&](int u, double weight) { all.insert({{v, u}, weight}); });
    return all;
  };
  const Array<Key> scratch(contract.scratch().rows, contract.scratch().cols);
  EXPECT_TRUE(edges_of(on_cpu(contract, pattern, weights, numbered, coarse, pattern, weights, count, scratch)) ==
              edges_of(on_gpu(contract, pattern, weights, numbered, coarse, pattern, weights, count, scratch)));
}

TEST_F(GraphCuda, RefinementMatchesCpu) {
  using Steps = RefinementSteps;
  same_on_both<3>(Refine{{1150, 1125, 1.5, 2, 0.5, 0.002, 12, 7}, true, 60}, pattern, weights, vertices, labels,
                  Array<int>(order, Steps::marks_per_vertex), Array<double>(order, Steps::gains_per_vertex),
                  Array<double>(4, Steps::accounts_per_part), Array<RefinementState>(1, 1));
}

TEST_F(GraphCuda, TheLaplacianMatchesCpu) {
  const Array<double> rows = std::get<3>(
      same_on_both<3>(LaplacianRows{}, pattern, weights, vertices, Array<double>(order, LaplacianRows::columns)));
  const Array<double> x = random_array<double>(order, 7);
  EXPECT_LT(bodies_differ<4>(LaplacianProduct{{2, -1}, true}, pattern, weights, rows, x, x), 1e-14);
}

TEST_F(GraphCuda, GeometricCutsMatchCpu) {
  // Whole coordinates and directions give both bodies the same order of the vertices.
  Array<double> x(order, 2);
  for_each_entry(Cpu{}, {order, 2}, [&](Index v, Index j) { x(v, j) = static_cast<double>(v * (7 + 6 * j) % order); });
  EXPECT_LT(bodies_differ<4>(SampleEmbedding{}, pattern, weights, vertices, x,
                             Array<double>(500, SampleEmbedding::columns(2))),
            1e-15);
  // Six parts come from two sections along one axis, and then three along the other.
  Array<int> starts(7, 1);
  for (const bool is_first : {true, false}) {
    Array<double> plan(6, CutSections::direction + 2);
    for (int region = 0; region < 6; region += is_first ? 6 : 3) {
      plan(region, CutSections::parts) = is_first ? 6 : 3;
      plan(region, CutSections::sections) = is_first ? 2 : 3;
      plan(region, CutSections::direction + (is_first ? 0 : 1)) = 1;
    }
    const auto cut = same_on_both<3>(CutSections{is_first}, plan, vertices, x, labels, starts, Array<Key>(order, 2),
                                     pairs, Array<double>(order + 1, 1));
    labels = std::get<3>(cut);
    starts = std::get<4>(cut);
  }
  EXPECT_NEAR(static_cast<double>(std::ranges::count(labels.entries, 5)), order / 6.0, 30);
}

}  // namespace
}  // namespace starla::test
