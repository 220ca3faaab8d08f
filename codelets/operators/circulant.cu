#include "codelets/base/launch.cuh"
#include "codelets/operators/circulant.hpp"

namespace starla::core {

template <class T> void Circulant<T>::cuda(Gpu& gpu, In<Phasor> spectrum, In<T> x, InOut<T> y, Out<Phasor> work) const {
  run(gpu, spectrum, x, y, work);
}

#define INSTANTIATE(T) template void Circulant<T>::cuda(Gpu&, In<Phasor>, In<T>, InOut<T>, Out<Phasor>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
