#include "codelets/batched_spectra/polar_steps.hpp"
#include "codelets/batched_spectra/steps.cuh"

namespace starla::core::batched {

template <class T> Index PolarFactors<T>::scratch_bytes(const GpuProperties& gpu, Index count) const {
  return PolarWork<T>::bytes(svd.shape, count) + svd.scratch_bytes(gpu, count);
}

template <class T>
void PolarFactors<T>::cuda(Gpu& gpu, Scratch memory, Verdict* verdicts, Stack<const T> a, Stack<T> u,
                           Stack<T> p) const {
  PackedScratch scratch{memory, a.count};
  const PolarWork<T> work(a.shape, scratch);
  svd.cuda(gpu, scratch.memory, verdicts, a, work.left.stack(), work.values.stack(), work.right.stack());
  write_polar_factors(gpu, work, u, p);
}

#define INSTANTIATE(T)                                                              \
  template Index PolarFactors<T>::scratch_bytes(const GpuProperties&, Index) const; \
  template void PolarFactors<T>::cuda(Gpu&, Scratch, Verdict*, Stack<const T>, Stack<T>, Stack<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
