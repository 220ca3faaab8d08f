#include "codelets/base/launch.cuh"
#include "codelets/lu/condition.hpp"

namespace starla::core {

template <class T> void Phases<T>::cuda(Gpu& gpu, InOut<T> x) const {
  for_each_entry(gpu, x.shape(), *this, View<T>(x));
}

template <class T> void PivotTerms<T>::cuda(Gpu& gpu, In<T> l, In<T> u, InOut<T> sums) const {
  reduce_rows<double>(gpu, l.shape(), *this, l, u, sums);
}

#define INSTANTIATE(T)                                 \
  template void Phases<T>::cuda(Gpu&, InOut<T>) const; \
  template void PivotTerms<T>::cuda(Gpu&, In<T>, In<T>, InOut<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
