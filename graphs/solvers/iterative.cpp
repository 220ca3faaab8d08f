#include "graphs/solvers/iterative.hpp"

#include <fmt/format.h>

#include "graphs/operators/algebra.hpp"
#include "graphs/operators/direct.hpp"
#include "graphs/solvers/iterations.hpp"

namespace starla::core {
namespace {

template <class T> class IterativeInverse final : public Operator<T> {
 public:
  IterativeInverse(const OperatorPtr<T>& a, const Request& request, bool hermitian)
      : Operator<T>({"iteration", a->shape(), a->traits().block_rows, hermitian ? Kind::hermitian : Kind::general},
                    {a}),
        request_(request),
        limits_{request.tolerance, request.max_iterations.value_or(std::clamp<Index>(10 * a->rows(), 1000, 50000))},
        scale_(unit_scale<T>(typical_gain(*a, request.seed))),
        a_(scaled(scale_, a)),
        may_be_definite_(hermitian && request.solver != Solver::gmres) {}

  LogDeterminant logdet() const {
    if (may_be_definite_) {
      try {
        const LogDeterminant estimate = slq(
            *a_, preconditioner(), -static_cast<double>(this->rows()) * std::log(scale_), limits_.iterations, request_);
        if (request_.log->failure.empty() || !falls_back()) {
          request_.note("slq");
          return estimate;
        }
        request_.warn(std::exchange(request_.log->failure, "") + ", so a direct method took over");
      } catch (const Indefinite&) {
        if (request_.solver == Solver::slq) throw;
      }
    }
    if (falls_back()) return direct_factor(*this->parts().front(), request_).logdet();
    request_.warn("the log-determinant is half of that of the adjoint times the operator, so its sign is not known");
    const OperatorPtr<T> square = product<T>({adjoint(a_), a_});
    const LogDeterminant twice =
        slq(*square, precondition(*square, request_), -2 * static_cast<double>(this->rows()) * std::log(scale_),
            limits_.iterations, request_);
    request_.note("slq");
    return {twice.value / 2, 0, twice.standard_error / 2};
  }

 private:
  bool falls_back() const { return request_.solver == Solver::automatic && has_room_for_direct(*a_); }
  const Preconditioner<T>& preconditioner() const {
    return preconditioner_ ? *preconditioner_ : preconditioner_.emplace(precondition(*a_, request_));
  }

  /// The reciprocal diagonal, unless that is unknown or has entries that are tiny beside their rows.
  OperatorPtr<T> jacobi() const {
    Numbers entries = a_->diagonal(0).value_or(Numbers(this->rows()));
    const Numbers rows = rough_row_squares(*a_, {}, request_.seed);
    const auto counts = [](Number entry, Number row) { return std::norm(entry) > epsilon<T> * row.real(); };
    if (!std::ranges::equal(entries, rows, counts)) return scalar_operator<T>(this->rows(), 1);
    for (Number& entry : entries) entry = 1.0 / entry;
    return diagonal_operator<T>(std::move(entries));
  }

  Outcome iterate(Op op, const Vectors<T>& b, const Vectors<T>& x) const {
    if (may_be_definite_) {
      try {
        return block_cg(*a_, *preconditioner().factor.inverse, b, x, limits_);
      } catch (const Indefinite&) {
        if (request_.solver == Solver::cg) throw;
        may_be_definite_ = false;
      }
    }
    const auto turned = [op](const OperatorPtr<T>& a) { return op == Op::none ? a : adjoint(a); };
    const OperatorPtr<T> inverse_diagonal = turned(jacobi());
    Outcome all;
    for (Index j = 0; j < b.cols(); ++j) {
      const Outcome own = gmres(*turned(a_), *inverse_diagonal, b.columns(j, 1), x.columns(j, 1), limits_);
      all = {std::max(all.iterations, own.iterations), own.residual <= all.residual ? all.residual : own.residual};
    }
    return all;
  }

  /// Tells whether y has been written.
  bool solve_strip(const Action& action, const Vectors<T>& right_sides, const Vectors<T>& y) const {
    Numbers factors;
    for (const double norm : column_norms(right_sides)) factors.emplace_back(unit_scale<T>(norm));
    const Vectors<T> b = right_sides.another();
    const Vectors<T> x = right_sides.another();
    scale_columns({}, right_sides, factors, b);
    const Outcome outcome = iterate(action.op, b, x);
    SolveLog& log = *request_.log;
    const std::string method = may_be_definite_ ? "cg" : "gmres";
    log.iterations += outcome.iterations;
    if (!(outcome.residual <= limits_.tolerance)) {
      const std::string failure =
          fmt::format("{} reached a relative residual of {:.3g} in {} iterations, and the tolerance is {}", method,
                      outcome.residual, outcome.iterations, limits_.tolerance);
      if (falls_back() && !request_.max_iterations) {
        request_.warn(failure + ", so a direct method took over");
        return false;
      }
      log.failure = failure;
    }
    request_.note(method);
    log.is_iterative = true;
    for (Number& factor : factors) factor = scale_ / factor;
    scale_columns(action.blend(), x, factors, y);
    return true;
  }

  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    const Index width = strip_width(*a_, 32);
    for (const Range run : cuts(x.cols(), width, width)) {
      const Vectors<T> from = x.columns(run.begin, run.size());
      const Vectors<T> to = y.columns(run.begin, run.size());
      if (!direct_ && !solve_strip(action, from, to)) direct_ = direct_factor(*this->parts().front(), request_).inverse;
      if (direct_) direct_->apply(action, from, to);
    }
  }

  Request request_;
  Limits limits_;
  double scale_;
  OperatorPtr<T> a_;
  mutable bool may_be_definite_;
  mutable std::optional<Preconditioner<T>> preconditioner_;
  mutable OperatorPtr<T> direct_;
};

}  // namespace

template <class T> Factor<T> iterative_factor(const OperatorPtr<T>& a, const Request& request) {
  ++request.log->deferred;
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
  return {inverse, [inverse] { return inverse->logdet(); }};
}

#define INSTANTIATE(T) template Factor<T> iterative_factor(const OperatorPtr<T>&, const Request&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
