#include "codelets/spectral/funm.hpp"

#include <fmt/format.h>

#include "codelets/backend/schur.hpp"
#include "codelets/base/errors.hpp"

namespace starla::core {
namespace {

double norm_by_columns(const SmallMatrix& a) {
  double norm = 0;
  for (Index j = 0; j < a.cols(); ++j) {
    double column = 0;
    for (Index i = 0; i < a.rows(); ++i) column += std::abs(as_number(a(i, j)));
    norm = column <= norm ? norm : column;
  }
  return norm;
}

/// weight·A + shift·I.
SmallMatrix affine(SmallMatrix a, double weight, double shift) {
  for_each_entry(Cpu{}, a.shape(), [&](Index i, Index j) { a(i, j) = a(i, j) * weight + (i == j ? shift : 0); });
  return a;
}

/// Of an upper triangle (Björck and Hammarling, 1983).
SmallMatrix triangular_root(SmallMatrix t) {
  for (Index j = 0; j < t.cols(); ++j) {
    t(j, j) = from_number(std::sqrt(as_number(t(j, j))));
    for (Index k = j - 1; k >= 0; --k) {
      const Complex<double> entry = t(k, j) = quotient(t(k, j), t(k, k) + t(j, j));
      for (Index i = 0; i < k; ++i) t(i, j) -= t(i, k) * entry;
    }
  }
  return t;
}

/// Square roots bring T near I, where log T = 2·atanh((T + I)⁻¹·(T − I)) converges fast.
SmallMatrix triangular_logarithm(const SmallMatrix& t) {
  constexpr int most_roots = 1100;
  constexpr int last_term = 19;
  SmallMatrix root = t;
  int roots = 0;
  for (; roots < most_roots && norm_by_columns(affine(root, 1, -1)) > 0.25; ++roots) root = triangular_root(root);
  SmallMatrix z = affine(root, 1, -1);
  leaf::trsm<Complex<double>>(Cpu{}, Side::left, {.uplo = Uplo::upper}, affine(root, 1, 1).view(), z.view());
  const SmallMatrix square = z * z;
  SmallMatrix series = affine(square, 1.0 / last_term, 1.0 / (last_term - 2));
  for (int k = last_term - 4; k > 0; k -= 2) series = affine(series * square, 1, 1.0 / k);
  series = affine(series * z, std::ldexp(2.0, roots), 0);
  for (Index k = 0; k < t.rows(); ++k) series(k, k) = from_number(std::log(as_number(t(k, k))));
  return series;
}

}  // namespace

std::string MatrixFunction::name() const {
  if (kind != Kind::power) return kind == Kind::exp ? "the exponential" : "the logarithm";
  return exponent == 0.5 ? "the square root" : fmt::format("the power {}", exponent);
}

void MatrixFunction::refuse(Number eigenvalue) const {
  throw NumericalError(fmt::format("the matrix has the eigenvalue {:.3g}, which is outside the domain of {}",
                                   eigenvalue.real(), name()));
}

Number MatrixFunction::at(Number value, double noise) const {
  if (kind == Kind::exp) return std::exp(value);
  if (value.real() <= 0 && std::abs(value.imag()) <= noise) {
    if (is_whole_power() && (takes_zero() || value != 0.0)) return std::pow(value.real(), exponent);
    if (!takes_zero() || value.real() < -noise) refuse(value);
    return 0;
  }
  if (value.imag() == 0) return kind == Kind::log ? std::log(value.real()) : std::pow(value.real(), exponent);
  return kind == Kind::log ? std::log(value) : std::pow(value, exponent);
}

SmallMatrix small_exponential(SmallMatrix a) {
  constexpr int degree = 18;
  const double norm = norm_by_columns(a);
  if (!std::isfinite(norm)) return a;
  const int squarings = norm > 1 ? std::ilogb(norm) + 1 : 0;
  a = affine(a, std::ldexp(1.0, -squarings), 0);
  SmallMatrix series = affine(a, 1.0 / degree, 1);
  for (int k = degree - 1; k > 0; --k) series = affine(a * series, 1.0 / k, 1);
  for (int k = 0; k < squarings; ++k) series = series * series;
  return series;
}

SmallMatrix small_function(const MatrixFunction& f, SmallMatrix a) {
  if (f.kind == MatrixFunction::Kind::exp) return small_exponential(std::move(a));
  const bool is_real = std::ranges::all_of(a.numbers(), [](Number entry) { return entry.imag() == 0; });
  const double noise = 4 * epsilon<double> * norm_by_columns(a);
  const Schur<Complex<double>> schur(std::move(a), false);
  const Numbers values = schur.values();
  for (const Number value : values) {
    if (value.real() <= (value.imag() == 0 ? 0 : noise) && std::abs(value.imag()) <= noise) f.refuse(value);
  }
  SmallMatrix t = f.exponent == 0.5 ? triangular_root(schur.t) : triangular_logarithm(schur.t);
  if (f.kind == MatrixFunction::Kind::power && f.exponent != 0.5) t = small_exponential(affine(t, f.exponent, 0));
  SmallMatrix result = schur.z * t * schur.z.adjoint();
  // Rounding errors can move an ill-conditioned negative eigenvalue of a real matrix well off the axis.
  const double limit = 1e-6 * norm_by_columns(result);
  if (is_real && std::ranges::any_of(result.numbers(), [&](Number entry) { return std::abs(entry.imag()) > limit; }))
    f.refuse(std::ranges::max(values, {}, [](Number value) { return std::abs(std::arg(value)); }));
  return result;
}

}  // namespace starla::core
