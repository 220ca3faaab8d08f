// The steps of LeastSquares, which both kinds of worker share.
#pragma once

#include "codelets/batched_spectra/least_squares.hpp"
#include "codelets/batched_spectra/packed.hpp"
#include "codelets/batched_spectra/scaling.hpp"

namespace starla::core::batched {

template <class W> struct LeastSquaresOperands {
  Stack<const W> a, b;
  Stack<W> x;
  Stack<double> values;
  Stack<int> rank;
  Stack<double> residuals;
};

/// A is scaled along its `units`, which are the columns of a tall A or the rows of a wide one.
template <class W> struct LeastSquaresWork {
  struct Finding {
    bool is_scaled;
    int rank;
  };

  LeastSquaresWork(const LeastSquares<W>& method, const LeastSquaresOperands<W>& given, PackedScratch& scratch)
      : limits(method.limits),
        m(static_cast<int>(given.a.shape.rows)),
        n(static_cast<int>(given.a.shape.cols)),
        order(std::min(m, n)),
        sides(static_cast<int>(method.right_sides)),
        scaled(scratch.take<W>(m, n)),
        u(scratch.take<W>(m, order)),
        vt(scratch.take<W>(order, n)),
        c(scratch.take<W>(m, sides)),
        y(scratch.take<W>(order, sides)),
        solution(scratch.take<W>(n, sides)),
        values(scratch.take<double>(order)),
        sizes(scratch.take<double>(m + n + sides)),
        findings(scratch.take<Finding>(1)) {}

  static Index bytes(const LeastSquares<W>& method, Index count) {
    const auto [m, n] = method.svd.shape;
    const Index order = std::min(m, n);
    const Index sides = method.right_sides;
    Index total = packed_bytes<double>(count, order) + packed_bytes<double>(count, m + n + sides) +
                  packed_bytes<Finding>(count, 1);
    for (const Shape shape : {Shape{m, n}, {m, order}, {order, n}, {m, sides}, {order, sides}, {n, sides}})
      total += packed_bytes<W>(count, shape.rows, shape.cols);
    return total;
  }

  /// The largest of some sizes over the least that is not zero.
  STARLA_HD double spread(int k, int first, int count) const {
    double least = INFINITY;
    double largest = 0;
    for (int i = first; i < first + count; ++i) {
      least = sizes(k, i) > 0 ? std::fmin(least, sizes(k, i)) : least;
      largest = std::fmax(largest, sizes(k, i));
    }
    return largest / least;
  }
  STARLA_HD double spread_of_units(int k) const { return m >= n ? spread(k, m, n) : spread(k, 0, m); }
  STARLA_HD double spread_of_weights(int k) const { return m >= n ? spread(k, 0, m) : spread(k, m, n); }

  STARLA_HD double row_scale(int k, int i) const {
    return m < n && findings(k, 0).is_scaled ? unit_scale<double>(sizes(k, i)) : 1;
  }
  STARLA_HD double column_scale(int k, int j) const {
    return m >= n && findings(k, 0).is_scaled ? unit_scale<double>(sizes(k, m + j)) : 1;
  }
  STARLA_HD double side_scale(int k, int j) const { return unit_scale<double>(sizes(k, m + n + j)); }

  STARLA_HD int rank_of(int k) const {
    int rank = 0;
    while (rank < order && values(k, rank) > limits.cutoff * values(k, 0)) ++rank;
    return rank;
  }

  /// With the values of A itself. A cutoff from the user applies to those, whatever the scales.
  STARLA_HD bool needs_scaling(int k) const {
    return spread_of_units(k) > (rank_of(k) < order ? limits.even_ratio : limits.stiff_ratio);
  }

  STARLA_HD bool do_scales_matter(int k) const {
    const Finding found = findings(k, 0);
    if (found.rank < order)
      return found.is_scaled || std::fmax(spread_of_units(k), spread_of_weights(k)) > limits.even_ratio;
    return values(k, 0) > limits.stiff_ratio * values(k, order - 1) &&
           std::fmax(found.is_scaled ? 1 : spread_of_units(k), spread_of_weights(k)) > limits.stiff_ratio;
  }

  RankLimits limits;
  int m, n, order, sides;
  Packed<W> scaled, u, vt, c, y, solution;
  Packed<double> values;
  Packed<double> sizes;  ///< the largest entry of each row of A, of each column of A, and of each column of B
  Packed<Finding> findings;
};

/// X and the residuals, from the SVD of the scaled matrix.
template <class Device, class W>
void apply_pseudoinverse(Device& device, LeastSquaresWork<W> w, Verdict* verdicts, LeastSquaresOperands<W> given) {
  const int count = w.c.count;
  for_each_index(device, count, w.m, w.sides, [=] STARLA_HD(int k, int i, int j) {
    w.c(k, i, j) = given.b[k](i, j) * w.side_scale(k, j) * w.row_scale(k, i);
  });
  multiply(device, {.op_a = Op::adjoint, .beta = 0}, w.u, w.c, w.y);
  for_each_index(device, count, w.order, w.sides, [=] STARLA_HD(int k, int i, int j) {
    if (i >= w.findings(k, 0).rank) w.y(k, i, j) = 0;
  });
  if (given.residuals.shape.size() > 0) multiply(device, {.alpha = -1}, w.u, w.y, w.c);
  for_each_index(device, count, given.residuals.shape.size(), 1, [=] STARLA_HD(int k, int j, int) {
    double squares = 0;
    for (int i = 0; i < w.m; ++i) squares += abs_squared(w.c(k, i, j) / w.row_scale(k, i));
    given.residuals[k](j) = std::sqrt(squares) / w.side_scale(k, j);
  });
  for_each_index(device, count, w.order, w.sides, [=] STARLA_HD(int k, int i, int j) {
    if (i < w.findings(k, 0).rank) w.y(k, i, j) = w.y(k, i, j) / w.values(k, i);
  });
  multiply(device, {.op_a = Op::adjoint, .beta = 0}, w.vt, w.y, w.solution);
  for_each_index(device, count, w.n, w.sides, [=] STARLA_HD(int k, int i, int j) {
    const W entry = given.x[k](i, j) = w.solution(k, i, j) * w.column_scale(k, i) / w.side_scale(k, j);
    if (!is_finite(entry) && verdicts[k].kind == Verdict::stands) verdicts[k].kind = Verdict::hard;
  });
}

/// svd(a, u, values, vt) runs the SVD's body for this kind of worker.
template <class Device, class W, class F>
void least_squares(Device& device, bool is_careful, LeastSquaresWork<W> w, Verdict* verdicts,
                   LeastSquaresOperands<W> given, F svd) {
  const int count = w.c.count;
  for_each_index(device, count, w.m + w.n + w.sides, 1, [=] STARLA_HD(int k, int line, int) {
    const Strided<const W> entries = line < w.m         ? given.a[k].from({line, 0}).transposed()
                                     : line < w.m + w.n ? given.a[k].from({0, line - w.m})
                                                        : given.b[k].from({0, line - w.m - w.n});
    double largest = 0;
    for (int i = 0; i < (line < w.m ? w.n : w.m); ++i) largest = std::fmax(largest, size_of(entries(i)));
    w.sizes(k, line) = largest;
  });
  const auto write_values = [=] STARLA_HD(int k, int i, int) { given.values[k](i) = w.values(k, i); };
  const int wanted_values = given.values.shape.size();
  const Stack<W> none{{count, {}}};
  if (is_careful) {
    svd(given.a, none, w.values.stack(), none);
    for_each_index(device, count, wanted_values, 1, write_values);
  }
  for_each_index(device, count, 1, 1,
                 [=] STARLA_HD(int k, int, int) { w.findings(k, 0).is_scaled = is_careful && w.needs_scaling(k); });
  for_each_index(device, count, w.m, w.n, [=] STARLA_HD(int k, int i, int j) {
    w.scaled(k, i, j) = given.a[k](i, j) * (w.row_scale(k, i) * w.column_scale(k, j));
  });
  svd(w.scaled.stack(), w.sides > 0 ? w.u.stack() : none, w.values.stack(), w.sides > 0 ? w.vt.stack() : none);
  if (!is_careful) for_each_index(device, count, wanted_values, 1, write_values);
  for_each_index(device, count, 1, 1, [=] STARLA_HD(int k, int, int) {
    w.findings(k, 0).rank = w.rank_of(k);
    if (given.rank.shape.size() > 0) given.rank[k](0) = w.findings(k, 0).rank;
    if (verdicts[k].kind == Verdict::stands && w.do_scales_matter(k)) verdicts[k].kind = Verdict::hard;
    for (int j = 0; j < w.sides; ++j) {
      if (std::isinf(w.sizes(k, w.m + w.n + j))) verdicts[k].kind = Verdict::failed;
    }
  });
  apply_pseudoinverse(device, w, verdicts, given);
}

}  // namespace starla::core::batched
