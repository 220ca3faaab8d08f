#include "graphs/svd/gram.hpp"

#include <numeric>

#include "codelets/blas/gemm.hpp"
#include "codelets/elementwise/clear.hpp"
#include "codelets/elementwise/column_dots.hpp"
#include "codelets/elementwise/copy.hpp"
#include "codelets/elementwise/pick_columns.hpp"
#include "graphs/base/scaling.hpp"
#include "graphs/base/sums.hpp"
#include "graphs/base/vectors.hpp"
#include "graphs/blas/gemm.hpp"
#include "graphs/blas/herk.hpp"
#include "graphs/eigh/eigh.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {
namespace {

/// Works on the tall B = op(A).
template <class T> class GramRoute {
 public:
  explicit GramRoute(const Matrix<T>& a)
      : a_(a),
        op_(a.rows() >= a.cols() ? Op::none : Op::adjoint),
        order_(std::min(a.rows(), a.cols())),
        rows_(cuts(std::max(a.rows(), a.cols()), a.tile_size(), a.tile_size())),
        cols_(cuts(order_, a.tile_size(), a.tile_size())) {}

  /// Gives the eigenvalues of BᴴB, ascending, and keeps the vectors of the last `count`.
  std::vector<long double> decompose(Index count) {
    const TileCache cache = tile_cache();
    const Shape square{order_, order_};
    const bool is_skinny = is_tall_skinny({.op_a = opposite(op_)}, square, a_.rows());
    const Matrix<T> gram = is_skinny ? Matrix<T>(Tile<T>(square, 0)) : Matrix<T>::temporary(square, a_.tile_size());
    gram.for_each_index([&](Index i, Index j) {
      if (i >= j) submit({}, Clear<T>{}, gram(i, j));
    });
    if (is_skinny)
      gemm<T>({.op_a = Op::adjoint, .beta = 0}, a_, a_, gram);
    else
      herk(Uplo::lower, opposite(op_), 1, a_, gram);
    LargestEigenpairs<T> pairs(gram, count);
    basis_ = pairs.vectors;
    return std::move(pairs.values);
  }

  /// ‖B·v‖ for the eigenvectors v in `picks`, which is nearer to σ than the root of the eigenvalue.
  std::vector<double> lengths(const HostMatrix<double>& picks) const {
    std::vector<Tile<Wide<T>>> sums;
    for (const Range run : cuts(picks.rows(), a_.tile_size(), a_.tile_size())) {
      const std::vector<Tile<T>> v = picked(picks, run);
      RunningSum<Wide<T>> sum;
      for (const Range rows : rows_) {
        const Tile<T> product = times(rows, v, b(rows, cols_[0]).owner());
        const Tile<Wide<T>> squares({run.size(), 1}, product.owner());
        submit({}, ColumnDots<T>{}, product, product, squares);
        sum.add(squares);
      }
      sum.finish({}, sums.emplace_back(Shape{run.size(), 1}, 0));
    }
    std::vector<double> all;
    for (const Tile<Wide<T>>& sum : sums) {
      for (const Number square : download(sum).numbers()) all.push_back(std::sqrt(square.real()));
    }
    return all;
  }

  /// V from `plain`, and B·V·Σ⁻¹ from `scaled`.
  void write(const HostMatrix<double>& plain, const HostMatrix<double>& scaled, const Factors<T>& factors) const {
    const auto store = [&](const Tile<T>& block, Side side, Region place) {
      const auto target = factors.of(side, op_);
      submit({}, Copy<T>{{.op = target.op}}, block, block_at(target.matrix, place.under(target.op)));
    };
    for (const Range run : cuts(plain.rows(), a_.tile_size(), a_.tile_size())) {
      std::vector<Tile<T>> v = picked(plain, run);
      for (std::size_t k = 0; k < cols_.size(); ++k) store(v[k], Side::right, {cols_[k], run});
      v = picked(scaled, run);
      for (const Range rows : rows_) store(times(rows, v, b(rows, cols_[0]).owner()), Side::left, {rows, run});
    }
  }

 private:
  /// Stands for a block of B.
  Tile<T> b(Range rows, Range cols) const { return block_at(a_, Region{rows, cols}.under(op_)); }
  TileCache tile_cache() const { return {2 * a_.bytes() + 2 * order_ * order_ * Index{sizeof(T)}, a_.tile_bytes()}; }

  /// Some of the picked eigenvectors, cut like B's columns.
  std::vector<Tile<T>> picked(const HostMatrix<double>& picks, Range run) const {
    const TileCache cache = tile_cache();
    const Tile<double> own = upload(picks.block(run.begin, 0, run.size(), 2), run.size())[0];
    const auto [least, most] = std::minmax_element(&picks(run.begin), &picks(run.begin) + run.size());
    const Range reach{static_cast<Index>(*least), static_cast<Index>(*most) + 1};
    std::vector<Tile<T>> parts;
    for (const Range rows : cols_) {
      const std::vector<Piece<T>> sources = pieces(basis_, {rows, reach});
      const Tile<T>& part = parts.emplace_back(Shape{rows.size(), run.size()}, sources[0].block.owner());
      for (const Piece<T>& piece : sources) submit({}, PickColumns<T>{piece.region.cols.begin}, own, piece.block, part);
    }
    return parts;
  }

  Tile<T> times(Range rows, const std::vector<Tile<T>>& v, int owner) const {
    Tile<T> product({rows.size(), v[0].shape().cols}, owner);
    for (std::size_t k = 0; k < cols_.size(); ++k) {
      submit({}, Gemm<T>{{.op_a = op_, .beta = k == 0 ? 0. : 1.}}, b(rows, cols_[k]), v[k], product);
      b(rows, cols_[k]).retire();
    }
    return product;
  }

  const Matrix<T>& a_;
  Op op_;
  Index order_;
  std::vector<Range> rows_, cols_;
  Matrix<T> basis_;
};

}  // namespace

template <class T>
std::vector<long double> svd_by_gram(const Matrix<T>& a, long double norm, Index count, const Factors<T>* factors) {
  if (count == 0) return {};
  const int exponent = scale_into_range(a, norm);
  GramRoute<T> route(a);
  const std::vector<long double> eigenvalues = route.decompose(factors != nullptr ? count : 0);
  HostMatrix<double> plain({count, 2});
  std::vector<std::pair<double, Index>> ranking(count);
  for (Index k = 0; k < count; ++k) {
    const Index column = count - 1 - k;
    ranking[k] = {std::sqrt(std::max(eigenvalues.rbegin()[k], 0.0L)), column};
    plain(k, 0) = static_cast<double>(column);
    plain(k, 1) = 1;
  }
  if (factors != nullptr) {
    const std::vector<double> lengths = route.lengths(plain);
    for (Index k = 0; k < count; ++k) ranking[k].first = lengths[k];
    std::ranges::sort(ranking, std::greater());
    HostMatrix<double> scaled = plain;
    for (Index k = 0; k < count; ++k) {
      plain(k, 0) = scaled(k, 0) = static_cast<double>(ranking[k].second);
      scaled(k, 1) = ranking[k].first > std::pow(epsilon<T>, 3) * ranking[0].first ? 1 / ranking[k].first : 0;
    }
    route.write(plain, scaled, *factors);
  }
  std::vector<long double> values(count);
  for (Index k = 0; k < count; ++k) values[k] = std::ldexp(static_cast<long double>(ranking[k].first), -exponent);
  return values;
}

#define INSTANTIATE(T) \
  template std::vector<long double> svd_by_gram(const Matrix<T>&, long double, Index, const Factors<T>*);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
