#pragma once

#include "graphs/band/chase_reflectors.hpp"
#include "graphs/dc/bidiagonal_svd.hpp"
#include "graphs/dc/vector_plan.hpp"
#include "graphs/qr/block_reflectors.hpp"

namespace starla::core {

/// Forms the singular vectors of a band, a panel at a time. Those of a real bidiagonal are multiplied by its phases,
/// and then by the reflectors of the chase.
template <class T> class BandVectors {
 public:
  /// `entries` and `phases` are those of a RealBidiagonal. The constructor waits for its tasks.
  BandVectors(const HostMatrix<double>& entries, Tile<T> phases, const VectorPlan& plan, bool streams);
  /// For the eigenvectors of a real tridiagonal matrix that are formed already. They count as right vectors.
  BandVectors(Tile<Real<T>> vectors, Tile<T> phases, const VectorPlan& plan, bool streams);

  const std::vector<double>& singular_values() const { return svd_.value().values(); }

  /// op(X) := [Q·(the bidiagonal's vectors on that side, from `first` on); 0]. Columns beyond the bidiagonal's are
  /// those of the identity. Q is destroyed. `outer` is a further Q of the same order, which is applied while the panels
  /// are in memory.
  void write(Side side, Index first, ChaseReflectors<T> q, Op op, const Matrix<T>& x,
             const BlockReflectors<T>* outer = nullptr) const;

 private:
  Tile<T> panel(Side side, Range cols, const Tile<Real<T>>& scratch) const;

  const VectorPlan& plan_;
  Index order_;
  TileCache cache_;
  Tile<T> phases_;
  std::optional<BidiagonalSvd<Real<T>>> svd_;
  Tile<Real<T>> formed_;
};

}  // namespace starla::core
