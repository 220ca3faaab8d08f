#include "codelets/spectral/bisect.hpp"
#include "codelets/spectral/merge_back_transform.hpp"
#include "codelets/spectral/secular.hpp"
#include "codelets/spectral/stedc.hpp"
#include "graphs/dc/deflation.hpp"
#include "tests/support/both_bodies.hpp"

namespace starla::test {
namespace {

using namespace core;

/// A level of divide and conquer whose nodes have random halves. Some values repeat, so that rotations deflate them.
template <class R> struct MergeLevel {
  static constexpr Index order = 601;

  explicit MergeLevel(Index count) {
    Array<double> bidiagonal = random_array<double>(order, 2);
    Array<double> summary = random_array<double>(order, 3);
    for (Index k = 0; k < order; ++k) summary(k, 0) = k % 9 == 5 ? summary(k - 1, 0) : std::abs(summary(k, 0));
    for (Index k = 0; k < count; ++k) {
      const Range columns{order * k / count, order * (k + 1) / count};
      const Index middle = (columns.begin + columns.end) / 2;
      summary(middle, 0) = summary(columns.end - 1, 0) = 0;
      deflate(bidiagonal.view(), summary.view(), columns, middle, 2 * epsilon<R>, table.view());
      table(k + 1, MergeTable::listed_begin) = static_cast<double>(columns.end);
      nodes->push_back({columns.begin, static_cast<Index>(table(columns.begin, MergeTable::node_poles))});
    }
    for (Index k = 0; k < order; ++k) table(k, MergeTable::ranked) = static_cast<double>(order - 1 - k);
  }
  /// Runs the stages of the secular equation on both bodies, and keeps the results of the CPU.
  void solve() {
    for (const auto stage : {Secular::Stage::roots, Secular::Stage::weights, Secular::Stage::vectors}) {
      const Secular task{stage, 0, order};
      Array<double> part(order, task.results());
      EXPECT_LT(bodies_differ<1>(task, table, part), 1e-12);
      part = std::get<1>(on_cpu(task, table, part));
      copy<double>(Cpu{}, part.view(), table.view().col_range(task.first_result(), part.cols));
    }
  }

  using Nodes = std::vector<typename MergeBackTransform<R>::Node>;
  Array<double> table{order, MergeTable::columns};
  std::shared_ptr<Nodes> nodes = std::make_shared<Nodes>();
};

template <class T> using MergeBodies = BothBodies<T>;
TYPED_TEST_SUITE(MergeBodies, RealTypes);

TYPED_TEST(MergeBodies, MatchCpuAndKeepLengths) {
  using R = TypeParam;
  for (const Index count : {1, 2}) {
    MergeLevel<R> level(count);
    level.solve();
    const Array<R> x = random_array<R>(level.order, 9);
    for (const Side side : {Side::left, Side::right}) {
      const MergeBackTransform<R> task{side, level.nodes, count == 1 ? std::optional<Index>(30) : std::nullopt};
      EXPECT_LT(bodies_differ<1>(task, level.table, x, x), 50 * epsilon<R>);
      // The top level writes unit vectors, and the others apply an orthogonal matrix.
      const auto squares = [](Array<R> a) { return std::inner_product(&a(0), &a(0) + a.rows, &a(0), 0.0); };
      EXPECT_NEAR(squares(std::get<1>(on_gpu(task, level.table, x, x))) / (count == 1 ? 1 : squares(x)), 1,
                  100 * epsilon<R>);
    }
  }
}

TYPED_TEST(MergeBodies, StedcMatchesCpu) {
  using R = TypeParam;
  for (const Index n : {1, 5, 700}) {
    Array<double> band = random_array<double>(n, 2);
    // The second half repeats the first, so that rotations deflate the last merge.
    for (Index k = 0; k < n / 2; ++k) band(n - 1 - k, 0) = band(k, 0), band(n - 2 - k, 1) = band(k, 1);
    const Array<R> work(Stedc<R>::work_for(n), 0);
    Array<double> values = band;
    Array<R> z(n, n);
    std::tie(values, z, std::ignore) = on_gpu(Stedc<R>{}, band, z, work);
    Array<double> expected = std::get<0>(on_cpu(Stedc<R>{}, band, z, work));
    expected.cols = values.cols = 1;
    EXPECT_LT(distance(expected, values), 20 * epsilon<R>);
    Array<R> image(n, n), scaled(n, n), gram(n, n), identity(n, n);
    for_each_entry(Cpu{}, {n, n}, [&](Index i, Index j) {
      const double beside = (i > 0 ? band(i - 1, 1) * z(i - 1, j) : 0) + (i + 1 < n ? band(i, 1) * z(i + 1, j) : 0);
      image(i, j) = static_cast<R>(band(i, 0) * z(i, j) + beside);
      scaled(i, j) = static_cast<R>(values(j) * z(i, j));
      identity(i, j) = i == j ? 1 : 0;
    });
    gemm<R>(Cpu{}, {.op_a = Op::adjoint, .beta = 0}, z.view(), z.view(), gram.view());
    EXPECT_LT(distance(image, scaled), 30 * epsilon<R>);
    EXPECT_LT(distance(identity, gram), 30 * epsilon<R>);
  }
}

using BisectionBodies = BothBodies<double>;

TEST_F(BisectionBodies, MatchCpu) {
  Array<double> squares = random_array<double>(200, 2);
  for (double& entry : squares.entries) entry = entry * entry / 256;
  EXPECT_LT(bodies_differ<1>(Bisect<SingularValueCount>{20, 53}, squares, Array<double>(150, 1)), 1e-14);
}

}  // namespace
}  // namespace starla::test
