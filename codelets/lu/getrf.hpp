#pragma once

#include "codelets/backend/triangular.hpp"
#include "codelets/lu/laswp.hpp"

namespace starla::core {

/// The most columns of a panel, whose moves must fit a GPU's shared memory.
constexpr Index widest_lu_panel = 1024;

/// Of the panels of an LU, summed up.
struct LuStatistics {
  static constexpr Index none = std::numeric_limits<Index>::max();

  Complex<double> phase = 1;  ///< of the determinant
  double log_determinant = 0;
  Index first_zero = none;  ///< among the pivots, from 0
  double largest_in_u = 0;
  double one_norm = 0;  ///< of the matrix that was factored

  STARLA_HD LuStatistics& operator+=(const LuStatistics& other) {
    phase = phase * other.phase;
    log_determinant += other.log_determinant;
    first_zero = other.first_zero < first_zero ? other.first_zero : first_zero;
    largest_in_u = std::fmax(largest_in_u, other.largest_in_u);
    one_norm = std::fmax(one_norm, other.one_norm);
    return *this;
  }
};

/// Factors the rows of a column panel from `first` on, with partial pivoting. Those above belong to U already.
template <class T> struct Getrf {
  Index first;

  static constexpr auto name = "getrf";
  Cost cost(Shape panel, Shape, Shape) const {
    return arithmetic_cost<T>(volume(panel.rows - first, panel.cols, panel.cols) / 2,
                              static_cast<double>(panel.cols) / 4);
  }
  void cpu(InOut<T> panel, Out<int> moves, Out<LuStatistics> statistics) const;
  void cuda(Gpu& gpu, InOut<T> panel, Out<int> moves, Out<LuStatistics> statistics) const;

  STARLA_HD void operator()(LuStatistics& sum, Index i, Index j, In<T> panel, In<int> moves) const {
    if (i > first + j) return;
    const T entry = panel(i, j);
    sum.largest_in_u = std::fmax(sum.largest_in_u, static_cast<double>(abs1(entry)));
    if (i < first + j) return;
    const double size = std::hypot(static_cast<double>(real(entry)), static_cast<double>(imag(entry)));
    const bool is_swapped = moves(panel.cols + j, 0) != j;
    sum += size == 0 ? LuStatistics{.first_zero = i}
                     : LuStatistics{convert<Complex<double>>(entry) / (is_swapped ? -size : size), std::log(size)};
  }
};

/// Takes a later panel B through the interchanges and the elimination of L. Both start at L's first row.
template <class T> struct LuUpdate {
  bool is_urgent;

  static constexpr auto name = "lu_update";
  static Cost cost(Shape, Shape l, Shape b) {
    return arithmetic_cost<T>(volume(l.rows - l.cols / 2, l.cols, b.cols), 2 + static_cast<double>(l.cols) / 128);
  }
  void cpu(In<int> moves, In<T> l, InOut<T> b) const { run(Cpu{}, moves, l, b); }
  void cuda(Gpu& gpu, In<int> moves, In<T> l, InOut<T> b) const {
    std::optional<Gpu::Urgent> urgent;
    if (is_urgent) urgent.emplace(gpu);
    run(gpu, moves, l, b);
  }

  template <class Device> void run(Device&& device, In<int> moves, In<T> l, View<T> b) const {
    laswp<T>(device, moves, b);
    eliminate(device, l, b);
  }
  template <class Device> static void eliminate(Device&& device, In<T> l, View<T> b) {
    const Index below = l.rows - l.cols;
    trsm<T>(device, Side::left, {.diag = Diag::unit}, l.row_range(0, l.cols), b.row_range(0, l.cols));
    if (below > 0)
      gemm<T>(device, {.alpha = -1}, l.row_range(l.cols, below), b.row_range(0, l.cols), b.row_range(l.cols, below));
  }
};

}  // namespace starla::core
