// The two bodies of each method for batches must agree, in their results and in their verdicts.
#include "codelets/batched/cholesky.hpp"
#include "codelets/batched/exponential.hpp"
#include "codelets/batched/functions.hpp"
#include "codelets/batched/lu.hpp"
#include "codelets/batched/shares.hpp"
#include "codelets/batched/substitution.hpp"
#include "codelets/batched_spectra/eigh.hpp"
#include "tests/support/both_batched_bodies.hpp"

namespace starla::test::batches {
namespace {

using namespace core;
using namespace core::batched;
// The public interface has the same names.
using batched::Cholesky;
using batched::Eigh;
using batched::Lu;
using core::Uplo;

/// For lanes of a warp, a warp, a block, and panels in global memory.
constexpr int orders[] = {1, 3, 13, 32, 41, 70, 127, 270};

/// The first members have results, and the others have none.
enum Kind { plain, graded, zero, not_finite, kinds };

/// Hermitian and positive definite, or with `is_reversed` upside down, so that every column needs pivoting.
template <class T> ArrayStack<T> members(int order, bool is_reversed = false, float grading = 1e3F) {
  ArrayStack<T> a(kinds, {order, order});
  Array<T> g = random_array<T>(order, order);
  const auto weight = static_cast<Real<T>>(0.1 / std::sqrt(order));
  const auto grade = [&](int k) -> Real<T> { return std::pow(grading, static_cast<float>(k % 3 - 1)); };
  for (int j = 0; j < order; ++j) {
    for (int i = 0; i < order; ++i) {
      const int row = is_reversed ? order - 1 - i : i;
      a[plain](row, j) = a[not_finite](row, j) = (g(i, j) + conj(g(j, i))) * weight + T(i == j ? 2 : 0);
      a[graded](row, j) = a[plain](row, j) * (grade(i) * grade(j));
    }
  }
  a[not_finite](order / 2, order / 2) = T(NAN);
  return a;
}

template <class T> ArrayStack<T> random_stack(Shape shape) {
  ArrayStack<T> stack(kinds, shape);
  stack.all = random_array<T>(shape.rows, shape.cols * kinds);
  return stack;
}

template <class T> ArrayStack<T> none() { return {kinds, {}}; }

template <class T> LuLimits limits_for(int order) {
  return {epsilon<T>, 16, 8.0 * order + 64, std::sqrt(epsilon<T>), 8 * epsilon<T>, 4 * epsilon<T>, true};
}

/// Compares the verdicts, and operand k of the members that stand. They must be just so many.
template <std::size_t k, class Outcome> void expect_alike(Outcome cpu, Outcome gpu, int standing, double tolerance) {
  for (Index member = 0; member < kinds; ++member) {
    const Verdict own = std::get<0>(cpu)(member), other = std::get<0>(gpu)(member);
    EXPECT_EQ(std::pair(own.kind, own.pivot), std::pair(other.kind, other.pivot)) << "member " << member;
    EXPECT_EQ(own.kind == Verdict::stands, member < standing) << "member " << member;
    auto expected = std::get<k + 1>(cpu).all, found = std::get<k + 1>(gpu).all;
    expected.cols = found.cols = std::get<k + 1>(cpu).shape.cols * (member + 1);
    if (member < standing) {
      EXPECT_LE(distance(expected, found), tolerance) << "member " << member << " of " << expected.rows << " rows";
    }
  }
}

template <class T> class BatchedBodies : public CudaBodies<T> {
 protected:
  static constexpr double tolerance = 100 * epsilon<T>;
};
TYPED_TEST_SUITE(BatchedBodies, ArithmeticTypes);

TYPED_TEST(BatchedBodies, Cholesky) {
  for (const int n : orders) {
    const Cholesky<TypeParam> method{n, 4 * epsilon<TypeParam>};
    const auto a = members<TypeParam>(n), l = random_stack<TypeParam>({n, n});
    expect_alike<1>(on_cpu(method, a, l), on_gpu(method, a, l), zero, this->tolerance);
  }
}

TYPED_TEST(BatchedBodies, LuAndItsSubstitution) {
  using T = TypeParam;
  for (const int n : orders) {
    const Lu<T> lu{n, 29, limits_for<T>(n)};
    const auto a = members<T>(n, true), b = random_stack<T>({n, 29}), signs = random_stack<T>({1, 1});
    const ArrayStack<int> pivots(kinds, {n, 1});
    const ArrayStack<double> logarithms(kinds, {1, 1});
    const auto cpu = on_cpu(lu, a, b, b, a, pivots, signs, logarithms),
               gpu = on_gpu(lu, a, b, b, a, pivots, signs, logarithms);
    expect_alike<2>(cpu, gpu, zero, this->tolerance);
    expect_alike<3>(cpu, gpu, zero, this->tolerance);
    expect_alike<5>(cpu, gpu, zero, this->tolerance);
    expect_alike<6>(cpu, gpu, zero, this->tolerance);

    const Substitution<T> adjoint{n, 29, {{Uplo::upper, Op::adjoint}, {Uplo::lower, Op::adjoint, Diag::unit}}, 2};
    auto factors = std::get<4>(gpu);
    factors[not_finite](0, 0) = 0;
    const auto found = std::get<5>(gpu);
    expect_alike<3>(on_cpu(adjoint, factors, found, b, b), on_gpu(adjoint, factors, found, b, b), zero,
                    this->tolerance);
  }
}

TYPED_TEST(BatchedBodies, SolutionsAndInversesAlone) {
  using T = TypeParam;
  const ArrayStack<int> pivots(kinds, {});
  const ArrayStack<double> logarithms(kinds, {});
  for (const int n : orders) {
    for (const bool inverts : {false, true}) {
      const Lu<T> lu{n, inverts ? n : 2, limits_for<T>(n)};
      const auto a = members<T>(n, true), x = random_stack<T>({n, lu.columns}), b = inverts ? none<T>() : x;
      expect_alike<2>(on_cpu(lu, a, b, x, none<T>(), pivots, none<T>(), logarithms),
                      on_gpu(lu, a, b, x, none<T>(), pivots, none<T>(), logarithms), zero, this->tolerance);
    }
  }
}

/// One member of a stack, as a stack of its own.
template <class T> ArrayStack<T> lone(ArrayStack<T> all, Index k) {
  ArrayStack<T> one(1, all.shape);
  for (Index j = 0; j < all.shape.cols; ++j) std::copy_n(&all[k](0, j), all.shape.rows, &one[0](0, j));
  return one;
}

TYPED_TEST(BatchedBodies, LoneMembers) {
  using T = TypeParam;
  constexpr int n = 270;
  const ArrayStack<T> empty(1, {});
  for (int kind = plain; kind < kinds; ++kind) {
    const Cholesky<T> cholesky{n, 4 * epsilon<T>, true};
    const auto definite = lone(members<T>(n), kind);
    auto [expected, a, l] = on_cpu(cholesky, definite, definite);
    auto [found, same, other] = on_gpu(cholesky, definite, definite);
    EXPECT_EQ(std::pair(found(0).kind, found(0).pivot), std::pair(expected(0).kind, expected(0).pivot));
    EXPECT_TRUE(kind >= zero || distance(l.all, other.all) <= this->tolerance);

    for (const int columns : {1, 3, n}) {
      const Lu<T> lu{n, columns, limits_for<T>(n), true};
      const auto general = lone(members<T>(n, true), kind), x = lone(random_stack<T>({n, columns}), 0);
      const auto operands = std::tuple(general, columns == n ? empty : x, x, empty, ArrayStack<int>(1, {}), empty,
                                       ArrayStack<double>(1, {}));
      auto cpu = std::apply([&](const auto&... all) { return on_cpu(lu, all...); }, operands);
      auto gpu = std::apply([&](const auto&... all) { return on_gpu(lu, all...); }, operands);
      EXPECT_EQ(std::get<0>(gpu)(0).kind, kind == plain ? Verdict::stands : Verdict::hard);
      EXPECT_TRUE(kind != plain || distance(std::get<3>(cpu).all, std::get<3>(gpu).all) <= this->tolerance);
    }
  }
}

TYPED_TEST(BatchedBodies, Functions) {
  using T = TypeParam;
  for (const int n : orders) {
    const auto a = members<T>(n, false, 1.5F);
    const Exponential<T> exponential{n, 4};
    expect_alike<1>(on_cpu(exponential, a, a), on_gpu(exponential, a, a), not_finite, this->tolerance);
    const WholePower<T> power{n, 3, method_of(Lu<T>{n, n, limits_for<T>(n)})};
    expect_alike<1>(on_cpu(power, a, a), on_gpu(power, a, a), zero, this->tolerance);
    const SpectralFunction<T> root{n, false, -0.5, -1, {1e-6, 1e-6, 1e-6, 64, 0.15, 512}, method_of(Eigh<T>{n, 1e4})};
    expect_alike<1>(on_cpu(root, a, a), on_gpu(root, a, a), zero, 10 * this->tolerance);
  }
}

TYPED_TEST(BatchedBodies, HermitianTest) {
  using T = TypeParam;
  for (const int n : {3, 13, 70}) {
    auto a = members<T>(n);
    a[plain](1, 0) += T(epsilon<T>);
    a[graded](0, 2) += T(10 * epsilon<T>);
    a[zero](n - 1, 0) = 1;
    a[not_finite](n / 2, n / 2) = 1, a[not_finite](0, 1) = 1;
    const HermitianTest<T> test{n, 100 * epsilon<T>, false};
    expect_alike<0>(on_cpu(test, a), on_gpu(test, a), zero, 0);
  }
}

TYPED_TEST(BatchedBodies, SharesInAWiderPrecision) {
  using T = TypeParam;
  constexpr int n = 13;
  const MethodPtr method = method_of(Cholesky<Wide<T>>{n, 4 * epsilon<T>});
  ArrayStack<T> a = members<T>(n), l = a;
  const Share share{method, {a.in(a.all.view()), l.in(l.all.view())}};
  const Array<std::byte> scratch(share.scratch_bytes(GpuBench::gpu().properties()), 1),
      results(share.tile_bytes(true), 1);
  const auto [inputs] = on_cpu(PackShare{share}, Array<std::byte>(share.tile_bytes(false), 1));
  const auto unpacked = [&](const auto& tiles) {
    on_cpu(UnpackShare{share}, std::get<1>(tiles), Array<int>(1, 1));
    return std::tuple(std::get<2>(tiles), l);
  };
  const ShareInTiles in_tiles{share, Workers::any};
  const Array<Verdict> verdicts(kinds, 1);
  const auto expected = unpacked(on_cpu(in_tiles, inputs, results, verdicts, scratch));
  expect_alike<0>(expected, unpacked(on_gpu(in_tiles, inputs, results, verdicts, scratch)), zero, this->tolerance);

  // In place, on picked members.
  GpuBench bench;
  Stacks there{a.in(bench.mirror(a.all)), l.in(bench.mirror(l.all))};
  const int picks[] = {zero, graded};
  for (AnyStack& operand : there) operand.count = 2, operand.picks = picks;
  auto [found, tally, unused] = on_gpu(ShareOnGpu{{method, there}, 0}, Array<Verdict>(2, 1), Array<int>(1, 1), scratch);
  EXPECT_EQ(std::tuple(found(0).kind, found(1).kind, tally(0)), std::tuple(Verdict::failed, Verdict::stands, 1));
}

}  // namespace
}  // namespace starla::test::batches
