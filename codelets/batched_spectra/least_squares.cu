#include "codelets/batched_spectra/least_squares_steps.hpp"
#include "codelets/batched_spectra/steps.cuh"

namespace starla::core::batched {
namespace {

/// The SVD's CUDA body. A function that launches lambdas cannot be instantiated on another lambda.
template <class W> struct SvdOnGpu {
  const Svd<W>& svd;
  Gpu& gpu;
  Scratch scratch;
  Verdict* verdicts;

  void operator()(Stack<const W> a, Stack<W> u, Stack<double> values, Stack<W> vt) const {
    svd.cuda(gpu, scratch, verdicts, a, u, values, vt);
  }
};

}  // namespace

template <class W> Index LeastSquares<W>::scratch_bytes(const GpuProperties& gpu, Index count) const {
  return LeastSquaresWork<W>::bytes(*this, count) + svd.scratch_bytes(gpu, count);
}

template <class W>
void LeastSquares<W>::cuda(Gpu& gpu, Scratch memory, Verdict* verdicts, Stack<const W> a, Stack<const W> b, Stack<W> x,
                           Stack<double> values, Stack<int> rank, Stack<double> residuals) const {
  PackedScratch scratch{memory, a.count};
  const LeastSquaresOperands<W> given{a, b, x, values, rank, residuals};
  const LeastSquaresWork<W> work(*this, given, scratch);
  least_squares(gpu, svd.is_careful, work, verdicts, given, SvdOnGpu<W>{svd, gpu, scratch.memory, verdicts});
}

#define INSTANTIATE(W)                                                                                   \
  template Index LeastSquares<W>::scratch_bytes(const GpuProperties&, Index) const;                      \
  template void LeastSquares<W>::cuda(Gpu&, Scratch, Verdict*, Stack<const W>, Stack<const W>, Stack<W>, \
                                      Stack<double>, Stack<int>, Stack<double>) const;
INSTANTIATE(double)
INSTANTIATE(Complex<double>)

}  // namespace starla::core::batched
