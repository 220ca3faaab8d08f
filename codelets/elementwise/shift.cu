#include "codelets/base/launch.cuh"
#include "codelets/elementwise/shift.hpp"

namespace starla::core {

template <class T> void Shift<T>::cuda(Gpu& gpu, InOut<T> a) const { for_each_entry(gpu, {a.rows, 1}, *this, a); }

#define INSTANTIATE(T) template void Shift<T>::cuda(Gpu&, InOut<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
