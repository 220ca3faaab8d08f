// What a matrix function does to eigenvalues, and where it has no value.
#pragma once

#include <optional>
#include <string>

#include "codelets/backend/host_matrix.hpp"

namespace starla::core {

/// The principal branch, so only exp and whole powers have a value on the negative real axis.
struct MatrixFunction {
  enum class Kind { exp, log, power };

  Kind kind;
  double exponent = 0;   ///< of a power
  double tolerance = 0;  ///< of a Krylov method
  /// Eigenvalues under this share of the largest are raised to it. The matrix must be Hermitian.
  std::optional<double> floor = {};

  bool is_whole_power() const { return kind == Kind::power && exponent == std::round(exponent) && !floor; }
  /// Whether it has a value for every matrix, or for every one that can be inverted, and needs no eigenvalues.
  bool is_by_squaring() const { return kind == Kind::exp || is_whole_power(); }
  /// Whether it is a power that would magnify rounding errors by more than a digit.
  bool is_high_power() const { return std::abs(exponent) > 16; }
  /// Whether it is finite at 0.
  bool takes_zero() const { return kind == Kind::exp || (kind == Kind::power && exponent >= 0); }
  std::string name() const;

  /// These throw the NumericalError for a matrix outside the domain.
  [[noreturn]] void refuse(Number eigenvalue) const;
  [[noreturn]] void refuse(const std::string& property) const;
};

/// What rounding errors may have done to an eigenvalue.
struct Noise {
  double zero = 0;      ///< Up to this magnitude, it cannot be told from 0.
  double negative = 0;  ///< This far below 0, it may still belong to a semidefinite matrix.
};

/// The errors of computed eigenvalues, over the largest.
template <class T> double eigenvalue_noise(Index order) { return 4 * epsilon<T> * std::sqrt(order); }

double largest_magnitude(const Numbers& values);

/// The eigenvalues after the function's floor. `largest` is the largest one of the matrix, if `values` may lack it.
Numbers floored(const MatrixFunction& f, Numbers values, double largest = 0);

/// f at the eigenvalues, each with its own noise. It throws outside the domain.
Numbers images(const MatrixFunction& f, Numbers values, const std::vector<Noise>& noise, double largest = 0);
/// The same where every one may be wrong by this share of the largest.
Numbers images(const MatrixFunction& f, Numbers values, double share, double largest = 0);

/// The relative error of f(A) when the eigenvalues of a normal A are computed in T. It is infinite if the precision
/// cannot tell whether A is singular, except for a function that is finite at 0 and in FP64, which has no wider type.
template <class T> double rounding_error(const MatrixFunction& f, const Numbers& values);

/// A route that loses more than this factor in FP32 gives way to FP64.
constexpr double tolerated_loss = 512;

/// Diagonal entries within this ratio of each other count as alike.
constexpr double harmless_diagonal_ratio = 64;

/// Whether a Hermitian matrix with this diagonal has rows of f(A) that the errors of its large ones would spoil.
bool has_unlike_scales(const MatrixFunction& f, const Numbers& diagonal);

/// Within this distance of I, a logarithm comes from its Taylor series, which errs only by a share of A − I.
constexpr double series_radius = 0.15;

/// exp(x) − 1, without cancellation.
std::complex<long double> exp_minus_one(std::complex<long double> x);

}  // namespace starla::core
