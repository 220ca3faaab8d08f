// Sends a matrix to the driver that serves it: Cholesky in place, a general factor, or the solvers of operators.
#include "drivers/api/attempts.hpp"
#include "drivers/api/operator_internals.hpp"
#include "starla/cholesky.hpp"

namespace starla {
namespace {

using namespace detail;

/// The dense method for these options. There is none where they ask for what only the solvers of operators offer.
template <class How> std::optional<core::DenseMethod> dense_method_for(const Matrix& a, const How& how) {
  using Method = decltype(how.method);
  // A tolerance needs the residual of a matrix that is still there, and only an iteration counts steps.
  if (a.rows() != a.cols() || Internals::of(a).is_sparse() || how.tolerance || how.max_iterations) return std::nullopt;
  if (how.method == Method::automatic) return core::DenseMethod::automatic;
  return how.method == Method::lu ? std::optional(core::DenseMethod::lu) : std::nullopt;
}

Solution solve_matrix(Matrix a, const Matrix& b, const ArrayView* into, const SolveOptions& how,
                      const Options& options) {
  require_right_side(a, b);
  return call(Operands(a, b, into, options), [&] {
    const Destination x(into, {a.cols(), b.cols()}, {&a, &b});
    const auto as_operator = [&] { return solve_as_operator(std::move(a), b, x, how, options); };
    const std::optional<core::DenseMethod> method = dense_method_for(a, how);
    if (!method) return as_operator();
    return core::choose_factor(
        *method, shape_of(a), [&] { return try_cholesky_solve(a, b, x, how.jitter, options); },
        [&] { return how.jitter == 0 ? general_solve(a, b, x, *method, options) : as_operator(); });
  });
}

MatrixResult invert_matrix(Matrix a, const ArrayView* into, const Options& options, double jitter) {
  require_square(a);
  const std::string name = name_of(a);
  return call(Operands(a, into, options), [&] {
    const Destination x(into, shape_of(a), {&a});
    if (Internals::of(a).is_sparse()) tiles_of(a);  // its inverse is dense anyway
    return core::choose_factor(
        core::DenseMethod::automatic, shape_of(a),
        [&] { return naming(name, [&] { return try_cholesky_inverse(a, x, jitter, options); }); },
        [&] { return general_inverse(a, x, jitter, options); });
  });
}

LogDeterminant matrix_logdet(Matrix a, const LogdetOptions& how, const Options& options, bool allows_singular) {
  require_square(a);
  if (how.method == LogdetMethod::cholesky) {
    const Cholesky factor(std::move(a), options, how.jitter);
    return {factor.logdet(), 1.0, 0, true, factor.report()};
  }
  return call(Operands(a, options), [&] {
    const auto as_operator = [&] { return operator_logdet(Operator(std::move(a)), how, options, allows_singular); };
    const auto cholesky = [&]() -> std::optional<LogDeterminant> {
      try {
        return try_cholesky_logdet(a, how.jitter, options);
      } catch (const core::Singular& evidence) {
        if (!allows_singular) throw;
        return zero_determinant(evidence, {.method = "cholesky"});
      }
    };
    const std::optional<core::DenseMethod> method = dense_method_for(a, how);
    if (!method) return as_operator();
    return core::choose_factor(
        *method, shape_of(a), [&] { return naming(name_of(a), cholesky); },
        [&] { return how.jitter == 0 ? general_logdet(a, *method, options, allows_singular) : as_operator(); });
  });
}

}  // namespace

Solution detail::solve_as_operator(Matrix a, const Matrix& b, const Destination& x, const SolveOptions& how,
                                   const Options& options) {
  Solution solution = solve(Operator(std::move(a)), b, how, options);
  x.write(tiles_of(solution.x));
  return solution;
}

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
