// One matrix as each kind of operator.
#pragma once

#include "tests/support/dense.hpp"
#include "tests/support/runtime.hpp"

namespace starla::test {

inline Operator sparse_of(const Dense& a, Precision precision, std::optional<Index> tile = {}) {
  std::vector<Index> starts{0};
  std::vector<Index> columns;
  std::vector<Number> values;
  std::vector<double> reals;
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = a.cols - 1; j >= 0; --j) {
      if (a(i, j) == 0.0) continue;
      columns.push_back(j);
      reals.push_back(values.emplace_back(a(i, j)).real());
    }
    starts.push_back(std::ssize(columns));
  }
  const auto of = [&](const auto& entries) {
    return Operator::sparse(shared_runtime(), a.rows, a.cols, starts.data(), columns.data(), entries.data(),
                            {precision, tile});
  };
  return is_complex(precision) ? of(values) : of(reals);
}

/// Known only by its products.
template <class T> Operator opaque_of(const Dense& a, bool hermitian) {
  const auto multiply = [a, transposed = adjoint(a)](const Multiplication<T>& m) {
    const Dense& left = m.adjoint ? transposed : a;
    const Dense y = left * Dense(left.cols, m.count, [&](Index i, Index j) { return Number(m.x[i + j * m.x_stride]); });
    for (Index k = 0; k < y.rows * y.cols; ++k) {
      T& entry = m.y[k % y.rows + k / y.rows * m.y_stride];
      if constexpr (std::is_floating_point_v<T>)
        entry = static_cast<T>(y.entries[k].real());
      else
        entry = T(y.entries[k]);
    }
  };
  return Operator::of<T>(shared_runtime(), a.rows, a.cols, {.cpu = multiply, .hermitian = hermitian});
}

inline Operator opaque_of(const Dense& a, Precision precision, bool hermitian = false) {
  if (precision == Precision::f32) return opaque_of<float>(a, hermitian);
  if (precision == Precision::f64) return opaque_of<double>(a, hermitian);
  return precision == Precision::c64 ? opaque_of<std::complex<float>>(a, hermitian) : opaque_of<Number>(a, hermitian);
}

inline std::vector<Operator> every_kind_of(const Dense& a, Precision precision, std::optional<Index> tile = {}) {
  const Operator dense(upload(a, precision, tile));
  return {dense, sparse_of(a, precision, tile), opaque_of(a, precision, dense.is_hermitian())};
}

inline Dense diagonal_of(const std::vector<double>& values) {
  return {std::ssize(values), std::ssize(values), [&](Index i, Index j) { return i == j ? values[i] : 0; }};
}

}  // namespace starla::test
