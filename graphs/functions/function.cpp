#include "graphs/functions/function.hpp"

#include <numeric>

#include "graphs/functions/dense_functions.hpp"
#include "graphs/functions/krylov_functions.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/solvers/factorise.hpp"
#include "tasks/runtime.hpp"

namespace starla::core {
namespace {

using FunctionKind = MatrixFunction::Kind;

Kind kind_of_function(const MatrixFunction& f, Kind kind) {
  if (kind == Kind::general || f.kind == FunctionKind::log) return std::min(kind, Kind::hermitian);
  if (f.is_whole_power() && std::fmod(f.exponent, 2) != 0) return kind;
  return f.kind == FunctionKind::exp || f.exponent <= 0 ? Kind::definite : std::max(kind, Kind::semidefinite);
}

template <class T> class Function final : public Operator<T> {
 public:
  Function(const OperatorPtr<T>& a, const MatrixFunction& f)
      : Operator<T>({"function", a->shape(), a->traits().block_rows, kind_of_function(f, a->kind())}, {a}), f_(f) {}

  const MatrixFunction& function() const { return f_; }

  void write_columns(Op op, Index first, const Vectors<T>& y) const override {
    choose(true);
    form_ ? form_->write_columns(op, first, y) : Operator<T>::write_columns(op, first, y);
  }
  std::optional<Numbers> diagonal(Index offset) const override {
    choose(is_quick());
    if (values_ && this->rows() <= largest_hermitian_part()) return diagonal_by_products(*form_, offset);
    return form_ ? form_->diagonal(offset) : std::nullopt;
  }
  std::optional<Number> trace() const override {
    choose(is_quick());
    if (values_) return std::accumulate(values_->begin(), values_->end(), Number());
    return form_ ? form_->trace() : std::nullopt;
  }
  std::optional<Eigensystem<T>> eigensystem() const override {
    std::optional<Eigensystem<T>> system = eigensystem_by_rule(*inner());
    if (system) system->values = images(system->values);
    return system;
  }
  std::optional<Factor<T>> factor(const Request& request, Factoriser<T> factorise) const override {
    if (f_.kind == FunctionKind::log) return std::nullopt;
    request.note("function");
    ++request.log->deferred;
    if (f_.kind == FunctionKind::exp) {
      return Factor<T>{function_of(scaled(-1, inner()), f_), [a = inner()] {
                         const Number sum = trace_of_part(*a).value_or(NAN);
                         if (std::isnan(sum.real()))
                           throw NumericalError("the log-determinant of exp(A) is the trace of A; estimate that");
                         return LogDeterminant{sum.real(), std::polar(1.0, sum.imag())};
                       }};
    }
    return Factor<T>{function_of(inner(), {f_.kind, -f_.exponent, f_.tolerance}), [=, a = inner(), f = f_] {
                       const LogDeterminant plain = factorise(a, request).logdet();
                       if (f.is_whole_power()) return plain.power(std::lround(f.exponent));
                       // A product with it fails outside the domain. The phases of the eigenvalues are not known one by
                       // one.
                       typical_gain(*function_of(a, f), request.seed);
                       return LogDeterminant{f.exponent * plain.value, a->is_hermitian() || !is_complex<T> ? 1.0 : 0.0,
                                             std::abs(f.exponent) * plain.standard_error};
                     }};
  }

  void list_warnings(std::vector<std::string>& warnings) const override {
    Operator<T>::list_warnings(warnings);
    if (form_) form_->list_warnings(warnings);
    if (!warning_.empty()) SolveLog::note(warnings, warning_);
  }
  void describe_functions(FunctionLog& log) const override {
    for (const std::string& method : log_.methods) SolveLog::note(log.methods, method);
    log.error = std::max(log.error, log_.error);
    (form_ ? form_ : inner())->describe_functions(log);
  }

 private:
  const OperatorPtr<T>& inner() const { return this->parts().front(); }
  bool is_hermitian_inside() const {
    return is_hermitian_ ? *is_hermitian_ : is_hermitian_.emplace(acts_hermitian(*inner(), 0));
  }
  bool is_quick() const { return this->rows() <= (is_hermitian_inside() ? largest_hermitian_part() : 1024); }
  bool may_be_formed() const {
    const double room = volume(runtime().capacity().host_memory, runtime().ranks().count());
    if (volume(this->rows(), this->rows(), 8 * sizeof(T)) > room && this->rows() > 1024) return false;
    const bool is_tiled = is_hermitian_inside() || f_.kind == FunctionKind::exp || f_.is_whole_power();
    const bool is_stored = without_weight(inner()).second->traits().name == std::string_view("dense");
    return this->rows() <= (is_tiled ? largest_hermitian_part() : 4096) || (is_tiled && is_stored);
  }

  /// Gives it a form, unless a Krylov method is to serve.
  void choose(bool wants_many_columns) const {
    if (!has_tried_rules_) form_ = by_rule();
    has_tried_rules_ = true;
    if (form_) return;
    // Polynomials approximate exp well, and the others only far from 0.
    constexpr Index small = 256;
    const bool is_entire = f_.kind == FunctionKind::exp || f_.is_whole_power();
    if ((wants_many_columns || this->rows() <= small || (!is_entire && is_quick())) && may_be_formed())
      form_ = by_dense_form();
    else if (f_.is_whole_power())
      form_ = by_products();
  }

  OperatorPtr<T> noted(const char* method, OperatorPtr<T> form) const {
    SolveLog::note(log_.methods, method);
    return form;
  }

  OperatorPtr<T> by_rule() const {
    if (f_.is_whole_power() && std::abs(f_.exponent) <= 4) return by_products();
    if (const std::optional<Number> value = inner()->scalar())
      return noted("scalar", scalar_operator<T>(this->rows(), images({*value}, 0)[0]));
    if (inner()->traits().is_diagonal)
      return noted("diagonal", diagonal_operator<T>(images(diagonal_of_part(*inner(), 0).value_or(Numbers()), 0)));
    const auto [weight, plain] = without_weight(inner());
    const auto of_each = [&, weight = weight](Operators<T> parts) {
      for (OperatorPtr<T>& part : parts) part = function_of(scaled(weight, part), f_);
      return parts;
    };
    const std::string_view name = plain->traits().name;
    if (name == "block-diagonal" && std::ranges::all_of(plain->parts(), &Operator<T>::is_square))
      return noted("block-diagonal", block_diagonal(of_each(plain->parts())));
    if (name == "kronecker-sum" && f_.kind == FunctionKind::exp) {
      const Operators<T> factors = of_each(terms_of_kronecker_sum(*plain));
      return noted("kronecker", kronecker(factors[0], factors[1]));
    }
    const std::optional<Eigensystem<T>> system = eigensystem_by_rule(*inner());
    return system && system->basis ? noted("eigendecomposition", by_spectrum(*system)) : nullptr;
  }

  OperatorPtr<T> by_products() const {
    require_few_parts(static_cast<Index>(std::min(std::abs(f_.exponent), 1e18)));
    const OperatorPtr<T> base = f_.exponent < 0 ? inverse(inner()) : inner();
    const auto count = static_cast<std::size_t>(std::abs(f_.exponent));
    return noted("products", count == 0 ? scalar_operator<T>(this->rows(), 1) : product(Operators<T>(count, base)));
  }

  OperatorPtr<T> by_dense_form() const {
    const auto stored = [&](const Matrix<T>& entries) {
      if (!std::isfinite(norms_of(entries).largest)) throw NumericalError(f_.name() + " overflows");
      return dense_operator(entries, Kind::general);
    };
    if (f_.is_whole_power())
      return noted("squaring", stored(whole_power(dense_form(*(f_.exponent < 0 ? inverse(inner()) : inner())),
                                                  std::abs(f_.exponent))));
    if (is_hermitian_inside()) return noted("eigh", by_spectrum(by_eigh(*inner())));
    if (f_.kind == FunctionKind::exp) return noted("scaling-and-squaring", stored(exponential(dense_form(*inner()))));
    return noted("schur", stored(by_schur_form(f_, *inner())));
  }

  OperatorPtr<T> by_spectrum(const Eigensystem<T>& system) const {
    const Numbers values = images(system.values);
    const OperatorPtr<T> basis = system.basis();
    OperatorPtr<T> form = product<T>({basis, diagonal_operator<T>(values), adjoint(basis)});
    values_ = values;
    return form;
  }

  /// Of eigenvalues with errors of this share of the largest.
  Numbers images(Numbers values, double share) const {
    double noise = 0;
    for (const Number value : values) noise = std::max(noise, share * std::abs(value));
    for (Number& value : values) {
      if (!f_.takes_zero() && std::abs(value) < noise)
        warning_ = fmt::format("an eigenvalue of {:.1e} is near the rounding errors, so {} may have no correct digit",
                               std::abs(value), f_.name());
      value = f_.at(value, noise);
      if (!is_finite(from_number<T>(value))) throw NumericalError(f_.name() + " overflows");
    }
    return values;
  }
  Numbers images(Numbers values) const { return images(std::move(values), eigenvalue_noise<T>(this->rows())); }

  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    choose(16 * x.cols() > this->rows());
    if (form_) return form_->apply(action, x, y);
    const OperatorPtr<T> a = action.op == Op::none ? inner() : adjoint(inner());
    const Vectors<T> result = x.another();
    const KrylovOutcome outcome = apply_by_krylov(f_, *a, is_hermitian_inside(), x, result);
    if (outcome.error <= f_.tolerance) {
      SolveLog::note(log_.methods, outcome.method);
      log_.error = std::max(log_.error.value_or(0), outcome.error);
      return add(action.blend(), result, y);
    }
    if (!may_be_formed()) {
      throw NumericalError(
          fmt::format("{} did not converge: {} has an estimated error of {:.1e}, and the tolerance is {}", f_.name(),
                      outcome.method, outcome.error, f_.tolerance));
    }
    form_ = by_dense_form();
    form_->apply(action, x, y);
  }

  MatrixFunction f_;
  mutable OperatorPtr<T> form_;
  mutable std::optional<Numbers> values_;  ///< its eigenvalues, where the form comes from them
  mutable std::optional<bool> is_hermitian_;
  mutable bool has_tried_rules_ = false;
  mutable FunctionLog log_;
  mutable std::string warning_;
};

}  // namespace

template <class T> OperatorPtr<T> function_of(const OperatorPtr<T>& a, const MatrixFunction& f) {
  return a->rows() == 0 ? a : std::make_shared<Function<T>>(a, f);
}

template <class T> MatrixFunction function_in(const Operator<T>& a) {
  return dynamic_cast<const Function<T>&>(a).function();
}

#define INSTANTIATE(T)                                                               \
  template OperatorPtr<T> function_of(const OperatorPtr<T>&, const MatrixFunction&); \
  template MatrixFunction function_in(const Operator<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
