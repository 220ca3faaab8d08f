#include "codelets/base/launch.cuh"
#include "codelets/qr/real_diagonal.hpp"

namespace starla::core {

template <class T> void RealDiagonal<T>::cuda(Gpu& gpu, InOut<T> r, Out<T> phases) const {
  for_each_entry(gpu, phases.shape(), *this, r, phases);
}

#define INSTANTIATE(T) template void RealDiagonal<T>::cuda(Gpu&, InOut<T>, Out<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
