// Preconditioners that need only the diagonal D of A. Its inverse comes in the blocks of the vectors.
#pragma once

#include "codelets/elementwise/scale.hpp"
#include "graphs/krylov/lobpcg.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

enum class Preconditioning { automatic, none, jacobi, polynomial, multilevel };
constexpr const char* preconditioning_names[] = {"auto", "none", "jacobi", "polynomial", "multilevel"};

/// y := β·y + α·diag(factors)·x.
template <class T> void scale_rows(Blend blend, const Vectors<T>& factors, const Vectors<T>& x, const Vectors<T>& y) {
  for (Index k = 0; k < x.blocks(); ++k) submit({}, Scale<T>{Side::left, Op::none, blend}, factors[k], x[k], y[k]);
}

template <class T> Precondition<T> jacobi(const Vectors<T>& inverse_diagonal) {
  return [=](const Vectors<T>& r, const Vectors<T>& z) { scale_rows({}, inverse_diagonal, r, z); };
}

/// Chebyshev's iteration on scale·A, with `degree` products. No eigenvalue of D⁻¹·A may exceed `bound`.
template <class T>
Precondition<T> polynomial(const Operator<T>& a, double scale, const Vectors<T>& inverse_diagonal, double bound,
                           int degree) {
  return [=, &a](const Vectors<T>& r, const Vectors<T>& z) {
    const double lowest = bound / ((degree + 1) * (degree + 1));
    const double centre = (bound + lowest) / 2;
    const double radius = (bound - lowest) / 2;
    const Vectors<T> step = r.another();
    scale_rows({.alpha = 1 / centre}, inverse_diagonal, r, step);
    copy(step, z);
    double ratio = radius / centre;
    for (int k = 0; k < degree; ++k) {
      a.apply({.alpha = -scale, .beta = 1}, step, r);
      const double before = std::exchange(ratio, 1 / (2 * centre / radius - ratio));
      scale_rows({2 * ratio / radius, ratio * before}, inverse_diagonal, r, step);
      add({1, 1}, step, z);
    }
  };
}

}  // namespace starla::core
