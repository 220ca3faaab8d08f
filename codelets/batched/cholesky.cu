#include "codelets/batched/blocked.cuh"
#include "codelets/batched/lone.hpp"

namespace starla::core::batched {
namespace {

template <class T> int cholesky_bytes(int order) { return Carver::bytes_for<T>(Index{padded(order)} * (order + 1)); }

/// A larger member would leave room for too few teams on a multiprocessor.
template <class T> bool fits_cholesky(const GpuProperties& gpu, int order) {
  return cholesky_bytes<T>(order) <= Teams::most_bytes(gpu) / 4;
}

}  // namespace

template <class T> Index Cholesky<T>::scratch_bytes(const GpuProperties& gpu, Index count) const {
  return fits_cholesky<T>(gpu, order)
             ? 0
             : aligned_bytes<T>(count, order, order) + (is_lone ? lone_cholesky_bytes<T>(order) : 0);
}

template <class T>
void Cholesky<T>::cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<T> l) const {
  const Cholesky method = *this;
  const int n = order;
  if (fits_cholesky<T>(gpu.properties(), n)) {
    return for_each_member(gpu, a.count, Teams::in_shared_memory(gpu.properties(), n, cholesky_bytes<T>(n)),
                           [=] __device__(const GpuTeam& team, Index k, std::byte* shared) {
                             method.factor(team, verdicts[k], a[k], l[k], Carver(shared).take<T>(n, n + 1, padded(n)));
                           });
  }
  const Stack<T> own = take_aligned<T>(scratch, a.count, n, n);
  copy(gpu, a, own, {.is_lower = true});
  if (is_lone) {
    lone_cholesky(gpu, method, scratch, verdicts, a, own.view());
    return copy(gpu, own, l, {.is_lower = true});
  }
  potrf(gpu, own);
  copy(gpu, own, l, {.is_lower = true});
  for_each_member(gpu, a.count, n, Carver::bytes_for<T>(n),
                  [=] __device__(const GpuTeam& team, Index k, std::byte* shared) {
                    method.judge(team, verdicts[k], a[k], block_of(own.view(k)), Carver(shared).take<T>(n, 1, n));
                  });
}

#define INSTANTIATE(T)                                                          \
  template Index Cholesky<T>::scratch_bytes(const GpuProperties&, Index) const; \
  template void Cholesky<T>::cuda(Gpu&, Scratch, Verdict*, Stack<const T>, Stack<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
