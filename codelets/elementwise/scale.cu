#include "codelets/base/launch.cuh"
#include "codelets/elementwise/scale.hpp"

namespace starla::core {

template <class T> void Scale<T>::cuda(Gpu& gpu, In<T> d, In<T> x, InOut<T> y) const {
  for_each_entry(gpu, y.shape(), *this, d, x, y);
}

#define INSTANTIATE(T) template void Scale<T>::cuda(Gpu&, In<T>, In<T>, InOut<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
