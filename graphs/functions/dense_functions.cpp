#include "graphs/functions/dense_functions.hpp"

#include "graphs/base/entrywise.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/blas/gemm.hpp"
#include "graphs/operators/exact.hpp"
#include "tasks/runtime.hpp"

namespace starla::core {
namespace {

template <class T> Matrix<T> matrix_product(const Matrix<T>& a, const Matrix<T>& b) {
  Matrix<T> c(a.shape(), a.tile_size());
  gemm({.beta = 0}, a, b, c);
  runtime().wait();  // or all products of a chain would hold memory at once
  return c;
}

template <class T> void rescale(const Matrix<T>& a, int exponent) { add({.alpha = std::ldexp(1.0, exponent)}, a, a); }

int exponent_above(long double size) { return size > 1 ? std::ilogb(size) + 1 : 0; }

}  // namespace

// Taylor's polynomial of degree 19 by Paterson and Stockmeyer's scheme. The norms of powers choose the scaling (Al-Mohy
// and Higham, 2009), since that of a nonnormal A itself would ask for too many squarings.
template <class T> Matrix<T> exponential(const Matrix<T>& a) {
  const Norms entries = norms_of(a);
  require_finite_product(entries);
  const int to_stay_in_range =
      std::max(exponent_above(entries.squares.root()) - std::numeric_limits<Real<T>>::max_exponent / 4 + 1, 0);
  rescale(a, -to_stay_in_range);
  std::vector<Matrix<T>> powers{a};
  while (powers.size() < 4) powers.push_back(matrix_product(powers.back(), a));
  const int halvings = exponent_above(
      std::max(std::cbrt(norms_of(powers[2]).squares.root()), std::pow(norms_of(powers[3]).squares.root(), 0.25L)));
  for (int k = 1; k <= 4; ++k) rescale(powers[k - 1], -k * halvings);

  Matrix<T> sum(a.shape(), a.tile_size());
  for (int degree = 16; degree >= 0; degree -= 4) {
    if (degree < 16) sum = matrix_product(sum, powers[3]);
    shift(sum, 1 / std::tgamma(degree + 1));
    for (int k = 1; k < 4; ++k) add({1 / std::tgamma(degree + k + 1), 1}, powers[k - 1], sum);
  }
  powers.clear();
  for (int k = 0; k < to_stay_in_range + halvings; ++k) sum = matrix_product(sum, sum);
  return sum;
}

template <class T> Matrix<T> whole_power(Matrix<T> a, double exponent) {
  std::optional<Matrix<T>> result;
  while (exponent > 1) {
    if (std::fmod(exponent, 2) != 0) result = result ? matrix_product(*result, a) : a;
    a = matrix_product(a, a);
    exponent = std::floor(exponent / 2);
  }
  return result ? matrix_product(*result, a) : a;
}

template <class T> Matrix<T> by_schur_form(const MatrixFunction& f, const Operator<T>& a) {
  const Matrix<T> entries = dense_form(a);
  require_finite_product(norms_of(entries));
  const Matrix<T> whole(Tile<T>(a.shape(), 0));
  copy(entries, whole);
  submit({}, Funm<T>{f}, whole(0, 0));
  copy(whole, entries);
  return entries;
}

#define INSTANTIATE(T)                               \
  template Matrix<T> exponential(const Matrix<T>&);  \
  template Matrix<T> whole_power(Matrix<T>, double); \
  template Matrix<T> by_schur_form(const MatrixFunction&, const Operator<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
