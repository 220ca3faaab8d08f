#include "starla/triangular.hpp"

#include <fmt/format.h>

#include "drivers/api/job.hpp"
#include "graphs/base/diagonal.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/probes.hpp"
#include "graphs/blas/triangular.hpp"
#include "graphs/lu/lu.hpp"

namespace starla {
namespace {

using core::Triangle;
using detail::Internals;

/// A solve with some triangles of one matrix in turn, and perhaps with row interchanges.
struct Substitutions {
  const char* method;
  std::vector<Triangle> triangles;
  const std::vector<core::Index>* pivots = nullptr;
  core::Op op = core::Op::none;  ///< the interchanges come first, or for the adjoint are undone last

  template <class T> void solve(const core::Matrix<T>& a, const core::Matrix<T>& x, core::Math math) const {
    if (pivots != nullptr) return core::getrs(op, a, core::row_sources(*pivots, op), x, x, math);
    for (const Triangle triangle : triangles) core::trsm(core::Side::left, triangle, a, x, math);
  }
  template <class T> void undo(const core::Matrix<T>& a, const core::Matrix<T>& x) const {
    const auto interchange = [&](core::Op side) {
      if (pivots != nullptr && op == side) core::permute_rows(core::row_sources(*pivots, opposite(op)), x, x);
    };
    interchange(core::Op::adjoint);
    for (auto triangle = triangles.rbegin(); triangle != triangles.rend(); ++triangle)
      core::trmm(core::Side::left, *triangle, a, x);
    interchange(core::Op::none);
  }
};

template <class T> core::Matrix<T> copy_of(const core::Matrix<T>& a) {
  core::Matrix<T> twin(a.shape(), a.tile_size());
  core::copy(a, twin);
  return twin;
}

/// ‖B − (the product of the triangles)·X‖ over n·ε, ‖X‖ and bounds on the triangles' norms.
template <class T>
double substitution_ratio(const Substitutions& steps, const core::Matrix<T>& a, long double a_norm,
                          const core::Matrix<T>& b, const core::Matrix<T>& x) {
  const core::Matrix<T> product = copy_of(x);
  steps.undo(a, product);
  core::add({1, -1}, b, product);
  long double bound = core::growth<T>(a.rows()) * core::epsilon<T> * core::norms_of(x).squares.root();
  for (const Triangle triangle : steps.triangles) {
    // The size of U says nothing of L, whose diagonal is the least that it has.
    const bool is_l = steps.pivots != nullptr && triangle.diag == core::Diag::unit;
    bound *= (is_l ? 0 : a_norm) + (triangle.diag == core::Diag::unit ? std::sqrt(a.rows()) : 0);
  }
  const long double error = core::norms_of(product).squares.root();
  return error == 0 ? 0 : static_cast<double>(error / bound);
}

/// Only the `part` of A is kept.
MatrixResult substitute(const Matrix& a, core::Part part, Matrix b, const Substitutions& steps,
                        const Options& options) {
  detail::require_square(a);
  detail::require_right_side(a, b);
  const auto solve = [&]<class T>(T) {
    detail::widen_16_bits(a);
    const core::Matrix<T>& factors = detail::tiles_of<T>(a);
    if (part != core::Part::all) core::fill_triangle(factors, part);
    const long double norm = detail::validate(a).entries.squares.root();
    if (std::ranges::any_of(steps.triangles, [](Triangle triangle) { return triangle.diag == core::Diag::non_unit; })) {
      const core::Numbers diagonal = core::diagonal_of(factors);
      if (const auto zero = std::ranges::find(diagonal, 0.0); zero != diagonal.end())
        detail::naming(Internals::of(a).name, [&] { throw core::Singular::at_pivot(zero - diagonal.begin(), true); });
    }
    detail::prepare_operand(b, core::product_tiling);
    const core::Matrix<T>& x = detail::tiles_of<T>(b);
    const core::Matrix<T> given = options.check ? copy_of(x) : core::Matrix<T>();
    std::vector<std::string> warnings;
    const core::Math math = detail::math_for(options, b.precision(), warnings);
    const double multiply_adds =
        core::volume(a.rows(), a.rows(), b.cols()) * static_cast<double>(steps.triangles.size()) / 2;
    Report report = detail::Operands().input(factors).input(x).output(x).run(
        steps.method, options, core::arithmetic_cost<T>(multiply_adds).flops, [&] { steps.solve(factors, x, math); });
    detail::require_no_overflow(core::norms_of(x), "solution", b.precision());
    detail::append(report.warnings, warnings);
    if (options.check) report.check = Check{substitution_ratio(steps, factors, norm, given, x)};
    return report;
  };
  Report report = detail::call(Internals::of(a).runtime, detail::Presence(a, b, options),
                               [&] { return io::with_arithmetic_type(a.precision(), solve); });
  return {std::move(b), std::move(report)};
}

core::Uplo uplo_of(bool lower) { return lower ? core::Uplo::lower : core::Uplo::upper; }
core::Part part_of(bool lower) { return lower ? core::Part::lower : core::Part::upper; }
core::Op op_of(bool adjoint) { return adjoint ? core::Op::adjoint : core::Op::none; }

}  // namespace

MatrixResult solve_triangular(Matrix a, Matrix b, const TriangularOptions& triangle, const Options& options) {
  const Triangle only{uplo_of(triangle.lower), op_of(triangle.adjoint),
                      triangle.unit_diagonal ? core::Diag::unit : core::Diag::non_unit};
  return substitute(a, part_of(triangle.lower), std::move(b), {"triangular", {only}}, options);
}

MatrixResult solve_with_cholesky(Matrix factor, bool lower, Matrix b, const Options& options) {
  const Triangle l{uplo_of(lower), op_of(!lower)};
  return substitute(factor, part_of(lower), std::move(b), {"cholesky", {l, l.under(core::Op::adjoint)}}, options);
}

MatrixResult solve_with_lu(const Matrix& factors, const std::vector<std::int64_t>& pivots, Matrix b, bool adjoint,
                           const Options& options) {
  const core::Index order = factors.rows();
  if (std::ssize(pivots) != order)
    throw Error(Error::Kind::input, fmt::format("there are {} pivots for a matrix with {} rows", pivots.size(), order));
  for (std::size_t k = 0; k < pivots.size(); ++k) {
    if (pivots[k] < 0 || pivots[k] >= order)
      throw Error(Error::Kind::input,
                  fmt::format("pivots[{}] is {}, and the rows are 0 to {}", k, pivots[k], order - 1));
  }
  const auto [first, second] = core::lu_triangles(op_of(adjoint));
  return substitute(factors, core::Part::all, std::move(b), {"lu", {first, second}, &pivots, op_of(adjoint)}, options);
}

}  // namespace starla
