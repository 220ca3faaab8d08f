#include "codelets/base/launch.cuh"
#include "codelets/elementwise/combine.hpp"

namespace starla::core {

template <class T> void Combine<T>::cuda(Gpu& gpu, Part p0, Part p1, Part p2, Part p3, InOut<T> c) const {
  for_each_entry(gpu, c.shape(), *this, p0, p1, p2, p3, c);
}

#define INSTANTIATE(T) template void Combine<T>::cuda(Gpu&, Part, Part, Part, Part, InOut<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
