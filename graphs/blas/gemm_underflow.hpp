#pragma once

#include "graphs/blas/gemm_check.hpp"

namespace starla::core {

/// BLAS rounds α and β to the working precision, and forms A·B before it applies α. If an underflow in one of those
/// would show in a result of this shape, this names it for a message. Otherwise it gives null.
template <class T>
const char* cause_of_underflow(const Product& product, typename GemmCheck<T>::Norms norms, Shape result) {
  using Limits = std::numeric_limits<Real<T>>;
  const auto size = [](Complex<double> x) { return std::hypot(static_cast<long double>(x.re), x.im); };
  const auto rounding = [&](Complex<double> x) {
    return size(x - convert<Complex<double>>(convert<Arithmetic<T>>(x)));
  };
  const long double ab = norms.a * norms.b;
  const long double allowed = 4 * Limits::epsilon() * (size(product.alpha) * ab + size(product.beta) * norms.c) +
                              std::sqrt(static_cast<long double>(result.size())) * Limits::min();
  if (size(product.alpha) * std::min<long double>(ab, Limits::denorm_min()) > allowed)
    return "A times B, before alpha,";
  if (rounding(product.beta) * norms.c > allowed) return "beta";
  return rounding(product.alpha) * ab > allowed ? "alpha" : nullptr;
}

}  // namespace starla::core
