#include "codelets/base/launch.cuh"
#include "codelets/elementwise/hadamard.hpp"

namespace starla::core {

template <class T> void Hadamard<T>::cuda(Gpu& gpu, In<T> x, InOut<T> y) const {
  for_each_entry(gpu, y.shape(), *this, x, y);
}

#define INSTANTIATE(T) template void Hadamard<T>::cuda(Gpu&, In<T>, InOut<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
