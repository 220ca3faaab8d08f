#include "codelets/base/launch.cuh"
#include "codelets/spectral/to_squares.hpp"

namespace starla::core {

template <class T> void ToSquares<T>::cuda(Gpu& gpu, In<T> band, Out<double> squares) const {
  for_each_entry(gpu, squares.shape(), *this, band, squares);
}

#define INSTANTIATE(T) template void ToSquares<T>::cuda(Gpu&, In<T>, Out<double>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
