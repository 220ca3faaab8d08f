#pragma once

#include "codelets/band/band.hpp"
#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"

namespace starla::core {

/// Takes a group of sweeps of the reduction from band to bidiagonal across two neighbouring chunks of the band.
///
/// Sweep s clears row s. Its hop h works on the `width` columns from s + 1 + h·width, in two steps: the
/// block above the diagonal, then the one on it. A step applies the reflector of the step before and makes
/// the next, so it touches its own block alone, and needs the sweep before to be three steps ahead.
/// `carry` takes each sweep's reflector, followed by its τ, to the task on the next chunks. Below that it
/// can keep all reflectors, as ChaseBlocks::record describes them: the right ones, then the left ones.
template <class T> struct Chase {
  static constexpr Index widest = 64;

  Index order, width;
  Index first_sweep, sweeps;
  Index first_column, chunk_columns;  ///< of the left chunk
  bool is_first, is_last;             ///< of the group's tasks; unless it is both, sweeps·width ≤ chunk_columns
  Index recorded = 0;                 ///< rows of `carry` for each side's reflectors

  STARLA_HD Index record_row(Side side, Index hop = 0) const {
    return width + 1 + (side == Side::left ? recorded : 0) + hop * width;
  }

  struct Hops {
    Index begin, end;
  };
  /// The share of the group's i-th sweep. Each sweep stops one hop short of the one before.
  STARLA_HD Hops hops(Index i) const {
    const auto first_from = [&](Index column) {
      const Index distance = (column < order ? column : order) - (first_sweep + i + 1);
      return distance > 0 ? ceil_div(distance, width) : 0;
    };
    const Index handover = first_column + chunk_columns - (i + 1) * width;
    return {is_first ? 0 : first_from(handover), first_from(is_last ? order : handover + chunk_columns)};
  }

  /// Entry (i, j), in whichever chunk has it.
  STARLA_HD T* address(View<T> left, View<T> right, Index i, Index j) const {
    const Index split = first_column + chunk_columns;
    return j < split ? &Band<T>{left, first_column}(i, j) : &Band<T>{right, split}(i, j);
  }

  static constexpr auto name = "chase";
  Cost cost(Shape, Shape, Shape) const {
    const Hops middle = hops(sweeps / 2);
    return arithmetic_cost<T>(8 * volume(width, width) * volume(sweeps, middle.end - middle.begin),
                              static_cast<double>(3 * sweeps + 2 * (middle.end - middle.begin)) / 4);
  }
  void cpu(InOut<T> left, InOut<T> right, InOut<T> carry) const;
  void cuda(Gpu& gpu, InOut<T> left, InOut<T> right, InOut<T> carry) const;
};

}  // namespace starla::core
