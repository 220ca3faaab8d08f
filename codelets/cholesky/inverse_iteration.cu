#include "codelets/base/launch.cuh"
#include "codelets/cholesky/inverse_iteration.hpp"

namespace starla::core {

template <class T> void StartIteration<T>::cuda(Gpu& gpu, In<T> a, Out<T> iterate) const {
  for_each_entry(gpu, {a.rows, 1}, *this, a, View<T>(iterate));
}

template <class T> void IterationSolve<T>::cuda(Gpu& gpu, In<T> l, InOut<T> iterate, Out<SquareSum> squares) const {
  const Gpu::Urgent urgent(gpu);
  rough_trsv<T>(gpu, {.op = op}, l, iterate.col_range(0, 1));
  sum_entries(gpu, {l.rows, 1}, squares.data, *this, In<T>(iterate));
}

#define INSTANTIATE(T)                                              \
  template void StartIteration<T>::cuda(Gpu&, In<T>, Out<T>) const; \
  template void IterationSolve<T>::cuda(Gpu&, In<T>, InOut<T>, Out<SquareSum>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
