#include "codelets/base/launch.cuh"
#include "codelets/elementwise/signs.hpp"

namespace starla::core {

template <class T> void Signs<T>::cuda(Gpu& gpu, Out<T> a) const { for_each_entry(gpu, a.shape(), *this, a); }

#define INSTANTIATE(T) template void Signs<T>::cuda(Gpu&, Out<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
