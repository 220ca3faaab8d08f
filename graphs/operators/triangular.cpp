#include <fmt/format.h>

#include "graphs/base/entrywise.hpp"
#include "graphs/blas/triangular.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/operators/forwarding.hpp"

namespace starla::core {
namespace {

template <class T> class Substitution final : public Operator<T> {
 public:
  explicit Substitution(Matrix<T> l) : Operator<T>({"substitution", l.shape(), l.tile_size()}), l_(std::move(l)) {}

 private:
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    const Vectors<T> work = action.beta == 0 ? y : y.another();
    add({.alpha = action.alpha}, x, work);
    trsm(Side::left, {.op = action.op}, l_, as_matrix(work));
    if (action.beta != 0) add({1, action.beta}, work, y);
  }

  Matrix<T> l_;
};

template <class T> class Triangular final : public ForwardingOperator<T> {
 public:
  explicit Triangular(const Matrix<T>& l)
      : ForwardingOperator<T>("triangular", dense_operator(l, Kind::general)), l_(l) {}

  std::optional<Factor<T>> factor(const Request& request, Factoriser<T> /*factorise*/) const override {
    const Numbers pivots = diagonal_of(l_);
    if (const auto zero = std::find(pivots.begin(), pivots.end(), 0.0); zero != pivots.end()) {
      throw Singular(fmt::format("a triangle has a zero on its diagonal, in row {}", zero - pivots.begin() + 1));
    }
    request.note("triangular");
    return Factor<T>{substitution(l_), [result = LogDeterminant::of(pivots)] { return result; }};
  }

 private:
  Matrix<T> l_;
};

}  // namespace

template <class T> OperatorPtr<T> substitution(Matrix<T> l) { return std::make_shared<Substitution<T>>(std::move(l)); }

template <class T> OperatorPtr<T> lower_triangle(const Operator<T>& a) {
  const Matrix<T> l = dense_form(a);
  fill_triangle(l, Part::lower);
  return std::make_shared<Triangular<T>>(l);
}

#define INSTANTIATE(T)                             \
  template OperatorPtr<T> substitution(Matrix<T>); \
  template OperatorPtr<T> lower_triangle(const Operator<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
