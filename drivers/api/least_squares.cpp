#include "graphs/factors/least_squares.hpp"

#include "drivers/api/driver.hpp"
#include "graphs/dense/checks.hpp"
#include "graphs/solvers/least_squares_check.hpp"
#include "graphs/svd/plan.hpp"
#include "starla/inverse.hpp"
#include "starla/qr.hpp"
#include "starla/svd.hpp"

namespace starla {

using namespace detail;

static void require_rcond(std::optional<double> rcond) {
  if (rcond) require(*rcond >= 0 && std::isfinite(*rcond), "rcond must be finite and not negative, and is {}", *rcond);
}

template <class T>
static LstsqSolution lstsq_as(Driver& driver, const Matrix& left, const Matrix& right, const LstsqOptions& how) {
  const std::uint64_t seed = driver.options().seed;
  const Matrix original = working_copy(left);
  const core::Reread<T> reread = [&] { return read_finite<T>(working_copy(original), core::tall_qr_tiling); };
  const FiniteMatrix<T> a = driver.read<T>(left, core::tall_qr_tiling);
  const FiniteMatrix<T> b = driver.read<T>(right, core::product_tiling);
  const core::QrPlan plan(a.shape(), core::op_to_make_tall(a.shape()), a.tile_size(), sizeof(T), true);
  plan.require_room();
  LstsqSolution result{driver.zeros({a.cols(), b.cols()}, Internals::of(right).given_tile)};
  const core::Matrix<T>& x = tiles_of<T>(result.x);
  const auto check = driver.prepare_check<core::LeastSquaresCheck<T>>(a, a.norm, &b, b.norm);
  const auto row_check = driver.prepare_check<core::LeastSquaresRowCheck<T>>(b, a.tile_size());

  core::LeastSquaresOutcome outcome;
  driver.result(x, {"solution"}).run(plan.multiply_adds(), [&] {
    const core::LeastSquaresGoal goal{core::RankRule::of<T>(a.shape(), how.rcond), how.singular_values, seed};
    outcome = core::least_squares(a, reread, b, x, goal);
  });
  driver.method(fmt::format("{}{}", outcome.qr_method, outcome.used_svd ? "+svd" : ""));
  result.report = driver.finish([&] {
    const bool has_full_rank = outcome.rank == plan.shape.cols;
    const double ratio = check->of(x, driver.result_norm(), has_full_rank ? 0 : how.rcond.value_or(0));
    return has_full_rank ? std::max(ratio, row_check->of(reread(), x)) : ratio;
  });

  result.rank = outcome.rank;
  for (std::size_t k = 0; k < outcome.residuals.size(); ++k) {
    const double norm = result.residual_norms.emplace_back(static_cast<double>(outcome.residuals[k]));
    result.residual = std::max(result.residual, core::error_ratio(norm, static_cast<double>(outcome.right_sides[k])));
  }
  if (how.singular_values) result.singular_values = rounded_values(outcome.values, left.precision());
  return result;
}

LstsqSolution lstsq(Matrix a, Matrix b, const LstsqOptions& lstsq, const Options& options) {
  require_right_side(a, b);
  require_rcond(lstsq.rcond);
  return drive(Operands(a, b), options, [&]<class T>(Driver& driver, T) { return lstsq_as<T>(driver, a, b, lstsq); });
}

MatrixResult pinv(Matrix a, std::optional<double> rcond, const Options& options) {
  require_rcond(rcond);
  // A counts twice, since the graph works on a copy.
  return drive(Operands(a, a), options, [&]<class T>(Driver& driver, T) -> MatrixResult {
    const FiniteMatrix<T> tiles = driver.read<T>(a, core::svd_vectors_tiling);
    const core::Matrix<T> x({a.cols(), a.rows()}, tiles.tile_size());
    const auto check = driver.prepare_check<core::LeastSquaresCheck<T>>(tiles, tiles.norm, nullptr, 1);
    core::Index rank = 0;
    driver.result(x, {"pseudoinverse"}).method("svd").run(0, [&] { rank = core::pseudoinverse(tiles, x, rcond); });
    const double cutoff = rank < std::min(a.rows(), a.cols()) ? rcond.value_or(0) : 0;
    return {driver.adopt(x), driver.finish([&] { return check->of(x, driver.result_norm(), cutoff); })};
  });
}

Rank matrix_rank(Matrix a, std::optional<double> rcond, const Options& options) {
  require_rcond(rcond);
  return drive(Operands(a), options, [&]<class T>(Driver& driver, T) -> Rank {
    const FiniteMatrix<T> tiles = driver.read<T>(a, core::svd_tiling);
    core::Index rank = 0;
    driver.method("svd").run(0, [&] { rank = core::matrix_rank(tiles, rcond); });
    return {rank, driver.finish([&] { return svd(std::move(a), {}, options).report.check->ratio; })};
  });
}

}  // namespace starla
