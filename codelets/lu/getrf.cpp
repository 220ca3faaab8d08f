#include "codelets/lu/getrf.hpp"

#include "codelets/backend/lapack.hpp"
#include "codelets/elementwise/norms.hpp"

namespace starla::core {

template <class T> void Getrf<T>::cpu(InOut<T> panel, Out<int> moves, Out<LuStatistics> statistics) const {
  const View<T> a = panel.row_range(first, panel.rows - first);
  int* const pivots = &moves(a.cols, 0);
  for_type<T>(LAPACKE_sgetrf_work, LAPACKE_dgetrf_work, LAPACKE_cgetrf_work, LAPACKE_zgetrf_work)(
      LAPACK_COL_MAJOR, narrow(a.rows), narrow(a.cols), a.data, narrow(a.ld), pivots);
  // The input has not been validated yet, and NaN may lead the search astray.
  for (int k = 0; k < a.cols; ++k) pivots[k] = std::clamp(pivots[k] - 1, k, narrow(a.rows - 1));
  for_each_entry(Cpu{}, {moves.rows, 1}, TraceMoves{}, View<int>(moves));
  LuStatistics sum;
  for (Index j = 0; j < a.cols; ++j) {
    Norms column;
    add_norms<T>(Cpu{}, panel.block(0, j, first + j, 1), {}, column);
    sum += {.largest_in_u = column.largest};
    (*this)(sum, first + j, j, panel, moves);
  }
  statistics(0) = sum;
}

#define INSTANTIATE(T) template void Getrf<T>::cpu(InOut<T>, Out<int>, Out<LuStatistics>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
