#include "codelets/lu/condition.hpp"
#include "codelets/lu/equilibrate.hpp"
#include "codelets/lu/getrs.hpp"
#include "tests/support/both_bodies.hpp"

namespace starla::test {
namespace {

using namespace core;

template <class T> using LuCuda = CudaBodies<T>;
TYPED_TEST_SUITE(LuCuda, ArithmeticTypes);

// One block of threads, several, and more than its warps poll at once. On Hopper, the next heights give each thread
// 2, 4 and 8 rows, and the last has more rows than the registers hold.
TYPED_TEST(LuCuda, PanelsMatchCpu) {
  using T = TypeParam;
  for (const auto& [rows, cols, first] : {std::tuple(1, 1, 0),
                                          {45, 40, 5},
                                          {520, 33, 0},
                                          {900, 150, 70},
                                          {40000, 20, 0},
                                          {67600, 37, 3},
                                          {150000, 19, 0},
                                          {280000, 11, 2},
                                          {560000, 3, 1}}) {
    SCOPED_TRACE(rows);
    const Array<T> a = random_array<T>(rows, cols);
    auto [cpu, cpu_moves, cpu_sums] = on_cpu(Getrf<T>{first}, a, Array<int>(2 * cols, 2), Array<LuStatistics>(1, 1));
    auto [gpu, gpu_moves, gpu_sums] = on_gpu(Getrf<T>{first}, a, Array<int>(2 * cols, 2), Array<LuStatistics>(1, 1));
    ASSERT_EQ(cpu_moves.entries, gpu_moves.entries);
    EXPECT_LT(distance(cpu, gpu), 500 * core::epsilon<T>);
    EXPECT_NEAR(cpu_sums(0).log_determinant, gpu_sums(0).log_determinant, 1e4 * core::epsilon<T>);
    EXPECT_NEAR(cpu_sums(0).phase.re, gpu_sums(0).phase.re, 1e4 * core::epsilon<T>);
    EXPECT_NEAR(cpu_sums(0).largest_in_u / gpu_sums(0).largest_in_u, 1, 0.5);

    Array<T> l(rows - first, cols);
    copy<T, T>(Cpu{}, cpu.view().row_range(first, l.rows), l.view());
    EXPECT_LT(bodies_differ<2>(LuUpdate<T>{true}, cpu_moves, l, random_array<T>(l.rows, 9)), 500 * core::epsilon<T>);
    const auto table = [&](auto operands) { return std::get<1>(operands).entries; };
    EXPECT_EQ(table(on_cpu(TrackRows{0}, cpu_moves, Array<int>(rows, 2))),
              table(on_gpu(TrackRows{0}, cpu_moves, Array<int>(rows, 2))));
  }
}

TYPED_TEST(LuCuda, TiesZerosAndNan) {
  using T = TypeParam;
  for (const Index rows : {60, 1500, 70000}) {
    Array<T> a(rows, 40);
    std::ranges::fill(a.entries, T(49));
    auto [factors, moves, sums] = on_gpu(Getrf<T>{0}, a, Array<int>(80, 2), Array<LuStatistics>(1, 1));
    EXPECT_EQ(sums(0).first_zero, 1);
    for (int k = 0; k < 40; ++k) EXPECT_EQ(moves(40 + k, 0), k);
    a(rows - 1, 3) = NAN;
    std::tie(factors, moves, sums) = on_gpu(Getrf<T>{0}, a, Array<int>(80, 2), Array<LuStatistics>(1, 1));
    EXPECT_LT(std::ranges::max(moves.entries), rows);
  }
}

TYPED_TEST(LuCuda, EntrywiseBodiesMatchCpu) {
  using T = TypeParam;
  const Array<T> a = random_array<T>(700, 700);
  const Array<T> column(700, 1);
  auto [scaled, scales, sums] = on_cpu(EquilibrateColumns<T>{}, a, column, Array<LuStatistics>(1, 1));
  auto [gpu_scaled, gpu_scales, gpu_sums] = on_gpu(EquilibrateColumns<T>{}, a, column, Array<LuStatistics>(1, 1));
  EXPECT_EQ(distance(scaled, gpu_scaled) + distance(scales, gpu_scales), 0);
  EXPECT_NEAR(sums(0).one_norm, gpu_sums(0).one_norm, 1e-3);
  EXPECT_NEAR(sums(0).log_determinant, gpu_sums(0).log_determinant, 1e-9);
  for (const bool flag : {false, true}) {
    EXPECT_EQ(bodies_differ<2>(UnscaleFactors<T>{{}, flag}, scales, scales, a), 0);
    EXPECT_LT(bodies_differ<2>(PivotTerms<T>{flag, true}, a, scaled, column), 4 * core::epsilon<T>);
  }
  EXPECT_LT(bodies_differ<0>(Phases<T>{}, a), 4 * core::epsilon<T>);
  Array<int> sources(700, 1);
  for (int k = 0; k < 700; ++k) sources(k) = 5 + k * 3 % 700;
  EXPECT_EQ(bodies_differ<2>(PermuteRows<T>{5}, sources, a, a), 0);
}

template <class T> using LuSolveBodies = BothBodies<T>;
TYPED_TEST_SUITE(LuSolveBodies, ArithmeticTypes);

TYPED_TEST(LuSolveBodies, MatchCpu) {
  using T = TypeParam;
  for (const int n : {1, 200}) {
    // Both triangles have a dominant diagonal.
    Array<T> lu = random_array<T>(n, n, 100);
    for (T& entry : lu.entries) entry = entry / static_cast<Real<T>>(100);
    Array<int> sources(n, 1);
    for (int k = 0; k < n; ++k) sources(k) = k * 3 % n;
    EXPECT_LT(bodies_differ<4>(Getrs<T>{}, lu, sources, random_array<T>(n, 1), random_array<T>(n, 5), Array<T>(n, 5)),
              50 * core::epsilon<T>);
    EXPECT_LT(bodies_differ<1>(HagerStep<T>{}, lu, random_array<T>(n, 1)), 200 * core::epsilon<T>);
  }
}

}  // namespace
}  // namespace starla::test
