#include "graphs/functions/function.hpp"

#include <numeric>
#include <set>

#include "graphs/functions/dense_functions.hpp"
#include "graphs/functions/function_check.hpp"
#include "graphs/functions/krylov_functions.hpp"
#include "graphs/functions/promotion.hpp"
#include "graphs/functions/square_matrices.hpp"
#include "graphs/functions/stiff_exponential.hpp"
#include "graphs/functions/symmetry.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/solvers/factorise.hpp"
#include "tasks/job.hpp"
#include "tasks/scopes.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

using FunctionKind = MatrixFunction::Kind;

template <class T> Kind kind_of_function(const MatrixFunction& f, const Operator<T>& a) {
  const Kind kind = f.floor ? std::max(a.kind(), Kind::hermitian)
                            : (a.is_hermitian() && stays_hermitian(f, a) ? a.kind() : Kind::general);
  if (kind == Kind::general || f.kind == FunctionKind::log) return std::min(kind, Kind::hermitian);
  if (f.is_whole_power() && std::fmod(f.exponent, 2) != 0) return kind;
  return f.kind == FunctionKind::exp || f.exponent <= 0 ? Kind::definite : std::max(kind, Kind::semidefinite);
}

template <class T> class Function final : public Operator<T> {
 public:
  Function(const OperatorPtr<T>& a, const MatrixFunction& f)
      : Operator<T>({"function", a->shape(), a->traits().block_rows, kind_of_function(f, *a)}, {a}), f_(f) {}

  const MatrixFunction& function() const { return f_; }

  std::optional<double> check(std::uint64_t seed) const {
    if (!found_.form) return std::nullopt;
    if (!may_be_formed() || (is_by_rule_ && this->rows() > tuning().quick_schur_order))
      return check_functions(*found_.form, seed);
    return function_check(f_, inner(), is_hermitian_inside(), *found_.form, seed);
  }

  void write_columns(Op op, Index first, const Vectors<T>& y) const override {
    choose(true);
    found_.form ? found_.form->write_columns(op, first, y) : Operator<T>::write_columns(op, first, y);
  }
  std::optional<Numbers> diagonal(Index offset) const override {
    choose(is_quick());
    if (found_.values && this->rows() <= tuning().dense_eigh_order) return diagonal_by_products(*found_.form, offset);
    return found_.form ? found_.form->diagonal(offset) : std::nullopt;
  }
  std::optional<Number> trace() const override {
    choose(is_quick());
    if (found_.values) return std::accumulate(found_.values->begin(), found_.values->end(), Number());
    return found_.form ? found_.form->trace() : std::nullopt;
  }
  std::optional<Eigensystem<T>> eigensystem() const override {
    std::optional<Eigensystem<T>> system = eigensystem_by_rule(*inner());
    if (system) system->values = images_by_rule(system->values);
    return system;
  }
  std::optional<Factor<T>> factor(const Request& request, Factoriser<T> factorise) const override {
    if (f_.kind == FunctionKind::log || f_.floor) return std::nullopt;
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
    if (found_.form) found_.form->list_warnings(warnings);
    if (!found_.warning.empty()) SolveLog::note(warnings, found_.warning);
  }
  void describe_functions(FunctionLog& log) const override {
    for (const std::string& method : log_.methods) SolveLog::note(log.methods, method);
    if (found_.method != nullptr) SolveLog::note(log.methods, found_.method);
    log.error = std::max(log.error, log_.error);
    (found_.form ? found_.form : inner())->describe_functions(log);
  }
  double product_cost() const override {
    constexpr double krylov_steps = 100;
    if (found_.form) return found_.form->product_cost();
    // Many columns would get the dense form, which takes about ten products of whole matrices.
    return may_be_formed() ? inner()->product_cost() + 20 * volume(this->rows(), this->rows())
                           : krylov_steps * inner()->product_cost();
  }

 private:
  void forget() const override {
    found_ = {};
    is_hermitian_.reset();
    has_tried_rules_ = false;
    log_ = {};
  }

  const OperatorPtr<T>& inner() const { return this->parts().front(); }
  bool is_hermitian_inside() const {
    if (inner()->is_hermitian() || f_.floor) return this->is_hermitian();
    return is_hermitian_ ? *is_hermitian_ : is_hermitian_.emplace(acts_hermitian(*inner(), 0));
  }
  bool has_lost_symmetry() const { return inner()->is_hermitian() && !this->is_hermitian(); }
  bool is_quick() const {
    return this->rows() <= (is_hermitian_inside()
                                ? tuning().formed_function_order
                                : std::min(tuning().formed_function_order, tuning().quick_schur_order));
  }
  bool may_be_formed() const {
    const double room = volume(job().capacity().host_memory, job().ranks().count());
    if (volume(this->rows(), this->rows(), 8 * sizeof(T)) > room && this->rows() > 1024) return false;
    const bool is_tiled = inner()->is_hermitian() || is_hermitian_inside() || f_.is_by_squaring();
    const bool is_stored = without_weight(inner()).second->traits().name == std::string_view("dense");
    return this->rows() <= (is_tiled ? tuning().formed_function_order
                                     : std::min(tuning().formed_function_order, tuning().last_resort_schur_order)) ||
           (is_tiled && is_stored);
  }

  /// Gives it a form, unless a Krylov method is to serve.
  void choose(bool wants_many_columns) const {
    if (!has_tried_rules_) {
      found_ = by_rule();
      is_by_rule_ = found_.form != nullptr;
    }
    has_tried_rules_ = true;
    if (found_.form) return;
    // Polynomials approximate exp well, and the others only far from 0.
    const bool is_small = this->rows() <= tuning().small_function_order;
    const bool wants_form = wants_many_columns || is_small || (!f_.is_by_squaring() && is_quick());
    if (wants_form && may_be_formed())
      found_ = by_dense_form();
    else if (f_.is_whole_power())
      found_ = by_products();
  }

  FunctionForm<T> by_rule() const {
    // A solve would take the operand for Hermitian where this function may not.
    const bool may_multiply = f_.exponent >= 0 || !has_lost_symmetry();
    if (f_.is_whole_power() && std::abs(f_.exponent) <= 4 && may_multiply) return by_products();
    if (const std::optional<Number> value = inner()->scalar())
      return {"scalar", scalar_operator<T>(this->rows(), in_range<T>(f_, images(f_, {*value}, 0.0))[0])};
    if (inner()->traits().is_diagonal) {
      const Numbers entries = diagonal_of_part(*inner(), 0).value_or(Numbers());
      return {"diagonal", diagonal_operator<T>(in_range<T>(f_, images(f_, entries, 0.0)))};
    }
    // A floor depends on the largest eigenvalue of the whole.
    if (FunctionForm<T> form = f_.floor ? FunctionForm<T>() : part_by_part(); form.form) return form;
    const std::optional<Eigensystem<T>> system = eigensystem_by_rule(*inner());
    if (!system || !system->basis || has_lost_symmetry()) return {};

    const double error = rounding_error<T>(f_, system->values);
    const bool is_graded =
        this->rows() <= tuning().quick_schur_order && has_unlike_scales(f_, diagonal_of_part(*inner(), 0).value());
    if ((is_graded || (is_wide<T> && error > default_tolerance<T>)) && may_be_formed()) return {};
    if (!is_wide<T> && error > tolerated_loss * epsilon<T>) return in_fp64();
    return spectral_form(f_, "eigendecomposition", system->basis(), images_by_rule(system->values));
  }

  FunctionForm<T> part_by_part() const {
    const auto [weight, plain] = without_weight(inner());
    const auto of_each = [&, weight = weight](Operators<T> parts) {
      for (OperatorPtr<T>& part : parts) part = function_of(scaled(weight, part), f_);
      return parts;
    };
    const std::string_view name = plain->traits().name;
    if (name == "block-diagonal" && std::ranges::all_of(plain->parts(), &Operator<T>::is_square))
      return {"block-diagonal", block_diagonal(of_each(plain->parts()))};
    if (name == "kronecker-sum" && f_.kind == FunctionKind::exp) {
      const Operators<T> factors = of_each(terms_of_kronecker_sum(*plain));
      return {"kronecker", kronecker(factors[0], factors[1])};
    }
    if (name == "kronecker" && f_.kind != FunctionKind::exp) {
      const OperatorPtr<T> left = scaled(weight, plain->parts()[0]);
      const OperatorPtr<T> right = plain->parts()[1];
      // With a positive diagonal, a negative eigenvalue of a Hermitian factor is one of the product too.
      if (has_positive_diagonal(*left) && has_positive_diagonal(*right)) {
        const auto join = f_.kind == FunctionKind::log ? kronecker_sum<T> : kronecker<T>;
        return {"kronecker", join(function_of(left, f_), function_of(right, f_))};
      }
    }
    return {};
  }

  static bool has_positive_diagonal(const Operator<T>& a) {
    const std::optional<Numbers> entries = a.is_hermitian() ? diagonal_of_part(a, 0) : std::nullopt;
    return entries && std::ranges::all_of(*entries, [](Number entry) { return entry.real() > 0; });
  }

  Numbers images_by_rule(const Numbers& values) const {
    return in_range<T>(f_, images(f_, values, inner()->traits().is_diagonal ? 0 : eigenvalue_noise<T>(this->rows())));
  }

  FunctionForm<T> by_products() const {
    if (!is_wide<T> && f_.is_high_power()) return in_fp64();
    require_few_parts(static_cast<Index>(std::min(std::abs(f_.exponent), 1e18)));
    const OperatorPtr<T> base = f_.exponent < 0 ? inverse(inner()) : inner();
    const auto count = static_cast<std::size_t>(std::abs(f_.exponent));
    return {"products", count == 0 ? scalar_operator<T>(this->rows(), 1) : product(Operators<T>(count, base))};
  }

  FunctionForm<T> by_dense_form() const { return dense_function(f_, inner(), is_hermitian_inside()); }

  /// The function of the same operator in FP64, which chooses its own route. Only for FP32.
  FunctionForm<T> in_fp64() const {
    if constexpr (is_wide<T>)
      return {};
    else
      return {.form = narrowed<T>(function_of(promoted<Wide<T>>(inner()), f_))};
  }

  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    choose(16 * x.cols() > this->rows());
    if (found_.form) return found_.form->apply(action, x, y);
    const OperatorPtr<T> a = action.op == Op::none ? inner() : adjoint(inner());
    const Vectors<T> result = x.another();
    KrylovOutcome outcome = apply_by_krylov(f_, *a, is_hermitian_inside(), x, result);
    if (outcome.error <= f_.tolerance || (!may_be_formed() && try_stiff_exponential(a, x, result, outcome))) {
      SolveLog::note(log_.methods, outcome.method);
      log_.error = std::max(log_.error.value_or(0), outcome.error);
      return add(action.blend(), result, y);
    }
    if (may_be_formed() && (is_wide<T> || !outcome.lacks_precision || this->rows() <= tuning().quick_schur_order))
      found_ = by_dense_form();
    else if (!is_wide<T> && outcome.lacks_precision)
      found_ = in_fp64();
    else
      throw NumericalError(failure_of(outcome));
    found_.form->apply(action, x, y);
  }

  /// Tells whether y holds a result, and then replaces the outcome. Only FP64 comes this far with a stiff operator.
  bool try_stiff_exponential(const OperatorPtr<T>& a, const Vectors<T>& x, const Vectors<T>& y,
                             KrylovOutcome& outcome) const {
    if constexpr (is_wide<T>) {
      if (f_.kind != FunctionKind::exp) return false;
      const double error = stiff_exponential(a, is_hermitian_inside(), f_.tolerance, x, y);
      // The entries of a stiff matrix may fix its slow parts to fewer digits than the tolerance asks for.
      if (!(error <= std::max(f_.tolerance, default_tolerance<float>))) return false;
      if (error > f_.tolerance) found_.warning = ill_conditioned_function(f_, error);
      outcome = {"shift-invert", error};
    }
    return is_wide<T>;
  }
  std::string failure_of(const KrylovOutcome& outcome) const {
    if (outcome.lacks_precision) {
      return fmt::format(
          "{} is out of reach: the operator is too large to form, and its eigenvalues span so wide a "
          "range that {} would lose the small ones in rounding errors",
          f_.name(), outcome.method);
    }
    return fmt::format("{} did not converge: {} has an estimated error of {:.1e}, and the tolerance is {}", f_.name(),
                       outcome.method, outcome.error, f_.tolerance);
  }

  MatrixFunction f_;
  mutable FunctionForm<T> found_;
  mutable std::optional<bool> is_hermitian_;
  mutable bool has_tried_rules_ = false, is_by_rule_ = false;
  mutable FunctionLog log_;  ///< of the Krylov methods
};

}  // namespace

template <class T> OperatorPtr<T> function_of(const OperatorPtr<T>& a, const MatrixFunction& f) {
  return a->rows() == 0 ? a : std::make_shared<Function<T>>(a, f);
}

template <class T> MatrixFunction function_in(const Operator<T>& a) {
  return dynamic_cast<const Function<T>&>(a).function();
}

template <class T> std::optional<double> check_functions(const Operator<T>& a, std::uint64_t seed) {
  const auto* const function = dynamic_cast<const Function<T>*>(&a);
  std::optional<double> worst = function != nullptr ? function->check(seed) : std::nullopt;
  std::set<const Operator<T>*> seen;
  for (const OperatorPtr<T>& part : a.parts()) {
    const std::optional<double> own = seen.insert(part.get()).second ? check_functions(*part, seed) : std::nullopt;
    if (own && !(*own <= worst.value_or(-1))) worst = own;
  }
  return worst;
}

#define INSTANTIATE(T)                                                               \
  template OperatorPtr<T> function_of(const OperatorPtr<T>&, const MatrixFunction&); \
  template MatrixFunction function_in(const Operator<T>&);                           \
  template std::optional<double> check_functions(const Operator<T>&, std::uint64_t);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
