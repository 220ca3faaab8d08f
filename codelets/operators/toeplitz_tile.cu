#include "codelets/base/launch.cuh"
#include "codelets/operators/toeplitz_tile.hpp"

namespace starla::core {

template <class T> void ToeplitzTile<T>::cuda(Gpu& gpu, In<T> column, Out<T> a) const {
  for_each_entry(gpu, a.shape(), *this, column, a);
}

#define INSTANTIATE(T) template void ToeplitzTile<T>::cuda(Gpu&, In<T>, Out<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
