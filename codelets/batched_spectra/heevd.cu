#include "codelets/batched_spectra/stages.hpp"
#include "codelets/batched_spectra/steps.cuh"
#include "codelets/qr/real_diagonal.hpp"

namespace starla::core::batched {

template <class T> void heevd(Gpu& gpu, bool wants_vectors, Packed<T> a, Packed<double> values, PackedScratch scratch) {
  const int n = a.rows;
  const Packed<T> band = scratch.take<T>(n, 2);
  const Reflectors<T> q = hetrd(gpu, a, band, scratch);

  // T = P·S·Pᴴ, where S is real and P is a diagonal of phases.
  const Packed<double> real_band = scratch.take<double>(n, 2);
  const Packed<T> phases = scratch.take<T>(n);
  for_each_index(gpu, a.count, n, 1, [=] __device__(int k, int i, int) {
    const Polar<T> beside(band(k, i, 1));
    real_band(k, i, 0) = real(band(k, i, 0));
    real_band(k, i, 1) = beside.length;
    band(k, i, 1) = beside.phase;
  });
  const Packed<Real<T>> z = scratch.take<Real<T>>(n, n);
  stedc(gpu, real_band, z, scratch);
  for_each_index(gpu, a.count, n, 1, [=] __device__(int k, int i, int) {
    values(k, i) = real_band(k, i);
    T phase = 1;
    for (int l = 0; is_complex<T> && l < i; ++l) phase = phase * band(k, l, 1);
    phases(k, i) = phase / std::sqrt(abs_squared(phase));
  });
  if (!wants_vectors) return;

  for_each_index(gpu, a, [=] __device__(int k, int i, int j) { a(k, i, j) = phases(k, i) * z(k, i, j); });
  if (a.count == 1) return q.unmqr_lone(gpu, a, scratch);
  for (int first = 0; first < q.v.cols; first += q.width)
    q.close_panel(gpu, first, std::min(q.width, q.v.cols - first), scratch);
  q.unmqr(gpu, a, false, scratch);
}

// The mail of a crew needs less than the vectors of the tridiagonal matrix, which take its place.
template <class T> Index heevd_bytes(Index count, Index order) {
  const Index after_reduction = packed_bytes<double>(count, order, 2) + packed_bytes<T>(count, order) +
                                packed_bytes<Real<T>>(count, order, order) + stedc_bytes<Real<T>>(count, order) +
                                (count == 1 ? Reflectors<T>::lone_bytes(order) : 0);
  return packed_bytes<T>(count, order, 2) + Reflectors<T>::bytes(count, order, order, order) +
         std::max(after_reduction, count == 1 ? lone_hetrd_bytes<T>(order) : 0);
}

#define INSTANTIATE(T)                                                       \
  template void heevd(Gpu&, bool, Packed<T>, Packed<double>, PackedScratch); \
  template Index heevd_bytes<T>(Index, Index);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
