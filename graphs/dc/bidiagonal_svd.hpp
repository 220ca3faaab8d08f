#pragma once

#include "codelets/spectral/merge_back_transform.hpp"
#include "graphs/base/blocks.hpp"

namespace starla::core {

/// The SVD of a real upper bidiagonal by divide and conquer (Gu and Eisenstat, 1995).
///
/// Merging needs only the first and last entries of the halves' vectors, so the vectors stay a product of the levels'
/// tables. Any columns of it can be formed on their own, which lets U and V stream in panels.
template <class R> class BidiagonalSvd {
 public:
  /// Row k of `entries` has the two entries in row k of the bidiagonal. The constructor waits for its tasks.
  BidiagonalSvd(const HostMatrix<double>& entries, Index leaf_size);

  /// The singular values, in descending order.
  const std::vector<double>& values() const { return values_; }
  /// The first rows of `panel` := the vectors from `first` on. One more row is overwritten with zeros.
  /// `scratch` is at least as large as the panel.
  void write_vectors(Side side, Index first, const Tile<R>& panel, const Tile<R>& scratch) const;

 private:
  struct Leaf {
    Range columns;
    Tile<R> u, v;
  };
  struct Level {
    Tile<double> table;
    std::shared_ptr<std::vector<typename MergeBackTransform<R>::Node>> nodes;
  };

  void solve_leaves(Index count);
  void merge(Index count);
  /// The columns of node k in a level of `count` nodes.
  Range columns_of(Index k, Index count) const;

  HostMatrix<double> bidiagonal_;  ///< scaled, and with a last column of zeros, so that all nodes are alike
  HostMatrix<double> summary_;
  std::vector<Leaf> leaves_;
  std::vector<Level> levels_;
  std::vector<double> values_;
};

}  // namespace starla::core
