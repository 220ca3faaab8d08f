#include "graphs/base/equilibration.hpp"

#include <map>

#include "codelets/elementwise/column_norms.hpp"
#include "codelets/elementwise/scale.hpp"
#include "graphs/base/vectors.hpp"
#include "tasks/submit.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {

template <class T> ColumnNorms::ColumnNorms(const Matrix<T>& a, Op op) : count_(a.shape().under(op).cols) {
  const TileCache cache(a);
  const Shape tiles = Shape{a.tile_rows(), a.tile_cols()}.under(op);
  // The tasks that add to one sum run in turn, but each further sum costs a transfer. So a column gets only as many
  // sums as keep the workers busy.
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
  job().wait();
  Lengths norms(count_);
  std::ranges::transform(sums, norms.begin(), &SquareSum::root);
  return norms;
}

template <class T> void scale(Side side, const Matrix<T>& d, const Matrix<T>& x, const Matrix<T>& y) {
  const TileCache cache(y);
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

#define INSTANTIATE(T)                                                             \
  template ColumnNorms::ColumnNorms(const Matrix<T>&, Op);                         \
  template void scale(Side, const Matrix<T>&, const Matrix<T>&, const Matrix<T>&); \
  template void scale(Side, const Scales&, const Matrix<T>&, const Matrix<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
