#include <filesystem>

#include "drivers/api/internals.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/base/vectors.hpp"
#include "graphs/dc/bidiagonal_svd.hpp"
#include "graphs/svd/singular_vectors.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/runtime.hpp"

namespace starla::test {
namespace {

Dense scaled_columns(const Dense& x, const std::vector<double>& values) {
  return {x.rows, x.cols, [&](Index i, Index j) { return x(i, j) * values[j]; }};
}

void expect_orthonormal(const Dense& q, Index order, Precision precision) {
  EXPECT_TRUE(within_rounding(norm(identity(q.cols) - adjoint(q) * q), 1, order, precision));
}

void expect_svd(const Dense& a, const Dense& u, const std::vector<double>& values, const Dense& vt,
                Precision precision) {
  const Index order = std::max(a.rows, a.cols);
  EXPECT_TRUE(std::is_sorted(values.rbegin(), values.rend()));
  EXPECT_TRUE(within_rounding(norm(a - scaled_columns(u, values) * vt), norm(a), order, precision));
  expect_orthonormal(u, order, precision);
  expect_orthonormal(adjoint(vt), order, precision);
}

class VectorsIn : public testing::TestWithParam<Precision> {
 protected:
  Index draw(Index least, Index most) { return std::uniform_int_distribution<Index>(least, most)(random); }
  Dense with(Index rows, Index cols, const std::vector<double>& values) {
    return with_values(rows, cols, values, false, GetParam(), random);
  }
  static void expect_two_stage(const Dense& a, Index tile) {
    SCOPED_TRACE(testing::Message() << a.rows << "x" << a.cols << ", tile " << tile);
    const Svd result = svd(upload(a, GetParam(), tile), {.vectors = true}, {.check = true});
    expect_svd(a, Dense(*result.u), result.values, Dense(*result.vt), GetParam());
    EXPECT_TRUE(result.report.check->passed()) << result.report.check->ratio;
  }

  std::mt19937 random{5};
};
INSTANTIATE_TEST_SUITE_P(Graphs, VectorsIn,
                         testing::Values(Precision::f64, Precision::f32, Precision::c128, Precision::c64));

TEST_P(VectorsIn, EveryKindOfShape) {
  const std::pair<Index, Index> shapes[] = {{0, 0},   {0, 5},   {1, 1},   {2, 2},   {40, 1},  {1, 40},  {7, 7},
                                            {16, 16}, {17, 17}, {50, 41}, {41, 50}, {90, 19}, {19, 90}, {9001, 5}};
  for (const auto& [rows, cols] : shapes)
    expect_two_stage(with(rows, cols, geometric(std::min(rows, cols), 100)), rows > 1000 ? 500 : 16);
  expect_two_stage(Dense(30, 20), 16);
}

TEST_P(VectorsIn, FullMatricesAreSquareAndUnitary) {
  for (const auto& [rows, cols] :
       {std::pair<Index, Index>{0, 3}, {4, 0}, {9, 9}, {50, 41}, {41, 50}, {230, 19}, {7, 90}}) {
    const Index n = std::min(rows, cols);
    const Dense a = with(rows, cols, geometric(n, 100));
    const Svd result = svd(upload(a, GetParam(), 16), {.vectors = true, .full_matrices = true}, {.check = true});
    const Dense u(*result.u);
    const Dense vt(*result.vt);
    ASSERT_EQ(std::tuple(u.rows, u.cols, vt.rows, vt.cols), std::tuple(rows, rows, cols, cols));
    const Dense sigma(rows, cols, [&](Index i, Index j) { return i == j ? result.values[i] : 0; });
    EXPECT_TRUE(within_rounding(norm(a - u * sigma * vt), norm(a), rows + cols, GetParam()));
    expect_orthonormal(u, rows + cols, GetParam());
    expect_orthonormal(vt, rows + cols, GetParam());
    EXPECT_TRUE(result.report.check->passed());
  }
}

TEST_P(VectorsIn, RepeatedClusteredAndZeroValues) {
  for (int trial = 0; trial < 3; ++trial) {
    const Index n = draw(262, 280);
    std::vector<double> values = geometric(n, trial == 0 ? 1 : (trial == 1 ? 1 + 1e-5 : 1e20));
    std::fill(values.end() - draw(0, 60), values.end(), 0);
    expect_two_stage(with(n + draw(0, 9), n, values), draw(70, 150));
  }
}

TEST_P(VectorsIn, AnyPlanGivesAnSvd) {
  for (int trial = 0; trial < 6; ++trial) {
    const Index n = draw(30, 110);
    const Index m = trial % 2 == 0 ? n + draw(0, 20) : draw(2 * n, 6 * n);
    const Dense tall = with(m, n, geometric(n, 1e3));
    const Dense a = trial < 4 ? tall : adjoint(tall);
    const Index tile = draw(15, 60);
    const Matrix input = upload(a, GetParam(), tile);
    const Matrix u = upload(Dense(a.rows, n), GetParam(), tile);
    const Matrix vt = upload(Dense(n, a.cols), GetParam(), tile);
    std::vector<long double> values;
    inside([&] {
      io::with_arithmetic_type(GetParam(), [&]<class T>(T) {
        const auto tiles = [](const Matrix& x) { return std::get<core::Matrix<T>>(detail::Internals::of(x).tiles); };
        core::SvdPlan plan({a.rows, a.cols}, tile, sizeof(T), core::vector_kind<T>());
        core::ChasePlan& chase = plan.chase;
        if (!has_gpu()) plan.band.panel = chase.width = draw(2, 12);
        plan.strips.reset();
        if (trial % 4 > 1 || trial == 4) {
          plan.strips.emplace(plan.band.shape, false, chase.width, tile, sizeof(T));
          plan.strips->delay = chase.width * draw(1, 3);
        }
        plan.band.block = chase.width * draw(1, 4);
        if (plan.qr) {
          plan.qr->group = 2 * core::ceil_div(n, tile);
          plan.qr->sweeps.panel = plan.band.panel;
          plan.qr->sweeps.block = plan.band.block;
        }
        chase.sweeps_per_task = draw(3, 6);
        chase.chunk_columns = chase.sweeps_per_task * chase.width + draw(0, 9);
        chase.bundle_sweeps = chase.width * draw(1, 4);
        plan.vectors.emplace(chase);
        plan.vectors->leaf_size = draw(3, 30);
        plan.vectors->panel_width = draw(10, 50);
        plan.vectors->panels_at_once = draw(1, 3);
        plan.stream_vectors(trial % 3 == 0);
        values = core::singular_vectors(tiles(input), norm(a), plan, {tiles(u), tiles(vt)});
        core::job().wait();
      });
    });
    expect_svd(a, Dense(u), {values.begin(), values.end()}, Dense(vt), GetParam());
  }
}

TEST(BidiagonalSvd, HardBidiagonalsWithTinyLeaves) {
  std::mt19937 random(3);
  std::normal_distribution<double> normal;
  for (int trial = 0; trial < 70; ++trial) {
    const Index n = 3 + static_cast<Index>(random() % 120);
    core::HostMatrix<double> b({n, 2});
    for_each_entry(core::Cpu{}, b.shape(), [&](Index i, Index above) {
      const auto k = static_cast<double>(i);
      const double kinds[] = {
          normal(random),
          1,
          above > 0 ? 1e-9 : 1,
          above > 0 ? (i % 21 == 20 ? 1e-12 : 1) : std::abs(std::fmod(k, 21) - 10),  // glued Wilkinson
          std::pow(10, -k / 3) * normal(random),
          std::pow(10, 12 * normal(random)),
          static_cast<double>(random() % 3) - 1};
      b(i, above) = kinds[trial % 7];
    });
    SCOPED_TRACE(trial);
    inside([&] {
      const core::BidiagonalSvd<double> result(b, 3 + trial % 5);
      const auto vectors = [&](core::Side side) {
        const core::Tile<double> panel({n + 1, n}, 0);
        result.write_vectors(side, 0, panel, {panel.shape(), 0});
        const core::HostMatrix<double> x = core::download(panel);
        return Dense(n, n, [&](Index i, Index j) { return x(i, j); });
      };
      const Dense a(n, n, [&](Index i, Index j) { return j == i || j == i + 1 ? b(i, j - i) : 0; });
      expect_svd(a, vectors(core::Side::left), result.values(), adjoint(vectors(core::Side::right)), Precision::f64);
    });
  }
}

TEST_P(VectorsIn, TheGramRouteReproducesItsMatrix) {
  for (const auto& [rows, cols] : {std::pair<Index, Index>{0, 3}, {1, 1}, {60, 60}, {400, 23}, {23, 90}, {150, 131}}) {
    const Index n = std::min(rows, cols);
    for (const double condition : {3.0, 1e12}) {
      const Dense a = with(rows, cols, geometric(n, condition));
      const Svd result = svd(upload(a, GetParam(), 32), {.method = SvdMethod::gram, .vectors = true}, {.check = true});
      const Dense u(*result.u);
      const Dense vt(*result.vt);
      EXPECT_TRUE(within_rounding(norm(a - scaled_columns(u, result.values) * vt), norm(a), rows + cols, GetParam()));
      EXPECT_TRUE(result.report.check->passed()) << result.report.check->ratio;
      const bool warns =
          std::ranges::any_of(result.report.warnings, [](auto& text) { return text.find("Gram") < text.size(); });
      EXPECT_EQ(warns, condition > 3 && n > 1);
      if (!warns) expect_svd(a, u, result.values, vt, GetParam());
    }
  }
}

TEST_P(VectorsIn, TheTopTripletsLieWithinTheirResiduals) {
  for (int trial = 0; trial < 8; ++trial) {
    const Index rows = draw(1, 330);
    const Index cols = trial < 2 ? draw(1, 40) : draw(140, 330);
    const Index n = std::min(rows, cols);
    const Index rank = draw(1, std::min<Index>(n, 30));
    std::vector<double> values = geometric(n, trial % 4 == 0 ? 1.5 : (trial % 4 == 1 ? 1 : 1e9));
    if (trial % 4 == 3) std::fill(values.begin() + rank / 2, values.end(), 0);
    const Dense a = with(rows, cols, values);
    const double tolerance = std::sqrt(epsilon(GetParam()));
    const Svd top = svd(upload(a, GetParam(), draw(50, 200)), {.rank = rank, .vectors = true, .tolerance = tolerance},
                        {.check = true});
    SCOPED_TRACE(testing::Message() << rows << "x" << cols << ", rank " << rank << ", " << top.passes << " passes");
    EXPECT_TRUE(top.converged && top.report.check->passed()) << top.report.check->ratio;
    const Dense u(*top.u);
    const Dense v = adjoint(Dense(*top.vt));
    const double rounding = 200 * epsilon(GetParam());
    double total = 0;
    for (Index k = 0; k < rank; ++k) {
      EXPECT_NEAR(top.values[k], values[k], top.residuals[k] + rounding);
      total = std::hypot(total, top.residuals[k] + rounding);
    }
    EXPECT_LE(
        std::max(norm(a * v - scaled_columns(u, top.values)), norm(adjoint(a) * u - scaled_columns(v, top.values))),
        total);
    for (const Dense& q : {u, v}) expect_orthonormal(q, rows + cols, GetParam());
  }
}

TEST_P(VectorsIn, EveryMethodCentresAlike) {
  const Dense noise = with(210, 150, geometric(150, 1e4));
  const Dense a(210, 150, [&](Index i, Index j) { return noise(i, j) + 0.01 * static_cast<double>(j); });
  const Dense means = Dense(1, 210, [](Index, Index) { return 1.0 / 210; }) * a;
  const Dense centred(210, 150, [&](Index i, Index j) { return a(i, j) - means(0, j); });
  const std::vector<double> values = svd(upload(centred, GetParam())).values;
  for (const SvdMethod method : {SvdMethod::two_stage, SvdMethod::gram, SvdMethod::randomized}) {
    const Svd pca = svd(upload(a, GetParam(), 64), {method, 4, true, true}, {.check = true});
    EXPECT_TRUE(pca.report.check->passed()) << pca.report.check->ratio;
    EXPECT_EQ(pca.vt->rows(), 4);
    EXPECT_NEAR(std::abs(pca.centring->means[77] - means(0, 77)), 0, 1e-6);
    EXPECT_NEAR(pca.centring->explained_variance[3] * 209, values[3] * values[3], 1e-3);
    EXPECT_NEAR(pca.centring->explained_variance_ratio[3], std::pow(values[3] / norm(centred), 2), 1e-4);
  }
}

TEST(SvdVectors, AtExtremeScalesAndIn16Bits) {
  std::mt19937 random(1);
  const std::pair<Precision, int> cases[] = {{Precision::f64, 900}, {Precision::f64, -900}, {Precision::f32, 100},
                                             {Precision::f32, -90}, {Precision::f16, 16},   {Precision::bf16, 100}};
  for (const auto& [precision, exponent] : cases) {
    std::vector<double> values = geometric(140, 1e3);
    for (double& value : values) value = std::ldexp(value, exponent);
    const Dense a = with_values(160, 140, values, false, precision, random);
    for (const SvdMethod method : {SvdMethod::two_stage, SvdMethod::gram, SvdMethod::randomized}) {
      const Svd top = svd(upload(a, precision, 100), {method, 3, true}, {.check = true});
      EXPECT_TRUE(top.report.check->passed()) << exponent << " " << top.report.method;
      EXPECT_NEAR(top.values[2] / values[2], 1, 1e-2);
      EXPECT_EQ(top.u->precision(), precision == Precision::f64 ? precision : Precision::f32);
    }
  }
}

TEST(SvdVectors, ALargeRankTakesTheTiledSvdOfItsProjection) {
  const Svd top = svd(Matrix::load(shared_runtime(), "gen:spectrum:700x650:cond=100"), {.rank = 300}, {.check = true});
  EXPECT_TRUE(top.report.check->passed());
  EXPECT_NEAR(top.values[299], geometric(650, 100)[299], 1e-13);
}

TEST(SvdVectors, ABadRankIsRefusedWithBothNumbers) {
  EXPECT_TRUE(fails(Error::Kind::input, "between 1 and 5 for the matrix, which is 9x5, and is 6",
                    [] { svd(upload(Dense(9, 5), Precision::f64), {.rank = 6}); }));
}

TEST(SvdVectors, StreamsFromScratch) {
  const WithRuntime own(
      {.cpus = 2, .gpus = 0, .host_memory = 36 << 20, .scratch = std::filesystem::temp_directory_path()});
  const Svd result =
      svd(Matrix::load(shared_runtime(), "gen:normal:1100x1000", {.tile = 192}), {.vectors = true}, {.check = true});
  EXPECT_TRUE(result.report.check->passed());
}

TEST_P(VectorsIn, StreamsThroughLessThanItsSizeOnTheGpu) {
  SKIP_WITHOUT_GPU();
  const Index bytes = io::with_type(GetParam(), [](auto entry) { return Index{3300} * 3000 * Index{sizeof entry}; });
  const WithRuntime own({.cpus = 0, .gpus = 1, .gpu_memory = bytes / 4 * 3});
  for (const SvdOptions& wanted : {SvdOptions{.vectors = true}, {.rank = 8, .vectors = true}}) {
    const Svd result =
        svd(Matrix::load(shared_runtime(), "gen:spectrum:3300x3000:cond=1e30", {GetParam()}), wanted, {.check = true});
    EXPECT_TRUE(result.report.check->passed()) << result.report.check->ratio;
    EXPECT_LE(result.report.gpu_peak_bytes, bytes / 4 * 3);
  }
}

}  // namespace
}  // namespace starla::test
