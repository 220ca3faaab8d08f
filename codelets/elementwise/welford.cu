#include "codelets/base/launch.cuh"
#include "codelets/elementwise/welford.hpp"

namespace starla::core {

template <class T> void Welford<T>::cuda(Gpu& gpu, In<T> y, In<T> z, InOut<State> state) const {
  reduce_rows<Sums>(gpu, y.shape(), *this, y, z, state);
}

#define INSTANTIATE(T) template void Welford<T>::cuda(Gpu&, In<T>, In<T>, InOut<State>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
