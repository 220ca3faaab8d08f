#pragma once

#include "codelets/backend/blas.hpp"
#include "codelets/base/cost.hpp"

namespace starla::core {

/// A := V where A = V·Λ·Vᴴ is Hermitian. `values` gets Λ, ascending. Only a GPU uses `work`.
template <class T> struct Heevd {
  bool wants_vectors = true;  ///< without them, A is left undefined

  static constexpr auto name = "heevd";
  static Shape work_for(Index order) { return {order + 1024, 4 * order + 1024}; }
  static Cost cost(Shape a, Shape, Shape, Shape) {
    return arithmetic_cost<T>(20 * volume(a.rows, a.rows, a.rows), 100 + static_cast<double>(a.rows));
  }
  void cpu(InOut<T> a, Out<Real<T>> values, Out<int> info, Out<T> /*work*/) const {
    heevd<T>(Cpu{}, wants_vectors, a, values.data, info.data);
  }
  void cuda(Gpu& gpu, InOut<T> a, Out<Real<T>> values, Out<int> info, Out<T> work) const;
};

}  // namespace starla::core
