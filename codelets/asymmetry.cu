#include "codelets/asymmetry.hpp"
#include "codelets/support/launch.cuh"

namespace starla::core {

template <class T> void Asymmetry<T>::cuda(Gpu& gpu, In<T> a, In<T> mirror, Out<Findings> findings) const {
  sum_entries(gpu, a.shape(), findings.data, *this, a, mirror);
}

#define INSTANTIATE(T) template void Asymmetry<T>::cuda(Gpu&, In<T>, In<T>, Out<Findings>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
