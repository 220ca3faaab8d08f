#pragma once

#include "codelets/elementwise/copy.hpp"
#include "graphs/band/bulge_chasing.hpp"
#include "graphs/base/vectors.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

/// B = diag(left phases)·real·diag(right phases)ᴴ. A real B needs no phases. It waits.
/// If B is the upper half of a Hermitian tridiagonal, the phases are the same on both sides.
template <class T> struct RealBidiagonal {
  explicit RealBidiagonal(const CompactBand<T>& b, bool is_hermitian = false) : entries({b.order, 2}) {
    const Index n = b.order;
    const Tile<T> diagonals({2, n}, b.chunks[0].owner());
    for (const Range run : cuts(n, b.chunk_columns, b.chunk_columns)) {
      submit({}, Copy<T>{}, b.chunks[run.begin / b.chunk_columns].block({2 * b.width - 1, 0}, {2, run.size()}),
             diagonals.block({0, run.begin}, {2, run.size()}));
    }
    const HostMatrix<T> stored = download(diagonals);
    HostMatrix<T> units({n, 2});
    Number phase = 1;
    // Gives the entry's magnitude, and moves on to the phase of the next row or column.
    const auto take = [&](T entry) -> double {
      if (!is_complex<T>) return real(entry);
      const Number turned = as_number(entry) * phase;
      constexpr double least_with_a_phase = 1e-290;  // smaller ones have lost digits
      if (std::abs(turned) > least_with_a_phase) phase = turned / std::abs(turned);
      return std::abs(as_number(entry));
    };
    for (Index k = 0; k < n; ++k) {
      if (k > 0) entries(k - 1, 1) = take(conj(stored(0, k)));
      units(k, 1) = from_number<T>(phase);
      entries(k, 0) = is_hermitian ? real(stored(1, k)) : take(stored(1, k));
      units(k, 0) = from_number<T>(phase);
    }
    if (is_complex<T>) phases = upload(units, n)[0];
  }

  HostMatrix<double> entries;
  Tile<T> phases;
};

}  // namespace starla::core
