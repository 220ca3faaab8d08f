#include "graphs/lu/row_scaling.hpp"

#include <numbers>

#include "tasks/submit.hpp"
#include "tasks/sum.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {
namespace {

/// The largest magnitude in each row of op(A).
template <class T> Vectors<T> row_maxima(const Matrix<T>& a, Op op) {
  Vectors<T> maxima({a.shape().under(op).rows, 1}, a.tile_size());
  const TileCache cache(a);
  a.for_each_index([&](Index i, Index j) {
    submit({}, RowMaxima<T>{op, (op == Op::none ? j : i) == 0}, a(i, j), maxima[op == Op::none ? i : j]);
    cache.release(a(i, j), NextUse::next_stage);
    a(i, j).retire();
  });
  return maxima;
}

}  // namespace

template <class T> RowSpread::RowSpread(const Matrix<T>& a, Op op) {
  if (a.bytes() == 0) return;
  const Vectors<T> maxima = row_maxima(a, op);
  for (Index k = 0; k < maxima.blocks(); ++k)
    submit({}, RowScales<T>{INFINITY}, maxima[k], parts_.emplace_back(Tile<RowSizes>::summary(maxima[k].owner())));
}

bool RowSpread::exceeds(double ratio) const { return read_sum(parts_).are_further_apart_than(ratio); }

template <class T>
RowScaling<T>::RowScaling(const Vectors<T>& sizes, double tolerated_ratio)
    : d_(in_blocks_of(sizes.rows(), sizes)[0]),
      sizes_(Tile<RowSizes>::summary(d_.owner())),
      tolerated_ratio_(tolerated_ratio) {
  submit({}, RowScales<T>{tolerated_ratio}, d_, sizes_);
}

template <class T>
RowScaling<T>::RowScaling(const Matrix<T>& a, double tolerated_ratio) : tolerated_ratio_(tolerated_ratio) {
  if (a.tile_rows() > 1 || a.tile_cols() > 1) {
    *this = RowScaling(row_maxima(a, Op::none), tolerated_ratio);
    return;
  }
  d_ = Tile<T>({a.rows(), 1}, a(0, 0).owner());
  sizes_ = Tile<RowSizes>::summary(d_.owner());
  submit({}, EquilibrateRows<T>{tolerated_ratio}, a(0, 0), d_, sizes_);
}

template <class T> bool RowScaling<T>::is_identity() const {
  return !peek_sum(std::vector{sizes_}).are_further_apart_than(tolerated_ratio_);
}

template <class T> double RowScaling<T>::log_determinant() const {
  const RowSizes sizes = peek_sum(std::vector{sizes_});
  return sizes.are_further_apart_than(tolerated_ratio_) ? sizes.exponents * std::numbers::ln2 : 0;
}

#define INSTANTIATE(T)                                 \
  template RowSpread::RowSpread(const Matrix<T>&, Op); \
  template class RowScaling<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
