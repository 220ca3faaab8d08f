// The CUDA bodies of the codelets that take a tile through the stages of a batch.
#include "codelets/batched_spectra/eigh.hpp"
#include "codelets/batched_spectra/stages.hpp"
#include "codelets/batched_spectra/steps.cuh"
#include "codelets/spectral/heevd.hpp"
#include "codelets/spectral/stedc.hpp"

namespace starla::core {
namespace {

template <class T> batched::Scratch scratch_in(View<T> work) {
  return {reinterpret_cast<std::byte*>(work.data), work.shape().size() * Index{sizeof(T)}};
}

template <class T> batched::Stack<T> stack_of(View<T> a) { return {{1, a.shape(), 1, a.ld}, a.data}; }

template <class T> batched::Packed<T> packed_of(View<T> a) {
  return {a.data, 1, static_cast<int>(a.rows), static_cast<int>(a.cols), static_cast<int>(a.ld)};
}

}  // namespace

template <class T>
void Heevd<T>::cuda(Gpu& gpu, InOut<T> a, Out<Real<T>> values, Out<int> info, Out<T> original, Out<T> work) const {
  using batched::Verdict;
  copy<T, T>(gpu, a, original, {.part = Part::hermitian});
  batched::Scratch scratch = scratch_in<T>(work);
  Verdict* const verdict = scratch.take<Verdict>(1);
  // The graph sees to the small values of a graded matrix.
  const batched::Eigh<T> eigh{a.rows, INFINITY};
  eigh.cuda(gpu, scratch, verdict, stack_of<T>(original), stack_of<Real<T>>(values),
            stack_of(wants_vectors ? View<T>(a) : View<T>()));
  for_each_entry(gpu, {1, 1}, [=] __device__(Index, Index) { info(0) = verdict->kind == Verdict::stands ? 0 : 1; });
  verify(gpu, claim(original, values, a), allowance, info.data);
}

template <class R> void Stedc<R>::cuda(Gpu& gpu, InOut<double> band, Out<R> z, Out<R> work) const {
  batched::stedc(gpu, packed_of<double>(band), packed_of<R>(z), {scratch_in<R>(work), 1});
}

#define INSTANTIATE(T) template void Heevd<T>::cuda(Gpu&, InOut<T>, Out<Real<T>>, Out<int>, Out<T>, Out<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)
template void Stedc<float>::cuda(Gpu&, InOut<double>, Out<float>, Out<float>) const;
template void Stedc<double>::cuda(Gpu&, InOut<double>, Out<double>, Out<double>) const;

}  // namespace starla::core
