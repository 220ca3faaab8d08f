#include "tests/support/dense.hpp"
#include "tests/support/runtime.hpp"

namespace starla::test {
namespace {

Dense filled(Index rows, Index cols, double value) {
  return {rows, cols, [=](Index, Index) { return value; }};
}

class GemmIn : public testing::TestWithParam<Precision> {
 protected:
  Index draw(Index least, Index most) { return std::uniform_int_distribution<Index>(least, most)(random_); }
  Precision sums() const {
    return GetParam() == Precision::f16 || GetParam() == Precision::bf16 ? Precision::f32 : GetParam();
  }
  Matrix random_matrix(Index rows, Index cols, Precision precision) {
    return upload(random_dense(rows, cols, precision, random_), precision, std::max(rows, cols) / draw(1, 5) + 1);
  }

  void expect_right(Index rows, Index cols, Index inner, bool adjoint_a) {
    SCOPED_TRACE(testing::Message() << rows << " x " << cols << " x " << inner << (adjoint_a ? ", adjoint" : ""));
    const Matrix a = adjoint_a ? random_matrix(inner, rows, GetParam()) : random_matrix(rows, inner, GetParam());
    const Matrix b = random_matrix(inner, cols, GetParam());
    const Matrix c = random_matrix(rows, cols, sums());
    const GemmOptions how{adjoint_a, {0.75, is_complex(GetParam()) ? 0.5 : 0}, -1.5};
    const MatrixResult result = gemm(a, b, c.clone(), how, {.check = true});
    const Dense product = (adjoint_a ? adjoint(Dense(a)) : Dense(a)) * Dense(b);
    const Dense old(c);
    const Dense expected(rows, cols,
                         [&](Index i, Index j) { return how.alpha * product(i, j) + how.beta * old(i, j); });
    EXPECT_EQ(result.matrix.precision(), sums());
    EXPECT_TRUE(
        within_rounding(norm(Dense(result.matrix) - expected), norm(Dense(a)) * norm(Dense(b)) + norm(old), 1, sums()));
    EXPECT_TRUE(result.report.check->passed());
  }

 private:
  std::mt19937 random_{5};
};
INSTANTIATE_TEST_SUITE_P(Graphs, GemmIn,
                         testing::Values(Precision::f64, Precision::f32, Precision::f16, Precision::bf16,
                                         Precision::c128, Precision::c64));

TEST_P(GemmIn, RandomShapesAndTilings) {
  for (int trial = 0; trial < 16; ++trial) expect_right(draw(0, 40), draw(0, 40), draw(0, 40), trial % 2 == 0);
  expect_right(0, 3, 2, false);
  expect_right(3, 2, 0, true);
}

TEST_P(GemmIn, TallAndSkinny) {
  for (const Index width : {1, 2, 3, 4, 8, 9, 33}) expect_right(width, draw(1, width), draw(3000, 9000), true);
  expect_right(128, 100, 300, true);
}

TEST_P(GemmIn, GramMatrixRepeatsToTheBit) {
  const WithRuntime one_kind(has_gpu() ? RuntimeOptions{.cpus = 0} : RuntimeOptions{});
  const Matrix a = Matrix::load(shared_runtime(), "gen:normal:30001x5", {GetParam(), 1000});
  const MatrixResult first = gemm(a, a, {.adjoint_a = true}, {.check = true});
  EXPECT_EQ(first.report.method, "tall-skinny");
  EXPECT_TRUE(first.report.check->passed());
  EXPECT_EQ(norm(Dense(first.matrix) - Dense(gemm(a, a, {.adjoint_a = true}).matrix)), 0);
}

TEST_P(GemmIn, BetaOfZeroIgnoresCAndAnEmptyProductStillScalesIt) {
  const Matrix ones = upload(filled(1000, 3, 1), GetParam());
  EXPECT_EQ(norm(Dense(gemm(ones, ones, upload(filled(3, 3, NAN), sums()), {true, 1, 0}).matrix) - filled(3, 3, 1000)),
            0);
  const Matrix none = upload(Dense(0, 3), GetParam());
  EXPECT_EQ(norm(Dense(gemm(none, none, upload(filled(3, 3, 1), sums()), {true, 1, 2}).matrix) - filled(3, 3, 2)), 0);
  EXPECT_TRUE(fails(Error::Kind::input, "row 1, column 1 is NaN",
                    [&] { gemm(ones, ones, upload(filled(3, 3, NAN), sums()), {true}); }));
}

TEST(Gemm, Fp32IsNeverTf32) {
  for (const Index width : {1, 16, 120, 300}) {
    const Matrix a = upload(filled(256, width, 1 + 0x1p-12), Precision::f32);
    const Matrix b = upload(filled(256, width, 1), Precision::f32);
    EXPECT_EQ(norm(Dense(gemm(a, b, {.adjoint_a = true}).matrix) - filled(width, width, 256.0625)), 0) << width;
  }
}

TEST(Gemm, MismatchesNameBothSides) {
  const Matrix a = upload(Dense(4, 3), Precision::f64);
  EXPECT_TRUE(fails(Error::Kind::input, "A is 4x3 and B is 4x3", [&] { gemm(a, a); }));
  EXPECT_TRUE(fails(Error::Kind::input, "the product is 3x3 and C is 4x3", [&] { gemm(a, a, a.clone(), {true}); }));
  EXPECT_TRUE(fails(Error::Kind::input, "alpha is complex", [&] { gemm(a, a, GemmOptions{true, {0, 1}}); }));
  const Matrix huge = upload(filled(4, 3, 1e30), Precision::f32);
  EXPECT_TRUE(fails(Error::Kind::numerical, "overflows f32", [&] { gemm(huge, huge, {.adjoint_a = true}); }));
}

}  // namespace
}  // namespace starla::test
