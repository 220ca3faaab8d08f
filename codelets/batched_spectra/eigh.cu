#include "codelets/batched_spectra/eigh.hpp"
#include "codelets/batched_spectra/jacobi.cuh"
#include "codelets/batched_spectra/stages.hpp"
#include "codelets/batched_spectra/transfer.cuh"

namespace starla::core::batched {
namespace {

/// The stages are faster beyond it.
constexpr Index largest_two_sided_order = 12;

template <class T> void mark_graded(Gpu& gpu, Eigh<T> eigh, Verdict* verdicts, Packed<T> a, Packed<ColumnSize> sizes) {
  for_each_index(gpu, a.count, warp_size, 1, [=] __device__(int k, int lane, int) {
    double largest = 0;
    double squares = 0;
    for (int j = lane; j < a.cols; j += warp_size) {
      largest = std::fmax(largest, sizes(k, j).largest * sizes(k, j).scale);
      squares += sizes(k, j).squares;
    }
    largest = warp_max(largest);
    const double norm = std::sqrt(warp_sum(squares));
    for (int j = lane; j < a.cols && std::isfinite(largest); j += warp_size) {
      if (sizes(k, j).largest > 0 && eigh.is_faint(real(a(k, j, j)), sizes(k, j).squares, largest, norm))
        verdicts[k].kind = Verdict::hard;
    }
  });
}

}  // namespace

template <class T> Index Eigh<T>::scratch_bytes(const GpuProperties& gpu, Index count) const {
  if (order <= largest_two_sided_order) return JacobiEigh<T>{order}.scratch_bytes(gpu, count);
  return packed_bytes<T>(count, order, order) + packed_bytes<ColumnSize>(count, order) +
         packed_bytes<double>(count, order) + heevd_bytes<T>(count, order);
}

template <class T>
void Eigh<T>::cuda(Gpu& gpu, Scratch memory, Verdict* verdicts, Stack<const T> a, Stack<Real<T>> values,
                   Stack<T> vectors) const {
  if (order <= largest_two_sided_order) return JacobiEigh<T>{order}.cuda(gpu, memory, verdicts, a, values, vectors);
  PackedScratch scratch{memory, a.count};
  const Packed<T> work = scratch.take<T>(order, order);
  const Packed<double> found = scratch.take<double>(order);
  const Packed<ColumnSize> sizes = load_scaled(
      gpu, verdicts, work, false, scratch, [=] __device__(int k, int i, int j) { return FromLower<T>{a[k]}(i, j); });
  mark_graded(gpu, *this, verdicts, work, sizes);
  heevd(gpu, vectors.shape.size() > 0, work, found, scratch);
  store_entries(gpu, verdicts, values, [=] __device__(int k, int i, int) { return found(k, i) / sizes(k, i).scale; });
  store_entries(gpu, verdicts, vectors, work);
}

template <class T> Index JacobiEigh<T>::scratch_bytes(const GpuProperties& gpu, Index count) const {
  return JacobiPlan<Wide<T>>(gpu, count, {order, order}).scratch_bytes();
}

template <class T>
void JacobiEigh<T>::cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<Real<T>> values,
                         Stack<T> vectors) const {
  run_jacobi(gpu, scratch, verdicts, TwoSidedJacobi<T>{a, values, vectors});
}

#define INSTANTIATE_FOR(Codelet, T)                                            \
  template Index Codelet<T>::scratch_bytes(const GpuProperties&, Index) const; \
  template void Codelet<T>::cuda(Gpu&, Scratch, Verdict*, Stack<const T>, Stack<Real<T>>, Stack<T>) const;
#define INSTANTIATE(T) INSTANTIATE_FOR(Eigh, T) INSTANTIATE_FOR(JacobiEigh, T)
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
