#include "codelets/base/launch.cuh"
#include "codelets/elementwise/generate.hpp"

namespace starla::core {

template <class T> void Generate<T>::cuda(Gpu& gpu, Out<T> a) const { for_each_entry(gpu, a.shape(), *this, a); }

#define INSTANTIATE(T) template void Generate<T>::cuda(Gpu&, Out<T>) const;
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)

}  // namespace starla::core
