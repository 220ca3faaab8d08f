#include <algorithm>
#include <numbers>

#include "codelets/backend/lapack.hpp"
#include "tests/support/operators.hpp"

namespace starla::test {
namespace {

Dense columns(const Dense& a, Index count) {
  return {a.rows, count, [&](Index i, Index j) { return a(i, j); }};
}

std::vector<Number> lapack_values(Dense a) {
  const int n = static_cast<int>(a.rows);
  std::vector<Number> values(n);
  const auto as_lapack = [](std::vector<Number>& x) { return reinterpret_cast<lapack_complex_double*>(x.data()); };
  LAPACKE_zgeev(LAPACK_COL_MAJOR, 'N', 'N', n, as_lapack(a.entries), n, as_lapack(values), nullptr, 1, nullptr, 1);
  return values;
}

double score(Which which, Number value) {
  const double size = which == Which::largest_real || which == Which::smallest_real ? value.real() : std::abs(value);
  return which == Which::largest_real || which == Which::largest_magnitude ? size : -size;
}

class KrylovIn : public testing::TestWithParam<Precision> {
 protected:
  void expect_decomposition(const Dense& a, const ArnoldiDecomposition& result) const {
    const Dense q(result.q);
    const Dense h(result.h);
    const Dense independent = columns(q, std::min(q.rows, q.cols));
    EXPECT_TRUE(
        within_rounding(norm(identity(independent.cols) - adjoint(independent) * independent), 1, h.cols, GetParam()));
    EXPECT_TRUE(within_rounding(norm(a * columns(q, h.cols) - q * h), norm(a), 1, GetParam()));
    EXPECT_EQ(norm(Dense(h.rows, h.cols, [&](Index i, Index j) { return i > j + 1 ? h(i, j) : 0; })), 0);
    EXPECT_TRUE(result.report.check->passed());
  }

  void expect_eigenpairs(const Dense& a, const Operator& op, Index count, Which which) const {
    SCOPED_TRACE(testing::Message() << count << " of " << a.rows << ", which " << static_cast<int>(which));
    const Eigenpairs result = eig(op, {.count = count, .which = which, .vectors = true});
    ASSERT_TRUE(result.converged);
    ASSERT_EQ(std::ssize(result.values), count);
    std::vector<Number> truth = lapack_values(a);
    std::sort(truth.begin(), truth.end(), [&](Number x, Number y) { return score(which, x) > score(which, y); });
    const Dense x(*result.vectors);
    const Dense ax = a * x;
    for (Index k = 0; k < count; ++k) {
      EXPECT_NEAR(score(which, result.values[k]), score(which, truth[k]), std::sqrt(epsilon(GetParam())) * norm(a));
      const double residual =
          norm(Dense(a.rows, 1, [&](Index i, Index) { return ax(i, k) - result.values[k] * x(i, k); }));
      EXPECT_NEAR(residual, result.residuals[k], 10 * epsilon(GetParam()) * norm(a));
    }
    EXPECT_NEAR(norm(x), std::sqrt(count), 1e-4);
  }

  std::mt19937 random{11};
};
INSTANTIATE_TEST_SUITE_P(Graphs, KrylovIn,
                         testing::Values(Precision::f64, Precision::f32, Precision::c128, Precision::c64));

TEST_P(KrylovIn, ArnoldiOnRandomSizesAndScales) {
  for (const Index n : {1, 2, 17, 80}) {
    Dense a = random_dense(n, n, GetParam(), random);
    const double scale = std::pow(epsilon(GetParam()), static_cast<double>(random() % 9) - 4);
    for (Number& entry : a.entries) entry *= scale;
    for (const Operator& op : every_kind_of(a, GetParam(), 30)) {
      expect_decomposition(a, arnoldi(op, n < 20 ? n : 1 + random() % n, {.check = true}));
    }
  }
}

TEST_P(KrylovIn, ArnoldiGoesOnAfterABreakdown) {
  const Dense first(40, 1, [](Index i, Index) { return i < 2 ? 3 : 0; });
  const Dense a(40, 40, [](Index i, Index j) { return i == j ? i + 1 : 0; });
  for (const Index tile : {16, 64}) {
    const ArnoldiDecomposition result =
        arnoldi(sparse_of(a, GetParam(), tile), upload(first, GetParam()), 9, {.check = true});
    expect_decomposition(a, result);
    EXPECT_EQ(result.breakdowns, std::vector<Index>{2});
    expect_decomposition(Dense(40, 40), arnoldi(sparse_of(Dense(40, 40), GetParam(), tile), 5, {.check = true}));
  }
}

TEST_P(KrylovIn, EveryEndOfRandomSpectra) {
  for (const bool hermitian : {false, true}) {
    Dense a = random_dense(120, 120, GetParam(), random);
    if (hermitian) a = Dense(120, 120, [&](Index i, Index j) { return a(i, j) + std::conj(a(j, i)); });
    const std::vector<Operator> kinds = every_kind_of(a, GetParam(), 70);
    for (int which = 0; which < 4; ++which)
      expect_eigenpairs(a, kinds[which % 3], 1 + random() % 6, static_cast<Which>(which));
  }
}

TEST_P(KrylovIn, TinyProblemsWithAnyCount) {
  for (const Index n : {1, 2, 3, 7}) {
    const Dense a = random_dense(n, n, GetParam(), random);
    for (Index count = 1; count <= n; ++count)
      expect_eigenpairs(a, Operator(upload(a, GetParam())), count, static_cast<Which>(count % 4));
  }
  expect_eigenpairs(Dense(100, 100), sparse_of(Dense(100, 100), GetParam()), 3, Which::largest_magnitude);
}

TEST_P(KrylovIn, RepeatedValuesComeAsOftenAsTheyAreRepeated) {
  for (const Index n : {20, 150}) {
    const Dense cycle(n, n,
                      [n](Index i, Index j) { return i == j ? 1 : ((i + 1) % n == j || (j + 1) % n == i ? -0.5 : 0); });
    const Eigenpairs result = eig(sparse_of(cycle, GetParam()), {.count = 5, .tolerance = 100 * epsilon(GetParam())});
    for (Index k = 0; k < 5; ++k) {
      const Index waves = (k + 1) / 2;
      EXPECT_NEAR(result.values[k].real(), 1 + std::cos(2 * std::numbers::pi * waves / n), 1e-5);
    }
  }
  std::vector<double> values = geometric(110, 1000);
  std::fill_n(values.begin(), 4, 1);
  const Dense a = with_values(110, 110, values, true, GetParam(), random);
  expect_eigenpairs(a, opaque_of(a, GetParam()), 5, Which::largest_real);
}

TEST_P(KrylovIn, LargestMagnitudeIgnoresTheSign) {
  const Eigenpairs result = eig(Operator(upload(diagonal_of({-5, 1, 2, 3}), GetParam())), {.count = 2});
  EXPECT_NEAR(result.values[0].real(), -5, 1e-5);
  EXPECT_NEAR(result.values[1].real(), 3, 1e-5);
}

TEST(Krylov, ImpossibleRequestsAreRefused) {
  const Operator a = Operator::load(shared_runtime(), "gen:normal:5x5");
  EXPECT_TRUE(fails(Error::Kind::input, "6 eigenvalues", [&] { eig(a, {.count = 6}); }));
  EXPECT_TRUE(fails(Error::Kind::input, "Hermitian", [&] { eig(a, {.method = EigMethod::lanczos}); }));
  EXPECT_TRUE(fails(Error::Kind::input, "6 steps", [&] { arnoldi(a, 6); }));
  EXPECT_TRUE(fails(Error::Kind::input, "start is zero", [&] { arnoldi(a, upload(Dense(5, 1), Precision::f64), 2); }));
  EXPECT_TRUE(
      fails(Error::Kind::input, "5x4, not square", [&] { eig(Operator::load(shared_runtime(), "gen:normal:5x4")); }));
}

}  // namespace
}  // namespace starla::test
