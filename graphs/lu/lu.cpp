#include "graphs/lu/lu.hpp"

#include <numeric>

#include "codelets/lu/condition.hpp"
#include "codelets/lu/equilibrate.hpp"
#include "codelets/refinement/scatter_columns.hpp"
#include "graphs/base/diagonal.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/blas/triangular.hpp"
#include "tasks/sum.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {
namespace {

std::vector<Index> permutation_of(const std::vector<Index>& pivots) {
  std::vector<Index> sources(pivots.size());
  std::iota(sources.begin(), sources.end(), 0);
  for (std::size_t k = 0; k < pivots.size(); ++k) std::swap(sources[k], sources[pivots[k]]);
  return sources;
}

template <class T> Scales real_parts(const HostMatrix<T>& column) {
  Scales parts(column.rows());
  for (Index i = 0; i < column.rows(); ++i) parts[i] = real(column(i));
  return parts;
}

}  // namespace

Tile<int> row_sources(const std::vector<Index>& pivots, Op op) {
  if (pivots.empty()) return {};
  const std::vector<Index> sources = permutation_of(pivots);
  Tile<int> tile({std::ssize(sources), 1}, 0);
  tile.write([&](View<int> entries) {
    for (Index i = 0; i < entries.rows; ++i)
      entries(op == Op::none ? i : sources[i]) = static_cast<int>(op == Op::none ? sources[i] : i);
  });
  return tile;
}

template <class T>
void getrs(Op op, const Matrix<T>& lu, const Tile<int>& sources, const Matrix<T>& b, const Matrix<T>& x) {
  if (x.bytes() == 0) return;
  if (op == Op::none)
    permute_rows(sources, b, x);
  else if (&b(0, 0).handle() != &x(0, 0).handle())
    copy(b, x);
  for (const Triangle triangle : lu_triangles(op)) trsm(Side::left, triangle, lu, x);
  if (op == Op::adjoint) permute_rows(sources, x, x);
}

template <class T>
LuFactor<T>::LuFactor(const Matrix<T>& a, Matrix<T> lu, std::uint64_t seed, std::optional<RowScaling<T>> rows)
    : lu_(std::move(lu)), rows_(std::move(rows)) {
  const LuPlan plan(a.rows(), a.tile_size(), sizeof(T));
  require_room(plan.footprint());
  pivoting_ = getrf(a, lu_, plan, rows_ ? &rows_->diagonal() : nullptr);
  start_estimate(seed);
}

// One step of Hager's method (1984) from a random vector. A permutation changes no 1-norm, so P is left out.
template <class T> void LuFactor<T>::start_estimate(std::uint64_t seed) {
  const Vectors<T> vector({lu_.rows(), 1}, lu_.tile_size());
  const Matrix<T> x = as_matrix(vector);
  fill_random(vector, ~seed);
  if (lu_.tile_rows() == 1) {
    submit({}, HagerStep<T>{}, lu_(0, 0), vector[0]);
  } else {
    for (const Triangle triangle : lu_triangles(Op::none)) rough_trsv(triangle, lu_, x);
    for (Index k = 0; k < vector.blocks(); ++k) submit({}, Phases<T>{}, vector[k]);
    for (const Triangle triangle : lu_triangles(Op::adjoint)) rough_trsv(triangle, lu_, x);
  }
  inverse_norm_ = start_norms(x);
}

template <class T> void LuFactor<T>::solve(Op op, const Matrix<T>& b, const Matrix<T>& x) const {
  if (x.bytes() == 0) return;
  const Matrix<T> c = column_scales();
  if (op == Op::adjoint) {
    if (!inverse_sources_) inverse_sources_ = row_sources(pivots(), op);
    scale(Side::left, c, b, x);
    getrs(op, lu_, *inverse_sources_, x, x);
    if (rows_) scale(Side::left, Matrix<T>(rows_->diagonal()), x, x);
    return;
  }
  const bool is_small = lu_.tile_rows() == 1 && c.tile_rows() == 1 && x.tile_rows() == 1 &&
                        b.tile_size() == x.tile_size() && is_comfortable_task(lu_.bytes() + 2 * x.tile_bytes());
  const Matrix<T> sides = !rows_ ? b : (is_small ? Matrix<T>::temporary(b.shape(), b.tile_size()) : x);
  if (rows_) scale(Side::left, Matrix<T>(rows_->diagonal()), b, sides);
  if (is_small && &sides(0, 0).handle() != &x(0, 0).handle()) {
    for (Index j = 0; j < x.tile_cols(); ++j)
      submit({}, Getrs<T>{}, lu_(0, 0), pivoting_.sources, c(0, 0), sides(0, j), x(0, j));
  } else {
    getrs(op, lu_, pivoting_.sources, sides, x);
    scale(Side::left, c, x, x);
  }
}

// L⁻¹ is lower triangular, which saves a third of the flops if the interchanges come last, as in LAPACK's getri.
template <class T> void LuFactor<T>::invert(const Matrix<T>& x) const {
  shift(x, 1);
  const Index n = x.rows();
  const Index size = x.tile_size();
  const bool has_room = affordable_columns(size, 1, n * Index{sizeof(T)}, 8) == size;
  if (x.tile_rows() < 2 || !has_room || job().ranks().count() > 1) return solve(Op::none, x, x);
  const auto [l, u] = lu_triangles(Op::none);
  for (Index k = 0; k < x.tile_cols(); ++k) {
    const auto from_diagonal = [&](const Matrix<T>& a, Index cols) {
      return Matrix<T>({n - k * size, cols}, size, [&](Index i, Index j) { return a(k + i, k + j); });
    };
    trsm(Side::left, l, from_diagonal(lu_, n - k * size), from_diagonal(x, x(k, k).shape().cols));
  }
  trsm(Side::left, u, lu_, x);
  const Vectors<T> c = in_blocks_of(size, pivoting_.column_scales);
  const Index at_once = std::max<Index>(room_for_temporaries() / 4 / (n * size * Index{sizeof(T)}), 1);
  for (Index i = 0; i < x.tile_rows(); ++i) {
    if ((i + 1) % at_once == 0) job().catch_up();  // every strip that has been submitted may take memory
    const Tile<T> strip({x(i, 0).shape().rows, n}, 0);
    for (Index j = 0; j < x.tile_cols(); ++j) {
      submit({}, ScatterColumns<T>{rows_.has_value()}, pivoting_.sources.row_range(j * size, x(i, j).shape().cols),
             c[i], rows_ ? rows_->diagonal() : c[i], x(i, j), strip);
    }
    for (Index j = 0; j < x.tile_cols(); ++j)
      submit({}, Copy<T>{}, strip.block({0, j * size}, x(i, j).shape()), x(i, j));
    strip.discard();
  }
}

template <class T> Scales LuFactor<T>::row_scales_on_host() const {
  return rows_ ? real_parts(download(rows_->diagonal())) : Scales(lu_.rows(), 1);
}

template <class T> Scales LuFactor<T>::column_scales_on_host() const {
  return real_parts(download(pivoting_.column_scales));
}

template <class T> bool LuFactor<T>::is_unevenly_scaled() const {
  if (lu_.rows() == 0 || scales_rows()) return lu_.rows() > 0;
  constexpr double tolerated_ratio = 16;
  const auto [least, largest] = std::ranges::minmax(column_scales_on_host());
  return largest > tolerated_ratio * least;
}

template <class T> Matrix<T> LuFactor<T>::unscaled() && {
  const Matrix<T> c = column_scales();
  const Scales rows = scales_rows() ? row_scales_on_host() : Scales();
  Numbers permuted;
  for (const Index source : rows.empty() ? std::vector<Index>() : permutation_of(pivots()))
    permuted.emplace_back(rows[source]);
  const Vectors<T> d = upload(HostMatrix<T>::column_of(permuted), lu_.rows());
  const TileCache cache(lu_);
  for (const Range cols : cuts(lu_.cols(), c.tile_size(), lu_.tile_size())) {
    const Tile<T> scales = block_at(c, {cols, {0, 1}});
    for (const Piece<T>& piece : pieces(lu_, {{0, rows.empty() ? cols.end : lu_.rows()}, cols})) {
      submit({}, UnscaleFactors<T>{{piece.region.rows.begin, cols.begin}, !rows.empty()}, rows.empty() ? scales : d[0],
             scales, piece.block);
    }
  }
  return lu_;
}

template <class T> Matrix<T> LuFactor<T>::unscaled() const& {
  LuFactor own = *this;
  own.lu_ = copy_as<T>(lu_);
  return std::move(own).unscaled();
}

template <class T> const LuQuality& LuFactor<T>::quality() const {
  if (quality_) return *quality_;
  const LuStatistics sum = read_sum(pivoting_.of_panels);
  const LuStatistics scaling = peek_sum(pivoting_.of_scaling);
  const double condition = scaling.one_norm * inverse_norm_.peek().entries.largest;
  LuQuality& found = quality_.emplace();
  if (sum.first_zero != LuStatistics::none) found.zero_pivot = sum.first_zero;
  if (lu_.rows() > 0) found.rcond = std::isfinite(condition) && !found.zero_pivot ? std::min(1 / condition, 1.0) : 0;
  found.has_grown = sum.largest_in_u > tolerated_growth(lu_.rows());
  // The scales of the rows and of the columns may be huge and cancel. They are powers of two, so their sum is exact.
  const double of_scales = scaling.log_determinant - (rows_ ? rows_->log_determinant() : 0);
  found.log_determinant = sum.log_determinant + std::round(of_scales / std::numbers::ln2) * std::numbers::ln2;
  found.sign = as_number(sum.phase) / std::abs(as_number(sum.phase));
  if (found.zero_pivot) std::tie(found.log_determinant, found.sign) = std::pair(-INFINITY, 0);
  return found;
}

template <class T> std::vector<Index> LuFactor<T>::pivots() const {
  std::vector<Index> all;
  for (const Tile<int>& moves : pivoting_.moves) {
    moves.read([&, first = std::ssize(all)](In<int> own) {
      for (Index k = own.rows / 2; k < own.rows; ++k) all.push_back(first + own(k, 0));
    });
  }
  job().wait();
  return all;
}

template <class T> std::optional<Index> LuFactor<T>::lost_pivot() const {
  if (quality().rcond >= epsilon<T>) return std::nullopt;
  const Vectors<T> terms({lu_.rows(), 1}, lu_.tile_size());
  const TileCache cache(lu_);
  lu_.for_each_index([&](Index i, Index j) {
    if (i >= j) submit({}, PivotTerms<T>{i == j, j == 0}, lu_(i, j), lu_(j, i), terms[i]);
  });
  const Numbers cancelled = download(terms).numbers();
  std::vector<double> shares;
  for (const Number pivot : diagonal_of(lu_))
    shares.push_back(std::abs(pivot) / (std::abs(pivot) + cancelled[shares.size()].real()));
  return core::lost_pivot<T>(shares);
}

#define INSTANTIATE(T)        \
  template class LuFactor<T>; \
  template void getrs(Op, const Matrix<T>&, const Tile<int>&, const Matrix<T>&, const Matrix<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
