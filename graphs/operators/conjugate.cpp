#include "codelets/elementwise/conjugate.hpp"

#include "graphs/operators/algebra.hpp"
#include "tasks/submit.hpp"

namespace starla::core {
namespace {

template <class T> void conjugate_in_place(const Vectors<T>& x) {
  for (Index k = 0; k < x.blocks(); ++k) submit({}, Lacgv<T>{}, x[k], x[k]);
}

template <class T> class Conjugate final : public Operator<T> {
 public:
  explicit Conjugate(const OperatorPtr<T>& a) : Operator<T>(renamed(a->traits(), "conjugate"), {a}) {}

  void write_columns(Op op, Index first, const Vectors<T>& y) const override {
    inner()->write_columns(op, first, y);
    conjugate_in_place(y);
  }
  std::optional<Number> trace() const override {
    const std::optional<Number> sum = inner()->trace();
    return sum ? std::optional(std::conj(*sum)) : std::nullopt;
  }
  std::optional<Numbers> diagonal(Index offset) const override {
    std::optional<Numbers> entries = inner()->diagonal(offset);
    if (entries) std::ranges::transform(*entries, entries->begin(), [](Number entry) { return std::conj(entry); });
    return entries;
  }
  std::optional<Interval> spectrum() const override { return inner()->spectrum(); }
  std::optional<Factor<T>> factor(const Request& request, Factoriser<T> factorise) const override {
    const Factor<T> plain = factorise(inner(), request);
    return Factor<T>{conjugate(plain.inverse), [plain] { return plain.logdet().conjugated(); }};
  }

 private:
  const OperatorPtr<T>& inner() const { return this->parts().front(); }
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    const Vectors<T> turned = x.another();
    copy(x, turned);
    conjugate_in_place(turned);
    const Vectors<T> product = times(*inner(), turned, action.step());
    conjugate_in_place(product);
    add(action.blend(), product, y);
  }
};

}  // namespace

template <class T> OperatorPtr<T> conjugate(const OperatorPtr<T>& a) {
  if constexpr (is_complex<T>) {
    if (const std::optional<Number> value = a->scalar()) return scalar_operator<T>(a->rows(), std::conj(*value));
    if (a->traits().name == std::string_view("conjugate")) return a->parts().front();
    return std::make_shared<Conjugate<T>>(a);
  }
  return a;
}

#define INSTANTIATE(T) template OperatorPtr<T> conjugate(const OperatorPtr<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
