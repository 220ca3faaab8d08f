#include "tests/support/operators.hpp"

namespace starla::test {
namespace {

class SolversIn : public testing::TestWithParam<Precision> {
 protected:
  Matrix stored(const Dense& a) const { return upload(a, GetParam()); }
  Dense with_condition(Index n, double condition, bool definite, double scale = 1) {
    std::vector<double> values = geometric(n, condition);
    for (double& value : values) value *= scale;
    return with_values(n, n, values, definite, GetParam(), random);
  }
  double tolerance() const { return epsilon(GetParam()) < 1e-10 ? 1e-8 : 1e-4; }

  std::mt19937 random{17};
};
INSTANTIATE_TEST_SUITE_P(Graphs, SolversIn,
                         testing::Values(Precision::f64, Precision::f32, Precision::c128, Precision::c64));

TEST_P(SolversIn, EveryMethodAtAnyScale) {
  for (const SolveMethod method : {SolveMethod::cholesky, SolveMethod::qr, SolveMethod::cg, SolveMethod::gmres}) {
    for (const Index n : {1, 9, 70}) {
      const double scale = std::pow(epsilon(GetParam()), static_cast<double>(random() % 7) - 3);
      const Dense a = with_condition(n, 30, method == SolveMethod::cholesky || method == SolveMethod::cg, scale);
      // A repeated column and a zero column would break a plain block iteration down.
      const Dense some = random_dense(n, 3, GetParam(), random);
      const Dense b(n, 5, [&](Index i, Index j) { return j == 4 ? 0 : some(i, j % 3) * (j == 1 ? 1e-6 : 1); });
      const Solution solution =
          solve(every_kind_of(a, GetParam(), 32)[random() % 3], stored(b), {method}, {.check = true});
      EXPECT_TRUE(solution.converged && solution.report.check->passed()) << solution.report.method << ' ' << n;
      EXPECT_LE(solution.residual, tolerance());
      EXPECT_LT(norm(a * Dense(solution.x) - b), 1.1 * tolerance() * norm(b));
    }
  }
}

TEST_P(SolversIn, LeastSquaresLeavesAnOrthogonalResidual) {
  for (const auto& [rows, cols] : {std::pair(2, 1), {90, 70}, {900, 3}}) {
    const Dense a = with_values(rows, cols, geometric(cols, 5), false, GetParam(), random);
    const Dense b = random_dense(rows, 2, GetParam(), random);
    for (const SolveMethod method : {SolveMethod::automatic, SolveMethod::cg}) {
      const Solution solution = solve(Operator(stored(a)), stored(b), {method});
      EXPECT_TRUE(solution.converged);
      EXPECT_LT(norm(adjoint(a) * (a * Dense(solution.x) - b)),
                (method == SolveMethod::cg ? tolerance() : 100 * epsilon(GetParam())) * norm(b));
    }
  }
}

TEST_P(SolversIn, BadlyScaledIsNotSingular) {
  const Dense plain = with_condition(40, 10, false);
  const Dense a(40, 40, [&](Index i, Index j) {
    return plain(i, j) * std::ldexp(1, static_cast<int>(i % 5) * 12 - static_cast<int>(j % 3) * 15);
  });
  EXPECT_NEAR(logdet(Operator(stored(a))).value, -20 * std::log(10) + (80 * 12 - 39 * 15) * std::log(2),
              1e4 * epsilon(GetParam()));
}

TEST_P(SolversIn, RankDeficiencyIsFoundUnderRoundingErrors) {
  for (int trial = 0; trial < 24; ++trial) {
    const Index n = 2 + static_cast<Index>(random() % 80);
    std::vector<double> values = geometric(n, trial % 3 == 0 ? 1 : 100);
    values.back() = 0;
    const Dense a = with_values(n, n, values, trial % 2 == 0, GetParam(), random);
    const Dense b = random_dense(n, 1, GetParam(), random);
    EXPECT_TRUE(fails(Error::Kind::numerical, "singular", [&] { solve(Operator(stored(a)), stored(b)); })) << trial;
    EXPECT_TRUE(fails(trial % 2 == 0 ? Error::Kind::numerical : Error::Kind::input, "", [&] {
      cholesky_solve(stored(a), stored(b));
    })) << trial;
  }
}

TEST_P(SolversIn, IterationsSayWhenTheyFail) {
  std::vector<double> values = geometric(50, 100);
  const Matrix b = stored(random_dense(50, 1, GetParam(), random));
  const Operator definite(stored(with_values(50, 50, values, true, GetParam(), random)));
  for (const SolveMethod method : {SolveMethod::cg, SolveMethod::gmres}) {
    const Solution cut_short = solve(definite, b, {.method = method, .max_iterations = 3});
    EXPECT_FALSE(cut_short.converged);
    EXPECT_EQ(cut_short.iterations, 3);
    EXPECT_FALSE(solve(definite, b, {.method = method, .tolerance = 1e-25}).converged);
  }
  values[20] *= -1;
  const Operator indefinite(stored(with_values(50, 50, values, true, GetParam(), random)));
  EXPECT_TRUE(fails(Error::Kind::numerical, "not positive definite", [&] { solve(indefinite, b, {SolveMethod::cg}); }));
  EXPECT_TRUE(fails(Error::Kind::numerical, "not positive definite", [&] { logdet(indefinite, {LogdetMethod::slq}); }));
  EXPECT_EQ(logdet(indefinite).sign, std::complex<double>(-1));
  EXPECT_TRUE(fails(Error::Kind::input, "Hermitian",
                    [&] { solve(Operator(stored(with_condition(50, 2, false))), b, {SolveMethod::cg}); }));
}

TEST(Solvers, AKernelsPreconditionerSavesMostIterations) {
  const Operator k = Operator::kernel(Matrix::load(shared_runtime(), "gen:normal:1500x2"), {}) +
                     0.01 * Operator::identity(shared_runtime(), 1500);
  const Solution solution =
      solve(k, Matrix::load(shared_runtime(), "gen:normal:1500x1", {.seed = 1}), {SolveMethod::cg});
  EXPECT_TRUE(solution.converged);
  EXPECT_LT(solution.iterations, 10);
  const LogDeterminant estimate = logdet(k, {LogdetMethod::slq});
  EXPECT_NEAR(estimate.value, logdet(k).value, 4 * estimate.standard_error);
}

}  // namespace
}  // namespace starla::test
