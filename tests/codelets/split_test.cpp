#include "codelets/blas/gemm.hpp"
#include "codelets/blas/herk.hpp"
#include "codelets/blas/trmm.hpp"
#include "tests/support/both_bodies.hpp"

#ifdef STARLA_CUDA

namespace starla::test {
namespace {

using namespace core;

/// Its CUDA bodies split every product that is large enough. The small workspace cuts those into pieces.
template <class T> class SplitCuda : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_GPU();
    if (GpuBench::gpu().properties().split_speedup == 0) GTEST_SKIP() << "needs a card from Ampere on";
    GpuBench::gpu().allow(core::Math::fast);
  }
  void TearDown() override {
    if (!IsSkipped()) {
      EXPECT_EQ(GpuBench::gpu().taken_math(), core::Math::fast);
      GpuBench::gpu().allow(core::Math::strict);
    }
  }
};
using Fp32Types = testing::Types<float, Complex<float>>;
TYPED_TEST_SUITE(SplitCuda, Fp32Types);

template <class T> Array<Wide<T>> in_fp64(Array<T> a, bool takes_magnitudes) {
  Array<Wide<T>> wide(a.rows, a.cols);
  for_each_entry(Cpu{}, {a.rows, a.cols}, [&](Index i, Index j) {
    wide(i, j) = takes_magnitudes ? Wide<T>(std::sqrt(abs_squared(widen(a(i, j))))) : widen(a(i, j));
  });
  return wide;
}

/// The largest error of an entry of the GPU's product, in units of ε·(|α|·|A|·|B| + |β|·|C|).
template <class T>
double entrywise_error(Product p, Array<T> a, Array<T> b, const Array<T>& c, Gpu& gpu = GpuBench::gpu()) {
  using W = Wide<T>;
  Array<T> found = c;
  GpuBench bench;
  call_body(Gemm<T>{p}, &Gemm<T>::cuda, gpu, bench.mirror(a), bench.mirror(b), bench.mirror(found));
  bench.copy_back();
  Array<W> exact = std::get<2>(on_cpu(Gemm<W>{p}, in_fp64(a, false), in_fp64(b, false), in_fp64(c, false)));
  p.alpha = std::abs(p.alpha.re), p.beta = std::abs(p.beta.re);
  Array<W> sizes = std::get<2>(on_cpu(Gemm<W>{p}, in_fp64(a, true), in_fp64(b, true), in_fp64(c, true)));
  double worst = 0;
  for_each_entry(Cpu{}, {c.rows, c.cols}, [&](Index i, Index j) {
    const double error = std::sqrt(abs_squared(widen(found(i, j)) - exact(i, j)));
    worst = std::max(worst, std::isnan(error) ? INFINITY : error / (epsilon<T> * real(sizes(i, j)) + 0x1p-149));
  });
  return worst;
}

/// A random op(X) whose entry (i, j) is scaled by 2^exponent(i, j).
template <class T, class F> Array<T> scaled_array(Shape shape, Op op, Index padding, F exponent) {
  Array<T> x(shape.under(op), padding);
  Array<T> normal = random_array<T>(shape.rows, shape.cols);
  for_each_entry(Cpu{}, shape, [&](Index i, Index j) {
    (op == Op::none ? x(i, j) : x(j, i)) = normal(i, j) * std::ldexp(1.F, static_cast<int>(exponent(i, j)));
  });
  return x;
}

// The spans lead to each format in turn, and the last one to plain FP32.
TYPED_TEST(SplitCuda, EveryEntryKeepsToItsBound) {
  using T = TypeParam;
  std::mt19937 random(7);
  const auto draw = [&](Index least, Index most) { return std::uniform_int_distribution<Index>(least, most)(random); };
  for (const Index span : {0, 0, 3, 12, 45, 120}) {
    for (int trial = 0; trial < 4; ++trial) {
      const Product p{trial % 2 == 0 ? Op::none : Op::adjoint, trial / 2 == 0 ? Op::none : Op::adjoint, -1.5,
                      span == 0 ? static_cast<double>(draw(0, 2)) : 0.};
      const Shape c{draw(512, 900), draw(512, 900)};
      const Index inner = draw(512, 1400), outer_span = span > 45 ? 0 : 20;
      SCOPED_TRACE(testing::Message() << span << ": " << c.rows << " x " << c.cols << " x " << inner);
      const auto spread = [](Index k, Index width) { return k * 37 % (2 * width + 1) - width; };
      const auto a = scaled_array<T>({c.rows, inner}, p.op_a, draw(0, 3),
                                     [&](Index i, Index k) { return spread(i, outer_span) + spread(k, span); });
      const auto b = scaled_array<T>({inner, c.cols}, p.op_b, draw(0, 3),
                                     [&](Index k, Index j) { return spread(j, outer_span) - spread(k, span); });
      EXPECT_LT(entrywise_error(p, a, b, random_array<T>(c.rows, c.cols)), span > 45 ? 8 : 2);
    }
  }
}

TYPED_TEST(SplitCuda, RowsWithFewEntriesMeetSmallOnes) {
  using T = TypeParam;
  constexpr Index n = 600;
  Array<T> triangle = random_array<T>(n, n);
  for_each_entry(Cpu{}, {n, n}, [&](Index i, Index j) { triangle(i, j) = i < j ? T(0) : triangle(i, j); });
  const auto b = scaled_array<T>({n, n}, Op::none, 1, [](Index i, Index) { return i == 0 ? -30 : 0; });
  EXPECT_LT(entrywise_error({.beta = 0}, triangle, b, Array<T>(n, n)), 4);
}

TYPED_TEST(SplitCuda, APermutationMovesEveryBit) {
  using T = TypeParam;
  constexpr Index n = 701;
  Array<T> permutation(n, n);
  for (Index i = 0; i < n; ++i) permutation(i, i * 5 % n) = 1;
  const auto a = scaled_array<T>({n, n}, Op::none, 1, [](Index i, Index j) { return (i + j) % 160 - 140; });
  EXPECT_EQ(entrywise_error({.beta = 0}, permutation, a, Array<T>(n, n)), 0);
  EXPECT_EQ(entrywise_error({.beta = 0}, a, permutation, Array<T>(n, n)), 0);
}

TYPED_TEST(SplitCuda, TriangularFormsMatchCpu) {
  using T = TypeParam;
  constexpr Index n = 1100, other = 530;
  for (const Op op : {Op::none, Op::adjoint}) {
    for (const core::Uplo uplo : {core::Uplo::lower, core::Uplo::upper}) {
      const Shape shape = Shape{n, other}.under(op);
      const Array<T> square = random_array<T>(n, n), a = random_array<T>(shape.rows, shape.cols);
      EXPECT_LT(bodies_differ<1>(Herk<T>{uplo, op, -1}, a, square), 10 * epsilon<T>);
      EXPECT_LT(bodies_differ<1>(Trmm<T>{op == Op::none ? Side::left : Side::right, {uplo, op}, -1}, square, a),
                10 * epsilon<T>);
    }
  }
}

// The larger span makes the scaled sums overflow.
TEST(NarrowCuda, EveryEntryKeepsToItsBound) {
  SKIP_WITHOUT_GPU();
  // On a part of the card, a product that is quick to check is large enough for this kernel.
  GpuProperties part = GpuBench::gpu().properties();
  if (!part.has_wgmma) GTEST_SKIP() << "needs Hopper";
  part.multiprocessors /= 32, part.flops32 /= 32, part.bandwidth /= 32;
  Gpu gpu(nullptr, part);
  Array<std::byte> workspace(16 << 20, 1);
  GpuBench bench;
  gpu.set_workspace(bench.mirror(workspace).data, workspace.rows);
  constexpr Index lines = 2301, few = 61, inner = 2051;
  for (const Index span : {0, 120}) {
    for (int trial = 0; trial < 4; ++trial) {
      const Op op = trial % 2 == 0 ? Op::none : Op::adjoint;
      const auto exponent = [&](Index k) { return k * 37 % (2 * span + 1) - span; };
      const Index padding = op == Op::none ? 3 : 1;  // which aligns the columns
      const auto large = scaled_array<float>({lines, inner}, op, padding, [&](Index, Index k) { return exponent(k); });
      const auto narrow = scaled_array<float>({inner, few}, Op::none, 1, [&](Index k, Index) { return -exponent(k); });
      gpu.allow(core::Math::automatic);
      EXPECT_LT(trial < 2
                    ? entrywise_error({op, Op::none, 2, -1}, large, narrow, random_array<float>(lines, few), gpu)
                    : entrywise_error({Op::adjoint, opposite(op), 1, 0}, narrow, large, Array<float>(few, lines), gpu),
                span > 0 ? 16 : 2);
      EXPECT_EQ(gpu.taken_math(), core::Math::fast);
    }
  }
}

}  // namespace
}  // namespace starla::test

#endif
