#include "graphs/solvers/iterative.hpp"

#include <fmt/format.h>

#include "graphs/base/hermitian.hpp"
#include "graphs/factors/choice.hpp"
#include "graphs/factors/refinement.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/converting.hpp"
#include "graphs/operators/direct.hpp"
#include "graphs/solvers/iterations.hpp"
#include "graphs/solvers/judge.hpp"
#include "graphs/solvers/sparse_direct.hpp"
#include "graphs/solvers/sparse_in_fp64.hpp"
#include "tasks/scopes.hpp"

namespace starla::core {
namespace {

/// Unless the request limits them, the steps end where the dense form would have been quicker.
template <class T> Index most_iterations(const Operator<T>& a, const Request& request) {
  if (request.max_iterations) return *request.max_iterations;
  const Index most = std::clamp<Index>(10 * a.rows(), 1000, 50000);
  if (request.solver != Solver::automatic || !is_affordable_to_factor(a)) return most;
  constexpr double lone_vector = 10;  // its product is so much slower than one among many
  const double even = volume(a.rows(), a.rows(), a.rows()) / (lone_vector * a.product_cost());
  return static_cast<Index>(
      std::clamp<double>(even, static_cast<double>(std::min<Index>(2 * a.rows(), 1000)), static_cast<double>(most)));
}

template <class T> class IterativeInverse final : public Operator<T> {
 public:
  IterativeInverse(const OperatorPtr<T>& a, const Request& request, bool hermitian)
      : Operator<T>({"iteration", a->shape(), a->traits().block_rows, hermitian ? Kind::hermitian : Kind::general},
                    {a}),
        request_(request),
        most_iterations_(most_iterations(*a, request)),
        scale_(unit_scale<T>(typical_gain(*a, request.seed))),
        a_(scaled(scale_, a)),
        may_be_definite_(hermitian && request.solver != Solver::gmres) {}

  std::optional<Accuracy> last_accuracy() const { return direct_ ? std::nullopt : std::optional(accuracy_); }
  /// Only those who need a product for each column ask.
  double product_cost() const override {
    factor_for_many_columns();
    constexpr double usual_iterations = 300;
    return direct_ ? direct_->inverse->product_cost() : usual_iterations * Operator<T>::product_cost();
  }
  /// Sparse factors give the diagonal without a solve for each column.
  std::optional<Numbers> diagonal(Index offset) const override {
    if (request_.tolerance == 0 && offset == 0) try_sparse(exact_budget());
    return direct_ ? direct_->inverse->diagonal(offset) : std::nullopt;
  }
  void write_columns(Op op, Index first, const Vectors<T>& y) const override {
    factor_for_many_columns();
    direct_ ? direct_->inverse->write_columns(op, first, y) : Operator<T>::write_columns(op, first, y);
  }

  LogDeterminant logdet() const {
    if (may_be_definite_) {
      try {
        const LogDeterminant estimate = slq(
            *a_, preconditioner(), -static_cast<double>(this->rows()) * std::log(scale_), most_iterations_, request_);
        if (request_.log->failure.empty() || !try_direct(INFINITY)) {
          request_.note("slq");
          return estimate;
        }
        request_.warn(std::exchange(request_.log->failure, "") + ", so a direct method took over");
      } catch (const Indefinite&) {
        if (request_.solver == Solver::slq) throw;
      }
    }
    if (try_direct(INFINITY)) return direct_->logdet();
    request_.warn("the log-determinant is half of that of the adjoint times the operator, so its sign is not known");
    const OperatorPtr<T> square = product<T>({adjoint(a_), a_});
    const LogDeterminant twice =
        slq(*square, precondition(*square, request_), -2 * static_cast<double>(this->rows()) * std::log(scale_),
            most_iterations_, request_);
    request_.note("slq");
    return {twice.value / 2, 0, twice.standard_error / 2};
  }

 private:
  const OperatorPtr<T>& given() const { return this->parts().front(); }
  /// A factor serves them better than an iteration, if the budget for exact results allows one.
  void factor_for_many_columns() const {
    if (request_.tolerance == 0) try_direct(exact_budget());
  }
  void try_sparse(double most_flops) const {
    if (!direct_ && request_.solver == Solver::automatic) direct_ = sparse_factor(given(), request_, most_flops);
  }
  /// Tells whether there is a direct factor now.
  bool try_direct(double most_flops) const {
    if (direct_ || request_.solver != Solver::automatic) return direct_.has_value();
    // Each solve with sparse factors takes at least a hundred passes over a vector.
    if (100 * entry_cost * volume(this->rows(), this->rows()) <= most_flops) try_sparse(most_flops);
    if (!direct_ && (std::isinf(most_flops) ? has_room_for_direct(*a_) : is_affordable_to_factor(*a_)))
      direct_ = direct_factor(*given(), request_);
    return direct_.has_value();
  }
  const Preconditioner<T>& preconditioner() const {
    return preconditioner_ ? *preconditioner_ : preconditioner_.emplace(precondition(*a_, request_));
  }

  /// The identity, unless the rows lie further apart than the noise in these estimates of their squares.
  OperatorPtr<T> row_equilibration(const Operator<T>& a, Numbers squares) const {
    const auto [least, largest] = std::ranges::minmax(squares, {}, [](Number square) { return square.real(); });
    if (largest.real() <= 1e8 * least.real()) return scalar_operator<T>(this->rows(), 1);
    constexpr int rounds = 8;
    for (int round = 1; round < rounds; ++round)
      std::ranges::transform(squares, rough_row_squares(a, {}, request_.seed + round), squares.begin(), std::plus());
    for (Number& square : squares) square = unit_scale<T>(std::sqrt(square.real()));
    return diagonal_operator<T>(std::move(squares));
  }
  /// The reciprocal diagonal for GMRES, on the left and on the right. The first equilibrates rows of unlike sizes.
  /// Where the diagonal is unknown or has entries that are tiny beside their rows, the lengths of the rows stand in.
  std::array<OperatorPtr<T>, 2> jacobi(const Operator<T>& a) const {
    Numbers entries = a.diagonal(0).value_or(Numbers(this->rows()));
    const Numbers rows = rough_row_squares(a, {}, request_.seed);
    const auto exceeds = [&](double share) {
      return std::ranges::equal(entries, rows,
                                [=](Number entry, Number row) { return std::norm(entry) > share * row.real(); });
    };
    const OperatorPtr<T> identity = scalar_operator<T>(this->rows(), 1);
    if (!exceeds(epsilon<T>)) return {row_equilibration(a, rows), identity};
    const bool scales_rows = column_scales().rows() > 0 && exceeds(1e-4);
    for (Number& entry : entries) entry = 1.0 / entry;
    const OperatorPtr<T> inverse = diagonal_operator<T>(std::move(entries));
    return {scales_rows ? inverse : identity, scales_rows ? identity : inverse};
  }
  const Matrix<T>& column_scales() const {
    return column_scales_ ? *column_scales_ : column_scales_.emplace(diagonal_scales(*a_));
  }
  /// Gives the number of steps.
  Index iterate(Op op, const Vectors<T>& b, const Vectors<T>& x, Limits limits) const {
    if (may_be_definite_) {
      try {
        return block_cg(*a_, *preconditioner().factor.inverse, b, x, limits).iterations;
      } catch (const NumericalError&) {
        // A is indefinite, or so unevenly scaled that the directions have left the range.
        if (request_.solver == Solver::cg) throw;
        may_be_definite_ = false;
      }
    }
    const OperatorPtr<T> a = op == Op::none ? a_ : adjoint(a_);
    auto& kept = jacobi_[op == Op::none ? 0 : 1];
    const auto [left, right] = kept ? *kept : kept.emplace(jacobi(*a));
    const OperatorPtr<T> equilibrated = product<T>({left, a});
    const Vectors<T> sides = times(*left, b);
    Index most = 0;
    for (Index j = 0; j < b.cols(); ++j)
      most = std::max(most, gmres(*equilibrated, *right, sides.columns(j, 1), x.columns(j, 1), limits).iterations);
    return most;
  }
  /// x := β·x + the solution for b, which it brings to the length 1 meanwhile.
  Index iterate_scaled(Op op, const Vectors<T>& b, double beta, const Vectors<T>& x, Limits limits) const {
    Numbers factors;
    for (const double norm : column_norms(b)) factors.emplace_back(unit_scale<T>(norm));
    const Vectors<T> sides = b.another();
    const Vectors<T> solution = b.another();
    scale_columns({}, b, factors, sides);
    const Index steps = iterate(op, sides, solution, limits);
    for (Number& factor : factors) factor = scale_ / factor;
    scale_columns({1, beta}, solution, factors, x);
    return steps;
  }
  /// Iterates, and then again on what is left of the residual, until each row is accurate.
  Accuracy converge(Op op, const Vectors<T>& b, const Vectors<T>& x, Index& steps) const {
    const double tolerance = request_.tolerance;
    const double aim = std::max(tolerance, 4 * epsilon<T>);
    const auto shortfall = [&](const Accuracy& accuracy) {
      return std::max(accuracy.backward_error / aim, tolerance > 0 ? accuracy.residual / tolerance : 0);
    };
    const Vectors<T> r = b.another();
    const auto pass = [&](const Vectors<T>& sides, double beta, double reduction) {
      steps += iterate_scaled(op, sides, beta, x, {std::max(reduction, epsilon<T>), most_iterations_ - steps});
      return judge_solution(*given(), op, column_scales(), b, x, r, request_.seed);
    };
    return refine(as_matrix(x), pass(b, 0, 0.9 * aim),
                  {[&](const Accuracy& accuracy) { return shortfall(accuracy) <= 1 || steps >= most_iterations_; },
                   [&](const Accuracy& accuracy) { return pass(r, 1, 0.25 / shortfall(accuracy)); }});
  }
  /// Why this is not accurate enough, or nothing.
  std::string failure_of(const Accuracy& accuracy, Index steps) const {
    const double tolerance = request_.tolerance;
    const char* const method = may_be_definite_ ? "cg" : "gmres";
    if (tolerance > 0 && !(accuracy.residual <= tolerance)) {
      return fmt::format("{} reached a relative residual of {:.3g} in {} iterations, and the tolerance is {}", method,
                         accuracy.residual, steps, tolerance);
    }
    if (accuracy.backward_error <= tolerance || is_as_good_as_products(*given(), accuracy)) return {};
    return fmt::format(
        "{} left a row with a backward error of {:.3g} after {} iterations, which is more than {} allows", method,
        accuracy.backward_error, steps, tolerance > 0 ? "the tolerance" : "rounding");
  }
  /// Tells whether y has been written.
  bool solve_strip(const Action& action, const Vectors<T>& b, const Vectors<T>& y) const {
    const Vectors<T> x = b.another();
    Index steps = 0;
    const Accuracy accuracy = converge(action.op, b, x, steps);
    SolveLog& log = *request_.log;
    log.iterations += steps;
    if (const std::string failure = failure_of(accuracy, steps); !failure.empty()) {
      if (!request_.max_iterations && try_direct(INFINITY)) return false;
      log.failure = failure;
    }
    request_.note(may_be_definite_ ? "cg" : "gmres");
    log.is_iterative = true;
    accuracy_ |= accuracy;
    add(action.blend(), x, y);
    return true;
  }
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    constexpr Index many_columns = 256;
    if (x.cols() >= many_columns) factor_for_many_columns();
    accuracy_ = {};
    const Index width = strip_width(*a_, 32);
    for (const Range run : cuts(x.cols(), width, width)) {
      if (!direct_ && solve_strip(action, x.columns(run.begin, run.size()), y.columns(run.begin, run.size()))) continue;
      const Index rest = x.cols() - run.begin;
      return direct_->inverse->apply(action, x.columns(run.begin, rest), y.columns(run.begin, rest));
    }
  }

  Request request_;
  Index most_iterations_;
  double scale_;
  OperatorPtr<T> a_;
  mutable bool may_be_definite_;
  mutable std::optional<Preconditioner<T>> preconditioner_;
  mutable std::array<std::optional<std::array<OperatorPtr<T>, 2>>, 2> jacobi_;  ///< for A and for its adjoint
  mutable std::optional<Matrix<T>> column_scales_;
  mutable std::optional<Factor<T>> direct_;
  mutable Accuracy accuracy_;  ///< of the last product
};

}  // namespace

template <class T> Factor<T> iterative_factor(const OperatorPtr<T>& a, const Request& request) {
  ++request.log->deferred;
  if (const auto wide = request.tolerance > 0 || request.wants_determinant ? nullptr : sparse_in_fp64(a)) {
    const Factor<Wide<T>> factor = iterative_factor(wide, request);
    return {std::make_shared<Converting<T, Wide<T>>>(factor.inverse), factor.logdet};
  }
  if (!a->is_square()) {
    request.note("normal-equations");
    const OperatorPtr<T> left = scaled(unit_scale<T>(typical_gain(*a, request.seed)), adjoint(a));
    return {product<T>({iterative_factor(product<T>({left, a}), request).inverse, left}), nullptr};
  }
  const bool is_asked_for = request.solver == Solver::cg || request.solver == Solver::slq;
  const bool hermitian = acts_hermitian(*a, request.seed);
  if (!hermitian && is_asked_for && acts_nearly_hermitian(*a, request.seed)) {
    request.warn(uneven_triangles);
  } else if (!hermitian && is_asked_for) {
    throw std::invalid_argument(
        fmt::format("{} needs a Hermitian operator, and this one is not", request.solver == Solver::cg ? "CG" : "SLQ"));
  }
  const auto inverse = std::make_shared<IterativeInverse<T>>(a, request, hermitian || is_asked_for);
  return {inverse, [inverse] { return inverse->logdet(); }, [inverse] { return inverse->last_accuracy(); }};
}

#define INSTANTIATE(T) template Factor<T> iterative_factor(const OperatorPtr<T>&, const Request&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
