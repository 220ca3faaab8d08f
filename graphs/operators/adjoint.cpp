#include "graphs/operators/algebra.hpp"

namespace starla::core {
namespace {

template <class T> class Adjoint final : public Operator<T> {
 public:
  explicit Adjoint(const OperatorPtr<T>& a) : Operator<T>(traits_of(a->traits()), {a}) {}

  OperatorPtr<T> own_adjoint() const override { return inner(); }
  void write_columns(Op op, Index first, const Vectors<T>& y) const override {
    inner()->write_columns(opposite(op), first, y);
  }
  std::optional<Number> trace() const override {
    const std::optional<Number> sum = inner()->trace();
    return sum ? std::optional(std::conj(*sum)) : std::nullopt;
  }
  std::optional<Numbers> diagonal(Index offset) const override {
    std::optional<Numbers> entries = inner()->diagonal(-offset);
    if (entries) std::ranges::transform(*entries, entries->begin(), [](Number entry) { return std::conj(entry); });
    return entries;
  }
  std::optional<Factor<T>> factor(const Request& request, Factoriser<T> factorise) const override {
    if (!this->is_square()) return std::nullopt;
    const Factor<T> plain = factorise(inner(), request);
    return Factor<T>{adjoint(plain.inverse), [plain] { return plain.logdet().conjugated(); }};
  }

 private:
  static auto traits_of(typename Operator<T>::Traits traits) {
    traits.name = "adjoint";
    traits.shape = traits.shape.under(Op::adjoint);
    return traits;
  }
  const OperatorPtr<T>& inner() const { return this->parts().front(); }
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    Action turned = action;
    turned.op = opposite(action.op);
    inner()->apply(turned, x, y);
  }
};

template <class T> bool wraps(const OperatorPtr<T>& a, const OperatorPtr<T>& b) {
  return a->traits().name == std::string_view("adjoint") && a->parts().front() == b;
}

}  // namespace

template <class T> OperatorPtr<T> adjoint(const OperatorPtr<T>& a) {
  if (a->is_hermitian()) return a;
  const OperatorPtr<T> own = a->own_adjoint();
  return own ? own : std::make_shared<Adjoint<T>>(a);
}

template <class T> bool are_adjoints(const OperatorPtr<T>& a, const OperatorPtr<T>& b) {
  if ((a == b && a->is_hermitian()) || wraps(a, b) || wraps(b, a)) return true;
  const auto is_product = [](const OperatorPtr<T>& x) { return x->traits().name == std::string_view("product"); };
  return is_product(a) && is_product(b) &&
         std::equal(a->parts().begin(), a->parts().end(), b->parts().rbegin(), b->parts().rend(), are_adjoints<T>);
}

#define INSTANTIATE(T)                                    \
  template OperatorPtr<T> adjoint(const OperatorPtr<T>&); \
  template bool are_adjoints(const OperatorPtr<T>&, const OperatorPtr<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
