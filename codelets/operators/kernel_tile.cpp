#include "codelets/operators/kernel_tile.hpp"

#include <algorithm>

namespace starla::core {
namespace {

template <Covariance::Kind kind, class T, class R = Real<T>>
STARLA_VECTORISED void fill(Covariance covariance, In<R> targets, In<R> sources, View<T> a) {
  constexpr Index strip = 256;
  for (Index j = 0; j < a.cols; ++j) {
    for (Index top = 0; top < a.rows; top += strip) {
      const Index rows = std::min(strip, a.rows - top);
      R squares[strip] = {};
      for (Index axis = 0; axis < targets.cols; ++axis) {
        const R* const from = &targets(top, axis);
        const R to = sources(j, axis);
        for (Index i = 0; i < rows; ++i) squares[i] += (from[i] - to) * (from[i] - to);
      }
      T* const column = &a(top, j);
      for (Index i = 0; i < rows; ++i) column[i] = covariance.at<kind>(squares[i]);
    }
  }
}

}  // namespace

template <class T> void KernelTile<T>::cpu(Points targets, Points sources, Out<T> a) const {
  covariance.with_kind([&](auto kind) { fill<decltype(kind)::value, T>(covariance, targets, sources, a); });
}

#define INSTANTIATE(T) template void KernelTile<T>::cpu(Points, Points, Out<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
