#include "codelets/base/launch.cuh"
#include "codelets/operators/dft.hpp"

namespace starla::core {

template <class T> void Dft<T>::cuda(Gpu& gpu, In<T> x, InOut<T> y, Out<Phasor> work) const { run(gpu, x, y, work); }

#define INSTANTIATE(T) template void Dft<T>::cuda(Gpu&, In<T>, InOut<T>, Out<Phasor>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
