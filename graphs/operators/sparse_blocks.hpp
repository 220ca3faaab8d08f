#pragma once

#include "graphs/operators/csr.hpp"
#include "graphs/operators/operator.hpp"

namespace starla::core {

/// A sparse matrix cut into square blocks, each with the rank that has its rows. Empty blocks are left out.
template <class T> class SparseBlocks {
 public:
  SparseBlocks(const Csr<T>& a, Index block_rows);

  /// y := β·y + α·(A − shift·I)·x.
  void multiply(Blend blend, double shift, const Vectors<T>& x, const Vectors<T>& y) const;
  void list_tiles(std::vector<Handle*>& tiles) const;

 private:
  struct Block {
    Position index;
    bool leads = false;  ///< of its block row: it stores every row, and applies β
    int stored_rows = 0, entries = 0;
    Tile<int> pattern;
    Tile<T> values;
  };
  void count(const Csr<T>& a, Index block_row);
  void fill(const Csr<T>& a, const Block& block) const;

  Index block_rows_, bytes_ = 0, largest_bytes_ = 0;
  std::vector<Block> blocks_;
};

/// Rows of blocks that share out the work and fit the budgets.
template <class T> Index sparse_block_rows(const Csr<T>& a);

}  // namespace starla::core
