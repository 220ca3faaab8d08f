#pragma once

#include "codelets/base/view.hpp"

namespace starla::core {

/// One level of the divide and conquer on a bidiagonal, with a row for each column of it.
///
/// A node of the level joins two solved halves into an arrow: a diagonal d, whose first entry is 0, under a row z.
/// Its rows here are the arrow's poles, ascending, which are also its roots; then what was deflated; then its null
/// vector.
struct MergeTable {
  enum Column {
    node_begin,
    node_poles,  ///< of the row's node
    d,
    z,
    origin,
    shift,  ///< of a root: σ² = origin² + shift, with the nearest pole for the origin
    u_scale,
    v_scale,  ///< that make its vectors' lengths 1
    first,
    last,      ///< entries of the right vector: of a pole at first, and of a root in the end
    position,  ///< among the halves' vectors
    partner,
    cosine,
    sine,          ///< of the rotation that deflated it; without one the sine is 0
    listed_begin,  ///< of the node that has this row's number
    ranked,        ///< the row with the largest value but so many
    columns
  };

  In<double> table;

  STARLA_HD double operator()(Index row, Column column) const { return table(row, column); }
  STARLA_HD Index index(Index row, Column column) const { return static_cast<Index>(table(row, column)); }

  /// d² − σ², with no cancellation.
  STARLA_HD static double distance(double pole, double from, double by) { return (pole - from) * (pole + from) - by; }
  STARLA_HD double distance(Index pole, Index root) const {
    return distance(table(pole, d), table(root, origin), table(root, shift));
  }

  /// An entry of the arrow's singular vectors, which are unit vectors but for the roots.
  STARLA_HD double entry(Side side, Index row, Index root) const {
    const Index begin = index(root, node_begin);
    const Index end = begin + index(root, node_poles);
    if (row >= end || root >= end) return row == root ? 1 : 0;
    const double right = table(row, z) / distance(row, root);
    if (side == Side::right) return right * table(root, v_scale);
    return (row == begin ? -1 : right * table(row, d)) * table(root, u_scale);
  }
};

}  // namespace starla::core
