// The CUDA bodies of the singular vectors' codelets, which launch their own functors.
#include "codelets/group_reflectors.hpp"
#include "codelets/pick_columns.hpp"
#include "codelets/secular.hpp"
#include "codelets/support/launch.cuh"
#include "codelets/unmerge.hpp"

namespace starla::core {

void Secular::cuda(Gpu& gpu, In<double> table, Out<double> part) const {
  for_each_entry(gpu, {part.rows, 1}, *this, table, part);
}

template <class R> void Unmerge<R>::cuda(Gpu& gpu, In<double> table, InOut<R> x, Out<R> scratch) const {
  Gpu::Workspace workspace(gpu);
  const Index edge = static_cast<Index>(std::sqrt(gpu.fitting<R>(1))) / 128 * 128;
  run(gpu, workspace.take<R>(edge, edge), {table}, x, scratch);
}
template void Unmerge<float>::cuda(Gpu&, In<double>, InOut<float>, Out<float>) const;
template void Unmerge<double>::cuda(Gpu&, In<double>, InOut<double>, Out<double>) const;

template <class T> void GroupReflectors<T>::cuda(Gpu& gpu, In<T> record, Out<T> storage) const {
  run(gpu, record, storage);
}

template <class T> void PickColumns<T>::cuda(Gpu& gpu, In<double> picks, In<T> from, Out<T> to) const {
  for_each_entry(gpu, to.shape(), *this, picks, from, to);
}

#define INSTANTIATE(T)                                               \
  template void GroupReflectors<T>::cuda(Gpu&, In<T>, Out<T>) const; \
  template void PickColumns<T>::cuda(Gpu&, In<double>, In<T>, Out<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
