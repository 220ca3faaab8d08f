#include "graphs/operators/column_strips.hpp"

#include "tasks/tuning.hpp"

namespace starla::core {

template <class T> ColumnStrips strips_for_product(const Operator<T>& a, Index columns) {
  const Index width = strip_width(a, tuning().product_strip_columns);
  return {width, block_rows_for(a, std::min(columns, width))};
}

template <class T> ColumnStrips strips_for_solve(const Operator<T>& a, Index columns) {
  const Index usual_width = tuning().solve_strip_columns;
  const Index most = std::max(usual_width, tuning().solve_strip_entries / std::max<Index>(a.rows(), 1));
  const Index width = strip_width(a, std::min(columns, most));
  return {width, block_rows_for(a, std::min(width, usual_width))};
}

#define INSTANTIATE(T)                                                 \
  template ColumnStrips strips_for_product(const Operator<T>&, Index); \
  template ColumnStrips strips_for_solve(const Operator<T>&, Index);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
