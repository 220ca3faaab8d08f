#pragma once

#include "codelets/base/scalar.hpp"

namespace starla::core {

/// H = I − τ·v·vᴴ with H·x = β·e₁, where v is 1 followed by `scale` times the tail of x.
template <class T> struct Reflector {
  /// The matrix has a norm near 1, so a part whose square would underflow is far below rounding and is dropped.
  static constexpr Real<T> tiny = sizeof(Real<T>) == 8 ? 0x1p-970 : 0x1p-103;

  STARLA_HD Reflector(T head, Real<T> tail_squared) : beta(head) {
    using R = Real<T>;
    if (!(tail_squared > tiny)) return;
    const R head_squared = abs_squared(head) > tiny ? abs_squared(head) : 0;
    const R norm = std::sqrt(head_squared + tail_squared);
    R size = 0;
    T phase = 1;
    if (head_squared > 0) {
      size = is_complex<T> ? std::sqrt(head_squared) : std::fabs(real(head));
      phase = is_complex<T> ? head / size : T(real(head) < 0 ? -1 : 1);
    }
    beta = phase * -norm;
    scale = conj(phase) / (norm + size);
    tau = (norm + size) / norm;
  }

  T beta, scale = 0;
  Real<T> tau = 0;
};

}  // namespace starla::core
