// Chooses the way to a solution, an inverse or a determinant of a matrix: Cholesky, then LU, and then an operator's,
// which also scales rows, refines, tells singular from nearly so, and falls back on QR.
#include "drivers/api/attempts.hpp"
#include "drivers/api/operator_internals.hpp"
#include "graphs/base/entrywise.hpp"
#include "starla/cholesky.hpp"

namespace starla {
namespace {

using detail::Destination;
using detail::Internals;
using detail::Presence;

/// cholesky() and then lu(), as far as the method allows, until one gives a result.
template <class How, class F, class G>
auto try_quick_ways(const Matrix& a, const How& how, F cholesky, G lu) -> decltype(lu()) {
  using Method = decltype(how.method);
  // A tolerance needs the residual of a matrix that is still there, and only an iteration counts steps.
  if (a.rows() != a.cols() || Internals::of(a).is_sparse() || how.tolerance || how.max_iterations) return std::nullopt;
  if (how.method == Method::automatic) {
    if (auto result = cholesky()) return result;
  }
  return (how.method == Method::automatic || how.method == Method::lu) && how.jitter == 0 ? lu() : std::nullopt;
}

Solution solve_matrix(Matrix a, const Matrix& b, const ArrayView* into, const SolveOptions& how,
                      const Options& options) {
  detail::require_right_side(a, b);
  const std::string name = Internals::of(a).name;
  return detail::call(Internals::of(a).runtime, Presence(a, b, into, options), [&] {
    const auto x = Destination::of(into, {a.cols(), b.cols()}, a.precision(), {&a, &b});
    std::optional<Solution> quick = try_quick_ways(
        a, how,
        [&] { return detail::naming(name, [&] { return detail::try_cholesky_solve(a, b, x, how.jitter, options); }); },
        [&] { return detail::try_lu_solve(a, b, x, options); });
    if (quick) return std::move(*quick);
    Solution solution = solve(Operator(std::move(a)), b, how, options);
    if (into != nullptr) solution.x.copy_to(*into);
    return solution;
  });
}

Matrix identity_like(const Matrix& a) {
  const auto& data = Internals::of(a);
  Matrix unit =
      Internals::zeros(data.runtime, {a.rows(), a.cols()}, {working_precision(a.precision()), data.given_tile});
  io::with_arithmetic_type(a.precision(), [&]<class T>(T) { core::shift(detail::tiles_of<T>(unit), 1); });
  return unit;
}

MatrixResult invert_matrix(Matrix a, const ArrayView* into, const Options& options, double jitter) {
  detail::require_square(a);
  const std::string name = Internals::of(a).name;
  return detail::call(Internals::of(a).runtime, Presence(a, into, options), [&]() -> MatrixResult {
    const auto x = Destination::of(into, {a.rows(), a.cols()}, a.precision(), {&a});
    if (Internals::of(a).is_sparse()) detail::tiles_of(a);  // its inverse is dense anyway
    const SolveOptions how{.jitter = jitter};
    std::optional<MatrixResult> quick = try_quick_ways(
        a, how,
        [&] { return detail::naming(name, [&] { return detail::try_cholesky_inverse(a, x, jitter, options); }); },
        [&] { return detail::try_lu_inverse(a, x, options); });
    if (quick) return std::move(*quick);
    const Matrix unit = identity_like(a);
    Solution solution = solve(Operator(std::move(a)), unit, how, options);
    if (!solution.converged) throw core::NumericalError(name + ": " + solution.report.warnings.back());
    if (into != nullptr) solution.x.copy_to(*into);
    return {std::move(solution.x), std::move(solution.report)};
  });
}

LogDeterminant matrix_logdet(Matrix a, const LogdetOptions& how, const Options& options, bool allows_singular) {
  detail::require_square(a);
  if (how.method == LogdetMethod::cholesky) {
    const Cholesky factor(std::move(a), options, how.jitter);
    return {factor.logdet(), 1.0, 0, true, factor.report()};
  }
  return detail::call(Internals::of(a).runtime, Presence(a, options), [&] {
    const auto cholesky = [&]() -> std::optional<LogDeterminant> {
      try {
        return detail::try_cholesky_logdet(a, how.jitter, options);
      } catch (const core::Singular& evidence) {
        if (!allows_singular) throw;
        return detail::zero_determinant(evidence, {.method = "cholesky"});
      }
    };
    std::optional<LogDeterminant> quick = try_quick_ways(
        a, how, [&] { return detail::naming(Internals::of(a).name, cholesky); },
        [&] { return detail::try_lu_logdet(a, options); });
    return quick ? std::move(*quick) : detail::operator_logdet(Operator(std::move(a)), how, options, allows_singular);
  });
}

}  // namespace

Solution solve(Matrix a, const Matrix& b, const SolveOptions& solve, const Options& options) {
  return solve_matrix(std::move(a), b, nullptr, solve, options);
}

Solution solve_into(Matrix a, const Matrix& b, const ArrayView& x, const SolveOptions& solve, const Options& options) {
  return solve_matrix(std::move(a), b, &x, solve, options);
}

MatrixResult inverse(Matrix a, const Options& options, double jitter) {
  return invert_matrix(std::move(a), nullptr, options, jitter);
}

Report inverse_into(Matrix a, const ArrayView& result, const Options& options, double jitter) {
  return invert_matrix(std::move(a), &result, options, jitter).report;
}

LogDeterminant logdet(Matrix a, const LogdetOptions& logdet, const Options& options) {
  return matrix_logdet(std::move(a), logdet, options, false);
}

LogDeterminant slogdet(Matrix a, const LogdetOptions& logdet, const Options& options) {
  return matrix_logdet(std::move(a), logdet, options, true);
}

}  // namespace starla
