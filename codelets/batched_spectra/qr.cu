#include "codelets/batched_spectra/qr.hpp"
#include "codelets/batched_spectra/stages.hpp"
#include "codelets/batched_spectra/transfer.cuh"
#include "codelets/qr/real_diagonal.hpp"

namespace starla::core::batched {

template <class T> Index Qr<T>::scratch_bytes(const GpuProperties& gpu, Index count) const {
  return packed_bytes<T>(count, shape.rows, std::max(shape.cols, q_cols)) +
         packed_bytes<ColumnSize>(count, shape.cols) + packed_bytes<Polar<T>>(count, shape.cols) +
         geqrf_bytes<T>(gpu, count, shape, q_cols);
}

template <class T>
void Qr<T>::cuda(Gpu& gpu, Scratch memory, Verdict* verdicts, Stack<const T> a, Stack<T> q, Stack<T> r) const {
  PackedScratch scratch{memory, a.count};
  const int order = std::min(shape.rows, shape.cols);
  const Packed<T> room = scratch.take<T>(shape.rows, std::max(shape.cols, q_cols));
  const Packed<T> work = room.block(0, 0, shape.rows, shape.cols);
  const Packed<Polar<T>> pivots = scratch.take<Polar<T>>(order);
  const Packed<ColumnSize> sizes =
      load_scaled(gpu, verdicts, work, true, scratch, [=] __device__(int k, int i, int j) { return a[k](i, j); });
  const Reflectors<T> reflectors = geqrf(gpu, work, scratch);
  for_each_index(gpu, pivots, [=] __device__(int k, int i, int) { pivots(k, i) = Polar<T>(work(k, i, i)); });
  store_entries(gpu, verdicts, r, [=] __device__(int k, int i, int j) {
    if (i > j) return T(0);
    return (i == j ? T(pivots(k, i).length) : conj(pivots(k, i).phase) * work(k, i, j)) /
           static_cast<Real<T>>(sizes(k, j).scale);
  });
  if (q_cols == 0) return;
  const Packed<T> basis = room.block(0, 0, shape.rows, q_cols);
  reflectors.ungqr(gpu, basis, scratch);
  store_entries(gpu, verdicts, q, [=] __device__(int k, int i, int j) {
    return j < order ? basis(k, i, j) * pivots(k, j).phase : basis(k, i, j);
  });
}

#define INSTANTIATE(T)                                                    \
  template Index Qr<T>::scratch_bytes(const GpuProperties&, Index) const; \
  template void Qr<T>::cuda(Gpu&, Scratch, Verdict*, Stack<const T>, Stack<T>, Stack<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
