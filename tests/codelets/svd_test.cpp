#include "codelets/band/chase.hpp"
#include "codelets/band/narrow_band.hpp"
#include "codelets/band/to_band.hpp"
#include "codelets/elementwise/rescale.hpp"
#include "codelets/qr/panel_qr.hpp"
#include "codelets/spectral/bisect.hpp"
#include "codelets/spectral/to_squares.hpp"
#include "tests/support/both_bodies.hpp"

namespace starla::test {
namespace {

using namespace core;

template <class T> using SvdCuda = CudaBodies<T>;
TYPED_TEST_SUITE(SvdCuda, ArithmeticTypes);

template <class T> Array<T> random_band(Index order, Index width, Index cols) {
  const Shape storage = band_storage(width, cols);
  return std::get<1>(
      on_cpu(ToBand<T>{Op::none, {}, 0}, random_array<T>(order, order), Array<T>(storage.rows, storage.cols)));
}

/// The singular values of a band, by the CPU bodies. They are what reflections with other signs leave alike.
template <class T> Array<double> values_of(Array<T> stored, Index order, Index width) {
  Array<T> band(band_storage(width, order).rows, order);
  for_each_entry(Cpu{}, {width + 1, order},
                 [&](Index d, Index j) { Band<T>{band.view()}(j - d, j) = Band<T>{stored.view()}(j - d, j); });
  const Chase<T> whole{order, width, 0, order - 1, 0, order, true, true};
  band = std::get<0>(on_cpu(whole, band, band, Array<T>(width + 1, order)));
  const Array<double> squares = std::get<1>(on_cpu(ToSquares<T>{0x1p-10}, band, Array<double>(order, 2)));
  return std::get<1>(on_cpu(Bisect<SingularValueCount>{0, 53}, squares, Array<double>(order, 1)));
}

TYPED_TEST(SvdCuda, PanelQrReproducesItsPanel) {
  using T = TypeParam;
  for (const Shape shape : {Shape{1, 1}, {40, 40}, {64, 64}, {1000, 17}, {3000, 200}, {90001, 64}}) {
    SCOPED_TRACE(testing::Message() << shape.rows << "x" << shape.cols);
    Array<T> panel = random_array<T>(shape.rows, shape.cols);
    for (Index i = 0; i < shape.rows && shape.cols > 5; ++i) {
      panel(i, 3) = 0;
      panel(i, 5) = panel(i, 4);
    }
    const Array<T> square(shape.cols, shape.cols);
    auto [v, r, t] = on_gpu(PanelQr<T>{}, panel, square, square);
    Array<T> x = square;
    Array<T> w = square;
    Array<T> product(shape.rows, shape.cols);
    copy<T>(Cpu{}, r.view(), product.view().row_range(0, shape.cols), {.part = Part::upper});
    gemm<T>(Cpu{}, {.op_a = Op::adjoint, .beta = 0}, v.view(), product.view(), x.view());
    gemm<T>(Cpu{}, {.beta = 0}, t.view(), x.view(), w.view());
    gemm<T>(Cpu{}, {.alpha = -1}, v.view(), w.view(), product.view());
    EXPECT_LT(distance(panel, product), 30 * core::epsilon<T>);
  }
}

TYPED_TEST(SvdCuda, NarrowBandKeepsTheValuesLikeCpu) {
  using T = TypeParam;
  NarrowBand<T> task{700, 128, 32};
  task.last_wavefront = task.wavefronts();
  const Array<T> band = random_band<T>(task.order, task.wide, task.storage().cols);
  const Array<T> buffer(task.buffer().rows, task.buffer().cols);
  EXPECT_LT(distance(values_of(std::get<0>(on_cpu(task, band, buffer)), task.order, task.narrow),
                     values_of(std::get<0>(on_gpu(task, band, buffer)), task.order, task.narrow)),
            30 * core::epsilon<T>);
}

TYPED_TEST(SvdCuda, ChaseMatchesCpuAcrossChunks) {
  using T = TypeParam;
  constexpr Index width = Chase<T>::gpu_width;
  constexpr Index chunk = 4 * width;
  constexpr Index order = 3 * chunk - 3;
  Array<T> whole = random_band<T>(order, width, 3 * chunk);
  const auto part = [&](Index k) {
    Array<T> columns(whole.rows, chunk);
    copy<T>(Cpu{}, whole.view().col_range(k * chunk, chunk), columns.view());
    return columns;
  };
  for (Index j = 0; j < order; ++j) whole(2 * width, j) = real(whole(2 * width, j));
  for (const bool hermitian : {false, true}) {
    const auto run = [&](auto body) {
      const auto [a, b, carry] = body(Chase<T>{order, width, 0, 4, 0, chunk, true, false, 0, hermitian}, part(0),
                                      part(1), Array<T>(width + 1, 4));
      const auto [c, d, rest] =
          body(Chase<T>{order, width, 0, 4, chunk, chunk, false, true, 0, hermitian}, b, part(2), carry);
      return std::array{a, c, d};
    };
    const std::array expected = run([](const auto&... all) { return on_cpu(all...); });
    const std::array found = run([](const auto&... all) { return on_gpu(all...); });
    for (int k = 0; k < 3; ++k) EXPECT_LT(distance(expected[k], found[k]), 1e4 * core::epsilon<T>) << hermitian << k;
  }
}

TYPED_TEST(SvdCuda, ChaseMatchesCpuWithMoreHopsThanBlocks) {
  using T = TypeParam;
  constexpr Index width = Chase<T>::gpu_width;
  constexpr Index order = 700 * width + 5;
  Array<T> band(band_storage(width, order).rows, order);
  Array<T> entries = random_array<T>(width + 1, order);
  for_each_entry(Cpu{}, {width + 1, order}, [&](Index d, Index j) {
    if (d <= j)
      band(2 * width - d, j) = d == 0 ? T(real(entries(d, j)) / 8) : entries(d, j) / (d == width ? 0.1F : 8.F);
  });
  for (const bool hermitian : {false, true}) {
    const Chase<T> task{order, width, 0, 5, 0, order, true, true, 0, hermitian};
    // Rounding errors grow along so long a sweep, in the entries but not in their norm.
    const Array<T> none(band.rows, 1);
    const Array<T> carry(width + 1, 5);
    const Array<T> expected = std::get<0>(on_cpu(task, band, none, carry));
    const Array<T> found = std::get<0>(on_gpu(task, band, none, carry));
    const auto squares = [](const Array<T>& a) {
      return std::accumulate(a.entries.begin(), a.entries.end(), 0.0L,
                             [](auto sum, T x) { return sum + abs_squared(x); });
    };
    if (sizeof(Real<T>) == 8) {
      EXPECT_LT(distance(expected, found), 1e-8);
    }
    EXPECT_LT(std::abs(squares(found) / squares(expected) - 1), 30 * core::epsilon<T>);
  }
}

TYPED_TEST(SvdCuda, EntrywiseBodiesMatchCpu) {
  using T = TypeParam;
  const Array<T> a = random_array<T>(70, 90);
  const Array<T> band = random_array<T>(band_storage(16, 100).rows, 100);
  EXPECT_EQ(bodies_differ<0>(Rescale<T>(-30), a), 0);
  EXPECT_EQ(bodies_differ<1>(ToBand<T>{Op::adjoint, {3, 20}, 10}, a, band), 0);
  EXPECT_LT(bodies_differ<1>(ToSquares<T>{0.5}, band, Array<double>(100, 2)), 1e-15);
}

/// A graded bidiagonal with a zero, whose values dqds finds to high relative accuracy.
template <class Body> void expect_bisection_like_dqds(Body body) {
  constexpr Index n = 700;
  Array<double> squares = random_array<double>(n, 2);
  for_each_entry(Cpu{}, {n, 2}, [&](Index i, Index j) {
    squares(i, j) = std::ldexp(squares(i, j) * squares(i, j), static_cast<int>(-8 - i / 2));
  });
  squares(300, 0) = 0;
  Array<double> expected = std::get<1>(on_cpu(Bisect<SingularValueCount>{0, 53}, squares, Array<double>(n, 1)));
  Array<double> found = std::get<1>(body(Bisect<SingularValueCount>{1, 53}, squares, Array<double>(n - 1, 1)));
  for (Index k = 1; k < n; ++k) ASSERT_NEAR(found(k - 1), expected(k), 1e-13 * expected(k)) << k;
}

/// Wilkinson's matrix, whose values come in close pairs, followed by a diagonal one, whose values are exact.
template <class Body> void expect_bisection_like_sterf(Body body) {
  constexpr Index n = 304;
  Array<double> entries(n, 2);
  for (Index k = 0; k < 301; ++k) {
    entries(k, 0) = static_cast<double>(std::abs(k - 150) - 40) / 1024;
    entries(k, 1) = k > 0 ? 0x1p-20 : 0;
  }
  entries(301, 0) = -0.3;
  entries(302, 0) = 0.7;
  entries(303, 0) = -0.4;
  Array<double> expected = std::get<1>(on_cpu(Bisect<EigenvalueCount>{0, 53}, entries, Array<double>(n, 1)));
  Array<double> found = std::get<1>(body(Bisect<EigenvalueCount>{1, 53}, entries, Array<double>(n - 1, 1)));
  for (Index k = 1; k < n; ++k) ASSERT_NEAR(found(k - 1), expected(k), 1e-15) << k;
  EXPECT_EQ(found(0), -0.3);
  EXPECT_EQ(found(n - 2), 0.7);
}

TEST(Bisect, OnTheCpu) {
  expect_bisection_like_sterf([](const auto&... all) { return on_cpu(all...); });
  expect_bisection_like_dqds([](const auto&... all) { return on_cpu(all...); });
}

TEST(Bisect, OnTheGpu) {
  SKIP_WITHOUT_GPU();
  expect_bisection_like_sterf([](const auto&... all) { return on_gpu(all...); });
  expect_bisection_like_dqds([](const auto&... all) { return on_gpu(all...); });
}

}  // namespace
}  // namespace starla::test
