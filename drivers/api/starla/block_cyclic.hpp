// ScaLAPACK's local arrays, in and out. No rank ever holds the whole matrix.
#pragma once

#include "starla/matrix.hpp"

namespace starla {

/// How a matrix is dealt out over a grid of the runtime's ranks. Ranks beyond the grid hold nothing.
struct BlockCyclic {
  std::int64_t rows = 0, cols = 0;            ///< M and N of a descriptor
  std::int64_t row_block = 1, col_block = 1;  ///< MB and NB
  std::int64_t grid_rows = 1, grid_cols = 1;  ///< NPROW and NPCOL
  std::int64_t first_row = 0, first_col = 0;  ///< RSRC and CSRC
  bool ranks_by_rows = true;                  ///< the order "R" of blacs_gridinit, and otherwise "C"

  /// From the nine numbers of `descinit`.
  static BlockCyclic of(const int* descriptor, int grid_rows, int grid_cols, bool ranks_by_rows = true) {
    const int* const d = descriptor;
    return {d[2], d[3], d[4], d[5], grid_rows, grid_cols, d[6], d[7], ranks_by_rows};
  }
};

/// Every rank gives the same layout, and its own array on the host, which is at least as large as `numroc` says.
Matrix from_block_cyclic(const Runtime& runtime, const BlockCyclic& layout, const ConstArrayView& local,
                         const MatrixOptions& options = {});
/// The way back, in any layout of that shape. With `only`, the other triangle of the arrays is left as it is.
void to_block_cyclic(const Matrix& a, const BlockCyclic& layout, const ArrayView& local, std::optional<Uplo> only = {});

}  // namespace starla
