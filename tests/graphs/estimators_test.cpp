#include <numeric>

#include "tests/support/operators.hpp"

namespace starla::test {
namespace {

constexpr Estimator stochastic[] = {Estimator::hutchinson, Estimator::hutch_plus_plus, Estimator::xtrace};

std::vector<double> inverse_squares(Index n) {
  std::vector<double> values(n);
  for (Index k = 0; k < n; ++k) values[k] = 1 / std::pow(k + 1, 2);
  return values;
}

/// Whether the error is at most two standard errors for 90% to 99% of 200 seeds.
template <class F> testing::AssertionResult covers(double truth, F estimate) {
  int count = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const auto [value, error] = estimate(Options{.seed = seed});
    count += std::abs(value - truth) <= 2 * error ? 1 : 0;
  }
  return (count >= 180 && count <= 198 ? testing::AssertionSuccess() : testing::AssertionFailure())
         << count << " are covered";
}

TEST(Estimators, TwoStandardErrorsCoverTheTrace) {
  std::mt19937 random(19);
  std::vector<Index> backwards(300);
  std::iota(backwards.rbegin(), backwards.rend(), 0);
  const Operator flip = Operator::permutation(shared_runtime(), backwards);
  for (const bool decays : {true, false}) {
    const std::vector<double> values = decays ? inverse_squares(300) : geometric(300, 10);
    // No rule sees through this product.
    const Operator a =
        flip * Operator(upload(with_values(300, 300, values, true, Precision::f64, random), Precision::f64)) * flip;
    for (const Estimator method :
         {Estimator::automatic, Estimator::hutchinson, Estimator::hutch_plus_plus, Estimator::xtrace}) {
      const double tolerance = method == Estimator::hutchinson && decays ? 0.1 : (decays ? 2e-3 : 1e-2);
      EXPECT_TRUE(covers(std::accumulate(values.begin(), values.end(), 0.0),
                         [&](const Options& options) {
                           const Trace result = trace(a, {method, tolerance}, options);
                           return std::pair(result.value.real(), result.standard_error);
                         }))
          << "method " << static_cast<int>(method) << (decays ? ", decaying" : ", flat");
    }
  }
}

TEST(Estimators, TwoStandardErrorsCoverTheLogDeterminant) {
  const Operator a = Operator::load(shared_runtime(), "gen:kms:60:rho=0.5");
  EXPECT_TRUE(covers(59 * std::log(0.75), [&](const Options& options) {
    const LogDeterminant result = logdet(a, {LogdetMethod::slq, 0.2}, options);
    return std::pair(result.value, result.standard_error);
  }));
}

class EstimatorsIn : public testing::TestWithParam<Precision> {
 protected:
  std::mt19937 random{23};
};
INSTANTIATE_TEST_SUITE_P(Graphs, EstimatorsIn,
                         testing::Values(Precision::f64, Precision::f32, Precision::c128, Precision::c64));

TEST_P(EstimatorsIn, TwoStandardErrorsCoverTheDiagonal) {
  const Dense a = with_values(400, 420, inverse_squares(400), false, GetParam(), random);
  const Operator op(upload(a, GetParam(), 150));
  for (const Estimator method : stochastic) {
    for (const Index offset : {0, 30, -7}) {
      const Diagonal d = diag(
          op, offset, {.method = method, .products = 120, .probe = offset == 30 ? Probe::normal : Probe::rademacher},
          {.check = true});
      ASSERT_EQ(std::ssize(d.values), offset == 0 ? 400 : (offset > 0 ? 390 : 393));
      EXPECT_EQ(d.products, 120);
      EXPECT_TRUE(d.converged && d.report.check->passed());
      double inside = 0;
      for (Index k = 0, top = std::max<Index>(-offset, 0); k < std::ssize(d.values); ++k) {
        inside += std::abs(d.values[k] - a(top + k, top + k + offset)) <= 2 * d.standard_errors[k] ? 1 : 0;
      }
      EXPECT_GT(inside / static_cast<double>(d.values.size()), 0.9)
          << "method " << static_cast<int>(method) << ", offset " << offset;
    }
  }
}

TEST_P(EstimatorsIn, SketchesAreExactOnLowRank) {
  for (const auto& [n, rank] : {std::pair(90, 0), {90, 3}, {5, 5}, {1, 1}}) {
    const Dense a = random_dense(n, rank, GetParam(), random) * random_dense(rank, n, GetParam(), random);
    const Operator op = opaque_of(a, GetParam());
    for (const Estimator method : {Estimator::hutch_plus_plus, Estimator::xtrace}) {
      Number sum;
      for (Index k = 0; k < n; ++k) sum += a(k, k);
      EXPECT_TRUE(within_rounding(std::abs(trace(op, {method}).value - sum), norm(a), 20, GetParam()));
      EXPECT_TRUE(
          within_rounding(std::abs(diag(op, 0, {method}).values.back() - a(n - 1, n - 1)), norm(a), 20, GetParam()));
    }
  }
}

TEST(Estimators, StoppingIgnoresSignAndScale) {
  const Operator t = Operator::load(shared_runtime(), "gen:grid:200");
  for (const Estimator method : stochastic) {
    const Trace plain = trace(t, {method});
    for (const double c : {-1.0, 1e-6, 1e200}) {
      const Trace scaled = trace(c * t, {method});
      EXPECT_NEAR(scaled.value.real() / c, 400, 6);
      EXPECT_EQ(scaled.products, plain.products);
    }
  }
}

TEST(Estimators, AutomaticChoosesByTheSpectrum) {
  std::mt19937 random(29);
  const auto method_for = [&](const std::vector<double>& values, double tolerance) {
    const Trace result = trace(opaque_of(with_values(300, 300, values, true, Precision::f64, random), Precision::f64),
                               {.tolerance = tolerance});
    EXPECT_NEAR(result.value.real() / std::accumulate(values.begin(), values.end(), 0.0), 1, 2 * tolerance);
    return result.report.method;
  };
  EXPECT_EQ(method_for(inverse_squares(300), 1e-3), "xtrace");
  EXPECT_EQ(method_for(geometric(300, 2), 1e-2), "hutchinson");
  EXPECT_EQ(method_for(geometric(300, 2), 1e-6), "exact");
}

}  // namespace
}  // namespace starla::test
