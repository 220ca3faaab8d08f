#include "graphs/qr/qr.hpp"

#include "drivers/api/exchange.hpp"
#include "graphs/dense/checks.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/runtime.hpp"

namespace starla::test {
namespace {

class QrIn : public testing::TestWithParam<Precision> {
 protected:
  Index draw(Index least, Index most) { return std::uniform_int_distribution<Index>(least, most)(random); }
  Dense noise(Index rows, Index cols) {
    return Dense(upload(random_dense(rows, cols, GetParam(), random), GetParam()));
  }
  Matrix stored(const Dense& a) const { return upload(a, GetParam(), tile); }
  void expect_qr(const Dense& a, const Dense& q, const Dense& r) const {
    const Index n = std::max(a.rows, a.cols);
    EXPECT_TRUE(within_rounding(norm(a - q * r), norm(a), n, GetParam()));
    EXPECT_TRUE(within_rounding(norm(identity(q.cols) - adjoint(q) * q), 1, n, GetParam()));
    EXPECT_EQ(norm(Dense(r.rows, r.cols, [&](Index i, Index j) { return i > j ? r(i, j) : 0; })), 0);
  }

  std::mt19937 random{13};
  Index tile = 16;
};
INSTANTIATE_TEST_SUITE_P(Graphs, QrIn,
                         testing::Values(Precision::f64, Precision::f32, Precision::c128, Precision::c64));

TEST_P(QrIn, EverySizeAroundATile) {
  for (const auto& [m, n] : {std::pair(0, 0), {0, 3}, {4, 0}, {1, 1}, {7, 5}, {16, 16}, {45, 17}, {17, 45}, {1, 20}}) {
    SCOPED_TRACE(testing::Message() << m << "x" << n);
    const Dense a = noise(m, n);
    const QrDecomposition found = qr(stored(a), true, {.check = true});
    expect_qr(a, Dense(*found.q), Dense(found.r));
    EXPECT_TRUE(found.report.check->passed());
    EXPECT_TRUE(qr(stored(a), false, {.check = true}).report.check->passed());
    const Dense b = noise(m, 2);
    const LstsqSolution solution = lstsq(stored(a), stored(b), {}, {.check = true});
    EXPECT_TRUE(within_rounding(norm(Dense(solution.x) - Dense(pinv(stored(a)).matrix) * b),
                                30 * norm(Dense(solution.x)), m + n, GetParam()));
    EXPECT_EQ(solution.rank, std::min(m, n));
    EXPECT_TRUE(solution.report.check->passed());
  }
}

// With Rs that are smaller than a tile and larger, ragged last groups, and up to five levels.
TEST_P(QrIn, AnyPlanGivesAQr) {
  for (int trial = 0; trial < 10; ++trial) {
    tile = draw(8, 24);
    const Index n = draw(2, trial % 2 == 0 ? tile - 1 : 2 * tile);
    const Index m = draw(5 * n + 2 * tile, 400);
    const core::Op op = trial % 3 == 0 ? core::Op::adjoint : core::Op::none;
    SCOPED_TRACE(testing::Message() << m << "x" << n << ", tile " << tile);
    const Dense a = noise(m, n);
    const auto turned = [&](const Dense& x) { return op == core::Op::none ? x : adjoint(x); };
    const Matrix input = stored(turned(a));
    const Matrix q = upload(Dense(m, n), GetParam(), draw(8, 60));
    const Matrix r = stored(Dense(n, n));
    const Matrix reflected = upload(adjoint(a), GetParam(), draw(8, 60));
    inside([&] {
      io::with_arithmetic_type(GetParam(), [&]<class T>(T) {
        core::QrPlan plan({input.rows(), input.cols()}, op, tile, sizeof(T), true);
        plan.group = 2 * n <= tile ? draw(1, 2) : 2 * core::ceil_div(n, tile);
        plan.sweeps.panel = draw(1, n);
        plan.sweeps.block = plan.sweeps.panel * draw(1, 3);
        const core::QrFactor<T> factor = core::geqrf(detail::tiles_of<T>(input), plan);
        factor.q.ungqr(detail::tiles_of<T>(q));
        factor.q.unmqr(core::Side::right, core::Op::none, detail::tiles_of<T>(reflected));
        core::copy(factor.r, detail::tiles_of<T>(r));
        core::job().wait();
      });
    });
    const Dense upper = turned(Dense(r));
    expect_qr(a, Dense(q), upper);
    const Dense padded(m, n, [&](Index i, Index j) { return i < n ? upper(i, j) : 0; });
    EXPECT_TRUE(within_rounding(norm(adjoint(Dense(reflected)) - padded), norm(a), m, GetParam()));
  }
}

TEST_P(QrIn, ColumnsOfAnyScaleKeepTheirDigitsAndTheirRank) {
  const int reach = epsilon(GetParam()) < 1e-10 ? 660 : 80;
  const Dense plain = noise(50, 20);
  const Dense scales(20, 1, [&](Index, Index) { return std::ldexp(1.0, static_cast<int>(draw(-reach, reach))); });
  const Dense a(50, 20, [&](Index i, Index j) { return plain(i, j) * scales(j, 0); });
  const QrDecomposition found = qr(stored(a));
  expect_qr(plain, Dense(*found.q),
            Dense(20, 20, [&, r = Dense(found.r)](Index i, Index j) { return r(i, j) / scales(j, 0).real(); }));
  const Dense y = noise(20, 1);
  const LstsqSolution solution = lstsq(stored(a), stored(plain * y));
  EXPECT_EQ(solution.rank, 20);
  const Dense x(solution.x);
  EXPECT_LT(norm(Dense(20, 1, [&](Index i, Index) { return x(i, 0) * scales(i, 0); }) - y),
            100 * epsilon(GetParam()) * norm(y));
  const Dense b(20, 1, [&](Index i, Index) { return y(i, 0) * scales(i, 0); });
  EXPECT_LT(norm(adjoint(plain) * Dense(lstsq(stored(adjoint(a)), stored(b)).x) - y),
            100 * epsilon(GetParam()) * norm(y));
}

TEST_P(QrIn, AnyRankGetsTheSolutionOfLeastNorm) {
  for (int trial = 0; trial < 8; ++trial) {
    const Index m = draw(5, 70);
    const Index n = draw(5, 70);
    const Index rank = trial == 0 ? 0 : draw(1, std::min(m, n) - 1);
    std::vector<double> values = geometric(rank, 10);
    values.resize(std::min(m, n));
    const Dense a = with_values(m, n, values, false, GetParam(), random);
    // The solution of least norm lies in the row space, and its residual is orthogonal to the columns.
    const Dense expected = adjoint(a) * noise(m, 3);
    const Dense other = noise(m, 3);
    const MatrixResult inverted = pinv(stored(a), {}, {.check = true});
    const Dense residual = other - a * (Dense(inverted.matrix) * other);
    EXPECT_LT(norm(adjoint(a) * residual), 1e3 * epsilon(GetParam()) * norm(other));
    EXPECT_TRUE(inverted.report.check->passed());
    const LstsqSolution found =
        lstsq(stored(a), stored(a * expected - residual), {.singular_values = true}, {.check = true});
    EXPECT_EQ(found.rank, rank);
    EXPECT_LT(norm(Dense(found.x) - expected), 1e4 * epsilon(GetParam()) * norm(other));
    EXPECT_NEAR(std::hypot(found.residual_norms[0], found.residual_norms[1], found.residual_norms[2]), norm(residual),
                1e3 * epsilon(GetParam()) * norm(other));
    EXPECT_NEAR(found.singular_values[0], values[0], 100 * epsilon(GetParam()));
    EXPECT_TRUE(found.report.check->passed());
    EXPECT_EQ(lstsq(stored(a), stored(other), {.rcond = 0.999}).rank, std::min<Index>(rank, 1));
  }
}

TEST(Qr, TheChecksFailWrongAnswers) {
  std::mt19937 random(2);
  const auto stored = [](const Dense& x) { return upload(x, Precision::f64, 16); };
  const Dense a = random_dense(40, 20, Precision::f64, random);
  const Dense b = random_dense(40, 2, Precision::f64, random);
  const auto spoilt = [&](const Matrix& x) {
    Dense entries(x);
    entries(0, 1) += 1e-9;
    return stored(entries);
  };
  const QrDecomposition found = qr(stored(a));
  const Matrix given = stored(a);
  const Matrix right_side = stored(b);
  const Matrix q = spoilt(*found.q);
  const Matrix r = spoilt(found.r);
  const Matrix x = spoilt(lstsq(stored(a), stored(b)).x);
  inside([&] {
    const auto tiles = [](const Matrix& m) -> const auto& { return detail::tiles_of<double>(m); };
    const core::QrCheck<double> check(tiles(given), norm(a), 0);
    EXPECT_GT(check.of(tiles(q), tiles(found.r)), 30);
    EXPECT_GT(check.of(tiles(*found.q), tiles(r)), 30);
    EXPECT_GT(check.of(tiles(r)), 30);
    EXPECT_GT(core::LeastSquaresCheck<double>(tiles(given), norm(a), &tiles(right_side), norm(b), 0)
                  .of(tiles(x), norm(Dense(x)), 0),
              30);
  });
}

}  // namespace
}  // namespace starla::test
