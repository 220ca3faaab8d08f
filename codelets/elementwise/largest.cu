#include "codelets/base/launch.cuh"
#include "codelets/elementwise/largest.hpp"

namespace starla::core {

template <class T> void Largest<T>::cuda(Gpu& gpu, In<T> a, InOut<T> sizes) const {
  reduce_rows<Size>(gpu, a.shape().under(op), *this, a, sizes);
}

#define INSTANTIATE(T) template void Largest<T>::cuda(Gpu&, In<T>, InOut<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
