#include "codelets/band/delayed_update.hpp"
#include "codelets/base/launch.cuh"

namespace starla::core {

template <class T>
void DelayUpdate<T>::cuda(Gpu& gpu, In<T> v, In<T> u, In<T> part, In<T> other_part, Out<T> near, Out<T> far) const {
  Gpu::Workspace workspace(gpu);
  run(gpu, v, u, part, other_part, near, far, workspace.take<T>(v.cols, v.cols));
}

#define INSTANTIATE(T) template void DelayUpdate<T>::cuda(Gpu&, In<T>, In<T>, In<T>, In<T>, Out<T>, Out<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
