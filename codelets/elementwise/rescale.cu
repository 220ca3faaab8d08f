#include "codelets/base/launch.cuh"
#include "codelets/elementwise/rescale.hpp"

namespace starla::core {

template <class T> void Rescale<T>::cuda(Gpu& gpu, InOut<T> a) const { for_each_entry(gpu, a.shape(), *this, a); }

#define INSTANTIATE(T) template void Rescale<T>::cuda(Gpu&, InOut<T>) const;
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)

}  // namespace starla::core
