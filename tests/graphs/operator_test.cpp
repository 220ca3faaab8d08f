#include "tests/support/operators.hpp"

namespace starla::test {
namespace {

class OperatorIn : public testing::TestWithParam<Precision> {};
INSTANTIATE_TEST_SUITE_P(Graphs, OperatorIn,
                         testing::Values(Precision::f64, Precision::f32, Precision::c128, Precision::c64));

TEST_P(OperatorIn, EveryKindMultipliesLikeItsMatrix) {
  std::mt19937 random(3);
  for (Index trial = 0; trial < 8; ++trial) {
    Dense a = random_dense(trial == 0 ? 0 : random() % 60, trial == 1 ? 0 : random() % 60, GetParam(), random);
    for (Number& entry : a.entries) entry *= random() % (1 + 3 * trial) == 0 ? 1 : 0;
    const Dense x = random_dense(a.cols, trial % 6, GetParam(), random);
    const Dense y = random_dense(a.rows, 2, GetParam(), random);
    for (const Operator& op : every_kind_of(a, GetParam(), 9 + random() % 40)) {
      EXPECT_TRUE(within_rounding(norm(Dense(op.apply(upload(x, GetParam(), 13)).matrix) - a * x), norm(a) * norm(x), 1,
                                  GetParam()));
      EXPECT_TRUE(within_rounding(norm(Dense(op.apply_adjoint(upload(y, GetParam())).matrix) - adjoint(a) * y),
                                  norm(a) * norm(y), 1, GetParam()));
    }
  }
}

TEST(Operator, OneStrayEntryAnywhereSpoilsSparseSymmetry) {
  for (const Index row : {1, 256, 599}) {
    Dense a = identity(600);
    a(row, row - 1) = 0.5;
    EXPECT_FALSE(sparse_of(a, Precision::f64).is_hermitian());
    a(row - 1, row) = 0.5;
    EXPECT_TRUE(sparse_of(a, Precision::f64).is_hermitian());
  }
}

TEST(Operator, BadCompressedRowsAreNamed) {
  const std::vector<double> values{1, NAN};
  const auto make = [&](std::vector<Index> starts, std::vector<Index> columns) {
    Operator::sparse(shared_runtime(), 2, 2, starts.data(), columns.data(), values.data());
  };
  EXPECT_TRUE(fails(Error::Kind::input, "row_starts[2] is 1", [&] { make({0, 2, 1}, {0, 1}); }));
  EXPECT_TRUE(fails(Error::Kind::input, "columns[1] is 2", [&] { make({0, 1, 2}, {0, 2}); }));
  EXPECT_TRUE(fails(Error::Kind::input, "row 2, column 1 is NaN", [&] { make({0, 1, 2}, {0, 0}); }));
  EXPECT_TRUE(fails(Error::Kind::input, "A is 2x2 and X is 3x1",
                    [&] { sparse_of(identity(2), Precision::f64).apply(upload(Dense(3, 1), Precision::f64)); }));
}

TEST(Operator, WhatAUserProductThrowsOrSpoilsIsAnError) {
  const auto throws = [](const Multiplication<double>&) { throw std::invalid_argument("no such product"); };
  EXPECT_TRUE(fails(Error::Kind::input, "no such product",
                    [&] { eig(Operator::of<double>(shared_runtime(), 9, 9, {throws})); }));
  const auto spoils = [](const Multiplication<double>& m) { std::fill_n(m.y, 9, NAN); };
  EXPECT_TRUE(
      fails(Error::Kind::numerical, "NaN", [&] { eig(Operator::of<double>(shared_runtime(), 9, 9, {spoils})); }));
  EXPECT_TRUE(eig(opaque_of(identity(9), Precision::f64)).converged);
}

}  // namespace
}  // namespace starla::test
