// Functions of a small matrix, on the host and in FP64.
#pragma once

#include <string>

#include "codelets/backend/host_matrix.hpp"
#include "codelets/base/cost.hpp"

namespace starla::core {

/// The principal branch, so only exp and whole powers have a value on the negative real axis.
struct MatrixFunction {
  enum class Kind { exp, log, power };

  Kind kind;
  double exponent = 0;   ///< of a power
  double tolerance = 0;  ///< of a Krylov method

  bool is_whole_power() const { return kind == Kind::power && exponent == std::round(exponent); }
  /// Whether it is finite at 0.
  bool takes_zero() const { return kind == Kind::exp || (kind == Kind::power && exponent >= 0); }
  std::string name() const;
  /// At an eigenvalue that may be wrong by `noise`. It throws outside the domain.
  Number at(Number value, double noise) const;
  [[noreturn]] void refuse(Number eigenvalue) const;
};

/// The errors of computed eigenvalues, over the largest.
template <class T> double eigenvalue_noise(Index order) { return 4 * epsilon<T> * std::sqrt(order); }

using SmallMatrix = HostMatrix<Complex<double>>;

/// By scaling and squaring. Entries that overflow are not finite.
SmallMatrix small_exponential(SmallMatrix a);
/// The others go through the Schur form. It throws outside the domain, which for them ends before 0.
SmallMatrix small_function(const MatrixFunction& f, SmallMatrix a);

/// A := f(A).
template <class T> struct Funm {
  MatrixFunction f;

  static constexpr auto name = "funm";
  static Cost cost(Shape a) { return arithmetic_cost<Complex<double>>(60 * volume(a.rows, a.rows, a.rows)); }
  void cpu(InOut<T> a) const {
    copy<Complex<double>, T>(Cpu{}, small_function(f, SmallMatrix::copy_of(View<T>(a))).view(), a);
  }
};

}  // namespace starla::core
