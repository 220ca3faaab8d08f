#include "codelets/blas/probe.hpp"
#include "codelets/elementwise/asymmetry.hpp"
#include "codelets/elementwise/clear.hpp"
#include "codelets/elementwise/conjugate.hpp"
#include "codelets/elementwise/copy.hpp"
#include "codelets/elementwise/fill_triangle.hpp"
#include "codelets/elementwise/generate.hpp"
#include "codelets/elementwise/hadamard.hpp"
#include "codelets/elementwise/shift.hpp"
#include "tests/support/both_bodies.hpp"

namespace starla::test {
namespace {

using namespace core;

template <class T> using EntrywiseCuda = CudaBodies<T>;
TYPED_TEST_SUITE(EntrywiseCuda, ArithmeticTypes);

TYPED_TEST(EntrywiseCuda, CopiesMatchCpu) {
  using T = TypeParam;
  const Array<T> a = random_array<T>(130, 130);
  const Array<Wide<T>> x = random_array<Wide<T>>(130, 16);
  EXPECT_EQ(bodies_differ<0>(Clear<T>{}, a), 0);
  EXPECT_EQ(bodies_differ<0>(Shift<T>{0.5}, a), 0);
  EXPECT_EQ(bodies_differ<1>(Lacgv<T>{}, a, a), 0);
  EXPECT_LT(bodies_differ<1>(Hadamard<T>{}, a, a), 10 * core::epsilon<T>);
  for (const Part part : {Part::all, Part::lower, Part::upper, Part::hermitian}) {
    EXPECT_EQ(bodies_differ<0>(FillTriangle<T>{part}, a), 0);
    for (const Op op : {Op::none, Op::adjoint}) {
      EXPECT_EQ(bodies_differ<1>(Copy<T>{{op, part}}, a, a), 0);
      EXPECT_LT(bodies_differ<2>(core::Probe<T>{op, part, 0.25}, a, x, x), 1e-14);
    }
  }
}

TYPED_TEST(EntrywiseCuda, GeneratorsMatchCpu) {
  using T = TypeParam;
  using Kind = Formula::Kind;
  for (const Kind kind : {Kind::normal, Kind::spd, Kind::spectrum, Kind::kms, Kind::minij, Kind::grid}) {
    const Formula formula{kind, {120, 120}, 7, kind == Kind::kms ? -0.5 : 1e3, {4, 5, 6}};
    EXPECT_LT(bodies_differ<0>(Generate<T>{formula, {20, 10}}, Array<T>(100, 90)), 10 * core::epsilon<T>);
  }
}

TYPED_TEST(EntrywiseCuda, SurveysMatchCpu) {
  using T = TypeParam;
  const auto expect_same = [](const Norms& cpu, const Norms& gpu) {
    EXPECT_EQ(cpu.where.row, gpu.where.row);
    EXPECT_EQ(cpu.where.col, gpu.where.col);
    EXPECT_EQ(std::isnan(cpu.largest), std::isnan(gpu.largest));
    if (std::isfinite(cpu.largest)) {
      EXPECT_NEAR(static_cast<double>(cpu.squares.root() / gpu.squares.root()), 1, 1e-12);
    }
  };
  Array<T> a = random_array<T>(500, 500);
  const Array<Norms> out(1, 1);
  Array<SymmetryNorms> by_cpu = std::get<2>(on_cpu(Asymmetry<T>{}, a, a, Array<SymmetryNorms>(1, 1)));
  Array<SymmetryNorms> by_gpu = std::get<2>(on_gpu(Asymmetry<T>{}, a, a, Array<SymmetryNorms>(1, 1)));
  expect_same(by_cpu(0).entries, by_gpu(0).entries);
  expect_same(by_cpu(0).gaps, by_gpu(0).gaps);
  for (const float planted : {9.F, INFINITY, NAN}) {
    a(400, 17) = a(3, 333) = planted;
    expect_same(std::get<1>(on_cpu(Lange<T>{{5, 6}}, a, out))(0), std::get<1>(on_gpu(Lange<T>{{5, 6}}, a, out))(0));
  }
}

TEST(CopyCuda, RoundsLikeCpu) {
  SKIP_WITHOUT_GPU();
  EXPECT_EQ(bodies_differ<1>(Copy<float, Half>{}, random_array<float>(99, 99), Array<Half>(99, 99)), 0);
  EXPECT_EQ(bodies_differ<1>(Copy<Half, float>{}, random_array<Half>(99, 99), Array<float>(99, 99)), 0);
  EXPECT_EQ(bodies_differ<1>(Copy<BFloat16, float>{}, random_array<BFloat16>(99, 99), Array<float>(99, 99)), 0);
}

}  // namespace
}  // namespace starla::test
