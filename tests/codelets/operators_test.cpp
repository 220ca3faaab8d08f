#include "codelets/blas/widening_gemm.hpp"
#include "codelets/elementwise/copy.hpp"
#include "codelets/elementwise/pick_columns.hpp"
#include "codelets/elementwise/rendezvous.hpp"
#include "codelets/operators/callback.hpp"
#include "codelets/operators/kernel_tile.hpp"
#include "tests/support/both_bodies.hpp"

namespace starla::test {
namespace {

using namespace core;

template <class T> using OperatorBodies = BothBodies<T>;
TYPED_TEST_SUITE(OperatorBodies, ArithmeticTypes);

TYPED_TEST(OperatorBodies, KernelTilesMatchCpu) {
  using T = TypeParam;
  for (const auto covariance :
       {core::Covariance::gaussian(1.5), core::Covariance::matern(2, 1.5), core::Covariance::matern(2, 0.8)}) {
    for (const Index axes : {1, 9}) {
      EXPECT_LT(bodies_differ<2>(KernelTile<T>{covariance}, random_array<Real<T>>(130, axes),
                                 random_array<Real<T>>(33, axes), Array<T>(130, 33)),
                50 * epsilon<T>);
    }
  }
}

TYPED_TEST(OperatorBodies, PickedColumnsMatchCpu) {
  using T = TypeParam;
  Array<double> picks = random_array<double>(12, 2);
  for (Index j = 0; j < picks.rows; ++j) picks(j, 0) = static_cast<double>(j * 7 % 30);
  EXPECT_EQ(bodies_differ<2>(PickColumns<T>{5}, picks, random_array<T>(300, 20), random_array<T>(300, 12)), 0);
}

TYPED_TEST(OperatorBodies, ARendezvousChangesNothing) {
  using T = TypeParam;
  const Array<T> a = random_array<T>(5, 5);
  EXPECT_EQ(distance(a, std::get<1>(on_gpu(Rendezvous<T, InOut<T>>{}, Array<T>(5, 5), a))), 0);
}

#ifdef STARLA_CUDA
TYPED_TEST(OperatorBodies, CallbacksGetTheirOperands) {
  using T = TypeParam;
  const auto on_host = [](Op op, In<T> x, View<T> y, CUstream_st* /*stream*/) { copy<T, T>(Cpu{}, x, y, {.op = op}); };
  const auto on_device = [](Op op, In<T> x, View<T> y, CUstream_st* stream) {
    EXPECT_EQ(stream, GpuBench::gpu().stream());
    Copy<T>{{.op = op}}.cuda(GpuBench::gpu(), x, {y});
  };
  const auto products = std::make_shared<UserProducts<T>>(UserProducts<T>{on_host, on_device});
  EXPECT_EQ(
      bodies_differ<2>(Callback<T>{products, Op::adjoint}, Array<int>(1, 1), random_array<T>(9, 9), Array<T>(9, 9)), 0);
}
#endif

template <class T> using SixteenBitBodies = BothBodies<T>;
using SixteenBitTypes = testing::Types<Half, BFloat16>;
TYPED_TEST_SUITE(SixteenBitBodies, SixteenBitTypes);

// The matrix is larger than the workspace, so both bodies widen it in several blocks.
TYPED_TEST(SixteenBitBodies, ProductsMatchCpu) {
  const Array<TypeParam> a = random_array<TypeParam>(1100, 1600);
  for (const Op op : {Op::none, Op::adjoint}) {
    const auto [outer, inner] = Shape{a.rows, a.cols}.under(op);
    EXPECT_LT(bodies_differ<2>(WideningGemm<TypeParam>{{.op_a = op, .alpha = 2, .beta = -1}}, a,
                               random_array<float>(inner, 3), random_array<float>(outer, 3)),
              50 * epsilon<float>);
  }
}

}  // namespace
}  // namespace starla::test
