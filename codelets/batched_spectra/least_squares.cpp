#include <vector>

#include "codelets/batched_spectra/least_squares_steps.hpp"

namespace starla::core::batched {

template <class W>
void LeastSquares<W>::cpu(Verdict* verdicts, Stack<const W> a, Stack<const W> b, Stack<W> x, Stack<double> values,
                          Stack<int> rank, Stack<double> residuals) const {
  std::vector<std::byte> memory(LeastSquaresWork<W>::bytes(*this, a.count));
  PackedScratch scratch{{memory.data(), std::ssize(memory)}, a.count};
  const LeastSquaresOperands<W> given{a, b, x, values, rank, residuals};
  Cpu cpu;
  least_squares(cpu, svd.is_careful, LeastSquaresWork<W>(*this, given, scratch), verdicts, given,
                [&](auto... stacks) { svd.cpu(verdicts, stacks...); });
}

#define INSTANTIATE(W)                                                                                              \
  template void LeastSquares<W>::cpu(Verdict*, Stack<const W>, Stack<const W>, Stack<W>, Stack<double>, Stack<int>, \
                                     Stack<double>) const;
INSTANTIATE(double)
INSTANTIATE(Complex<double>)

}  // namespace starla::core::batched
