#include "codelets/support/launch.cuh"
#include "codelets/survey.hpp"

namespace starla::core {

template <class T> void Survey<T>::cuda(Gpu& gpu, In<T> a, Out<Findings> findings) const {
  sum_entries(gpu, a.shape(), findings.data, *this, a);
}

#define INSTANTIATE(T) template void Survey<T>::cuda(Gpu&, In<T>, Out<Findings>) const;
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)

}  // namespace starla::core
