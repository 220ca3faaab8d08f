#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "graphs/operators/algebra.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/operators/direct.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/solvers/factorise.hpp"
#include "graphs/solvers/refine.hpp"
#include "tasks/scopes.hpp"

namespace starla::core {
namespace {

/// How deeply inverses are nested in A.
template <class T> int depth_of_inverses(const Operator<T>& a) {
  int depth = 0;
  for (const OperatorPtr<T>& part : a.parts()) depth = std::max(depth, depth_of_inverses(*part));
  return depth + (a.traits().name == std::string_view("inverse") ? 1 : 0);
}

template <class T> class Inverse final : public Operator<T> {
 public:
  explicit Inverse(const OperatorPtr<T>& a)
      : Operator<T>({"inverse", a->shape(), 0, a->kind() == Kind::semidefinite ? Kind::definite : a->kind(),
                     a->traits().is_diagonal},
                    {a}) {}

  void write_columns(Op op, Index first, const Vectors<T>& y) const override {
    is_refined() ? Operator<T>::write_columns(op, first, y) : kept().inverse->write_columns(op, first, y);
    require_success();
  }
  double product_cost() const override { return kept().inverse->product_cost(); }
  std::optional<Numbers> diagonal(Index offset) const override { return kept().inverse->diagonal(offset); }
  std::optional<Number> trace() const override {
    if (const std::optional<Number> sum = kept().inverse->trace()) return sum;
    const std::optional<Eigensystem<T>> system = eigensystem();
    return system ? std::optional(std::accumulate(system->values.begin(), system->values.end(), Number()))
                  : std::nullopt;
  }
  std::optional<Eigensystem<T>> eigensystem() const override {
    std::optional<Eigensystem<T>> system = eigensystem_by_rule(*inner());
    if (!system) return std::nullopt;
    kept();  // which refuses a singular operator
    for (Number& value : system->values) value = 1.0 / value;
    return system;
  }
  std::optional<Factor<T>> factor(const Request& request, Factoriser<T> /*factorise*/) const override {
    request.note("inverse");
    ++request.log->deferred;
    return Factor<T>{inner(), [a = inner(), request] { return factorise(a, request).logdet().power(-1); }};
  }
  void list_warnings(std::vector<std::string>& warnings) const override {
    Operator<T>::list_warnings(warnings);
    const SolveLog& log = *request_.log;
    for (const std::string& warning : log.warnings) SolveLog::note(warnings, warning);
  }

 private:
  const OperatorPtr<T>& inner() const { return this->parts().front(); }
  /// Refinement multiplies by the operand, so its cost would grow exponentially with the depth of the inverses in that.
  /// A deep operand is therefore refined against its dense form, where that costs little beside its factor.
  RefinedSolver<T>& solver() const {
    if (solver_) return *solver_;
    RefinedSolver<T> found(inner(), request_);
    constexpr int refined_depth = 2;
    if (found.is_stable() || depth_of_inverses(*inner()) <= refined_depth) return solver_.emplace(std::move(found));
    const double entries = volume(this->rows(), this->rows());
    constexpr double few_entries = 1 << 20;
    may_refine_ =
        has_room_for_direct(*inner()) && entries <= std::max(few_entries, found.factor().inverse->product_cost());
    if (!may_refine_) return solver_.emplace(std::move(found));
    return solver_.emplace(dense_operator(dense_form(*inner()), Kind::general), request_);
  }
  bool is_refined() const { return !solver().is_stable() && may_refine_; }
  const Factor<T>& kept() const { return solver().factor(); }
  void forget() const override {
    solver_.reset();
    may_refine_ = true;
    *request_.log = {};
  }
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    if (!is_refined()) {
      kept().inverse->apply(action, x, y);
    } else {
      const Vectors<T> solution = x.another();
      solver().solve(action.op, x, solution);
      add(action.blend(), solution, y);
    }
    require_success();
  }
  void require_success() const {
    const std::string failure = std::exchange(request_.log->failure, "");
    if (!failure.empty()) throw NumericalError("an inverse could not be applied: " + failure);
  }

  Request request_;
  mutable std::optional<RefinedSolver<T>> solver_;
  mutable bool may_refine_ = true;
};

}  // namespace

template <class T> OperatorPtr<T> inverse(const OperatorPtr<T>& a) { return std::make_shared<Inverse<T>>(a); }

#define INSTANTIATE(T) template OperatorPtr<T> inverse(const OperatorPtr<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
