#include "codelets/lu/equilibrate.hpp"

#include "codelets/elementwise/norms.hpp"

namespace starla::core {

template <class T> STARLA_VECTORISED static double scale_and_sum(T* column, Index count, Real<T> scale) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index i = 0; i < count; ++i) sum += EquilibrateColumns<T>::magnitude(column[i] = column[i] * scale);
  return sum;
}

template <class T> void EquilibrateColumns<T>::cpu(InOut<T> a, Out<T> scales, Out<LuStatistics> statistics) const {
  statistics(0) = {};
  for (Index j = 0; j < a.cols; ++j) {
    Norms column;
    add_norms<T>(Cpu{}, a.col_range(j, 1), {}, column);
    scales(j) = scale_for(static_cast<Real<T>>(column.largest));
    const double sum = scale_and_sum(&a(0, j), a.rows, real(scales(j)));
    (*this)(statistics(0), 0, 0, scales.row_range(j, 1), &sum);
  }
}

#define INSTANTIATE(T) template void EquilibrateColumns<T>::cpu(InOut<T>, Out<T>, Out<LuStatistics>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
