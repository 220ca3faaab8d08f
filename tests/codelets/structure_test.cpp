#include "codelets/blas/gemm.hpp"
#include "codelets/elementwise/column_dots.hpp"
#include "codelets/elementwise/column_norms.hpp"
#include "codelets/elementwise/scale.hpp"
#include "codelets/elementwise/signs.hpp"
#include "codelets/elementwise/take_diagonal.hpp"
#include "codelets/elementwise/welford.hpp"
#include "codelets/operators/circulant.hpp"
#include "codelets/operators/dft.hpp"
#include "codelets/operators/kernel_product.hpp"
#include "codelets/operators/reshape.hpp"
#include "codelets/operators/toeplitz_tile.hpp"
#include "codelets/qr/real_diagonal.hpp"
#include "codelets/spectral/heevd.hpp"
#include "tests/support/both_bodies.hpp"

namespace starla::test {
namespace {

using namespace core;

TEST(Covariance, DecayIsTheExponential) {
  for (int k = 0; k < 3900; ++k) {
    const auto t = static_cast<float>(k * 0.01);
    EXPECT_NEAR(decay(7.0 * t) / std::exp(-7.0 * t), 1, 1e-15);
    EXPECT_NEAR(decay(t) / std::exp(-double{t}), 1, 2e-7);
  }
  EXPECT_EQ(decay(double{INFINITY}), 0);
}

TEST(Covariance, MaternMatchesItsBesselForm) {
  for (const double nu : {0.1, 0.5, 0.8, 1.5, 2.0, 2.5, 7.3, 40.0}) {
    for (const double r : {1e-5, 0.1, 1.0, 4.0}) {
      const auto covariance = core::Covariance::matern(1.3, nu);
      const double s = std::sqrt(2 * nu) * r / 1.3;
      covariance.with_kind([&](auto kind) {
        EXPECT_NEAR(covariance.at<decltype(kind)::value>(r * r),
                    std::pow(2, 1 - nu) / std::tgamma(nu) * std::pow(s, nu) * std::cyl_bessel_k(nu, s), 1e-13)
            << nu << ' ' << r;
      });
    }
  }
}

TEST(RealDiagonal, MovesPhasesOfAnySize) {
  using T = Complex<double>;
  for (const double size : {1.0, 0x1p-1070, 0x1p1020}) {
    Array<T> r(2, 3);
    r(0, 0) = T(-3, 4) * size;
    r(0, 2) = 5;
    auto [turned, phases] = on_cpu(RealDiagonal<T>{}, r, Array<T>(2, 1));
    EXPECT_EQ(turned(0, 0), T(-5 * size));
    EXPECT_LT(abs1(turned(0, 2) - T(3, 4)), 1e-14);
    EXPECT_LT(abs1(phases(0) - T(0.6, -0.8)), 1e-15);
    EXPECT_EQ(phases(1), T(1));
  }
}

template <class T> using StructureCuda = CudaBodies<T>;
TYPED_TEST_SUITE(StructureCuda, ArithmeticTypes);

TYPED_TEST(StructureCuda, EntrywiseBodiesMatchCpu) {
  using T = TypeParam;
  const Array<T> a = random_array<T>(90, 70);
  const Array<T> column = random_array<T>(200, 1);
  EXPECT_EQ(bodies_differ<0>(Signs<T>{7, {45, 3}}, a), 0);
  EXPECT_EQ(bodies_differ<1>(TakeDiagonal<T>{}, a, Array<T>(70, 1)), 0);
  EXPECT_LT(bodies_differ<0>(RealDiagonal<T>{}, random_array<T>(70, 90), Array<T>(70, 1)), 10 * epsilon<T>);
  for (const Op op : {Op::none, Op::adjoint}) {
    const bool plain = op == Op::none;
    EXPECT_EQ(bodies_differ<1>(ToeplitzTile<T>{op, {30, 50}}, column, a), 0);
    const Array<T> tall = random_array<T>(20000, 3);
    const Array<SquareSum> sums(plain ? 3 : tall.rows, 1);
    const auto last = [](auto operands) { return static_cast<double>(std::get<1>(operands)(2).root()); };
    EXPECT_NEAR(last(on_cpu(ColumnSquares<T>{op, true}, tall, sums)),
                last(on_gpu(ColumnSquares<T>{op, true}, tall, sums)), 1e-10);
    EXPECT_LT(bodies_differ<2>(Scale<T>{plain ? Side::left : Side::right, op, {2, -1}}, column, a, a),
              4 * core::epsilon<T>);
    EXPECT_EQ(bodies_differ<1>(Reshape<T>{9, plain, false}, a, plain ? Array<T>(10, 630) : Array<T>(9, 700)), 0);
    EXPECT_LT(bodies_differ<1>(Dft<T>{Fourier(a.rows), op, {2, -1}}, a, a, Array<Phasor>(a.rows, 140)),
              50 * core::epsilon<T>);
    EXPECT_LT(bodies_differ<2>(Circulant<T>{Fourier(256), op, {2, -1}}, random_array<Phasor>(256, 1), a, a,
                               Array<Phasor>(256, 140)),
              50 * core::epsilon<T>);
  }
}

TYPED_TEST(StructureCuda, ReductionsMatchCpu) {
  using T = TypeParam;
  for (const auto& [rows, cols] : {std::pair(1, 2), {50001, 3}, {70, 900}}) {
    const Array<T> y = random_array<T>(rows, cols);
    const Array<T> z = random_array<T>(rows, cols);
    EXPECT_LT(bodies_differ<2>(ColumnDots<T>{}, y, z, Array<Wide<T>>(cols, 1)), 1e-12);
    const auto first = std::get<2>(on_gpu(Welford<T>{0}, z, z, Array<Moments<Wide<T>>>(rows, 1)));
    auto cpu = std::get<2>(on_cpu(Welford<T>{cols}, y, z, first));
    auto gpu = std::get<2>(on_gpu(Welford<T>{cols}, y, z, first));
    EXPECT_NEAR(real(cpu(rows - 1).mean), real(gpu(rows - 1).mean), 1e-12);
    EXPECT_NEAR(cpu(rows - 1).squares / gpu(rows - 1).squares, 1, 1e-12);
  }
}

TYPED_TEST(StructureCuda, KernelProductsMatchCpu) {
  using T = TypeParam;
  for (const auto covariance :
       {core::Covariance::gaussian(1.5), core::Covariance::matern(2, 1.5), core::Covariance::matern(2, 0.8)}) {
    for (const auto& [axes, width] : {std::pair(1, 1), {3, 3}, {6, 1}, {9, 7}}) {
      EXPECT_LT(
          bodies_differ<3>(KernelProduct<T>{covariance, {2, -1}}, random_array<Real<T>>(270, axes),
                           random_array<Real<T>>(140, axes), random_array<T>(140, width), random_array<T>(270, width)),
          50 * core::epsilon<T>);
    }
  }
}

TYPED_TEST(StructureCuda, EigenvaluesMatchCpu) {
  using T = TypeParam;
  const Shape work = Heevd<T>::work_for(150);
  EXPECT_LT(bodies_differ<1>(Heevd<T>{}, random_array<T>(150, 150, 1), Array<Real<T>>(150, 1), Array<int>(1, 1),
                             Array<T>(150, 150), Array<T>(work, 0)),
            300 * core::epsilon<T>);
}

}  // namespace
}  // namespace starla::test
