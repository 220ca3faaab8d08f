#include "codelets/base/launch.cuh"
#include "codelets/blas/probe.hpp"

namespace starla::core {

template <class T> void Probe<T>::cuda(Gpu& gpu, In<T> a, In<Wide<T>> x, InOut<Wide<T>> y) const {
  Gpu::Workspace workspace(gpu);
  run(gpu, workspace.take<Wide<T>>(a.rows, std::clamp<Index>(gpu.fitting<Wide<T>>(a.rows), 1, a.cols)), a, x, y);
}

#define INSTANTIATE(T) template void Probe<T>::cuda(Gpu&, In<T>, In<Wide<T>>, InOut<Wide<T>>) const;
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)

}  // namespace starla::core
