#include <bit>
#include <filesystem>

#include "drivers/api/internals.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/svd/singular_values.hpp"
#include "graphs/svd/values_check.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/runtime.hpp"

namespace starla::test {
namespace {

bool is_16_bit(Precision precision) { return precision == Precision::f16 || precision == Precision::bf16; }

template <class Values>
void expect_values(const Values& found, const std::vector<double>& expected, Precision precision) {
  ASSERT_EQ(found.size(), expected.size());
  const double bound = is_16_bit(precision) ? 1e-2 : 30 * std::sqrt(expected.size()) * epsilon(precision);
  for (std::size_t k = 0; k < expected.size(); ++k) {
    ASSERT_NEAR(static_cast<double>(found[k]), expected[k], bound * expected[0]) << "value " << k;
  }
}

std::vector<double> minij_values(Index n) {
  std::vector<double> values(n);
  for (Index k = 0; k < n; ++k)
    values[k] = 0.25 / std::pow(std::sin(static_cast<double>(2 * k + 1) * M_PI / static_cast<double>(4 * n + 2)), 2);
  return values;
}

class SvdIn : public testing::TestWithParam<Precision> {
 protected:
  void expect_right(Index rows, Index cols, Index tile, const std::vector<double>& values) {
    SCOPED_TRACE(testing::Message() << rows << "x" << cols << ", tile " << tile);
    const Dense a = with_values(rows, cols, values, false, GetParam(), random);
    const Svd result = svd(upload(a, GetParam(), tile), {}, {.check = true});
    expect_values(result.values, values, GetParam());
    EXPECT_TRUE(result.report.check->passed()) << result.report.check->ratio;
  }
  Index draw(Index least, Index most) { return std::uniform_int_distribution<Index>(least, most)(random); }

  std::mt19937 random{11};
};
INSTANTIATE_TEST_SUITE_P(Graphs, SvdIn,
                         testing::Values(Precision::f64, Precision::f32, Precision::f16, Precision::bf16,
                                         Precision::c128, Precision::c64));

TEST_P(SvdIn, EveryKindOfShape) {
  const std::pair<Index, Index> shapes[] = {{0, 0}, {0, 5},   {5, 0},   {1, 1},   {2, 2},   {40, 1},  {1, 40},
                                            {7, 7}, {16, 16}, {17, 17}, {50, 41}, {41, 50}, {90, 19}, {19, 90}};
  for (const auto& [rows, cols] : shapes) expect_right(rows, cols, 16, geometric(std::min(rows, cols), 100));
}

TEST_P(SvdIn, VeryTallAndVeryWide) {
  expect_right(70001, 5, 1000, geometric(5, 100));
  expect_right(3, 9000, 100, geometric(3, 100));
}

TEST_P(SvdIn, GradedClusteredAndDeficientSpectraAtAnyScale) {
  for (int trial = 0; trial < 8; ++trial) {
    const Index rows = draw(3, 260);
    const Index cols = draw(3, 260);
    const Index n = std::min(rows, cols);
    std::vector<double> values = geometric(n, trial % 4 == 0 ? 1e30 : (trial % 4 == 1 ? 1 + 1e-9 : 10));
    if (trial % 4 == 2) std::fill(values.begin() + draw(1, n / 2), values.end(), 0);
    if (trial % 4 == 3) std::fill(values.begin() + 1, values.end(), 1e-3);
    const int range = GetParam() == Precision::f16 ? 8 : (epsilon(GetParam()) > 1e-10 ? 110 : 1000);
    for (double& value : values) value = std::ldexp(value, (trial % 3 - 1) * range);
    expect_right(rows, cols, draw(20, 140), values);
  }
}

TEST_P(SvdIn, ConstantMatrices) {
  for (const double entry : {0.0, 3.0}) {
    std::vector<double> values(150);
    values[0] = entry * 150;
    const Svd result =
        svd(upload(Dense(150, 150, [=](Index, Index) { return entry; }), GetParam(), 64), {}, {.check = true});
    expect_values(result.values, values, GetParam());
    EXPECT_TRUE(result.report.check->passed());
  }
}

TEST_P(SvdIn, HadamardBeyondTheRangeOfFp16) {
  const Dense a(256, 256, [](Index i, Index j) {
    return std::popcount(static_cast<unsigned>(i & j)) % 2 == 0 ? 8192.0 : -8192.0;
  });
  expect_values(svd(upload(a, GetParam())).values, std::vector<double>(256, 131072), GetParam());
}

TEST_P(SvdIn, BadEntriesAreNamed) {
  Dense a(70, 50);
  a(64, 33) = INFINITY;
  EXPECT_TRUE(fails(Error::Kind::input, "row 65, column 34 is infinite", [&] { svd(upload(a, GetParam(), 16)); }));
  a(2, 40) = NAN;
  EXPECT_TRUE(fails(Error::Kind::input, "row 3, column 41 is NaN", [&] { svd(upload(a, GetParam(), 16)); }));
}

TEST_P(SvdIn, AnyPlanGivesTheSameValues) {
  for (int trial = 0; trial < 6; ++trial) {
    const Index n = draw(30, 130);
    const Index m = trial % 2 == 0 ? n + draw(0, 20) : draw(2 * n, 6 * n);
    const std::vector<double> values = geometric(n, 1e3);
    const Dense tall = with_values(m, n, values, false, GetParam(), random);
    const Matrix a = upload(trial < 4 ? tall : adjoint(tall), GetParam(), draw(15, 60));
    const auto run = [&]<class T>(const core::Matrix<T>& tiles) {
      core::SvdPlan plan(tiles.shape(), tiles.tile_size(), sizeof(T));
      core::ChasePlan& chase = plan.chase;
      if (!has_gpu()) chase.width = draw(2, 12);
      plan.strips.reset();
      plan.band.panel = chase.width * (trial % 3 == 0 ? 1 : draw(2, 8));
      if constexpr (!core::is_16_bit<T>) {
        if (trial == 3) {
          plan.strips.emplace(plan.band.shape, false, chase.width, tiles.tile_size(), sizeof(T));
          plan.strips->delay = chase.width * draw(1, 3);
        }
      }
      if (plan.qr) plan.qr->group = 2 * core::ceil_div(n, tiles.tile_size());
      if (plan.qr) plan.qr->sweeps.panel = draw(2, 40);
      chase.sweeps_per_task = draw(3, 6);
      chase.chunk_columns = chase.sweeps_per_task * chase.width + draw(0, 9);
      plan.bisection.values_per_task = draw(10, 50);
      SCOPED_TRACE(testing::Message() << m << "x" << n << ", bands " << plan.band.panel << " and " << chase.width);
      expect_values(core::singular_values(tiles, core::norms_of(tiles).squares.root(), plan), values, GetParam());
    };
    inside([&] { std::visit(run, detail::Internals::of(a).tiles); });
  }
}

TEST(Svd, SmallValuesBesideALargeRowSurvive) {
  const Dense a(11, 10, [](Index i, Index j) { return i == 0 ? 1 : (i == j + 1 ? 1e-9 : 0); });
  const std::vector<double> values = svd(upload(a, Precision::f64)).values;
  EXPECT_NEAR(values[0], std::sqrt(10), 1e-14);
  for (int k = 1; k < 10; ++k) EXPECT_NEAR(values[k], 1e-9, 1e-15);
}

TEST(Svd, TheEndsOfTheRange) {
  const auto filled = [](double entry) { return Dense(4, 4, [=](Index, Index) { return entry; }); };
  EXPECT_EQ(svd(upload(filled(0x1p-1074), Precision::f64)).values[0], 0x1p-1072);
  EXPECT_NEAR(svd(upload(filled(3e38), Precision::f32)).values[0], 12e38, 1e33);
  EXPECT_TRUE(fails(Error::Kind::numerical, "overflows", [&] { svd(upload(filled(1e308), Precision::f64)); }));
}

TEST(Svd, TheCheckCatchesWrongValues) {
  inside([] {
    const core::Matrix<double> a({400, 400}, 100);
    core::shift(a, 1);
    const core::ValuesCheck<double> check(a, 20, 0);
    std::vector<long double> values(400, 1);
    EXPECT_EQ(check.of(values), 0);
    values[7] += 1e-9;
    EXPECT_GT(check.of(values), 30);
    std::fill_n(values.begin(), 200, std::sqrt(1.6L));  // the right Frobenius norm, spread wrongly
    std::fill_n(values.begin() + 200, 200, std::sqrt(0.4L));
    EXPECT_GT(check.of(values), 30);
  });
}

TEST_P(SvdIn, StreamsThroughAQuarterOfItsSizeOnTheGpu) {
  SKIP_WITHOUT_GPU();
  constexpr Index n = 6000;
  const Index bytes = io::with_type(GetParam(), [](auto entry) { return n * n * Index{sizeof entry}; });
  const WithRuntime own({.cpus = 0, .gpus = 1, .gpu_memory = bytes / 4});
  const Svd result =
      svd(Matrix::load(shared_runtime(), "gen:minij:6000", {.precision = GetParam()}), {}, {.check = true});
  expect_values(result.values, minij_values(n), GetParam());
  EXPECT_TRUE(result.report.check->passed());
  EXPECT_LE(result.report.gpu_peak_bytes, bytes / 4);
  EXPECT_GT(result.report.bytes_to_gpu, 2 * bytes);
}

TEST(Svd, AMatrixThatFitsTheGpuCrossesTheBusOnce) {
  SKIP_WITHOUT_GPU();
  const WithRuntime own({.cpus = 0, .gpus = 1});
  const Svd result = svd(Matrix::load(shared_runtime(), "gen:minij:5000"));
  expect_values(result.values, minij_values(5000), Precision::f64);
  EXPECT_EQ(result.report.bytes_to_gpu, 5000 * 5000 * 8);
  EXPECT_EQ(result.report.bytes_from_gpu, 5000 * 8);
}

TEST(Svd, StreamsFromScratch) {
  const WithRuntime own({.cpus = 2, .host_memory = 12 << 20, .scratch = std::filesystem::temp_directory_path()});
  expect_values(svd(Matrix::load(shared_runtime(), "gen:minij:1500")).values, minij_values(1500), Precision::f64);
}

}  // namespace
}  // namespace starla::test
