#include "codelets/band/group_reflectors.hpp"
#include "codelets/base/launch.cuh"

namespace starla::core {

template <class T> void GroupReflectors<T>::cuda(Gpu& gpu, In<T> record, Out<T> storage) const {
  run(gpu, record, storage);
}

#define INSTANTIATE(T) template void GroupReflectors<T>::cuda(Gpu&, In<T>, Out<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
