#include "codelets/base/launch.cuh"
#include "codelets/operators/reshape.hpp"

namespace starla::core {

template <class T> void Reshape<T>::cuda(Gpu& gpu, In<T> from, InOut<T> to) const {
  for_each_entry(gpu, folds ? from.shape() : to.shape(), *this, from, to);
}

#define INSTANTIATE(T) template void Reshape<T>::cuda(Gpu&, In<T>, InOut<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
