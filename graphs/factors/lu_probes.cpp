#include "graphs/factors/lu_probes.hpp"

#include "graphs/blas/gemm.hpp"
#include "tasks/scopes.hpp"

namespace starla::core {
namespace {

/// Random vectors whose rows have these sizes, or the size 1 for an empty list.
template <class T> Matrix<T> probes_of_sizes(const Matrix<T>& a, const Scales& sizes, std::uint64_t seed) {
  constexpr Index count = 8;
  const Vectors<T> z({a.rows(), count}, a.tile_size());
  fill_random(z, ~seed);
  scale(Side::left, sizes, as_matrix(z), as_matrix(z));
  return as_matrix(z);
}

/// The lengths of the rows, over the largest of their ratios to `units`. Nothing if one of them is out of range.
template <class T> std::optional<Scales> row_lengths(const Matrix<T>& x, const Scales& units) {
  const Lengths lengths = ColumnNorms(x, Op::adjoint).get();
  if (!std::ranges::all_of(lengths, [](long double length) { return std::isfinite(length) && length > 0; }))
    return std::nullopt;
  long double most = 0;
  for (std::size_t k = 0; k < units.size(); ++k) most = std::max(most, lengths[k] / units[k]);
  Scales sizes;
  for (const long double length : lengths) sizes.push_back(1 / unit_scale<T>(length / most));
  return sizes;
}

}  // namespace

// The power method runs on root mean squares in the place of the magnitudes, which only |A⁻¹| could give.
template <class T> BetterRows<T> better_row_sizes(const Matrix<T>& a, const LuFactor<T>& lu, std::uint64_t seed) {
  if (lu.quality().rcond == 0) return {};
  const Scales present = reciprocals(lu.row_scales_on_host());
  const Scales c = lu.column_scales_on_host();
  Scales sizes = present;
  constexpr int steps = 2;
  for (int step = 0; step < steps; ++step) {
    const Matrix<T> y = probes_of_sizes(a, sizes, ++seed);
    lu.solve(Op::none, y, y);
    const std::optional<Scales> v = row_lengths(y, c);
    if (v) gemm({.beta = 0}, a, probes_of_sizes(a, *v, ++seed), y);
    const std::optional<Scales> next = v ? row_lengths(y, present) : std::nullopt;
    if (!next) return {};
    sizes = *next;
  }
  constexpr double noise = 256;
  if (std::ranges::equal(sizes, present, [](double size, double own) { return noise * size >= own; })) return {true};
  return {false, upload(HostMatrix<T>::column_of({sizes.begin(), sizes.end()}), a.rows())};
}

template <class T> bool has_correct_digit(const Matrix<T>& a, const LuFactor<T>& lu, std::uint64_t seed) {
  const Matrix<T> r = probes_of_sizes(a, reciprocals(lu.row_scales_on_host()), seed);
  const auto x = Matrix<T>::temporary(r.shape(), r.tile_size());
  lu.solve(Op::none, r, x);
  gemm({.alpha = -1}, a, x, r);
  lu.solve(Op::none, r, r);
  const auto scaled_lengths = [units = reciprocals(lu.column_scales_on_host())](const Matrix<T>& y) {
    scale(Side::left, units, y, y);
    return ColumnNorms(y).get();
  };
  const Lengths changes = scaled_lengths(r);
  return std::ranges::equal(changes, scaled_lengths(x), [](long double change, long double size) {
    return std::isfinite(size) && 8 * change < size;
  });
}

#define INSTANTIATE(T)                                                                          \
  template BetterRows<T> better_row_sizes(const Matrix<T>&, const LuFactor<T>&, std::uint64_t); \
  template bool has_correct_digit(const Matrix<T>&, const LuFactor<T>&, std::uint64_t);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
