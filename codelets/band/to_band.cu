#include "codelets/band/to_band.hpp"
#include "codelets/base/launch.cuh"

namespace starla::core {

template <class T> void ToBand<T>::cuda(Gpu& gpu, In<T> a, InOut<Arithmetic<T>> band) const {
  for_each_entry(gpu, a.shape().under(op), *this, a, band);
}

#define INSTANTIATE(T) template void ToBand<T>::cuda(Gpu&, In<T>, InOut<Arithmetic<T>>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)
INSTANTIATE(Half)

}  // namespace starla::core
