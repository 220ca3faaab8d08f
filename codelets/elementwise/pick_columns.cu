#include "codelets/base/launch.cuh"
#include "codelets/elementwise/pick_columns.hpp"

namespace starla::core {

template <class T> void PickColumns<T>::cuda(Gpu& gpu, In<double> picks, In<T> from, InOut<T> to) const {
  for_each_entry(gpu, to.shape(), *this, picks, from, to);
}

#define INSTANTIATE(T) template void PickColumns<T>::cuda(Gpu&, In<double>, In<T>, InOut<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
