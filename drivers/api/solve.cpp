#include "starla/solve.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "drivers/api/attempts.hpp"
#include "drivers/api/enums.hpp"
#include "drivers/api/operator_internals.hpp"
#include "graphs/base/probes.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/solvers/factorise.hpp"
#include "graphs/solvers/kept_factors.hpp"
#include "graphs/solvers/refine.hpp"

namespace starla {
namespace {

using core::Index;

template <class T>
core::Request request_for(core::Solver solver, std::optional<Index> max_iterations, const Options& options) {
  if (max_iterations.value_or(1) < 1) throw std::invalid_argument("the number of iterations must be positive");
  if (options.isolated) core::forget_factors();
  core::Request request{.solver = solver,
                        .tolerance = core::default_tolerance<T>,
                        .max_iterations = max_iterations,
                        .seed = options.seed};
  request.math = detail::math_for(options, io::precision_for<T>, request.log->warnings);
  return request;
}

template <class T> core::OperatorPtr<T> with_jitter(const Operator& a, double jitter, const core::Request& request) {
  detail::note_jitter(jitter, a.precision(), request.log->warnings);
  if (jitter == 0) return detail::core_of<T>(a);
  detail::require_square(a);
  return core::sum<T>({detail::core_of<T>(a), core::scalar_operator<T>(a.rows(), jitter)});
}

/// Tells whether the run has converged.
template <class T> bool copy_log(const core::Operator<T>& a, const core::SolveLog& log, Report& report) {
  report.method = log.methods.empty() ? "none" : fmt::format("{}", fmt::join(log.methods, "+"));
  detail::append(report.warnings, log.warnings);
  a.list_warnings(report.warnings);
  if (!log.failure.empty()) report.warnings.push_back(log.failure);
  return log.failure.empty();
}

/// Against rounding errors, unless an iteration stopped before them.
template <class T>
double check_ratio(const core::Operator<T>& a, core::Accuracy accuracy, const core::Request& request) {
  std::vector<std::string> inner_iterations;
  a.list_warnings(inner_iterations);
  const double ratio = accuracy.backward_error / (core::growth<T>(a.rows()) * core::epsilon<T>);
  if (!request.log->is_iterative && inner_iterations.empty()) return ratio;
  return std::min(ratio, (a.is_square() ? accuracy.residual : accuracy.backward_error) / request.tolerance);
}

template <class T>
Solution solve_in(const Operator& a, const Matrix& b, const SolveOptions& how, const Options& options) {
  core::Request request = request_for<T>(detail::in_core(how.method), how.max_iterations, options);
  const core::OperatorPtr<T> typed = with_jitter<T>(a, how.jitter, request);
  request.tolerance = detail::tolerance_for(how.tolerance, request.tolerance);
  detail::require_operand(a, a.rows(), b, "B");
  const long double gain = core::typical_gain(*typed, options.seed);
  constexpr Index usual_width = 2048;  // short vectors go in wider strips
  const Index width = core::strip_width(
      *typed, std::min(b.cols(), std::max(usual_width, (Index{1} << 22) / std::max<Index>(a.rows(), 1))));
  const Index block_rows = core::block_rows_for(*typed, std::min(width, usual_width));
  Matrix x = detail::Internals::zeros(detail::Internals::of(a).runtime, {a.cols(), b.cols()}, {a.precision()});
  const core::Matrix<T>& input = detail::tiles_of<T>(b);
  const core::Matrix<T>& output = detail::tiles_of<T>(x);

  core::Accuracy worst;
  Report report = detail::operands_of(*typed).input(input).output(output).run("", options, 0, [&] {
    const core::Factor<T> factor = core::factorise(typed, request);
    for (const core::Range run : core::cuts(b.cols(), width, width)) {
      const core::Vectors<T> from({a.rows(), run.size()}, block_rows);
      const core::Vectors<T> to({a.cols(), run.size()}, block_rows);
      core::copy(input, from, run.begin);
      const core::Accuracy own = core::solve_and_refine(*typed, gain, factor, from, to, request);
      worst = {std::max(worst.residual, own.residual), std::max(worst.backward_error, own.backward_error)};
      core::copy(to, output, run.begin);
    }
  });
  detail::require_no_overflow(core::norms_of(output), "solution", a.precision());
  core::SolveLog& log = *request.log;
  const double ratio = check_ratio(*typed, worst, request);
  const bool goes_by_tolerance = typed->is_square() && (how.tolerance || log.is_iterative);
  if (log.failure.empty() && !(goes_by_tolerance ? worst.residual <= request.tolerance : ratio < 30)) {
    log.failure = fmt::format("the relative residual is {:.3g}, which is more than {} allows", worst.residual,
                              goes_by_tolerance ? "the tolerance" : "rounding");
  } else if (log.failure.empty() && typed->is_square() && worst.residual > request.tolerance) {
    request.warn(core::large_residual_warning(worst.residual));
  }
  if (options.check) report.check = Check{ratio};
  const bool converged = copy_log(*typed, log, report);
  return {std::move(x), worst.residual, converged, log.iterations, std::move(report)};
}

template <class T>
LogDeterminant logdet_in(const Operator& a, const LogdetOptions& how, const Options& options, bool allows_singular) {
  const auto solver = detail::in_core(how.method);
  core::Request request = request_for<T>(solver, how.max_iterations, options);
  const core::OperatorPtr<T> typed = with_jitter<T>(a, how.jitter, request);
  request.estimate_tolerance = detail::tolerance_for(how.tolerance, request.estimate_tolerance);
  request.wants_determinant = true;
  core::Factor<T> factor;
  core::LogDeterminant found;
  std::optional<core::Singular> singular;
  Report report = detail::operands_of(*typed).run("", options, 0, [&] {
    try {
      factor = core::factorise(typed, request);
      found = factor.logdet();
    } catch (const core::Singular& evidence) {
      if (!allows_singular) throw;
      singular = evidence;
    }
  });
  if (singular) {
    copy_log(*typed, *request.log, report);
    return detail::zero_determinant(*singular, std::move(report));
  }
  if (!std::isfinite(found.value)) throw core::NumericalError("the log-determinant is not finite");
  const bool converged = copy_log(*typed, *request.log, report);
  if (options.check && found.standard_error > 0) {
    report.check =
        Check{2 * found.standard_error / (request.estimate_tolerance * std::max(std::abs(found.value), 1.0))};
  } else if (options.check) {
    const core::Vectors<T> b({a.rows(), 1}, core::block_rows_for(*typed, 1));
    core::fill_random(b, ~options.seed);
    const core::Accuracy accuracy =
        core::solve_and_refine(*typed, core::typical_gain(*typed, options.seed), factor, b, b.another(), request);
    report.check = Check{check_ratio(*typed, accuracy, request)};
  }
  const bool is_real = typed->is_hermitian() || !core::is_complex<T>;
  const core::Number sign = is_real ? std::copysign(1.0, found.sign.real()) : found.sign;
  return {found.value,          found.sign == 0.0 ? std::nullopt : std::optional(sign),
          found.standard_error, converged,
          std::move(report),    is_real};
}

}  // namespace

Solution solve(const Operator& a, const Matrix& b, const SolveOptions& solve, const Options& options) {
  if (a.rows() < a.cols()) {
    throw Error(
        Error::Kind::input,
        fmt::format(
            "{} is {}x{}: with more columns than rows there is no single solution; lstsq gives that of least norm",
            detail::Internals::of(a).name, a.rows(), a.cols()));
  }
  if (solve.method == SolveMethod::cholesky || solve.method == SolveMethod::lu || solve.method == SolveMethod::gmres)
    detail::require_square(a);
  return detail::call(
      a, [&]<class T>(const core::Operator<T>&) { return solve_in<T>(a, b, solve, options); }, b);
}

LogDeterminant detail::zero_determinant(const core::Singular& evidence, Report report) {
  if (!evidence.is_exact) report.warnings.emplace_back(evidence.what());
  return {-std::numeric_limits<double>::infinity(), 0.0, 0, true, std::move(report)};
}

LogDeterminant detail::operator_logdet(const Operator& a, const LogdetOptions& how, const Options& options,
                                       bool allows_singular) {
  require_square(a);
  return call(a, [&]<class T>(const core::Operator<T>&) { return logdet_in<T>(a, how, options, allows_singular); });
}

LogDeterminant logdet(const Operator& a, const LogdetOptions& logdet, const Options& options) {
  return detail::operator_logdet(a, logdet, options, false);
}

LogDeterminant slogdet(const Operator& a, const LogdetOptions& logdet, const Options& options) {
  return detail::operator_logdet(a, logdet, options, true);
}

}  // namespace starla
