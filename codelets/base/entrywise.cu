#include "codelets/base/entrywise.hpp"
#include "codelets/base/launch.cuh"

namespace starla::core {

template <class From, class To> void copy(Gpu& gpu, In<From> from, View<To> to, Transfer how) {
  for_each_entry(gpu, to.shape(), how, from, to);
}

template <class T> void set(Gpu& gpu, View<T> a, float diagonal) {
  for_each_entry(gpu, a.shape(), [=] __device__(Index i, Index j) { a(i, j) = convert<T>(i == j ? diagonal : 0.F); });
}

#define INSTANTIATE(T)                                      \
  template void copy<T, T>(Gpu&, In<T>, View<T>, Transfer); \
  template void set<T>(Gpu&, View<T>, float);
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)
template void copy<Half, float>(Gpu&, In<Half>, View<float>, Transfer);
template void copy<BFloat16, float>(Gpu&, In<BFloat16>, View<float>, Transfer);
template void copy<float, Complex<float>>(Gpu&, In<float>, View<Complex<float>>, Transfer);
template void copy<double, Complex<double>>(Gpu&, In<double>, View<Complex<double>>, Transfer);
template void copy<Complex<float>, float>(Gpu&, In<Complex<float>>, View<float>, Transfer);
template void copy<Complex<double>, double>(Gpu&, In<Complex<double>>, View<double>, Transfer);
template void copy<Complex<float>, Complex<double>>(Gpu&, In<Complex<float>>, View<Complex<double>>, Transfer);
template void copy<Complex<double>, Complex<float>>(Gpu&, In<Complex<double>>, View<Complex<float>>, Transfer);
template void copy<float, double>(Gpu&, In<float>, View<double>, Transfer);
template void copy<double, float>(Gpu&, In<double>, View<float>, Transfer);
template void copy<float, Half>(Gpu&, In<float>, View<Half>, Transfer);

}  // namespace starla::core
