#include "graphs/functions/function_check.hpp"

#include "graphs/base/probes.hpp"
#include "graphs/functions/dense_functions.hpp"
#include "graphs/functions/square_matrices.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/operators/exact.hpp"

namespace starla::core {
namespace {

/// Its own inverse: the adjoint, with the rows and the columns in reverse order.
template <class T> Matrix<T> mirrored(const Matrix<T>& a) {
  std::vector<Index> sources(a.rows());
  for (Index k = 0; k < a.rows(); ++k) sources[k] = a.rows() - 1 - k;
  const OperatorPtr<T> reversal = permutation_operator<T>(sources);
  return dense_form(*product<T>({reversal, adjoint(dense_operator(a, Kind::general)), reversal}));
}

/// Each entry moves by a few rounding errors, and a Hermitian matrix stays so.
template <class T> Matrix<T> perturbed(const Matrix<T>& a, std::uint64_t seed) {
  Matrix<T> result(a.shape(), a.tile_size());
  generate({.kind = Formula::Kind::normal, .seed = ~seed}, result);
  fill_triangle(result, Part::hermitian);
  result.for_each_index([&](Index i, Index j) { submit({}, Hadamard<T>{}, a(i, j), result(i, j)); });
  add({1, 4 * epsilon<T>}, a, result);
  return result;
}

/// The largest |X − Y|ᵢⱼ over √(‖row i of Y‖·‖column j of Y‖). A row or column in which A is zero has no scale of its
/// own, and gets that of the whole, as all do without `by_rows`.
template <class T> double scaled_distance(const Matrix<T>& a, const Matrix<T>& x, const Matrix<T>& y, bool by_rows) {
  const Matrix<Wide<T>> gaps = copy_as<Wide<T>>(x);
  const Matrix<Wide<T>> reference(gaps.shape(), gaps.tile_size());
  copy(y, reference);
  add({-1, 1}, reference, gaps);
  const long double whole = norm_of(reference);
  const long double least =
      std::max<long double>(epsilon<T> * epsilon<T> * whole, std::numeric_limits<Real<T>>::min() / epsilon<T>);
  for (const Op op : {Op::none, Op::adjoint}) {
    const Lengths given = ColumnNorms(a, op).get();
    const Lengths lengths = ColumnNorms(reference, op).get();
    Scales weights(lengths.size());
    for (std::size_t k = 0; k < weights.size(); ++k)
      weights[k] = static_cast<double>(1 / std::sqrt(std::max(by_rows && given[k] > 0 ? lengths[k] : whole, least)));
    scale(side_of_columns(op), weights, gaps, gaps);
  }
  return norms_of(gaps).largest;
}

/// How much of an error the sensitivity of f may excuse. Many squarings are sensitive to the entries of a stiff matrix,
/// and yet those are what a wrong result comes from. A low power is a few products, which may cancel to nothing.
template <class T> double largest_allowance(const MatrixFunction& f) {
  if (f.is_whole_power() && !f.is_high_power()) return INFINITY;
  return f.is_by_squaring() ? std::max(1e-7, 64 * epsilon<T>) : 1e-3 / 30;
}

}  // namespace

template <class T>
double function_check(const MatrixFunction& f, const OperatorPtr<T>& a, bool is_hermitian, const Operator<T>& x,
                      std::uint64_t seed) {
  const auto [weight, plain] = without_weight(a);  // a weight would round the entries
  const Kind kind = is_hermitian && plain->is_hermitian() ? Kind::hermitian : Kind::general;
  const auto evaluate = [&](Number factor, const Matrix<T>& entries) -> std::optional<FunctionForm<T>> {
    try {
      return dense_function(f, scaled(factor, dense_operator(entries, kind)), is_hermitian, true);
    } catch (const NumericalError&) {
      return std::nullopt;
    }
  };
  const Matrix<T> entries = dense_form(*plain);
  const std::optional<FunctionForm<T>> again = evaluate(std::conj(weight), mirrored(entries));
  if (!again) return INFINITY;  // X stands for a value that does not exist
  const Matrix<T> reference = mirrored(dense_form(*again->form));
  // A root turns the rounding errors in a zero eigenvalue into their root, in rows of any size.
  const bool has_zero = again->may_be_singular && f.takes_zero() && !f.floor;
  const double rounding =
      (growth<T>(a->rows()) + 32) * epsilon<T> + (has_zero ? std::pow(epsilon<T>, std::min(f.exponent, 1.0)) : 0);
  const auto distance_of = [&](const Operator<T>& y) {
    return scaled_distance(entries, dense_form(y), reference, !has_zero);
  };
  const double error = distance_of(x);
  if (error <= 4 * rounding) return error / rounding;
  double sensitivity = largest_allowance<T>(f);
  if (const std::optional<FunctionForm<T>> nearby = evaluate(weight, perturbed(entries, seed)))
    sensitivity = std::min(sensitivity, distance_of(*nearby->form));
  return error / (rounding + sensitivity);
}

#define INSTANTIATE(T) \
  template double function_check(const MatrixFunction&, const OperatorPtr<T>&, bool, const Operator<T>&, std::uint64_t);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
