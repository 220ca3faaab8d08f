// Sends a matrix to the driver that serves it: Cholesky in place, a general factor, or the solvers of operators.
#include "drivers/api/cholesky_attempt.hpp"
#include "drivers/api/general_driver.hpp"
#include "graphs/factors/mixed_precision.hpp"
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

Solution solve_as_operator(Matrix a, const Matrix& b, const Destination& x, const SolveOptions& how,
                           const Options& options) {
  Solution solution = solve(Operator(std::move(a)), b, how, options);
  x.write(tiles_of(solution.x));
  return solution;
}

/// Where there is room for it, a matrix whose solution may need refinement is kept, as an operator.
std::optional<Solution> try_cholesky_solve(Matrix& a, const Matrix& b, const Destination& x, double jitter,
                                           const Options& options) try {
  const double copies = core::volume(a.rows(), a.cols(), 3 * io::bytes_of(working_precision(a.precision())));
  const bool can_keep = copies <= core::volume(core::job().capacity().host_memory, core::job().ranks().count());
  const auto solve = [&](auto& cholesky, Matrix& /*factor*/) -> Solution {
    Matrix unknowns = working_copy(b);
    Report report = cholesky.solve(unknowns, x);
    return {std::move(unknowns), NAN, true, 0, std::move(report), NAN};
  };
  const Chooser chooser = can_keep ? Chooser::starla_for_solve : Chooser::starla;
  return naming(name_of(a), [&] { return try_cholesky<Solution>(a, jitter, options, chooser, solve); });
} catch (const NeedsRefinement&) {
  return solve_as_operator(working_copy(a), b, x, {.jitter = jitter}, options);
}

/// If it gives nothing, A has the same entries as before, and `spent` has the costs of the attempt.
template <class T>
std::optional<Solution> try_mixed_solve(const Matrix& a, const Matrix& right_side, const Destination& to,
                                        core::DenseMethod method, const Options& options, Report& spent) {
  const auto suits = options.math == Math::mixed ? core::allows_mixed_precision : core::gains_by_mixed_precision;
  if ((options.math != Math::automatic && options.math != Math::mixed) || !suits(shape_of(right_side), sizeof(T)))
    return std::nullopt;
  Driver driver(Operands(a), options);
  const core::SymmetryNorms found = validate(a, core::lu_tiling, core::Intake::pairs);
  const Input b = take_in(right_side, right_side_tile(right_side, tiles_of<T>(a).tile_size()));
  const core::Matrix<T> x(shape_of(right_side), b.as<T>().tile_size());
  std::optional<core::MixedOutcome> outcome;
  driver.input(tiles_of<T>(a)).input(b.as<T>()).validate([&] { b.validate(); }, false).run(0, [&] {
    if (options.math != Math::mixed && !core::is_worth_an_attempt(tiles_of<T>(a), x.shape(), options.seed)) return;
    outcome = core::solve_in_mixed_precision(tiles_of<T>(a), found, method, b.as<T>(), x, options.seed);
  });
  spent = driver.report();
  if (!outcome) return std::nullopt;
  driver.result(x, {"solution", to}).method(outcome->method).run(0, [] {});
  driver.report().math = Math::mixed;
  Report report = driver.finish([&] { return core::check_ratio<T>(outcome->accuracy, a.rows()); });
  return Solution{driver.adopt(x), outcome->accuracy.residual, true, 0, report, outcome->accuracy.backward_error};
}

Solution solve_matrix(Matrix a, const Matrix& b, const ArrayView* into, const SolveOptions& how,
                      const Options& options) {
  require_right_side(a, b);
  return call(Operands(a, b, into, options, core::Workload::lu), [&] {
    const Destination x(into, {a.cols(), b.cols()}, {&a, &b});
    const std::optional<core::DenseMethod> method = dense_method_for(a, how);
    const auto by_cholesky = [&] { return try_cholesky_solve(a, b, x, how.jitter, options); };
    const auto in_general = [&] {
      if (!method || how.jitter != 0) return solve_as_operator(std::move(a), b, x, how, options);
      return with_general_factor(a, *method, 0, options, [&](auto&& factor) { return factor.solve(b, x); });
    };
    if (!method) return in_general();
    Report spent;
    const auto mixed =
        a.precision() == Precision::f64 ? try_mixed_solve<double> : try_mixed_solve<core::Complex<double>>;
    if (has_64_bits(a.precision()) && how.jitter == 0) {
      if (std::optional<Solution> solution = mixed(a, b, x, *method, options, spent)) return std::move(*solution);
    }
    Solution solution = core::choose_factor(*method, shape_of(a), by_cholesky, in_general);
    solution.report.add_costs(spent);
    return solution;
  });
}

MatrixResult invert_matrix(Matrix a, const ArrayView* into, const Options& options, double jitter) {
  require_square(a);
  return call(Operands(a, into, options, core::Workload::lu), [&] {
    const Destination x(into, shape_of(a), {&a});
    if (Internals::of(a).is_sparse()) tiles_of(a);  // its inverse is dense anyway
    const auto invert = [&](auto& cholesky, Matrix& factor) -> MatrixResult {
      Report report = cholesky.invert(x);
      return {std::move(factor), std::move(report)};
    };
    const auto by_cholesky = [&, name = name_of(a)] {
      return naming(name, [&] { return try_cholesky<MatrixResult>(a, jitter, options, Chooser::starla, invert); });
    };
    constexpr auto method = core::DenseMethod::automatic;
    return core::choose_factor(method, shape_of(a), by_cholesky, [&] {
      return with_general_factor(a, method, jitter, options, [&](auto&& factor) { return factor.invert(x); });
    });
  });
}

LogDeterminant matrix_logdet(Matrix a, const LogdetOptions& how, const Options& options, bool allows_singular) {
  require_square(a);
  if (how.method == LogdetMethod::cholesky) {
    const Cholesky factor(std::move(a), options, how.jitter);
    return {factor.logdet(), 1.0, 0, true, factor.report()};
  }
  const auto of_cholesky = [&](auto& cholesky, Matrix& /*factor*/) -> LogDeterminant {
    try {
      Report report = cholesky.factor({});
      return {cholesky.logdet(), 1.0, 0, true, std::move(report)};
    } catch (const core::Singular& evidence) {
      if (!allows_singular) throw;
      return zero_determinant(evidence, {.method = "cholesky"});
    }
  };
  const auto by_cholesky = [&] {
    return naming(name_of(a),
                  [&] { return try_cholesky<LogDeterminant>(a, how.jitter, options, Chooser::starla, of_cholesky); });
  };
  const std::optional<core::DenseMethod> method = dense_method_for(a, how);
  const auto in_general = [&] {
    if (method && how.jitter == 0)
      return with_general_factor(a, *method, 0, options, [&](auto&& factor) { return factor.logdet(allows_singular); });
    const Operator whole(std::move(a));
    return allows_singular ? slogdet(whole, how, options) : logdet(whole, how, options);
  };
  return call(Operands(a, options, core::Workload::lu), [&] {
    return method ? core::choose_factor(*method, shape_of(a), by_cholesky, in_general) : in_general();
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
