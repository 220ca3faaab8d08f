// The lengths of a matrix's columns and rows, and scaling them by powers of two, which changes no digit.
#pragma once

#include <complex>
#include <optional>

#include "codelets/base/square_sum.hpp"
#include "graphs/base/blocks.hpp"

namespace starla::core {

using Lengths = std::vector<long double>;
using Scales = std::vector<double>;

/// The 2-norms of the columns of op(A), from tasks that may not have run yet.
class ColumnNorms {
 public:
  template <class T> explicit ColumnNorms(const Matrix<T>& a, Op op = Op::none);
  /// Waits for all tasks, and returns the norms.
  Lengths get() const;

 private:
  Index count_;
  std::vector<std::pair<Index, Tile<SquareSum>>> parts_;  ///< each with its first column
};

/// A power of two that brings this size near 1.
template <class T> double unit_scale(long double size) {
  constexpr int most = std::numeric_limits<Real<T>>::max_exponent - 2;
  return size > 0 ? std::ldexp(1.0, -std::clamp(std::ilogb(size), -most, most)) : 1;
}

template <class T> Scales unit_scales(const Lengths& lengths) {
  Scales scales(lengths.size());
  std::ranges::transform(lengths, scales.begin(), unit_scale<T>);
  return scales;
}

inline Lengths magnitudes(const std::vector<std::complex<double>>& numbers) {
  Lengths all;
  for (const std::complex<double> number : numbers) all.push_back(std::abs(number));
  return all;
}

inline Scales reciprocals(Scales scales) {
  for (double& scale : scales) scale = 1 / scale;
  return scales;
}

/// The side on which a diagonal matrix scales the columns of op(A).
inline Side side_of_columns(Op op) { return op == Op::none ? Side::right : Side::left; }

/// Y := D·X or X·D, for the diagonal D that a column holds, in any tilings. X and Y may be the same.
template <class T> void scale(Side side, const Matrix<T>& d, const Matrix<T>& x, const Matrix<T>& y);
/// Scales likewise by a diagonal that every rank has. An empty diagonal stands for the identity, and then X must be Y.
template <class T> void scale(Side side, const Scales& d, const Matrix<T>& x, const Matrix<T>& y);

}  // namespace starla::core
