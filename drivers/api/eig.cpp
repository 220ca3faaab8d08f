#include "starla/eig.hpp"

#include "drivers/api/enums.hpp"
#include "drivers/api/operator_internals.hpp"
#include "graphs/eigs/eigs.hpp"
#include "graphs/eigs/outcome.hpp"
#include "graphs/krylov/arnoldi_decomposition.hpp"
#include "graphs/solvers/kept_factors.hpp"
#include "starla/algebra.hpp"

namespace starla {
namespace {

using namespace detail;

/// The precision that holds A, M and the shift. It throws if they do not go together.
Precision pencil_precision(const Operator& a, const EigOptions& eig) {
  require(eig.method != EigMethod::lobpcg || !(eig.shift || eig.mass),
          "LOBPCG takes neither a shift nor a mass matrix");
  require(std::isfinite(std::abs(eig.shift.value_or(0))), "the shift is not finite");
  const Operator& m = eig.mass ? *eig.mass : a;
  require(m.rows() == a.rows() && m.cols() == a.cols(),
          "A is {}x{} and the mass matrix is {}x{}, but they need the same shape", a.rows(), a.cols(), m.rows(),
          m.cols());
  const Precision both = promoted_precision(a.precision(), m.precision());
  return eig.shift && eig.shift->imag() != 0 && !a.is_hermitian() ? promoted_precision(both, Precision::c64) : both;
}

template <class T>
core::EigenGoal eigen_goal(const core::Operator<T>& a, const std::string& name, const EigOptions& eig,
                           std::uint64_t seed) {
  const bool needs_hermitian = eig.method == EigMethod::lanczos || eig.method == EigMethod::lobpcg;
  const core::EigenGoal goal{.count = eig.count.value_or(std::min<core::Index>(a.rows(), 6)),
                             .which = in_core(eig.which),
                             .hermitian = needs_hermitian ? core::acts_nearly_hermitian(a, seed)
                                                          : eig.method == EigMethod::automatic && a.is_hermitian(),
                             .tolerance = tolerance_for(eig.tolerance, core::default_tolerance<T>),
                             .max_restarts = eig.max_restarts,
                             .seed = seed};
  require(goal.count >= 0 && goal.count <= a.rows(),
          "{} eigenvalues were asked for, and an operator of order {} has {}", goal.count, a.rows(), a.rows());
  require(goal.max_restarts >= 0, "the number of restarts cannot be negative");
  require(goal.hermitian || !needs_hermitian, "{} needs a Hermitian operator, and {} is not",
          eig.method == EigMethod::lanczos ? "Lanczos" : "LOBPCG", name);
  require(eig.method == EigMethod::lobpcg || eig.preconditioner <= Preconditioner::none,
          "a preconditioner is for LOBPCG alone");
  return goal;
}

template <class T> Eigenpairs eig_as(Driver& driver, const Operator& a, const EigOptions& eig) {
  const core::EigenGoal goal = eigen_goal(*core_of<T>(a), name_of(a), eig, driver.options().seed);
  const core::Eigenproblem<T> problem{.a = core_of<T>(a),
                                      .m = eig.mass ? core_of<T>(*eig.mass) : nullptr,
                                      .shift = eig.shift && goal.hermitian ? eig.shift->real() : eig.shift,
                                      .goal = goal,
                                      .wants_vectors = eig.vectors,
                                      .is_automatic = eig.method == EigMethod::automatic};
  if (problem.m) problem.m->refresh();
  if (driver.options().isolated) core::forget_factors();
  core::EigenOutcome<T> found;
  driver.input(*problem.a).method(goal.hermitian ? "lanczos" : "arnoldi").run(0, [&] {
    if (goal.count == 0) return;
    found = eig.method == EigMethod::lobpcg ? core::solve_by_lobpcg(problem, in_core(eig.preconditioner))
                                            : core::solve_eigenproblem(problem);
  });
  if (goal.count > 0) report_log(driver, found.log);
  driver.warn(core::warnings_of(problem, found));

  Eigenpairs result{.converged = found.has_converged(),
                    .products = found.search.products,
                    .restarts = found.search.restarts,
                    .filter_degree = found.search.filter_degree,
                    .report = driver.finish([&] { return core::check_ratio(found); })};
  for (const core::Pair& pair : found.pairs) {
    if (!std::isfinite(std::abs(pair.value))) throw core::NumericalError("an eigenvalue overflows f64");
    result.values.push_back(pair.value);
    result.residuals.push_back(pair.residual);
    result.pair_converged.push_back(pair.has_converged());
  }
  if (eig.vectors)
    result.vectors = core::with_eigenvectors(found, a.rows(), [&](auto&& x) { return driver.upload(x); });
  return result;
}

ArnoldiDecomposition run_arnoldi(const Operator& a, const Matrix* start, core::Index steps, const Options& options) {
  require_square(a);
  require(steps >= 1 && steps <= a.rows(), "{} steps were asked for, and an operator of order {} allows 1 to {}", steps,
          a.rows(), a.rows());
  const auto decompose = [&]<class T>(Driver& driver, const core::OperatorPtr<T>& typed) -> ArnoldiDecomposition {
    if (start != nullptr) {
      read_operand(a, a.rows(), *start, "the start");
      require(start->cols() == 1, "the start has {} columns, not one", start->cols());
    }
    core::ArnoldiDecomposition<T> process(*typed, start != nullptr ? &tiles_of<T>(*start) : nullptr, steps,
                                          options.seed);
    driver.input(*typed).output(process.basis()).without_workspaces().method("arnoldi").run(0, [&] { process.run(); });
    const std::vector<std::int64_t> breakdowns = process.breakdowns();
    if (!breakdowns.empty()) {
      driver.warn(fmt::format("step {} ended in an invariant subspace, so the basis goes on with a random vector",
                              breakdowns.front()));
    }
    std::optional<double> orthogonality;
    Report report = driver.finish([&] {
      const core::ArnoldiErrors errors = process.errors();
      orthogonality = errors.orthogonality;
      return process.check_ratio(errors);
    });
    Matrix h = driver.upload(process.hessenberg(), a.precision());
    require_no_overflow(core::norms_of(tiles_of<T>(h)), "Hessenberg matrix", a.precision());
    Matrix q = driver.zeros(process.basis().shape());
    core::copy(process.basis(), tiles_of<T>(q));
    core::job().wait();
    return {std::move(q), std::move(h), process.ritz_values(), breakdowns, orthogonality, std::move(report)};
  };
  return drive(a, Operands(a, start), options, decompose);
}

}  // namespace

Eigenpairs eig(const Operator& a, const EigOptions& eig, const Options& options) {
  require_square(a);
  return call(Operands(a, eig.mass ? &*eig.mass : nullptr), [&] {
    const Precision precision = pencil_precision(a, eig);
    EigOptions wanted = eig;
    if (eig.mass) wanted.mass = promoted(*eig.mass, precision);
    const Operator wide = promoted(a, precision);
    return drive(wide, Operands(wide), options,
                 [&]<class T>(Driver& driver, const core::OperatorPtr<T>&) { return eig_as<T>(driver, wide, wanted); });
  });
}

ArnoldiDecomposition arnoldi(const Operator& a, std::int64_t steps, const Options& options) {
  return run_arnoldi(a, nullptr, steps, options);
}

ArnoldiDecomposition arnoldi(const Operator& a, const Matrix& start, std::int64_t steps, const Options& options) {
  return run_arnoldi(a, &start, steps, options);
}

}  // namespace starla
