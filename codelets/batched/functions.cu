#include "codelets/batched/function_steps.hpp"

namespace starla::core::batched {

template <class T>
void HermitianTest<T>::cuda(Gpu& gpu, Scratch /*scratch*/, Verdict* verdicts, Stack<const T> a) const {
  test_hermitian(gpu, *this, verdicts, a);
}

template <class T> Index SpectralFunction<T>::scratch_bytes(const GpuProperties& gpu, Index count) const {
  return function_bytes<T>(count, order) + eigh->own_scratch_bytes(gpu, count);
}

template <class T>
void SpectralFunction<T>::cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<T> x) const {
  spectral_function(gpu, *this, scratch, verdicts, a, x);
}

template <class T> Index WholePower<T>::scratch_bytes(const GpuProperties& gpu, Index count) const {
  return function_bytes<T>(count, order) + (inverse ? inverse->own_scratch_bytes(gpu, count) : 0);
}

template <class T>
void WholePower<T>::cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const T> a, Stack<T> x) const {
  whole_power(gpu, *this, scratch, verdicts, a, x);
}

#define INSTANTIATE(T)                                                                              \
  template void HermitianTest<T>::cuda(Gpu&, Scratch, Verdict*, Stack<const T>) const;              \
  template Index SpectralFunction<T>::scratch_bytes(const GpuProperties&, Index) const;             \
  template void SpectralFunction<T>::cuda(Gpu&, Scratch, Verdict*, Stack<const T>, Stack<T>) const; \
  template Index WholePower<T>::scratch_bytes(const GpuProperties&, Index) const;                   \
  template void WholePower<T>::cuda(Gpu&, Scratch, Verdict*, Stack<const T>, Stack<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
