#include "codelets/backend/lapack.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/cholesky/cholesky_check.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/runtime.hpp"

namespace starla::test {
namespace {

void expect_all_right(const Dense& original, Precision precision, Index tile, Index right_sides, std::mt19937& random) {
  const Index n = original.rows;
  SCOPED_TRACE(testing::Message() << "n " << n << ", tile " << tile << ", right sides " << right_sides);
  const Matrix stored = upload(original, precision, tile);
  const Dense a(stored);
  const Cholesky factor(stored.clone(), {.check = true});
  const Dense l(factor.lower());
  EXPECT_TRUE(within_rounding(norm(a - l * adjoint(l)), norm(a), n, precision));
  EXPECT_TRUE(factor.report().check->passed());

  const MatrixResult inverted = inverse(stored.clone(), {.check = true});
  const Dense x(inverted.matrix);
  EXPECT_TRUE(within_rounding(norm(identity(n) - a * x), norm(a) * norm(x), n, precision));
  EXPECT_EQ(norm(x - adjoint(x)), 0);
  EXPECT_TRUE(inverted.report.check->passed());

  const Matrix b = upload(random_dense(n, right_sides, precision, random), precision, tile + right_sides % 2);
  for (const bool kept : {true, false}) {
    const MatrixResult solved =
        kept ? factor.solve(b.clone()) : cholesky_solve(stored.clone(), b.clone(), {.check = true});
    const Dense y(solved.matrix);
    EXPECT_TRUE(within_rounding(norm(Dense(b) - a * y), norm(a) * norm(y), n, precision));
    EXPECT_TRUE(solved.report.check->passed());
  }
}

class CholeskyIn : public testing::TestWithParam<Precision> {
 protected:
  std::mt19937 random{7};
};
INSTANTIATE_TEST_SUITE_P(Graphs, CholeskyIn,
                         testing::Values(Precision::f64, Precision::f32, Precision::c128, Precision::c64));

TEST_P(CholeskyIn, EverySizeAroundATile) {
  for (const Index n : {0, 1, 7, 16, 17, 45}) {
    expect_all_right(with_values(n, n, geometric(n, 100), true, GetParam(), random), GetParam(), 16, n % 20, random);
  }
}

TEST_P(CholeskyIn, RandomShapesScalesAndConditions) {
  const double digits = -std::log10(epsilon(GetParam()));
  for (int trial = 0; trial < 4; ++trial) {
    const auto draw = [&](Index least, Index most) {
      return std::uniform_int_distribution<Index>(least, most)(random);
    };
    const Index n = draw(2, 170);
    const double scale = std::pow(10, std::uniform_real_distribution<double>(-4, 4)(random) * digits);
    std::vector<double> values = geometric(n, std::pow(10, digits - 3));
    for (double& value : values) value *= scale;
    expect_all_right(with_values(n, n, values, true, GetParam(), random), GetParam(), draw(n / 5 + 1, n), draw(1, 40),
                     random);
  }
}

TEST_P(CholeskyIn, LogdetIsTheSumOfTheEigenvalueLogarithms) {
  const Dense a = with_values(50, 50, geometric(50, 100), true, GetParam(), random);
  EXPECT_NEAR(Cholesky(upload(a, GetParam(), 16)).logdet(), -25 * std::log(100), 1e4 * epsilon(GetParam()));
}

TEST_P(CholeskyIn, BadEntriesAreNamed) {
  const auto with = [&](Index i, Index j, double value) {
    Dense a = identity(300);
    a(i - 1, j - 1) = value;
    a(250, 250) = -1;
    return [a] { const Cholesky factor(upload(a, GetParam(), 64)); };
  };
  EXPECT_TRUE(fails(Error::Kind::input, "row 200, column 200 is NaN", with(200, 200, NAN)));
  EXPECT_TRUE(fails(Error::Kind::input, "row 3, column 299 is infinite", with(3, 299, -INFINITY)));
  EXPECT_TRUE(fails(Error::Kind::input, "row 200, column 70 is 0.5 away", with(70, 200, 0.5)));
  EXPECT_TRUE(fails(Error::Kind::numerical, "pivot 200 ", with(200, 200, -1)));
  EXPECT_TRUE(fails(Error::Kind::numerical, "pivot 65 ", with(65, 65, 0)));
}

Dense gaussian_kernel(Index n, double first, double last, double jitter) {
  const double step = (last - first) / static_cast<double>(n - 1);
  return {n, n, [&](Index i, Index j) {
            return std::exp(-std::pow(static_cast<double>(i - j) * step, 2) / 2) + (i == j ? jitter : 0);
          }};
}

TEST(Cholesky, AKernelOnClosePointsFactorsInBothPrecisions) {
  const Dense a = gaussian_kernel(513, 500, 501, 1e-3);
  EXPECT_NEAR(Cholesky(upload(a, Precision::f64, 128)).logdet(), -3509.242912, 1e-6);
  EXPECT_NEAR(Cholesky(upload(a, Precision::f32, 128)).logdet(), -3509.242912, 0.1);
}

TEST(Cholesky, TheInverseOfASmoothKernelHasLapacksResidual) {
  constexpr int n = 400;
  const Dense a = gaussian_kernel(n, 0, 10, 1e-10);
  std::vector<double> lower = upload(a, Precision::f64).entries<double>();
  ASSERT_EQ(LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'L', n, lower.data(), n), 0);
  ASSERT_EQ(LAPACKE_dpotri(LAPACK_COL_MAJOR, 'L', n, lower.data(), n), 0);
  const auto residual = [&](const Dense& x) { return norm(identity(n) - a * x) / (norm(a) * norm(x)); };
  const double lapack = residual({n, n, [&](Index i, Index j) { return lower[std::max(i, j) + n * std::min(i, j)]; }});
  for (const Index tile : {48, 150, 400}) {
    EXPECT_LT(residual(Dense(inverse(upload(a, Precision::f64, tile)).matrix)), 3 * lapack) << "tile " << tile;
  }
}

TEST(Cholesky, AFailedPivotAfterOverflowIsFound) {
  Dense a = identity(40);
  a(0, 0) = 1e-30;
  a(30, 0) = a(0, 30) = 1e30;
  EXPECT_TRUE(fails(Error::Kind::numerical, "pivot 31 ", [&] { Cholesky(upload(a, Precision::f32, 16)); }));
}

TEST(Cholesky, AsymmetryUpToAHundredEpsilonPasses) {
  Dense a = identity(2);
  a(0, 1) = 90 * epsilon(Precision::f64);
  EXPECT_TRUE(Cholesky(upload(a, Precision::f64), {.check = true}).report().check->passed());
  a(0, 1) = 110 * epsilon(Precision::f64);
  EXPECT_TRUE(fails(Error::Kind::input, "not symmetric", [&] { Cholesky(upload(a, Precision::f64)); }));
  a = identity(2);
  a(1, 1) = Number(1, 1e-3);
  EXPECT_TRUE(fails(Error::Kind::input, "not Hermitian", [&] { Cholesky(upload(a, Precision::c128)); }));
}

TEST(Cholesky, TheCheckCatchesASmallError) {
  inside([] {
    const core::Matrix<double> a({100, 100}, 32);
    core::shift(a, 1);
    const core::CholeskyCheck<double> check(a, 10, 0);
    const auto right_side = check.remember(a, 10);
    EXPECT_LT(check.of_factor(a) + check.of_inverse(a, 10) + check.of_solution(a, a, 10, right_side), 0.01);
    a(2, 1).write([](core::View<double> tile) { tile(3, 4) = 1e-10; });
    EXPECT_GT(check.of_factor(a), 30);
    EXPECT_GT(check.of_inverse(a, 10), 30);
    EXPECT_GT(check.of_solution(a, a, 10, right_side), 30);
  });
}

TEST(Cholesky, FastMathIsAccurateOnABadlyScaledMatrix) {
  SKIP_WITHOUT_GPU();
  constexpr Index n = 3000;
  const auto scale = [](Index k) { return std::ldexp(1.0, static_cast<int>(k * 7 % 41) - 20); };
  const Dense a(n, n, [&](Index i, Index j) { return scale(i) * scale(j) / static_cast<double>(1 + std::abs(i - j)); });
  const auto unscaled_inverse = [&](Precision precision, Math math) {
    const Dense x(inverse(upload(a, precision, 1024), {.math = math}).matrix);
    return Dense(n, n, [&](Index i, Index j) { return x(i, j) * scale(i) * scale(j); });
  };
  const Dense exact = unscaled_inverse(Precision::f64, Math::strict);
  EXPECT_LT(norm(unscaled_inverse(Precision::f32, Math::fast) - exact),
            2 * norm(unscaled_inverse(Precision::f32, Math::strict) - exact));
}

}  // namespace
}  // namespace starla::test
