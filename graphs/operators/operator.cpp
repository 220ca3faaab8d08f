#include "graphs/operators/operator.hpp"

#include <fmt/format.h>

#include "codelets/support/errors.hpp"
#include "tasks/runtime.hpp"

namespace starla::core {

template <class T>
void Operator<T>::apply(Action action, const Vectors<T>& x, const Vectors<T>& y, double shift) const {
  if (y.shape().size() == 0) return;
  if (x.rows() == 0) return action.beta == 0 ? clear(y) : add({.alpha = action.beta}, y, y);
  if (is_hermitian()) action.op = Op::none;
  const Index block_rows = traits_.block_rows > 0 ? traits_.block_rows : y.block_rows();
  if (!y.has_blocks_of(block_rows)) {
    const Vectors<T> product(y.shape(), block_rows);
    apply({action.op, action.alpha, 0, action.math}, x, product, shift);
    return add({.beta = action.beta}, product, y);
  }
  if (shift == 0)
    multiply(action, in_blocks_of(block_rows, x), y);
  else
    multiply_shifted(action, shift, in_blocks_of(block_rows, x), y);
}

template <class T>
void Operator<T>::multiply_shifted(const Action& action, double shift, const Vectors<T>& x, const Vectors<T>& y) const {
  multiply(action, x, y);
  add({action.alpha * -shift, 1}, x, y);
}

template <class T> Index block_rows_for(const Operator<T>& a, Index columns) {
  const Index length = std::max(a.rows(), a.cols());
  const Index own = a.traits().block_rows;
  Index rows = std::max<Index>(std::min(length, own > 0 ? own : default_block_rows(length)), 1);
  const Index row_bytes = (columns + 2) * Index{sizeof(T)};
  while (rows > 64 && !is_comfortable_task(rows * row_bytes)) rows = ceil_div(rows, 2);
  require_room({rows * row_bytes, columns * columns * Index{sizeof(Wide<T>)}});
  return rows;
}

template <class T> long double typical_gain(const Operator<T>& a, std::uint64_t seed) {
  if (a.shape().size() == 0) return 0;
  const Index block_rows = block_rows_for(a, 1);
  const Vectors<T> z({a.cols(), 1}, block_rows);
  const Vectors<T> product({a.rows(), 1}, block_rows);
  fill_random(z, ~seed);
  add({.alpha = 1 / std::sqrt(static_cast<double>(a.cols()))}, z, z);
  a.apply({}, z, product);
  const Findings entries = survey(product);
  if (!std::isfinite(entries.worst)) {
    throw NumericalError(fmt::format("row {} of the operator's product with a vector of norm near 1 is {}",
                                     entries.where.row + 1, std::isnan(entries.worst) ? "NaN" : "infinite"));
  }
  return entries.squares.root();
}

#define INSTANTIATE(T)                                      \
  template class Operator<T>;                               \
  template Index block_rows_for(const Operator<T>&, Index); \
  template long double typical_gain(const Operator<T>&, std::uint64_t);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
