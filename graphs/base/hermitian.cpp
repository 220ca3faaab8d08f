#include "graphs/base/hermitian.hpp"

#include "codelets/elementwise/asymmetry.hpp"
#include "codelets/elementwise/scale.hpp"
#include "graphs/base/diagonal.hpp"
#include "graphs/base/vectors.hpp"
#include "tasks/submit.hpp"
#include "tasks/sum.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {
namespace {

/// For each size, a power of two near size^(−exponent). The factors are cut into blocks like the rows of A.
template <class T> Vectors<T> unit_factors(const Matrix<T>& a, const Lengths& sizes, long double exponent) {
  long double least = INFINITY;
  for (const long double size : sizes) least = size > 0 ? std::min(least, size) : least;
  Numbers factors;
  for (const long double size : sizes) factors.emplace_back(unit_scale<T>(std::pow(std::max(size, least), exponent)));
  return upload(HostMatrix<T>::column_of(factors), a.tile_size());
}

/// Finds a place below the diagonal where rows(i)·cols(j)·(A − Aᴴ)(i, j) is more than a rounding error beside 1.
template <class T>
std::optional<Position> find_scaled_gap(const Matrix<T>& a, const Vectors<T>& rows, const Vectors<T>& cols) {
  const TileCache cache(2 * a.bytes(), a.tile_bytes());
  TileCache::limit_tasks_ahead(parallel_tasks(5));  // each task holds a copy of a tile
  std::vector<Tile<SymmetryNorms>> parts;
  a.for_each_index([&](Index i, Index j) {
    if (i < j) return;
    const auto scaled = [&](const Tile<T>& left, const Tile<T>& tile, const Tile<T>& right) {
      Tile<T> twin(tile.shape(), a(i, j).owner());
      submit({}, Scale<T>{Side::left}, left, tile, twin);
      submit({}, Scale<T>{Side::right}, right, twin, twin);
      tile.retire();
      return twin;
    };
    const Tile<T> lower = scaled(rows[i], a(i, j), cols[j]);
    submit({}, Asymmetry<T>{a.origin(i, j)}, lower, scaled(cols[j], a(j, i), rows[i]),
           parts.emplace_back(Tile<SymmetryNorms>::summary(lower.owner())));
  });
  const Norms gaps = read_sum(parts).gaps;
  constexpr int scaled_size = 4;  // the scaled entries are at most this large
  return is_nearly_hermitian<T>(gaps.largest, scaled_size) ? std::nullopt : std::optional(gaps.where);
}

}  // namespace

Lengths row_scales(const Lengths& diagonal, const Lengths& lengths, long double norm) {
  Lengths scales = diagonal;
  // A diagonal entry can be small by chance.
  for (std::size_t k = 0; k < scales.size() && norm > 0; ++k)
    scales[k] = std::max(scales[k], lengths[k] * lengths[k] / norm);
  return scales;
}

Lengths symmetry_scales(const Lengths& diagonal, const Lengths& lengths) {
  Lengths scales = row_scales(diagonal, lengths, lengths.empty() ? 0 : std::ranges::max(lengths));
  for (std::size_t k = 0; k < scales.size(); ++k) scales[k] = diagonal[k] == 0 ? lengths[k] : scales[k];
  return scales;
}

template <class T> std::optional<Position> find_asymmetry(const Matrix<T>& a, const Lengths& scales) {
  const Vectors<T> d = unit_factors(a, scales, 0.5);
  return find_scaled_gap(a, d, d);
}

template <class T> std::optional<Position> find_asymmetry(const Matrix<T>& a, const SymmetryNorms& found) {
  if (is_safely_hermitian<T>(found)) return std::nullopt;
  const Lengths lengths = ColumnNorms(a).get();
  if (const auto place = find_asymmetry(a, symmetry_scales(magnitudes(diagonal_of(a)), lengths))) return place;
  // A huge diagonal entry, such as a penalty, raises the joint scale of two rows far above that of the smaller row. So
  // each row's own scale is tried too.
  const Vectors<T> d = unit_factors(a, lengths, 1);
  const Vectors<T> ones = unit_factors(a, lengths, 0);
  if (const auto place = find_scaled_gap(a, d, ones)) return place;
  return find_scaled_gap(a, ones, d);
}

#define INSTANTIATE(T)                                                               \
  template std::optional<Position> find_asymmetry(const Matrix<T>&, const Lengths&); \
  template std::optional<Position> find_asymmetry(const Matrix<T>&, const SymmetryNorms&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
