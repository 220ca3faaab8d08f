#include "codelets/spectral/bisect.hpp"

#include <algorithm>
#include <vector>

#include "codelets/backend/lapack.hpp"

namespace starla::core {
namespace {

constexpr int lanes = 32;

STARLA_VECTORISED void count_below(In<double> squares, const double (&shifts)[lanes], double (&below)[lanes]) {
  double t[lanes];
  for (int k = 0; k < lanes; ++k) {
    t[k] = -shifts[k];
    below[k] = 0;
  }
  for (Index i = 0; i < squares.rows; ++i) {
    const double diagonal = squares(i, 0);
    const double next = i + 1 < squares.rows ? squares(i + 1, 1) : 0;
#pragma omp simd
    for (int k = 0; k < lanes; ++k) Bisect::eliminate(diagonal, next, shifts[k], t[k], below[k]);
  }
}

/// LAPACK's dqds is several times faster on one core, but finds only all values at once.
bool all_by_dqds(In<double> squares, View<double> values) {
  const Index n = squares.rows;
  std::vector<double> above(n);
  std::vector<double> work(4 * n);
  for (Index i = 0; i < n; ++i) {
    values(i) = std::sqrt(squares(i, 0));
    if (i > 0) above[i - 1] = std::sqrt(squares(i, 1));
  }
  return LAPACKE_dbdsqr_work(LAPACK_COL_MAJOR, 'U', narrow(n), 0, 0, 0, values.data, above.data(), nullptr, 1, nullptr,
                             1, nullptr, 1, work.data()) == 0;
}

}  // namespace

void Bisect::cpu(In<double> squares, Out<double> values) const {
  if (values.rows == squares.rows && all_by_dqds(squares, values)) return;
  for (Index start = 0; start < values.rows; start += lanes) {
    Index low[lanes];
    std::fill_n(low, lanes, lowest);
    Index span = highest - lowest;
    while (span > resolution()) {
      span = ceil_div(span, 2);
      double shifts[lanes];
      double below[lanes];
      for (int k = 0; k < lanes; ++k) shifts[k] = bits_as<double>(low[k] + span);
      count_below(squares, shifts, below);
      for (int k = 0; k < lanes; ++k) {
        if (static_cast<Index>(below[k]) < squares.rows - (first + start + k)) low[k] += span;
      }
    }
    for (Index k = 0; k < std::min<Index>(lanes, values.rows - start); ++k)
      values(start + k) = value_between(low[k], low[k] + span);
  }
}

}  // namespace starla::core
