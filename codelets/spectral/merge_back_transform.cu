#include "codelets/base/launch.cuh"
#include "codelets/spectral/merge_back_transform.hpp"

namespace starla::core {

template <class R> void MergeBackTransform<R>::cuda(Gpu& gpu, In<double> table, InOut<R> x, Out<R> scratch) const {
  Gpu::Workspace workspace(gpu);
  // The rest of the workspace holds the parts of a split product.
  const Index edge = static_cast<Index>(std::sqrt(gpu.free_workspace() / 16)) / 128 * 128;
  run(gpu, workspace.take<R>(edge, edge), {table}, x, scratch);
}

template void MergeBackTransform<float>::cuda(Gpu&, In<double>, InOut<float>, Out<float>) const;
template void MergeBackTransform<double>::cuda(Gpu&, In<double>, InOut<double>, Out<double>) const;

}  // namespace starla::core
