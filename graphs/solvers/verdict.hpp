// What the caller must know of a solution or a determinant of an operator.
#pragma once

#include <fmt/format.h>

#include "graphs/base/failing_ratio.hpp"
#include "graphs/factors/choice.hpp"
#include "graphs/factors/refinement.hpp"
#include "graphs/solvers/refine.hpp"

namespace starla::core {

/// Adds a failure or a warning to the solver's log, if a solution with this accuracy deserves one.
template <class T> void note_accuracy(const Operator<T>& a, const RefinedSolver<T>& solver, const Accuracy& accuracy) {
  const Request& request = solver.request();
  SolveLog& log = *request.log;
  if (!log.failure.empty()) return;
  const double ratio = solver.check_ratio(accuracy);
  if (a.is_square() && request.tolerance > 0 && !(accuracy.residual <= request.tolerance)) {
    log.failure =
        fmt::format("the relative residual is {:.3g}, which is more than the tolerance allows", accuracy.residual);
  } else if (!(ratio / std::sqrt(a.rows() + 1) < failing_ratio)) {
    log.failure = unstable_solution(accuracy);
  } else if (!(ratio < failing_ratio)) {
    request.warn(unstable_solution(accuracy));  // the operator's own products may be no more accurate
  } else if (a.is_square() && log.is_iterative && request.tolerance == 0 &&
             accuracy.residual > std::pow(epsilon<T>, 0.25)) {
    // An iteration has no estimate of the condition number.
    request.warn(
        fmt::format("the matrix is ill-conditioned: rounding leaves a relative residual of {:.1e}", accuracy.residual));
  }
}

/// Throws unless the determinant is finite, and warns if it is an estimate that was not asked for.
inline void note_determinant(const Request& request, const LogDeterminant& found) {
  if (!std::isfinite(found.value)) throw NumericalError("the log-determinant is not finite");
  if (found.standard_error > 0 && request.tolerance == 0)
    request.warn(unasked_estimate("log-determinant", found.standard_error));
}

/// Checks an estimate by its standard error, and an exact determinant by a solve with the factor that gave it.
template <class T>
double determinant_ratio(const Operator<T>& a, RefinedSolver<T>& solver, const LogDeterminant& found) {
  if (found.standard_error > 0)
    return 2 * found.standard_error / (solver.request().estimate_tolerance * std::max(std::abs(found.value), 1.0));
  const Vectors<T> b({a.rows(), 1}, block_rows_for(a, 1));
  fill_random(b, ~solver.request().seed);
  return solver.check_ratio(solver.solve(Op::none, b, b.another()));
}

}  // namespace starla::core
