#pragma once

#include "codelets/backend/host_matrix.hpp"
#include "graphs/base/blocks.hpp"

namespace starla::core {

/// Fills the rows of a MergeTable for the node that has these `columns` of the bidiagonal and joins its halves at row
/// `middle`. `summary` has the halves' values, and the first and last entries of their right vectors.
/// What is within `unit` of the node's norm is deflated.
void deflate(In<double> bidiagonal, In<double> summary, Range columns, Index middle, double unit, View<double> table);

}  // namespace starla::core
