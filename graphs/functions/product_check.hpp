#pragma once

#include "graphs/base/probes.hpp"
#include "graphs/functions/function.hpp"
#include "graphs/operators/column_strips.hpp"

namespace starla::core {

/// The adjoint test of Y = A·X: for a random z, the worst difference of zᴴ·y and (Aᴴ·z)ᴴ·x over the columns, in units
/// of the relative `accuracy` of A's products.
template <class T>
double adjoint_ratio(const Operator<T>& a, const Matrix<T>& x, const Matrix<T>& y, double accuracy,
                     std::uint64_t seed) {
  if (x.shape().size() == 0 || y.shape().size() == 0) return 0;
  const ColumnStrips strips = strips_for_product(a, x.cols());
  const Vectors<T> z({y.rows(), 1}, strips.block_rows);
  fill_random(z, ~seed);
  const Vectors<T> back = times(a, z, {.op = Op::adjoint});
  const double back_norm = column_norms(back)[0];
  double worst = 0;
  for (const Range columns : cuts(x.cols(), strips.width, strips.width)) {
    const Vectors<T> from = back.another(columns.size());
    const Vectors<T> to = z.another(columns.size());
    copy(x, from, columns.begin);
    copy(y, to, columns.begin);
    const Numbers gaps = (gram(z, to) - gram(back, from)).numbers();
    const std::vector<double> inputs = column_norms(from);
    const std::vector<double> outputs = column_norms(to);
    for (Index j = 0; j < columns.size(); ++j) {
      const double ratio = error_ratio(std::abs(gaps[j]), accuracy * (back_norm * inputs[j] + outputs[j]));
      worst = ratio <= worst ? worst : ratio;
    }
  }
  return worst;
}

/// Checks Y = A·X by the adjoint test, and the matrix functions in A by their own checks. `error_estimate` is that of a
/// Krylov method in the product.
template <class T>
double product_ratio(const Operator<T>& a, const Matrix<T>& x, const Matrix<T>& y, std::optional<double> error_estimate,
                     std::uint64_t seed) {
  std::vector<std::string> approximations;
  a.list_warnings(approximations);
  double accuracy = growth<T>(a.longest_side()) * epsilon<T>;
  if (error_estimate || !approximations.empty())
    accuracy = std::max({accuracy, default_tolerance<T>, error_estimate.value_or(0)});
  const double of_product = adjoint_ratio(a, x, y, accuracy, seed);
  return std::max(of_product, check_functions(a, seed).value_or(0));
}

}  // namespace starla::core
