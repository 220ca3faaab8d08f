#pragma once

#include "codelets/backend/blas.hpp"
#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"
#include "codelets/spectral/verify.hpp"

namespace starla::core {

/// A := V where A = V·Λ·Vᴴ is Hermitian and is read from its lower triangle. `values` gets Λ, ascending, and `original`
/// gets all of A. `info` is 0 unless the solver has failed or its result is wrong. A CPU calls LAPACK. A GPU takes the
/// stages in batched_spectra/, and it alone uses `work`.
template <class T> struct Heevd {
  bool wants_vectors = true;  ///< without them, A is left undefined
  double allowance = library_allowance;

  static constexpr auto name = "heevd";
  static Shape work_for(Index order) { return {order + 64, (is_complex<T> ? 9 : 12) * (order + 4) / 2 + 2048}; }
  static Cost cost(Shape a, Shape, Shape, Shape, Shape) {
    return arithmetic_cost<T>(10 * volume(a.rows, a.rows, a.rows), 40 + static_cast<double>(a.rows) / 5);
  }
  void cpu(InOut<T> a, Out<Real<T>> values, Out<int> info, Out<T> original, Out<T> /*work*/) const {
    copy<T, T>(Cpu{}, a, original, {.part = Part::hermitian});
    heevd<T>(Cpu{}, wants_vectors, a, values.data, info.data);
    verify(Cpu{}, claim(original, values, a), allowance, info.data);
  }
  void cuda(Gpu& gpu, InOut<T> a, Out<Real<T>> values, Out<int> info, Out<T> original, Out<T> work) const;

  Decomposition<T> claim(In<T> original, In<Real<T>> values, In<T> vectors) const {
    const ColumnsOf<T> v{wants_vectors ? vectors : In<T>()};
    return {original, values, v, v};
  }
};

}  // namespace starla::core
