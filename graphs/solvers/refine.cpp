#include "graphs/solvers/refine.hpp"

#include "graphs/factors/refinement.hpp"
#include "graphs/operators/converting.hpp"
#include "graphs/operators/direct.hpp"
#include "graphs/solvers/factorise.hpp"
#include "graphs/solvers/judge.hpp"
#include "graphs/solvers/sparse_direct.hpp"
#include "graphs/solvers/sparse_in_fp64.hpp"
#include "tasks/scopes.hpp"

namespace starla::core {
namespace {

/// Adds correction() to x until that changes no column by more than `enough` of its length, or stops shrinking. It
/// gives the last change.
template <class T, class F> double correct_until(double enough, const Vectors<T>& x, F correction) {
  for (double before = INFINITY;;) {
    const Vectors<T> step = correction();
    const std::vector<double> sizes = column_norms(x);
    const std::vector<double> lengths = column_norms(step);
    double change = 0;
    for (std::size_t k = 0; k < sizes.size(); ++k)
      change = std::max(change, lengths[k] == 0 ? 0 : std::fmin(lengths[k] / sizes[k], INFINITY));
    if (!(change < before / 2)) return change;
    add({.beta = 1}, step, x);
    if (change <= enough) return change;
    before = change;
  }
}

}  // namespace

template <class T>
RefinedSolver<T>::RefinedSolver(OperatorPtr<T> a, Request request, bool is_checked, bool takes_consistent)
    : a_(std::move(a)),
      request_(std::move(request)),
      factor_(first_factor(takes_consistent)),
      column_scales_(is_checked && a_->is_square() ? diagonal_scales(*a_) : Matrix<T>()),
      wide_(!request_.wants_determinant && (has_used("cholesky") || has_used("lu")) ? sparse_in_fp64(a_) : nullptr) {}

template <class T> Factor<T> RefinedSolver<T>::first_factor(bool takes_consistent) try {
  return factorise(a_, request_);
} catch (const Singular& evidence) {
  const std::optional<Factor<T>> shifted = takes_consistent ? regularised_sparse_factor(a_, request_) : std::nullopt;
  if (!shifted) throw;
  singular_ = evidence;
  request_.warn("the matrix is singular, so this solution is one of many");
  return *shifted;
}

template <class T> bool RefinedSolver<T>::has_used(std::string_view method) const {
  return std::ranges::find(request_.log->methods, method) != request_.log->methods.end();
}

template <class T> bool RefinedSolver<T>::is_stable() const {
  return !wide_ && !has_used("lu") && !has_used("sparse-lu") && !has_used("woodbury") &&
         !has_used("eigendecomposition");
}

template <class T> void RefinedSolver<T>::refine_in_fp64(Op op, const Vectors<T>& b, const Vectors<T>& x) const {
  correct_until(epsilon<T>, x, [&] {
    const Vectors<Wide<T>> r = converted<Wide<T>>(b);
    wide_->apply({.op = op, .alpha = -1, .beta = 1}, converted<Wide<T>>(x), r);
    return times(*factor_.inverse, converted<T>(r), {.op = op});
  });
}

template <class T> Accuracy RefinedSolver<T>::solve_square(Op op, const Vectors<T>& b, const Vectors<T>& x) const {
  factor_.inverse->apply({.op = op}, b, x);
  if (const std::optional<Accuracy> known = factor_.last_accuracy()) return *known;
  if (wide_) refine_in_fp64(op, b, x);
  const Vectors<T> r = b.another();
  const auto judge = [&] { return judge_solution(*a_, op, column_scales_, b, x, r, request_.seed); };
  const SolveLog& log = *request_.log;
  const double level = rounding_level<T>(a_->rows());
  const auto is_done = [&](const Accuracy& accuracy) {
    const double tolerance = request_.tolerance;
    if (!log.failure.empty() || (tolerance > 0 && accuracy.residual > tolerance)) return !log.failure.empty();
    // An iteration could resolve the tiny entries of a solution only by starting again for each scale.
    return log.is_iterative ? accuracy.backward_error <= std::max(tolerance, level) : accuracy.componentwise <= level;
  };
  return refine(as_matrix(x), judge(), {is_done, [&](const Accuracy& /*before*/) {
                                          factor_.inverse->apply({.op = op, .beta = 1}, r, x);
                                          return judge();
                                        }});
}

// The normal equations square the condition number, which no backward error of theirs shows. Corrections from the
// residual of A itself undo that (Björck, 1987).
template <class T> Accuracy RefinedSolver<T>::solve_tall(const Vectors<T>& b, const Vectors<T>& x) const {
  factor_.inverse->apply({}, b, x);
  const auto correction = [&] {
    const Vectors<T> r = b.another();
    copy(b, r);
    a_->apply({.alpha = -1, .beta = 1}, x, r);
    return times(*factor_.inverse, r);
  };
  const bool needs_correction =
      request_.tolerance == 0 && has_used("normal-equations") && request_.log->failure.empty();
  const double change = needs_correction ? correct_until(std::sqrt(epsilon<T>), x, correction) : 0;
  Accuracy accuracy = judge_least_squares(*a_, b, x, request_.seed);
  if (change > std::sqrt(epsilon<T>)) accuracy.backward_error = std::max(accuracy.backward_error, change);
  return accuracy;
}

template <class T> bool RefinedSolver<T>::take_safer_factor() {
  const bool is_dense = request_.log->methods == std::vector<std::string>{"cholesky"} || has_used("qr");
  if (request_.solver != Solver::automatic || request_.max_iterations || is_dense || !is_affordable_to_factor(*a_))
    return false;
  Request safer = request_;
  if (has_used("lu") && request_.log->methods.size() == 1) safer.solver = Solver::qr;
  request_.log->methods.clear();
  request_.log->is_iterative = false;
  factor_ = direct_factor(*a_, safer);
  return true;
}

template <class T> Accuracy RefinedSolver<T>::solve(Op op, const Vectors<T>& b, const Vectors<T>& x) {
  for (;;) {
    const Accuracy accuracy = a_->is_square() ? solve_square(op, b, x) : solve_tall(b, x);
    const bool is_settled = is_as_good_as_products(*a_, accuracy) || std::isinf(accuracy.backward_error) ||
                            (request_.log->is_iterative && request_.tolerance > 0) || !request_.log->failure.empty();
    if (singular_ && !(is_settled && accuracy.residual <= std::sqrt(epsilon<T>))) throw Singular(*singular_);
    if (is_settled || !take_safer_factor()) return accuracy;
  }
}

template <class T> double RefinedSolver<T>::check_ratio(const Accuracy& accuracy) const {
  const double ratio = core::check_ratio<T>(accuracy, a_->rows());
  const double noise = product_error(*a_);
  const double rounding = noise > 0 ? std::min(ratio, accuracy.backward_error / noise) : ratio;
  if (!request_.log->is_iterative || request_.tolerance == 0) return rounding;
  return std::min(rounding,
                  std::max(a_->is_square() ? accuracy.residual : 0, accuracy.backward_error) / request_.tolerance);
}

#define INSTANTIATE(T) template class RefinedSolver<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
