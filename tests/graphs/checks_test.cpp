// Each check passes a right answer, and fails one in which a single entry is wrong.
#include "graphs/dense/checks.hpp"

#include "drivers/api/exchange.hpp"
#include "graphs/blas/gemm_check.hpp"
#include "graphs/cholesky/cholesky_check.hpp"
#include "graphs/estimators/check.hpp"
#include "graphs/factors/refinement.hpp"
#include "graphs/lu/lu_check.hpp"
#include "graphs/lu/substitutions.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/solvers/judge.hpp"
#include "graphs/svd/values_check.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/runtime.hpp"

namespace starla::test {
namespace {

using Tiles = core::Matrix<double>;

class Checks : public testing::Test {
 protected:
  static constexpr Index n = 40;

  static Matrix given(const Dense& x) { return upload(x, Precision::f64, 16); }
  static Tiles tiles(const Dense& x) { return detail::tiles_of<double>(given(x)); }

  /// `ratio` judges an answer.
  static void expect_sharp(Dense answer, const std::function<double(const Dense&)>& ratio) {
    inside([&] {
      EXPECT_LT(ratio(answer), 30);
      answer(answer.rows - 1, answer.cols - 1) += 1e-7 * norm(answer);
      EXPECT_GT(ratio(answer), 30);
    });
  }

  std::mt19937 random{3};
  Dense a = with_values(n, n, geometric(n, 10), true, Precision::f64, random);
  Dense b = random_dense(n, 3, Precision::f64, random);
};

TEST_F(Checks, OfCholesky) {
  const auto check = [&] { return core::CholeskyCheck<double>(tiles(a), norm(a), 0); };
  expect_sharp(Dense(Cholesky(given(a)).lower()), [&](const Dense& x) { return check().of_factor(tiles(x)); });
  expect_sharp(Dense(inverse(given(a)).matrix), [&](const Dense& x) { return check().of_inverse(tiles(x), norm(x)); });
  const Dense l(Cholesky(given(a)).lower());
  expect_sharp(Dense(solve(given(a), given(b)).x), [&](const Dense& x) {
    return check().of_solution(tiles(l), tiles(x), norm(x), check().remember(tiles(b), norm(b)));
  });
}

TEST_F(Checks, OfLu) {
  const Lu lu(given(a));
  expect_sharp(Dense(lu.factors()),
               [&](const Dense& packed) { return core::lu_ratio(tiles(a), norm(a), tiles(packed), lu.pivots(), 0); });
  expect_sharp(Dense(inverse(given(a)).matrix),
               [&](const Dense& x) { return core::inverse_ratio(tiles(a), norm(a), tiles(x), norm(x), 0); });
}

/// The first row and column of A are in other units, in which they outweigh all else. The wrong entry lies in the last.
TEST_F(Checks, OfFactorsAndInversesSeeEachRow) {
  const auto in_units = [](const Dense& y, double first_row, double first_column) {
    return Dense(y.rows, y.cols,
                 [&](Index i, Index j) { return y(i, j) * (i == 0 ? first_row : 1) * (j == 0 ? first_column : 1); });
  };
  constexpr double unit = 0x1p40;
  const Dense heavy = in_units(a, unit, unit);
  const Dense l(Cholesky(given(a)).lower());
  const Dense inverted(inverse(given(a)).matrix);
  const auto check = [&] { return core::CholeskyCheck<double>(tiles(heavy), norm(heavy), 0); };
  expect_sharp(l, [&](const Dense& y) { return check().of_factor(tiles(in_units(y, unit, 1))); });
  expect_sharp(inverted, [&](const Dense& y) {
    const Dense x = in_units(y, 1 / unit, 1 / unit);
    return check().of_inverse(tiles(x), norm(x));
  });
  expect_sharp(inverted, [&](const Dense& y) {
    const Dense x = in_units(y, 1 / unit, 1 / unit);
    return core::inverse_ratio(tiles(heavy), norm(heavy), tiles(x), norm(x), 0);
  });
  expect_sharp(Dense(solve(given(a), given(b)).x), [&](const Dense& y) {
    const Dense x = in_units(y, 1 / unit, 1);
    const Dense sides = in_units(b, unit, 1);
    return check().of_solution(tiles(in_units(l, unit, 1)), tiles(x), norm(x),
                               check().remember(tiles(sides), norm(sides)));
  });

  expect_sharp(Dense(solve(given(a), given(b)).x), [&](const Dense& y) {
    const Dense factor = in_units(l, unit, 1);
    const core::Substitutions steps{{{}, {.op = core::Op::adjoint}}};
    return core::SubstitutionCheck<double>(tiles(in_units(b, unit, 1)))
        .of(steps, tiles(factor), norm(factor), tiles(in_units(y, 1 / unit, 1)));
  });

  const Lu lu(given(heavy));
  const Dense packed(lu.factors());
  Dense wrong = packed;
  wrong(n - 1, n - 1) *= 1 + 1e-6;
  inside([&] {
    EXPECT_LT(core::lu_ratio(tiles(heavy), norm(heavy), tiles(packed), lu.pivots(), 0), 30);
    EXPECT_GT(core::lu_ratio(tiles(heavy), norm(heavy), tiles(wrong), lu.pivots(), 0), 30);
  });
}

TEST_F(Checks, OfSolvesSeeEachRow) {
  const auto weighted = [](const Dense& y) {
    return Dense(y.rows, y.cols, [&](Index i, Index j) { return y(i, j) * (i == 0 ? 1e20 : 1); });
  };
  const Dense left(n, n, [&](Index i, Index j) { return i == 0 ? Number(j == 0 ? 1 : 0) : a(i, j); });
  const Dense x(solve(given(left), given(b)).x);
  const Dense heavy = weighted(left);
  const Dense sides = weighted(b);
  expect_sharp(x, [&](const Dense& y) {
    const core::EquationTerms<double> terms(core::magnitudes_of(tiles(heavy)), {}, tiles(y), 2);
    return core::check_ratio<double>(terms.judge(tiles(sides), tiles(sides - heavy * y)).get(), n);
  });
  const auto vectors = [](const Dense& y) {
    core::Vectors<double> columns({y.rows, y.cols}, 16);
    core::copy(tiles(y), columns);
    return columns;
  };
  expect_sharp(x, [&](const Dense& y) {
    const auto op = core::dense_operator(tiles(heavy), core::Kind::general);
    return core::check_ratio<double>(
        core::judge_solution(*op, core::Op::none, {}, vectors(sides), vectors(y), vectors(y), 0), n);
  });
  expect_sharp(x, [&](const Dense& y) {
    const auto op = core::dense_operator(tiles(heavy), core::Kind::general);
    return core::check_ratio<double>(core::judge_least_squares(*op, vectors(sides), vectors(y), 0), n);
  });
}

TEST_F(Checks, OfQrAndLeastSquares) {
  const QrDecomposition factors = qr(given(a), true);
  ASSERT_TRUE(factors.q);
  const Dense q(factors.q.value());  // NOLINT(bugprone-unchecked-optional-access)
  const Dense r(factors.r);
  const auto check = [&] { return core::QrCheck<double>(tiles(a), norm(a), 0); };
  expect_sharp(q, [&](const Dense& x) { return check().of(tiles(x), tiles(r)); });
  expect_sharp(r, [&](const Dense& x) { return check().of(tiles(x)); });
  expect_sharp(Dense(lstsq(given(a), given(b)).x), [&](const Dense& x) {
    const Tiles right = tiles(b);
    return core::LeastSquaresCheck<double>(tiles(a), norm(a), &right, norm(b), 0).of(tiles(x), norm(x), 0);
  });
}

TEST_F(Checks, OfProductsWithOperators) {
  for (const double slip : {0.0, 1e-9}) {
    const auto multiply = [slip](const Multiplication<double>& m) {
      for (Index k = 0; k < 20 * m.count; ++k)
        m.y[k % 20 + k / 20 * m.y_stride] = (m.adjoint ? 1 : 1 + slip) * m.x[k % 20 + k / 20 * m.x_stride];
    };
    const MatrixResult product =
        starla::gemm(starla::Operator::of<double>(shared_runtime(), 20, 20, {.cpu = multiply}),
                     starla::Matrix::load(shared_runtime(), "gen:normal:20x3"), {}, {.check = true});
    EXPECT_EQ(product.report.check.value().passed(), slip == 0);
  }
}

TEST_F(Checks, OfProducts) {
  expect_sharp(a * b, [&](const Dense& c) {
    return core::GemmCheck<double>({.beta = 0}, tiles(a), tiles(b), tiles(c), {norm(a), norm(b), 0}, 0).of(tiles(c));
  });
}

TEST_F(Checks, OfSingularValuesAndVectors) {
  const Svd found = svd(given(a), {.vectors = true});
  const Dense u(found.u.value());    // NOLINT(bugprone-unchecked-optional-access)
  const Dense vt(found.vt.value());  // NOLINT(bugprone-unchecked-optional-access)
  const std::vector<long double> values(found.values.begin(), found.values.end());
  expect_sharp(Dense(n, 1, [&](Index k, Index) { return found.values[k]; }), [&](const Dense& column) {
    std::vector<long double> all;
    all.reserve(column.entries.size());
    for (const Number value : column.entries) all.push_back(value.real());
    return core::ValuesCheck<double>(tiles(a), norm(a), 0).of(all);
  });
  expect_sharp(u, [&](const Dense& x) { return core::orthogonality_ratio(tiles(x), core::Op::none, n, 0); });
  expect_sharp(vt, [&](const Dense& x) {
    return core::FactorsCheck<double>(tiles(a), norm(a), 0).of(values, {tiles(u), tiles(x)});
  });
  // The Gram route's, for the five largest.
  const Dense top(5, n, [&](Index i, Index j) { return vt(i, j); });
  expect_sharp(Dense(n, 5, [&](Index i, Index j) { return u(i, j); }), [&](const Dense& x) {
    return core::image_ratio<double>(tiles(a), norm(a), {values.begin(), values.begin() + 5}, {tiles(x), tiles(top)},
                                     0);
  });
}

TEST_F(Checks, ZerosFailThoseOfNoisyEstimates) {
  constexpr Index order = 1200;
  const Dense noisy = random_dense(order, order, Precision::f64, random);
  inside([&] {
    const auto op = core::dense_operator(detail::tiles_of<double>(upload(noisy, Precision::f64)), core::Kind::general);
    const auto estimate = [&](const core::EstimateGoal& goal) { return core::estimate_diagonal(op, 0, goal); };
    const auto exact = [&] { return op->diagonal(0).value_or(core::Numbers()); };
    const auto ratio = [&](const core::Estimate& x) {
      return core::check_estimate<double>(*op, order, x, {}, estimate, exact).ratio;
    };
    EXPECT_LT(ratio({exact()}), 30);
    EXPECT_GT(ratio({core::Numbers(order)}), 30);
    core::Estimate rough = estimate({.method = core::Estimator::hutchinson, .most_products = 100});
    EXPECT_LT(ratio(rough), 30);
    for (double& error : rough.errors) error /= 20;
    EXPECT_GT(ratio(rough), 30);
  });
}

}  // namespace
}  // namespace starla::test
