#include "codelets/blas/gemm.hpp"
#include "codelets/blas/herk.hpp"
#include "codelets/blas/trmm.hpp"
#include "codelets/blas/trsm.hpp"
#include "codelets/cholesky/inverse_iteration.hpp"
#include "codelets/cholesky/lauum.hpp"
#include "codelets/cholesky/potrf.hpp"
#include "codelets/cholesky/trtri.hpp"
#include "codelets/elementwise/add.hpp"
#include "tests/support/both_bodies.hpp"

namespace starla::test {
namespace {

using namespace core;

template <class T> using TriangularCuda = CudaBodies<T>;
TYPED_TEST_SUITE(TriangularCuda, ArithmeticTypes);

TYPED_TEST(TriangularCuda, MatchesCpu) {
  using T = TypeParam;
  const double tolerance = 50 * core::epsilon<T>;
  for (const Index n : {1, 31, 64, 100, 700}) {
    SCOPED_TRACE(n);
    const Array<T> l = random_array<T>(n, n, 4 * std::sqrt(static_cast<float>(n)) + 4);
    const Array<T> wide = random_array<T>(n, 77);
    const Array<T> tall = random_array<T>(77, n);
    for (const Op op : {Op::none, Op::adjoint}) {
      for (const core::Uplo uplo : {core::Uplo::lower, core::Uplo::upper}) {
        for (const Triangle t : {Triangle{uplo, op}, Triangle{uplo, op, Diag::unit}}) {
          // The diagonal dominates, and is not real.
          Array<T> a = l;
          for (T& entry : a.entries) entry = entry * convert<T>(Complex<double>(0.2, 0.1) / real(l.entries[0]));
          if (t.diag == Diag::non_unit) a = std::get<1>(on_cpu(Add<T>{{Complex<double>(1, 1)}}, l, l));
          for (const Side side : {Side::left, Side::right}) {
            EXPECT_LT(bodies_differ<1>(Trsm<T>{side, t}, a, side == Side::left ? wide : tall), tolerance);
            EXPECT_LT(bodies_differ<1>(Trmm<T>{side, t, -1}, a, side == Side::left ? wide : tall), tolerance);
          }
          for (const bool is_rough : {false, true})
            EXPECT_LT(bodies_differ<1>(Trsm<T>{Side::left, t, is_rough}, a, random_array<T>(n, 1)), tolerance);
        }
        EXPECT_LT(bodies_differ<1>(Herk<T>{uplo, op, -1}, op == Op::none ? wide : tall, l), tolerance);
      }
      EXPECT_LT(bodies_differ<1>(IterationSolve<T>{op}, l, random_array<T>(n, 2), Array<SquareSum>(1, 1)), tolerance);
      EXPECT_LT(bodies_differ<2>(Gemm<T>{{.op_a = op, .alpha = 2, .beta = -1}}, l, wide, wide), tolerance);
    }
    EXPECT_LT(bodies_differ<1>(StartIteration<T>{5, 9}, l, Array<T>(n, 2)), tolerance);
    EXPECT_LT((bodies_differ<0, true>(Trtri<T>{}, l)), tolerance);
    EXPECT_LT((bodies_differ<0, true>(Lauum<T>{}, l)), tolerance);
    EXPECT_LT((bodies_differ<0, true>(Potrf<T>{0}, l, Array<DiagonalStatistics>(1, 1))), tolerance);
    EXPECT_LT((bodies_differ<0, true>(Potrf<T>{0, true}, l, Array<DiagonalStatistics>(1, 1))), tolerance);
  }
}

TYPED_TEST(TriangularCuda, FindsTheSameFailedPivot) {
  for (const float bad : {-1.F, 0.F, NAN}) {
    Array<TypeParam> a = random_array<TypeParam>(300, 300, 100);
    a(199, 199) = bad;
    EXPECT_EQ(std::get<1>(on_cpu(Potrf<TypeParam>{1000}, a, Array<DiagonalStatistics>(1, 1)))(0).first_failure, 1199);
    EXPECT_EQ(std::get<1>(on_gpu(Potrf<TypeParam>{1000}, a, Array<DiagonalStatistics>(1, 1)))(0).first_failure, 1199);
    std::swap(a(199, 199), a(280, 280));
    EXPECT_EQ(std::get<1>(on_gpu(Potrf<TypeParam>{1000, true}, a, Array<DiagonalStatistics>(1, 1)))(0).first_failure,
              1280);
  }
}

TEST(GemmCuda, StrictNeverUsesTf32) {
  SKIP_WITHOUT_GPU();
  Array<float> a(256, 256);
  Array<float> ones(256, 256);
  std::fill(a.entries.begin(), a.entries.end(), 1 + 0x1p-12F);
  std::fill(ones.entries.begin(), ones.entries.end(), 1.F);
  EXPECT_EQ(std::get<2>(on_gpu(Gemm<float>{{.op_a = Op::adjoint, .beta = 0}}, a, ones, ones))(255, 7), 256.0625F);
}

}  // namespace
}  // namespace starla::test
