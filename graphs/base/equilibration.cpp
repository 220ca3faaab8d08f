#include "graphs/base/equilibration.hpp"

#include <map>

#include "codelets/elementwise/asymmetry.hpp"
#include "codelets/elementwise/column_norms.hpp"
#include "codelets/elementwise/scale.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/base/streaming.hpp"
#include "graphs/base/vectors.hpp"
#include "tasks/submit.hpp"
#include "tasks/sum.hpp"

namespace starla::core {

template <class T> ColumnNorms::ColumnNorms(const Matrix<T>& a, Op op) : count_(a.shape().under(op).cols) {
  stream_if_larger_than_gpu(a.bytes(), a.tile_bytes());
  const Shape tiles = Shape{a.tile_rows(), a.tile_cols()}.under(op);
  // Tasks that add to one tile follow each other, and every such tile costs a transfer in the end.
  const Index chains = ceil_div(parallel_tasks(2), std::max<Index>(tiles.cols, 1));
  for (Index j = 0; j < tiles.cols; ++j) {
    std::map<std::pair<int, Index>, Tile<SquareSum>> sums;  // by rank, so that no tile travels
    for (Index i = 0; i < tiles.rows; ++i) {
      const Tile<T>& tile = op == Op::none ? a(i, j) : a(j, i);
      const auto [sum, starts] = sums.try_emplace({tile.owner(), i % chains});
      if (starts) sum->second = Tile<SquareSum>::summary(tile.owner(), tile.shape().under(op).cols);
      submit({}, ColumnSquares<T>{op, starts}, tile, sum->second);
      if (starts) parts_.emplace_back(j * a.tile_size(), sum->second);
    }
  }
}

Lengths ColumnNorms::get() const {
  std::vector<SquareSum> sums(count_);
  for (const auto& part : parts_) {
    part.second.read([&](In<SquareSum> own) {
      for (Index k = 0; k < own.rows; ++k) sums[part.first + k] += own(k);
    });
  }
  runtime().wait();
  Lengths norms(count_);
  std::ranges::transform(sums, norms.begin(), &SquareSum::root);
  return norms;
}

template <class T> void scale(Side side, const Matrix<T>& d, const Matrix<T>& x, const Matrix<T>& y) {
  stream_if_larger_than_gpu(y.bytes(), y.tile_bytes());
  const Op turn = side == Side::left ? Op::none : Op::adjoint;
  y.for_each_index([&](Index i, Index j) {
    const Region whole = region_of(y, {i, j}).under(turn);
    for (const Piece<T>& factors : pieces(d, {whole.rows, {0, 1}})) {
      for (const Piece<T>& part : pieces(x, Region{factors.region.rows, whole.cols}.under(turn))) {
        submit({}, Scale<T>{side}, block_at(d, {part.region.under(turn).rows, {0, 1}}), part.block,
               block_at(y, part.region));
      }
    }
  });
}

template <class T> void scale(Side side, const Scales& d, const Matrix<T>& x, const Matrix<T>& y) {
  if (!d.empty()) scale(side, as_matrix(upload(HostMatrix<T>::column_of({d.begin(), d.end()}), std::ssize(d))), x, y);
}

template <class T> std::optional<Position> find_asymmetry(const Matrix<T>& a, const Lengths& sizes) {
  long double least = INFINITY;
  for (const long double size : sizes) least = size > 0 ? std::min(least, size) : least;
  Numbers scales;
  for (const long double size : sizes) scales.emplace_back(unit_scale<T>(std::sqrt(std::max(size, least))));
  const Vectors<T> d = upload(HostMatrix<T>::column_of(scales), a.tile_size());
  stream_if_larger_than_gpu(2 * a.bytes(), a.tile_bytes());
  runtime().narrow_task_window(parallel_tasks(5));  // each holds a copy of a tile
  std::vector<Tile<SymmetryNorms>> parts;
  a.for_each_index([&](Index i, Index j) {
    if (i < j) return;
    const auto scaled = [&](Index row, Index col) {
      Tile<T> twin(a(row, col).shape(), a(i, j).owner());
      submit({}, Scale<T>{Side::left}, d[row], a(row, col), twin);
      submit({}, Scale<T>{Side::right}, d[col], twin, twin);
      a(row, col).retire();
      return twin;
    };
    const Tile<T> lower = scaled(i, j);
    submit({}, Asymmetry<T>{a.origin(i, j)}, lower, i == j ? lower : scaled(j, i),
           parts.emplace_back(Tile<SymmetryNorms>::summary(lower.owner())));
  });
  const Norms gaps = read_sum(parts).gaps;
  constexpr int scaled_size = 4;  // at most, since the scales are powers of two
  return is_nearly_hermitian<T>(gaps.largest, scaled_size) ? std::nullopt : std::optional(gaps.where);
}

#define INSTANTIATE(T)                                                               \
  template std::optional<Position> find_asymmetry(const Matrix<T>&, const Lengths&); \
  template ColumnNorms::ColumnNorms(const Matrix<T>&, Op);                           \
  template void scale(Side, const Matrix<T>&, const Matrix<T>&, const Matrix<T>&);   \
  template void scale(Side, const Scales&, const Matrix<T>&, const Matrix<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
