#include "codelets/base/launch.cuh"
#include "codelets/elementwise/add.hpp"

namespace starla::core {

template <class T> void Add<T>::cuda(Gpu& gpu, In<T> x, InOut<T> y) const {
  for_each_entry(gpu, y.shape(), *this, x, y);
}

#define INSTANTIATE(T) template void Add<T>::cuda(Gpu&, In<T>, InOut<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
