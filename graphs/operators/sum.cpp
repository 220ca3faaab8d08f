#include <map>

#include "graphs/operators/algebra.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/operators/shortcuts.hpp"

namespace starla::core {
namespace {

/// The factors of a term, each with whether it stands as its adjoint.
using FactorList = std::vector<std::pair<const void*, bool>>;

template <class T> FactorList factors_of(const OperatorPtr<T>& term, Op op) {
  FactorList all;
  for (const OperatorPtr<T>& factor : flattened<T>({term}, "product")) {
    const bool is_wrapped = factor->traits().name == std::string_view("adjoint");
    all.emplace_back((is_wrapped ? factor->parts().front() : factor).get(),
                     !factor->is_hermitian() && is_wrapped != (op == Op::adjoint));
  }
  if (op == Op::adjoint) std::ranges::reverse(all);
  return all;
}

/// Terms that are not Hermitian may still be so in pairs.
template <class T> Kind kind_of_sum(const Operators<T>& terms) {
  std::map<std::tuple<FactorList, double, double>, Index> surplus;  // of a weighted term over its adjoint
  Kind least = Kind::definite;
  Kind most = Kind::general;
  for (const OperatorPtr<T>& term : terms) {
    least = std::min(least, std::max(term->kind(), Kind::hermitian));
    most = std::max(most, term->kind());
    if (term->is_hermitian()) continue;
    const auto [weight, plain] = without_weight(term);
    ++surplus[{factors_of(plain, Op::none), weight.real(), weight.imag()}];
    --surplus[{factors_of(plain, Op::adjoint), weight.real(), -weight.imag()}];
  }
  if (std::ranges::any_of(surplus, [](const auto& term) { return term.second != 0; })) return Kind::general;
  return least >= Kind::semidefinite ? most : least;
}

template <class T> typename Operator<T>::Traits traits_of_sum(const Operators<T>& terms) {
  typename Operator<T>::Traits traits{"sum", terms.front()->shape(), 0, kind_of_sum(terms), true};
  for (const OperatorPtr<T>& term : terms) {
    if (traits.block_rows == 0) traits.block_rows = term->traits().block_rows;
    traits.is_diagonal = traits.is_diagonal && term->traits().is_diagonal;
  }
  return traits;
}

template <class T> class Sum final : public Operator<T> {
 public:
  explicit Sum(const Operators<T>& terms) : Operator<T>(traits_of_sum(terms), terms) {}

  void write_columns(Op op, Index first, const Vectors<T>& y) const override {
    terms().front()->write_columns(op, first, y);
    const Vectors<T> columns = y.another();
    for (auto term = terms().begin() + 1; term != terms().end(); ++term) {
      (*term)->write_columns(op, first, columns);
      add({.beta = 1}, columns, y);
    }
  }
  std::optional<Number> trace() const override {
    Number total;
    for (const OperatorPtr<T>& term : terms()) {
      const std::optional<Number> own = term->trace();
      if (!own) return std::nullopt;
      total += *own;
    }
    return total;
  }
  std::optional<Numbers> diagonal(Index offset) const override {
    std::optional<Numbers> total;
    for (const OperatorPtr<T>& term : terms()) {
      std::optional<Numbers> own = term->diagonal(offset);
      if (!own) return std::nullopt;
      if (total) std::ranges::transform(*own, *total, own->begin(), std::plus());
      total = std::move(own);
    }
    return total;
  }
  std::optional<Interval> spectrum() const override {
    Interval total;
    for (const OperatorPtr<T>& term : terms()) {
      const std::optional<Interval> own = term->is_hermitian() ? term->spectrum() : std::nullopt;
      if (!own) return std::nullopt;
      total = {total.low + own->low, total.high + own->high};
    }
    return total;
  }
  void approximate(double weight, Approximation<T>& total) const override {
    for (const OperatorPtr<T>& term : terms()) term->approximate(weight, total);
  }

  /// Of one operator and multiples of the identity.
  std::optional<Eigensystem<T>> eigensystem() const override {
    const auto has_structure = [](const OperatorPtr<T>& term) { return !term->scalar(); };
    if (std::ranges::count_if(terms(), has_structure) != 1) return std::nullopt;
    std::optional<Eigensystem<T>> system = eigensystem_by_rule(**std::ranges::find_if(terms(), has_structure));
    if (!system) return std::nullopt;
    Number shift;
    for (const OperatorPtr<T>& term : terms()) shift += term->scalar().value_or(0);
    for (Number& value : system->values) value += shift;
    return system;
  }
  std::optional<Factor<T>> factor(const Request& request, Factoriser<T> /*factorise*/) const override {
    if (std::optional<Factor<T>> found = by_woodbury(*this, request)) return found;
    return by_eigensystem(*this, request);
  }

 private:
  const Operators<T>& terms() const { return this->parts(); }
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    Action step = action;
    for (const OperatorPtr<T>& term : terms()) {
      term->apply(step, x, y);
      step.beta = 1;
    }
  }
};

}  // namespace

template <class T> OperatorPtr<T> sum(const Operators<T>& terms) {
  return terms.size() == 1 ? terms.front() : std::make_shared<Sum<T>>(flattened(terms, "sum"));
}

#define INSTANTIATE(T) template OperatorPtr<T> sum(const Operators<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
