#include "drivers/api/exchange.hpp"
#include "graphs/lu/lu_check.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/runtime.hpp"

namespace starla::test {
namespace {

/// P·A − L·U.
Dense lu_error(Dense a, const Dense& packed, const std::vector<Index>& pivots) {
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < a.cols; ++j) std::swap(a(i, j), a(pivots[i], j));
  }
  const Dense l(a.rows, a.cols, [&](Index i, Index j) { return i > j ? packed(i, j) : Number(i == j ? 1 : 0); });
  return a - l * Dense(a.rows, a.cols, [&](Index i, Index j) { return i <= j ? packed(i, j) : 0; });
}

class LuIn : public testing::TestWithParam<Precision> {
 protected:
  Index draw(Index least, Index most) { return std::uniform_int_distribution<Index>(least, most)(random); }
  Dense noise(Index rows, Index cols) {
    return Dense(upload(random_dense(rows, cols, GetParam(), random), GetParam()));
  }
  Matrix stored(const Dense& a) const { return upload(a, GetParam(), tile); }
  void expect_solves(const Dense& a, const Dense& b, const Dense& x, const Report& report) const {
    EXPECT_TRUE(within_rounding(norm(b - a * x), norm(a) * norm(x), a.rows, GetParam()));
    EXPECT_TRUE(report.check->passed());
  }

  std::mt19937 random{11};
  Index tile = 16;
};
INSTANTIATE_TEST_SUITE_P(Graphs, LuIn,
                         testing::Values(Precision::f64, Precision::f32, Precision::c128, Precision::c64));

TEST_P(LuIn, EverySizeAroundATile) {
  for (const Index n : {0, 1, 7, 16, 17, 45}) {
    SCOPED_TRACE(n);
    const Dense a = noise(n, n);
    const Dense b = noise(n, n % 20);
    const Lu lu(stored(a), {.check = true});
    EXPECT_TRUE(within_rounding(norm(lu_error(a, Dense(lu.factors()), lu.pivots())), norm(a), n, GetParam()));
    EXPECT_TRUE(lu.report().check->passed());
    for (const bool is_adjoint : {false, true}) {
      const MatrixResult kept = lu.solve(upload(b, GetParam(), 11), is_adjoint);
      expect_solves(is_adjoint ? adjoint(a) : a, b, Dense(kept.matrix), kept.report);
    }
    const Solution solution = solve(stored(a), upload(b, GetParam(), 9), {}, {.check = true});
    expect_solves(a, b, Dense(solution.x), solution.report);
    const MatrixResult inverted = inverse(stored(a), {.check = true});
    expect_solves(a, identity(n), Dense(inverted.matrix), inverted.report);
    if (n < 2) continue;
    EXPECT_EQ(solution.report.method + inverted.report.method, "lulu");
    const LogDeterminant by_lu = logdet(stored(a), {}, {.check = true});
    const LogDeterminant by_qr = logdet(stored(a), {LogdetMethod::qr});
    EXPECT_NEAR(by_lu.value, by_qr.value, 1e4 * epsilon(GetParam()));
    EXPECT_LT(std::abs(*by_lu.sign - *by_qr.sign) + std::abs(*by_lu.sign - lu.sign()), 1e4 * epsilon(GetParam()));
    EXPECT_TRUE(by_lu.report.check->passed());
  }
}

TEST_P(LuIn, AnyPlanGivesTheSameFactors) {
  for (int trial = 0; trial < 6; ++trial) {
    const Index n = draw(30, 110);
    tile = draw(10, 50);
    const Dense a = noise(n, n);
    const Matrix input = stored(a);
    const Matrix output = trial % 2 == 0 ? stored(Dense(n, n)) : input.clone();
    std::vector<Index> pivots;
    Dense scaled = a;
    inside([&] {
      io::with_arithmetic_type(GetParam(), [&]<class T>(T) {
        core::LuPlan plan(n, tile, sizeof(T));
        plan.width = draw(3, 40);
        plan.group = draw(1, 4);
        const auto pivoting =
            core::getrf(detail::tiles_of<T>(trial % 2 == 0 ? input : output), detail::tiles_of<T>(output), plan);
        const core::Numbers scales = download(pivoting.column_scales).numbers();
        scaled = Dense(n, n, [&](Index i, Index j) { return a(i, j) * scales[j]; });
        for (const core::Tile<int>& moves : pivoting.moves) {
          moves.read([&, first = std::ssize(pivots)](core::In<int> own) {
            for (Index k = own.rows / 2; k < own.rows; ++k) pivots.push_back(first + own(k, 0));
          });
        }
      });
    });
    EXPECT_TRUE(within_rounding(norm(lu_error(scaled, Dense(output), pivots)), norm(scaled), n, GetParam()));
    EXPECT_EQ(pivots, Lu(stored(a)).pivots());
  }
}

TEST_P(LuIn, ScalesOfRowsAndColumnsChangeNothing) {
  const Index n = 37;
  const int reach = epsilon(GetParam()) < 1e-10 ? 330 : 25;  // 1e±100 in FP64
  for (int kinds = 1; kinds < 4; ++kinds) {
    const Dense plain = with_values(n, n, geometric(n, 10), kinds == 3, GetParam(), random);
    const auto scales = [&](bool is_on) {
      return Dense(n, 1,
                   [&](Index, Index) { return std::ldexp(1.0, is_on ? static_cast<int>(draw(-reach, reach)) : 0); });
    };
    const Dense rows = scales((kinds & 1) != 0);
    const Dense cols = scales((kinds & 2) != 0);
    const Dense a(n, n, [&](Index i, Index j) { return rows(i, 0) * plain(i, j) * cols(j, 0); });
    const Dense y = noise(n, 1);
    const Dense b(n, 1, [&, product = plain * y](Index i, Index) { return rows(i, 0) * product(i, 0); });
    const auto expect_right = [&](const Matrix& found, const Report& report) {
      const Dense x(found);
      EXPECT_LT(norm(Dense(n, 1, [&](Index i, Index) { return x(i, 0) * cols(i, 0); }) - y),
                2e3 * epsilon(GetParam()) * norm(y))
          << kinds;
      EXPECT_EQ(report.warnings, std::vector<std::string>()) << kinds;
    };
    const Solution solution = solve(stored(a), stored(b));
    expect_right(solution.x, solution.report);
    const Lu lu(stored(a), {.check = true});
    expect_right(lu.solve(stored(b)).matrix, lu.report());
    EXPECT_TRUE(lu.report().check->passed());
    EXPECT_GT(lu.rcond(), 1e-5);
  }
}

TEST_P(LuIn, TheEstimateIsNearTheConditionNumber) {
  for (const double condition : {1.0, 1e2, 1e4}) {
    const Dense a = with_values(60, 60, geometric(60, condition), false, GetParam(), random);
    const auto one_norm = [](const Dense& m) {
      std::vector<double> sums(m.cols);
      for (Index k = 0; k < m.rows * m.cols; ++k) sums[k / m.rows] += std::abs(m.entries[k]);
      return std::ranges::max(sums);
    };
    const double exact = 1 / (one_norm(a) * one_norm(Dense(inverse(stored(a)).matrix)));
    EXPECT_NEAR(std::log2(Lu(stored(a)).rcond() / exact), 0, 3) << condition;
  }
}

TEST_P(LuIn, ASingularMatrixNamesItsPivot) {
  Dense a = noise(40, 40);
  for (Index i = 0; i < 40; ++i) a(i, 20) = 0;
  const Lu lu(stored(a), {.check = true});
  EXPECT_EQ(lu.report().warnings, std::vector<std::string>{"the matrix is singular: pivot 21 is zero"});
  EXPECT_TRUE(lu.report().check->passed());
  EXPECT_TRUE(fails(Error::Kind::numerical, "pivot 21 is zero", [&] { lu.solve(stored(noise(40, 1))); }));
  EXPECT_TRUE(fails(Error::Kind::numerical, "pivot 21 is zero", [&] { inverse(stored(a)); }));
  const LogDeterminant zero = slogdet(stored(a));
  EXPECT_EQ(std::pair(*zero.sign, zero.value), std::pair(Number(0), -std::numeric_limits<double>::infinity()));
  for (Index i = 0; i < 40; ++i) a(i, 20) = a(i, 3) * 0.3 + a(i, 19);
  EXPECT_TRUE(fails(Error::Kind::numerical, "pivot 21 is zero", [&] { solve(stored(a), stored(noise(40, 1))); }));
  a(7, 30) = NAN;
  EXPECT_TRUE(fails(Error::Kind::input, "row 8, column 31 is NaN", [&] { logdet(stored(a)); }));
}

TEST_P(LuIn, ANearlySingularMatrixGetsAWarning) {
  for (const bool hermitian : {false, true}) {
    const Dense a = with_values(40, 40, geometric(40, 1 / epsilon(GetParam())), hermitian, GetParam(), random);
    for (const Report& report :
         {inverse(stored(a)).report, solve(stored(a), stored(noise(40, 1))).report, Lu(stored(a)).report()})
      EXPECT_NE(testing::PrintToString(report.warnings).find("reciprocal condition number is about"), std::string::npos)
          << hermitian;
  }
}

TEST_P(LuIn, AFailedCholeskyLeavesTheMatrixForLu) {
  std::vector<double> values = geometric(45, 10);
  values[30] = -0.2;
  const Dense a(stored(with_values(45, 45, values, true, GetParam(), random)));
  const Dense b = noise(45, 3);
  const Solution solution = solve(stored(a), stored(b), {}, {.check = true});
  expect_solves(a, b, Dense(solution.x), solution.report);
  const MatrixResult inverted = inverse(stored(a), {.check = true});
  expect_solves(a, identity(45), Dense(inverted.matrix), inverted.report);
  EXPECT_EQ(inverted.report.method, "lu");
  EXPECT_EQ(*logdet(stored(a)).sign, -1.0);
}

TEST_P(LuIn, QrTakesOverWhereTheEntriesGrow) {
  const Index n = 70;
  const Dense a(n, n, [&](Index i, Index j) { return i == j || j == n - 1 ? 1 : (i > j ? -1 : 0); });
  const Dense b = noise(n, 2);
  const Solution solution = solve(stored(a), stored(b), {}, {.check = true});
  expect_solves(a, b, Dense(solution.x), solution.report);
  EXPECT_EQ(solution.report.method, "qr");
  EXPECT_NE(Lu(stored(a)).report().warnings.at(0).find("grow"), std::string::npos);
}

TEST(Lu, TheChecksFailWrongAnswers) {
  std::mt19937 random(2);
  const Matrix a = upload(random_dense(30, 30, Precision::f64, random), Precision::f64, 16);
  const Lu lu(a.clone());
  const auto spoilt = [](const Matrix& x) {
    Dense entries(x);
    entries(20, 3) += 1e-9;
    return upload(entries, Precision::f64, 16);
  };
  const Matrix factors = spoilt(lu.factors());
  const Matrix x = spoilt(inverse(a.clone()).matrix);
  inside([&] {
    const auto tiles = [](const Matrix& m) { return detail::tiles_of<double>(m); };
    EXPECT_GT(core::lu_ratio(tiles(a), 30, tiles(factors), lu.pivots(), 0), 30);
    EXPECT_GT(core::inverse_ratio(tiles(a), 30, tiles(x), norms_of(tiles(x)).squares.root(), 0), 30);
  });
}

}  // namespace
}  // namespace starla::test
