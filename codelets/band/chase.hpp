#pragma once

#include <algorithm>

#include "codelets/band/band.hpp"
#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"

namespace starla::core {

/// Takes a group of sweeps of the reduction from band to bidiagonal across two neighbouring chunks of the band. The
/// upper half of a Hermitian band becomes that of a tridiagonal.
///
/// Sweep s clears row s. Its hop h works on the `width` columns from s + 1 + h·width: first the block above the
/// diagonal, then the one on it. A hop applies the reflector of the hop before and makes the next, so it touches its
/// own columns alone, and follows hop h + 1 of the sweep before.
/// `carry` takes each sweep's reflector, followed by its τ, to the task on the next chunks. Below that it
/// can keep all reflectors, as ChaseBlocks::record describes them: the right ones, then any left ones.
template <class T> struct Chase {
  static constexpr Index widest = 64;
  /// The only width that a GPU takes. A multiprocessor's registers hold several hops' blocks of it.
  static constexpr int gpu_width = sizeof(T) <= 8 ? 64 : 32;

  Index order, width;
  Index first_sweep, sweeps;
  Index first_column, chunk_columns;  ///< of the left chunk
  bool is_first, is_last;             ///< of the group's tasks; unless it is both, sweeps·width ≤ chunk_columns
  Index recorded = 0;                 ///< rows of `carry` for each side's reflectors
  bool is_hermitian = false;

  STARLA_HD Index record_row(Side side, Index hop = 0) const {
    return width + 1 + (side == Side::left ? recorded : 0) + hop * width;
  }

  struct Hops {
    Index begin, end;
  };
  /// The task has hop h of the group's i-th sweep if i + h lies in this range.
  Hops share() const {
    const auto handover = [&](Index column) { return ceil_div(column - first_sweep - 1, width) - 1; };
    const Index split = first_column + chunk_columns;
    return {is_first ? 0 : handover(split), is_last ? sweeps + all_hops(0) : handover(split + chunk_columns)};
  }
  Index all_hops(Index i) const { return ceil_div(order - (first_sweep + i + 1), width); }
  Hops hops(Index i) const { return {std::max<Index>(share().begin - i, 0), std::min(share().end - i, all_hops(i))}; }

  /// Entry (i, j), in whichever chunk has it.
  STARLA_HD T* address(View<T> left, View<T> right, Index i, Index j) const {
    const Index split = first_column + chunk_columns;
    return j < split ? &Band<T>{left, first_column}(i, j) : &Band<T>{right, split}(i, j);
  }

  static constexpr auto name = "chase";
  Cost cost(Shape, Shape, Shape) const {
    const Index middle = std::max<Index>(hops(sweeps / 2).end - hops(sweeps / 2).begin, 0);
    return arithmetic_cost<T>((is_hermitian ? 6 : 8) * volume(width, width) * volume(sweeps, middle),
                              static_cast<double>(2 * sweeps + middle) / 6);
  }
  void cpu(InOut<T> left, InOut<T> right, InOut<T> carry) const;
  void cuda(Gpu& gpu, InOut<T> left, InOut<T> right, InOut<T> carry) const;
};

}  // namespace starla::core
