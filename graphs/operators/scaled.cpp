#include "graphs/operators/algebra.hpp"
#include "graphs/operators/exact.hpp"

namespace starla::core {
namespace {

template <class T> class Scaled final : public Operator<T> {
 public:
  Scaled(Number weight, const OperatorPtr<T>& a) : Operator<T>(traits_of(weight, a->traits()), {a}), weight_(weight) {}

  Number weight() const { return weight_; }
  const OperatorPtr<T>& inner() const { return this->parts().front(); }

  void write_columns(Op op, Index first, const Vectors<T>& y) const override {
    inner()->write_columns(op, first, y);
    add({.alpha = weight_under(op)}, y, y);
  }
  std::optional<Number> trace() const override {
    const std::optional<Number> sum = inner()->trace();
    return sum ? std::optional(weight_ * *sum) : std::nullopt;
  }
  std::optional<Numbers> diagonal(Index offset) const override {
    std::optional<Numbers> entries = inner()->diagonal(offset);
    if (entries) weigh(*entries);
    return entries;
  }
  std::optional<Eigensystem<T>> eigensystem() const override {
    std::optional<Eigensystem<T>> system = eigensystem_by_rule(*inner());
    if (system) weigh(system->values);
    return system;
  }
  std::optional<Interval> spectrum() const override {
    const std::optional<Interval> plain = inner()->spectrum();
    if (!plain) return std::nullopt;
    const auto [low, high] = std::minmax({weight_.real() * plain->low, weight_.real() * plain->high});
    return Interval{low, high};
  }
  std::optional<LowRank<T>> low_rank() const override {
    std::optional<LowRank<T>> split = inner()->low_rank();
    if (split) split->left = scaled(weight_, split->left);
    return split;
  }
  void approximate(double weight, Approximation<T>& sum) const override {
    inner()->approximate(weight * weight_.real(), sum);
  }
  std::optional<Factor<T>> factor(const Request& request, Factoriser<T> factorise) const override {
    if (weight_ == 0.0) throw Singular("it is zero");
    const Factor<T> plain = factorise(inner(), request);
    return Factor<T>{scaled(1.0 / weight_, plain.inverse),
                     [plain, own = LogDeterminant::of(weight_).power(this->rows())] { return plain.logdet() *= own; }};
  }

 private:
  static auto traits_of(Number weight, typename Operator<T>::Traits traits) {
    traits.name = "scaled";
    traits.kind = scaled_kind(weight, traits.kind);
    return traits;
  }
  Complex<double> weight_under(Op op) const { return from_number(op == Op::none ? weight_ : std::conj(weight_)); }
  void weigh(Numbers& values) const {
    for (Number& value : values) value *= weight_;
  }
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    Action weighted = action;
    weighted.alpha = action.alpha * weight_under(action.op);
    inner()->apply(weighted, x, y);
  }

  Number weight_;
};

}  // namespace

template <class T> OperatorPtr<T> scaled(Number weight, const OperatorPtr<T>& a) {
  if (weight == 1.0) return a;
  if (const std::optional<Number> value = a->scalar()) return scalar_operator<T>(a->rows(), weight * *value);
  if (const auto* twice = dynamic_cast<const Scaled<T>*>(a.get()))
    return scaled(weight * twice->weight(), twice->inner());
  return std::make_shared<Scaled<T>>(weight, a);
}

template <class T> std::pair<Number, OperatorPtr<T>> without_weight(const OperatorPtr<T>& a) {
  const auto* weighted = dynamic_cast<const Scaled<T>*>(a.get());
  return weighted ? std::pair(weighted->weight(), weighted->inner()) : std::pair(Number(1), a);
}

#define INSTANTIATE(T)                                           \
  template OperatorPtr<T> scaled(Number, const OperatorPtr<T>&); \
  template std::pair<Number, OperatorPtr<T>> without_weight(const OperatorPtr<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
