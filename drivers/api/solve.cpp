// Solves and determinants of operators.
#include "starla/solve.hpp"

#include "drivers/api/enums.hpp"
#include "drivers/api/general_driver.hpp"
#include "drivers/api/operator_internals.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/column_strips.hpp"
#include "graphs/solvers/kept_factors.hpp"
#include "graphs/solvers/verdict.hpp"

namespace starla {
namespace {

using namespace detail;

template <class T>
core::Request request_for(Driver& driver, core::Solver solver, std::optional<core::Index> max_iterations) {
  require(max_iterations.value_or(1) >= 1, "the number of iterations must be positive");
  if (driver.options().isolated) core::forget_factors();
  const bool is_named_iteration =
      solver == core::Solver::cg || solver == core::Solver::gmres || solver == core::Solver::slq;
  return {.solver = solver,
          .tolerance = is_named_iteration ? core::default_tolerance<T> : 0,
          .max_iterations = max_iterations,
          .seed = driver.options().seed};
}

template <class T> core::OperatorPtr<T> with_jitter(Driver& driver, const Operator& a, double jitter) {
  note_jitter(jitter, a.precision(), driver.report().warnings);
  if (jitter == 0) return core_of<T>(a);
  require_square(a);
  return core::sum<T>({core_of<T>(a), core::scalar_operator<T>(a.rows(), jitter)});
}

template <class T> Solution solve_as(Driver& driver, const Operator& given, const Matrix& b, const SolveOptions& how) {
  core::Request request = request_for<T>(driver, in_core(how.method), how.max_iterations);
  const core::OperatorPtr<T> a = with_jitter<T>(driver, given, how.jitter);
  request.tolerance = tolerance_for(how.tolerance, request.tolerance);
  read_operand(given, a->rows(), b, "B");
  const core::ColumnStrips strips = core::strips_for_solve(*a, b.cols());
  Matrix x = driver.zeros({a->cols(), b.cols()});

  core::Accuracy worst;
  std::optional<core::RefinedSolver<T>> solver;
  driver.input(*a).input(tiles_of<T>(b)).result(tiles_of<T>(x), {"solution"}).run(0, [&] {
    solver.emplace(a, request, driver.options().check, true);
    strips.map(tiles_of<T>(b), tiles_of<T>(x),
               [&](const auto& from, const auto& to) { worst |= solver->solve(core::Op::none, from, to); });
  });
  core::note_accuracy(*a, *solver, worst);
  const core::SolveLog& log = *request.log;
  report_log(driver, log);
  Report report = driver.finish([&] { return solver->check_ratio(worst); });
  return {std::move(x), worst.residual, log.failure.empty(), log.iterations, std::move(report), worst.backward_error};
}

template <class T>
LogDeterminant logdet_as(Driver& driver, const Operator& given, const LogdetOptions& how, bool allows_singular) {
  core::Request request = request_for<T>(driver, in_core(how.method), how.max_iterations);
  const core::OperatorPtr<T> a = with_jitter<T>(driver, given, how.jitter);
  request.estimate_tolerance = tolerance_for(how.tolerance, request.estimate_tolerance);
  request.wants_determinant = true;
  if (how.tolerance || how.max_iterations) request.tolerance = core::default_tolerance<T>;

  std::optional<core::RefinedSolver<T>> solver;
  core::LogDeterminant found;
  std::optional<core::Singular> singular;
  driver.input(*a).run(0, [&] {
    try {
      found = solver.emplace(a, request, driver.options().check).factor().logdet();
    } catch (const core::Singular& evidence) {
      if (!allows_singular) throw;
      singular = evidence;
    }
  });
  if (!singular) core::note_determinant(request, found);
  report_log(driver, *request.log);
  if (singular) return zero_determinant(*singular, driver.finish());
  const bool converged = request.log->failure.empty();
  Report report = driver.finish([&] { return core::determinant_ratio(*a, *solver, found); });
  const bool is_real = a->is_hermitian() || !core::is_complex<T>;
  std::optional<core::Number> sign;
  if (found.sign != 0.0) sign = is_real ? std::copysign(1.0, found.sign.real()) : found.sign;
  return {found.value, sign, found.standard_error, converged, std::move(report), is_real};
}

LogDeterminant operator_logdet(const Operator& a, const LogdetOptions& how, const Options& options,
                               bool allows_singular) {
  require_square(a);
  return drive(a, Operands(a), options, [&]<class T>(Driver& driver, const core::OperatorPtr<T>&) {
    return logdet_as<T>(driver, a, how, allows_singular);
  });
}

}  // namespace

Solution solve(const Operator& a, const Matrix& b, const SolveOptions& solve, const Options& options) {
  require(a.rows() >= a.cols(),
          "{} is {}x{}: with more columns than rows there is no single solution; lstsq gives that of least norm",
          name_of(a), a.rows(), a.cols());
  if (solve.method == SolveMethod::cholesky || solve.method == SolveMethod::lu || solve.method == SolveMethod::gmres)
    require_square(a);
  return drive(a, Operands(a, b), options,
               [&]<class T>(Driver& driver, const core::OperatorPtr<T>&) { return solve_as<T>(driver, a, b, solve); });
}

LogDeterminant logdet(const Operator& a, const LogdetOptions& logdet, const Options& options) {
  return operator_logdet(a, logdet, options, false);
}

LogDeterminant slogdet(const Operator& a, const LogdetOptions& logdet, const Options& options) {
  return operator_logdet(a, logdet, options, true);
}

}  // namespace starla
