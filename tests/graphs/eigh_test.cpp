#include "graphs/eigh/eigh.hpp"
#include "codelets/band/chase.hpp"

#include "drivers/api/internals.hpp"
#include "graphs/dense/eigh_check.hpp"
#include "graphs/eigh/schur_form.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/runtime.hpp"

namespace starla::test {
namespace {

Dense times_values(const Dense& x, const std::vector<double>& values) {
  return {x.rows, x.cols, [&](Index i, Index j) { return x(i, j) * values[j]; }};
}

void expect_pairs(const Dense& a, const std::vector<double>& values, const Dense& x, Precision precision) {
  ASSERT_EQ(x.cols, std::ssize(values));
  EXPECT_TRUE(std::ranges::is_sorted(values));
  EXPECT_TRUE(within_rounding(norm(a * x - times_values(x, values)), norm(a), a.rows, precision));
  EXPECT_TRUE(within_rounding(norm(identity(x.cols) - adjoint(x) * x), 1, a.rows, precision));
}

class EighIn : public testing::TestWithParam<Precision> {
 protected:
  Index draw(Index least, Index most) { return std::uniform_int_distribution<Index>(least, most)(random); }
  Dense with(const std::vector<double>& values) {
    return with_values(std::ssize(values), std::ssize(values), values, true, GetParam(), random);
  }
  Dense indefinite(Index n) {
    std::vector<double> values = geometric(n, 100);
    for (Index k = 0; k < n; k += 3) values[k] *= -1;
    return with(values);
  }
  static Eigh expect_solved(const Dense& a, std::optional<Index> tile, EighOptions wanted = {}) {
    SCOPED_TRACE(testing::Message() << "order " << a.rows << ", tile " << tile.value_or(0));
    const Eigh alone = eigh(upload(a, GetParam(), tile), wanted, {.check = true});
    wanted.vectors = true;
    Eigh result = eigh(upload(a, GetParam(), tile), wanted, {.check = true});
    expect_pairs(a, result.values, Dense(*result.vectors), GetParam());
    expect_pairs(a, alone.values, Dense(*result.vectors), GetParam());
    EXPECT_TRUE(alone.report.check->passed()) << alone.report.check->ratio;
    EXPECT_TRUE(result.report.check->passed()) << result.report.check->ratio;
    EXPECT_EQ(result.report.method.starts_with("two-stage"), tile.has_value());
    return result;
  }

  std::mt19937 random{7};
};
INSTANTIATE_TEST_SUITE_P(Graphs, EighIn,
                         testing::Values(Precision::f64, Precision::f32, Precision::c128, Precision::c64));

TEST_P(EighIn, EveryOrderAroundABand) {
  for (const Index n : {0, 1, 2, 3, 16, 17, 33, 64, 65, 66, 130}) {
    expect_solved(indefinite(n), 16);
    expect_solved(indefinite(n), {});
  }
}

TEST_P(EighIn, GradedClusteredAndDeficientSpectraAtAnyScale) {
  for (int trial = 0; trial < 6; ++trial) {
    const Index n = trial < 3 ? draw(262, 290) : draw(20, 140);
    std::vector<double> values = geometric(n, trial % 3 == 0 ? 1e30 : (trial % 3 == 1 ? 1 + 1e-9 : 10));
    if (trial % 3 == 2) std::fill(values.begin() + draw(1, 9), values.end(), 0);
    const int range = epsilon(GetParam()) > 1e-10 ? 110 : 480;
    for (double& value : values) value = std::ldexp(trial % 2 == 0 ? value : -value, (trial / 2 - 1) * range);
    expect_solved(with(values), draw(20, 140));
  }
}

TEST_P(EighIn, GluedGradedConstantAndZeroMatrices) {
  constexpr Index n = 13 * 21;
  const auto glued = [](Index i, Index j) -> double {
    if (i == j) return static_cast<double>(std::abs(i % 21 - 10));
    return std::abs(i - j) > 1 ? 0 : (std::max(i, j) % 21 == 0 ? 1e-12 : 1);
  };
  expect_solved({n, n, glued}, 100);
  const Dense a = indefinite(90);
  expect_solved({90, 90, [&](Index i, Index j) { return a(i, j) * std::ldexp(1, static_cast<int>(-(i + j))); }}, 40);
  expect_solved({90, 90, [](Index, Index) { return -3; }}, 40);
  EXPECT_EQ(expect_solved(Dense(n, n), 100).values, std::vector<double>(n));
}

TEST_P(EighIn, Subsets) {
  const Dense a = indefinite(100);
  for (const std::optional<Index> tile : {std::optional<Index>(30), {}}) {
    const std::vector<double> all = expect_solved(a, tile).values;
    const std::vector<double> some(all.begin() + 20, all.begin() + 71);
    EXPECT_EQ(expect_solved(a, tile, {.subset_by_index = {{20, 70}}}).values, some);
    EXPECT_EQ(expect_solved(a, tile, {.subset_by_value = {{(all[19] + all[20]) / 2, (all[70] + all[71]) / 2}}}).values,
              some);
    EXPECT_TRUE(expect_solved(a, tile, {.subset_by_value = {{2, INFINITY}}}).values.empty());
    const Dense steps(70, 70, [](Index i, Index j) { return i == j ? static_cast<double>(30 - i) : 0; });
    EXPECT_EQ(expect_solved(steps, tile, {.subset_by_value = {{-2, 1}}}).values, (std::vector<double>{-1, 0, 1}));
  }
}

TEST_P(EighIn, GeneralisedProblems) {
  for (int trial = 0; trial < 4; ++trial) {
    const Index n = draw(1, 120);
    const Dense a = indefinite(n);
    std::vector<double> weights = geometric(n, 50);
    for (double& weight : weights) weight = std::ldexp(weight, trial % 3 * 20 - 20);
    const Dense b = with(weights);
    const std::optional<Index> tile = trial > 0 ? std::optional(draw(10, 50)) : std::nullopt;
    const EighOptions wanted{true, std::pair(draw(0, n / 2), n - 1)};
    const Eigh result = eigh(upload(a, GetParam(), tile), upload(b, GetParam()), wanted, {.check = true});
    const Dense x(*result.vectors);
    EXPECT_TRUE(
        within_rounding(norm(a * x - times_values(b * x, result.values)), 50 * norm(a) * norm(x), n, GetParam()));
    EXPECT_TRUE(within_rounding(norm(identity(x.cols) - adjoint(x) * b * x), 50, n, GetParam()));
    EXPECT_TRUE(result.report.check->passed()) << result.report.check->ratio;
    EXPECT_TRUE(eigh(upload(a, GetParam(), tile), upload(b, GetParam()), {}, {.check = true}).report.check->passed());
  }
}

TEST_P(EighIn, BadInputIsRefusedWithThePlace) {
  const auto matrix = [](const Dense& a) { return upload(a, GetParam(), 16); };
  Dense a = identity(40);
  a(30, 2) = 0.5;
  EXPECT_TRUE(fails(Error::Kind::input, "row 31, column 3", [&] { eigh(matrix(a)); }));
  EXPECT_TRUE(fails(Error::Kind::input, "row 31, column 3", [&] { eigh(matrix(identity(40)), matrix(a)); }));
  a(2, 30) = NAN;
  EXPECT_TRUE(fails(Error::Kind::input, "row 3, column 31 is NaN", [&] { eigh(matrix(a)); }));
  a = identity(40);
  a(20, 20) = -1;
  EXPECT_TRUE(fails(Error::Kind::numerical, "pivot 21", [&] { eigh(matrix(identity(40)), matrix(a)); }));
  EXPECT_TRUE(fails(Error::Kind::input, "same number of rows", [&] { eigh(matrix(a), matrix(identity(3))); }));
  EXPECT_TRUE(fails(Error::Kind::input, "not square", [&] { eigh(matrix(Dense(3, 4))); }));
  EXPECT_TRUE(fails(Error::Kind::input, "0:40 is out of range", [&] {
    eigh(matrix(a), {.subset_by_index = {{0, 40}}});
  }));
  EXPECT_TRUE(fails(Error::Kind::input, "interval 2:1", [&] { eigh(matrix(a), {.subset_by_value = {{2, 1}}}); }));
}

TEST_P(EighIn, AnyPlanGivesEigenpairs) {
  for (int trial = 0; trial < 6; ++trial) {
    const bool in_diamonds = trial < 2;
    const Index n = in_diamonds ? draw(140, 210) : draw(30, 110);
    const Index tile = draw(15, 60);
    const Index first = draw(0, n / 2);
    const Dense a = indefinite(n);
    const Matrix input = upload(a, GetParam(), tile);
    const Matrix x = upload(Dense(n, n - first), GetParam(), tile);
    std::vector<long double> values;
    inside([&] {
      io::with_arithmetic_type(GetParam(), [&]<class T>(T) {
        const auto tiles = [](const Matrix& m) { return std::get<core::Matrix<T>>(detail::Internals::of(m).tiles); };
        core::EighPlan plan(n, tile, sizeof(T), core::vector_kind<T>(), false);
        core::ChasePlan& chase = plan.chase;
        if (!has_gpu()) chase.width = in_diamonds ? core::Chase<T>::gpu_width : draw(2, 12);
        chase.way_back = trial % 2 == 0 ? core::WayBack::in_blocks : core::WayBack::as_recorded;
        if (in_diamonds) chase.way_back = core::WayBack::in_diamonds;
        plan.strips.panel = plan.reflectors.panel = chase.width;
        for (Index* size : {&plan.strips.delay, &plan.strips.strip_width, &plan.reflectors.block, &chase.bundle_sweeps})
          *size = chase.width * draw(1, in_diamonds ? 2 : 4);
        chase.sweeps_per_task = draw(2, 6);
        chase.chunk_columns = chase.sweeps_per_task * chase.width + draw(0, 9);
        plan.bisection.values_per_task = draw(10, 50);
        plan.vectors.emplace(chase);
        plan.vectors->leaf_size = draw(3, 30);
        plan.vectors->panel_width = draw(10, 90);
        plan.vectors->panels_at_once = draw(1, 3);
        plan.vectors->shared_scratch = trial % 2 == 0 ? draw(5, 40) : 0;
        plan.stream_vectors(trial % 3 == 0);
        plan.has_whole_stedc = trial % 3 == 1;
        core::HermitianEigensystem<T> system(tiles(input), norm(a), plan);
        values = system.values();
        system.write_vectors(first, tiles(x));
        core::job().wait();
      });
    });
    expect_pairs(a, {values.begin() + first, values.end()}, Dense(x), GetParam());
  }
}

TEST(Eigh, TheEndsOfTheRange) {
  for (const std::optional<Index> tile : {std::optional<Index>(2), {}}) {
    const auto filled = [&](double entry) {
      return upload({4, 4, [=](Index, Index) { return entry; }}, Precision::f64, tile);
    };
    EXPECT_EQ(eigh(filled(-0x1p-1074)).values[0], -0x1p-1072);
    EXPECT_NEAR(eigh(filled(1e307), {.vectors = true}).values[3], 4e307, 1e293);
    EXPECT_TRUE(fails(Error::Kind::numerical, "overflows", [&] { eigh(filled(1e308)); }));
  }
}

TEST(Eigh, TheChecksCatchWrongAnswers) {
  inside([] {
    const core::Matrix<double> a({200, 200}, 64);
    core::shift(a, 1);
    std::vector<long double> values(200, 1);
    const core::EigenvaluesCheck<double> of_values(a, std::sqrt(200), 0);
    const core::EigenpairsCheck<double> of_pairs(a, core::symmetry_norms_of(a), a, std::sqrt(200), 0);
    EXPECT_LT(std::max({of_values.of(values), of_pairs.residual(values, a), of_pairs.orthogonality(a, a)}), 1);
    values[0] = -1;
    EXPECT_GT(of_values.of(values), 30);
    values[0] = 1 + 1e-9;
    EXPECT_GT(std::min(of_values.of(values), of_pairs.residual(values, a)), 30);
    const core::Matrix<double> x({200, 200}, 64);
    core::shift(x, 1 + 1e-10);
    EXPECT_GT(std::min(of_pairs.orthogonality(x, a), of_pairs.orthogonality(x, {})), 30);
  });
}

TEST(Eigh, TheCheckSeesASmallValueBesideALargeOne) {
  inside([] {
    const auto diagonal = [](const core::Scales& entries) {
      core::Matrix<double> a({2, 2}, 2);
      core::shift(a, 1);
      core::scale(core::Side::left, entries, a, a);
      return a;
    };
    const core::Matrix<double> identity = diagonal({1, 1});
    const core::Matrix<double> penalty = diagonal({1, 1e20});
    const core::EigenpairsCheck<double> graded(penalty, core::symmetry_norms_of(penalty), {}, 0, 0);
    EXPECT_LT(graded.residual({1, 1e20}, identity), 1);
    EXPECT_GT(graded.residual({1.001, 1e20}, identity), 30);
    const core::EigenpairsCheck<double> light(identity, core::symmetry_norms_of(identity), diagonal({1, 1e-16}), 1, 0);
    EXPECT_LT(light.residual({1, 1e16}, diagonal({1, 1e8})), 1);
    EXPECT_GT(light.residual({1.001, 1e16}, diagonal({1, 1e8})), 30);
    EXPECT_GT(light.orthogonality(diagonal({1 + 1e-10, 1e8}), diagonal({1, 1e-8})), 30);
  });
}

TEST(Eigh, LargeProjectedProblemsRunInTasks) {
  std::mt19937 random(2);
  const Dense general = random_dense(270, 270, Precision::f64, random);
  for (const bool hermitian : {false, true}) {
    const Dense a = hermitian ? adjoint(general) * general : general;
    core::HostMatrix<double> h({a.rows, a.cols});
    for_each_entry(core::Cpu{}, h.shape(), [&](Index i, Index j) { h(i, j) = a(i, j).real(); });
    inside([&] {
      const Index before = core::job().counters().submitted_tasks;
      const core::Schur<double> schur = core::schur_form(h, hermitian);
      const core::HostMatrix<double> error = h - schur.z * schur.t * schur.z.adjoint();
      EXPECT_TRUE(within_rounding(norm({a.rows, a.cols, error}), norm(a), a.rows, Precision::f64));
      if (shared_runtime().rank() == 0) {
        EXPECT_GT(core::job().counters().submitted_tasks, before);
      }
    });
  }
}

TEST_P(EighIn, StreamsThroughHalfOfItsSizeOnTheGpu) {
  SKIP_WITHOUT_GPU();
  constexpr Index n = 8300;
  const Index bytes = io::with_type(GetParam(), [](auto entry) { return n * n * Index{sizeof entry}; });
  const WithRuntime own({.cpus = 2, .gpus = 1, .gpu_memory = bytes / 2});
  const Eigh result = eigh(Matrix::load(shared_runtime(), "gen:minij:8300", {.precision = GetParam()}),
                           {.vectors = true}, {.check = true});
  for (Index k = 0; k < n; ++k) {
    const double angle = static_cast<double>(2 * (n - k) - 1) * M_PI / (4 * n + 2);
    ASSERT_NEAR(result.values[k], 0.25 / std::pow(std::sin(angle), 2),
                100 * epsilon(GetParam()) * result.values.back());
  }
  EXPECT_TRUE(result.report.check->passed()) << result.report.check->ratio;
  EXPECT_LE(result.report.gpu_peak_bytes, bytes / 2);
}

}  // namespace
}  // namespace starla::test
