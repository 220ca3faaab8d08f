#include "graphs/eigs/eigs.hpp"

#include "graphs/eigs/doubt.hpp"
#include "graphs/eigs/inverse_iteration.hpp"
#include "graphs/eigs/pencil.hpp"
#include "graphs/eigs/rescaling.hpp"
#include "graphs/eigs/second_look.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/balance.hpp"
#include "graphs/operators/exact.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

template <class T> std::optional<EigenOutcome<T>> by_rule(const Eigenproblem<T>& problem) {
  const std::optional<Eigensystem<T>> system =
      problem.is_automatic && !problem.shift && !problem.m ? eigensystem_by_rule(*problem.a) : std::nullopt;
  if (!system) return std::nullopt;
  EigenOutcome<T> outcome = outcome_of(problem, *system);
  outcome.log.methods.emplace_back(problem.a->traits().name);
  if (!problem.goal.hermitian) mend_by_inverse_iteration(problem, outcome);
  for (Pair& pair : outcome.pairs) pair.error = std::min(pair.error, pair.residual);
  outcome.doubt = doubt_about(problem, outcome.pairs);
  return outcome;
}

template <class T> EigenOutcome<T> by_krylov_schur(const Eigenproblem<T>& problem) {
  Pencil<T> pencil(problem);
  if (problem.shift) {
    pencil.shift();
    return pencil.solve();
  }
  // Without a factor, the smallest magnitudes of an indefinite matrix are out of a Krylov method's reach.
  const bool is_interior = problem.goal.which == Which::smallest_magnitude && problem.a->kind() < Kind::semidefinite &&
                           problem.a->rows() > tuning().whole_space_order;
  if (problem.is_automatic && pencil.try_to_shift(is_interior ? SparseBudget::generous : SparseBudget::quick)) {
    EigenOutcome<T> outcome = pencil.solve();
    if (problem.m || outcome.has_converged() || !outcome.search.finished) return outcome;
  } else if (problem.m) {
    pencil.invert_mass();
    return pencil.solve();
  }
  EigenOutcome<T> outcome =
      outcome_of(problem, eigenpairs(*problem.a, typical_gain(*problem.a, problem.goal.seed), problem.goal));
  outcome.log.methods.emplace_back(problem.goal.hermitian ? "lanczos" : "arnoldi");
  return outcome;
}

template <class T> EigenOutcome<T> solve_as_given(const Eigenproblem<T>& problem);

/// For a Hermitian problem whose pairs are good up to the place `count`. Their large values have hidden the others, and
/// become zeros.
template <class T>
std::optional<EigenOutcome<T>> by_deflation(const Eigenproblem<T>& problem, const EigenOutcome<T>& first, Index count) {
  if (!problem.goal.hermitian || problem.m || problem.shift || count == 0) return std::nullopt;
  const OperatorPtr<T> projector = projector_away_from(*problem.a, std::span(first.pairs).first(count));
  Eigenproblem<T> rest = problem;
  rest.a = product<T>({projector, problem.a, projector});
  rest.goal.count -= count;
  EigenOutcome<T> outcome = solve_as_given(rest);
  const Score score = score_for(problem.goal.which);
  if (!(score(outcome.pairs.back().value) > outcome.pairs.back().error))
    return std::nullopt;  // it may be a deflated one
  const Gauge<T> gauge(problem);
  for (Pair& pair : outcome.pairs) {
    const double error = pair.error;
    (pair = gauge(pair.value, times(*projector, pair.vector()))).error = error;
  }
  outcome.pairs.insert(outcome.pairs.begin(), first.pairs.begin(), first.pairs.begin() + count);
  outcome.columns.clear();
  SolveLog::note(outcome.log.methods, "deflation");
  return outcome;
}

template <class T>
std::optional<EigenOutcome<T>> second_look(const Eigenproblem<T>& problem, const EigenOutcome<T>& first,
                                           Index shortfall) {
  if (std::optional<EigenOutcome<T>> dense = by_dense_form(problem)) return dense;
  const bool has_shifted = first.log.methods.front() == "shift-invert";
  if (Pencil<T> pencil(problem); !has_shifted && pencil.try_to_shift(SparseBudget::generous)) return pencil.solve();
  return by_deflation(problem, first, shortfall);
}

template <class T> EigenOutcome<T> solve_as_given(const Eigenproblem<T>& problem) {
  EigenOutcome<T> first = by_krylov_schur(problem);
  if (!first.has_ended()) return first;
  first.doubt = doubt_about(problem, first.pairs);
  const std::optional<Index> shortfall = problem.is_automatic ? first_shortfall(problem, first.pairs) : std::nullopt;
  std::optional<EigenOutcome<T>> second = shortfall ? second_look(problem, first, *shortfall) : std::nullopt;
  if (!second) return first;
  second->doubt = doubt_about(problem, second->pairs);
  const auto badness = [](const EigenOutcome<T>& outcome) {
    return std::pair(!outcome.has_converged(), outcome.doubt.has_value());
  };
  if (badness(*second) > badness(first)) return first;
  for (const std::string& method : std::exchange(second->log.methods, first.log.methods))
    SolveLog::note(second->log.methods, method);
  second->search.products += first.search.products;
  second->search.restarts += first.search.restarts;
  return std::move(*second);
}

/// Takes vectors from another solve of the problem for the pairs that miss their bounds. That solve may have wrong
/// values, but its vectors serve wherever they have a small residual for the right ones.
template <class T, class Solve>
void adopt_vectors(const Eigenproblem<T>& problem, EigenOutcome<T>& outcome, Eigenproblem<T> other, Solve solve) try {
  if (outcome.has_converged()) return;
  other.goal.tolerance = std::max(problem.goal.tolerance / 1000, std::min(problem.goal.tolerance, 30 * epsilon<T>));
  std::vector<Pair> offers = solve(other);
  const Gauge<T> gauge(problem);
  for (Pair& pair : outcome.pairs) {
    const auto nearest =
        std::ranges::min_element(offers, {}, [&](const Pair& offer) { return std::abs(offer.value - pair.value); });
    const Pair offer = std::move(*nearest);
    offers.erase(nearest);
    if (pair.has_converged()) continue;
    if (Pair taken = gauge(pair.value, offer.vector()); taken.has_converged()) pair = std::move(taken);
  }
} catch (const NumericalError&) {
  return;  // the pairs stay as they are, and report that they have not converged
}

/// Solves the rescaled problem with `solve`, and takes its vectors back.
template <class T, class Solve>
EigenOutcome<T> solve_rescaled(const Eigenproblem<T>& problem, Rescaled<T> rescaled, Solve solve) {
  // The way back magnifies the errors of the vectors.
  const double margin = problem.wants_vectors ? std::clamp(problem.goal.tolerance / (100 * epsilon<T>), 1.0, 16.0) : 1;
  rescaled.problem.goal.tolerance /= margin;
  EigenOutcome<T> outcome = solve(rescaled.problem);
  SolveLog::note(outcome.log.methods, "balancing");
  outcome.columns.clear();
  for (Pair& pair : outcome.pairs) pair.bound *= margin;
  const bool has_right_values = outcome.has_converged();
  const Gauge<T> gauge(problem);
  const auto taken_back = [&](const Pair& pair) {
    return gauge(pair.value, scaled_back(pair.vector(), rescaled.exponents));
  };
  for (Pair& pair : outcome.pairs) {
    Pair own = taken_back(pair);
    // Large entries loosen the bounds of the given problem, so those cannot vouch for a pair that has not converged.
    if (!pair.has_converged() && own.has_converged()) own.bound = own.residual * pair.bound / pair.residual;
    if (problem.wants_vectors || own.has_converged() == pair.has_converged()) pair = std::move(own);
  }
  if (!has_right_values) return outcome;

  mend_by_inverse_iteration(problem, outcome);
  if (rescaled.with_links) {
    adopt_vectors(problem, outcome, *rescaled.with_links, [&](const Eigenproblem<T>& linked) {
      std::vector<Pair> pairs = solve_as_given(linked).pairs;
      std::ranges::transform(pairs, pairs.begin(), taken_back);
      return pairs;
    });
  }
  adopt_vectors(problem, outcome, problem, [](const Eigenproblem<T>& given) { return by_krylov_schur(given).pairs; });
  return outcome;
}

template <class T> EigenOutcome<T> solve_similar(const Eigenproblem<T>& problem, Rescaled<T> rescaled) {
  if (rescaled.problem.has_balanced_mass) Pencil(problem).mass_factor();  // it proves M positive definite
  return solve_rescaled(problem, std::move(rescaled), [](const Eigenproblem<T>& similar) {
    std::optional<EigenOutcome<T>> ruled = by_rule(similar);  // a triangular matrix has become diagonal
    return ruled ? std::move(*ruled) : solve_as_given(similar);
  });
}

/// Whether a search on the unbalanced problem has gone so badly that balancing is worth a product for each column.
template <class T> bool calls_for_entries(const Eigenproblem<T>& problem, const EigenOutcome<T>& outcome) {
  if (!problem.a->traits().may_change) return false;
  // A search that the user has cut short must stay cheap.
  if (!outcome.has_ended()) return 10 * outcome.search.products >= problem.a->rows();
  return outcome.doubt || first_shortfall(problem, outcome.pairs);
}

template <class T> EigenOutcome<T> solve_balanced(const Eigenproblem<T>& problem) {
  if (std::optional<Rescaled<T>> rescaled = balanced(problem)) return solve_similar(problem, std::move(*rescaled));
  EigenOutcome<T> outcome = solve_as_given(problem);
  if (const auto stored = calls_for_entries(problem, outcome) ? with_stored_entries(problem) : std::nullopt) {
    if (std::optional<Rescaled<T>> rescaled = balanced(*stored)) return solve_similar(*stored, std::move(*rescaled));
  }
  return outcome;
}

}  // namespace

template <class T> EigenOutcome<T> solve_eigenproblem(const Eigenproblem<T>& problem) {
  if (std::optional<EigenOutcome<T>> ruled = by_rule(problem)) return std::move(*ruled);
  if (problem.m && !acts_hermitian(*problem.m, problem.goal.seed))
    throw std::invalid_argument("the mass matrix is not Hermitian");
  std::optional<Rescaled<T>> rescaled = with_unit_mass(problem);
  return rescaled ? solve_rescaled(problem, std::move(*rescaled), solve_balanced<T>) : solve_balanced(problem);
}

template <class T> EigenOutcome<T> solve_by_lobpcg(const Eigenproblem<T>& problem, Preconditioning preconditioning) {
  const long double gain = typical_gain(*problem.a, problem.goal.seed);
  EigenOutcome<T> outcome = outcome_of(problem, eigenpairs_by_lobpcg(*problem.a, gain, problem.goal, preconditioning));
  outcome.log.methods.emplace_back("lobpcg");
  if (preconditioning > Preconditioning::none)
    outcome.log.methods.emplace_back(preconditioning_names[static_cast<int>(preconditioning)]);
  if (outcome.has_ended()) outcome.doubt = doubt_about(problem, outcome.pairs);
  return outcome;
}

#define INSTANTIATE(T)                                                 \
  template EigenOutcome<T> solve_eigenproblem(const Eigenproblem<T>&); \
  template EigenOutcome<T> solve_by_lobpcg(const Eigenproblem<T>&, Preconditioning);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
