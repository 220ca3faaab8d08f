#include "codelets/potrf.hpp"
#include "codelets/support/launch.cuh"

namespace starla::core {

template <class T> void Potrf<T>::cuda(Gpu& gpu, InOut<T> a, Out<Pivots> pivots) const {
  const Gpu::Urgent urgent(gpu);
  Gpu::Workspace workspace(gpu);
  int* info = workspace.take<int>(1).data;
  potrf<T>(gpu, a, info);
  sum_entries(gpu, {a.rows, 1}, pivots.data, *this, In<T>(a), info);
}

#define INSTANTIATE(T) template void Potrf<T>::cuda(Gpu&, InOut<T>, Out<Pivots>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
