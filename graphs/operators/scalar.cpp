#include "graphs/operators/algebra.hpp"

namespace starla::core {
namespace {

template <class T> class Scalar final : public Operator<T> {
 public:
  Scalar(Index order, Number value)
      : Operator<T>({"scalar", {order, order}, 0, scaled_kind(value, Kind::definite), true}), value_(value) {}

  std::optional<Number> scalar() const override { return value_; }
  std::optional<Number> trace() const override { return value_ * static_cast<double>(this->rows()); }
  std::optional<Interval> spectrum() const override { return Interval{value_.real(), value_.real()}; }
  std::optional<Numbers> diagonal(Index offset) const override {
    require_room_for_numbers(this->rows(), "the diagonal");
    return Numbers(this->diagonal_length(offset), offset == 0 ? value_ : 0);
  }
  std::optional<Factor<T>> factor(const Request& request, Factoriser<T> /*factorise*/) const override {
    if (value_ == 0.0) throw Singular("it is zero");
    request.note("scalar");
    return Factor<T>{scalar_operator<T>(this->rows(), 1.0 / value_),
                     [result = LogDeterminant::of(value_).power(this->rows())] { return result; }};
  }

 private:
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    add({action.alpha * from_number(action.op == Op::none ? value_ : std::conj(value_)), action.beta}, x, y);
  }

  Number value_;
};

}  // namespace

template <class T> OperatorPtr<T> scalar_operator(Index order, Number value) {
  return std::make_shared<Scalar<T>>(order, value);
}

#define INSTANTIATE(T) template OperatorPtr<T> scalar_operator(Index, Number);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
