// Row interchanges. A panel's are kept as moves, which need no order: row moves(k, 0) takes what row moves(k, 1) held
// before any of them. The first half goes to the panel's own rows, and the second to those of its pivots.
#pragma once

#include <vector>

#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// Fills in the moves from LAPACK's pivots, counted from 0, which lie in the second half of their first column.
struct TraceMoves {
  STARLA_HD void operator()(Index k, Index /*unused*/, View<int> moves) const {
    const int count = static_cast<int>(moves.rows / 2);
    if (k < count) moves(k, 0) = static_cast<int>(k);
    int row = moves(k, 0);
    for (int step = count - 1; step >= 0; --step) {
      const int pivot = moves(count + step, 0);
      row = row == step ? pivot : (row == pivot ? step : row);
    }
    moves(k, 1) = row;
  }
};

template <class T> void laswp(Cpu /*cpu*/, In<int> moves, View<T> a) {
  std::vector<T> held(moves.rows);
  for (Index j = 0; j < a.cols; ++j) {
    for (Index k = 0; k < moves.rows; ++k) held[k] = a(moves(k, 1), j);
    for (Index k = 0; k < moves.rows; ++k) a(moves(k, 0), j) = held[k];
  }
}
template <class T> void laswp(Gpu& gpu, In<int> moves, View<T> a);

/// Column k of the table tells where each row was before panel k. This follows one more panel's interchanges, and
/// starts the last column.
struct TrackRows {
  Index first;  ///< the panel's row

  static constexpr auto name = "track_rows";
  static Cost cost(Shape, Shape) { return {.launches = 2}; }
  void cpu(In<int> moves, InOut<int> table) const { run(Cpu{}, moves, table); }
  void cuda(Gpu& gpu, In<int> moves, InOut<int> table) const;

  STARLA_HD void operator()(Index i, Index j, View<int> columns) const { columns(i, j) = static_cast<int>(i); }
  template <class Device> void run(Device&& device, In<int> moves, View<int> table) const {
    const Index started = first == 0 ? 2 : 1;
    for_each_entry(device, {table.rows, started}, *this, table.col_range(table.cols - started, started));
    laswp<int>(device, moves, table.block(first, 0, table.rows - first, table.cols - 1));
  }
};

/// Row i of `to` := row sources(i) − `first` of `from`.
template <class T> struct PermuteRows {
  Index first = 0;

  static constexpr auto name = "permute_rows";
  static Cost cost(Shape, Shape, Shape) { return {}; }
  void cpu(In<int> sources, In<T> from, Out<T> to) const {
    for_each_entry(Cpu{}, to.shape(), *this, sources, from, to);
  }
  void cuda(Gpu& gpu, In<int> sources, In<T> from, Out<T> to) const;

  STARLA_HD void operator()(Index i, Index j, In<int> sources, In<T> from, View<T> to) const {
    to(i, j) = from(sources(i) - first, j);
  }
};

}  // namespace starla::core
