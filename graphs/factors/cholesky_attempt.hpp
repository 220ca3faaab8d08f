// For trying Cholesky in place on a matrix that is not known to be positive definite.
#pragma once

#include "graphs/base/entrywise.hpp"
#include "graphs/base/hermitian.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {

/// The order of the leading block that may_be_definite() is given.
constexpr Index probed_corner = 8;

/// Looks at a leading block of A, and is false only where all of A + jitter·I would be refused too. It spares most
/// general matrices a factorisation that is bound to fail.
template <class T> bool may_be_definite(const HostMatrix<T>& corner, double jitter) {
  SymmetryNorms found;
  for (Index j = 0; j < corner.cols(); ++j) {
    if (real(corner(j, j)) + jitter <= 0) return false;
    found.least_diagonal = std::fmin(found.least_diagonal, abs1(corner(j, j)));
    for (Index i = j; i < corner.rows(); ++i) found.gaps.add(widen(half_gap(corner(i, j), corner(j, i))), {});
  }
  return is_safely_hermitian<T>(found);
}

/// Restores a Hermitian matrix after a failed factorisation. It copies only the diagonal tiles, since Cholesky leaves
/// the tiles above them alone.
template <class T> class HermitianBackup {
 public:
  explicit HermitianBackup(Matrix<T> a) : a_(std::move(a)) {
    const auto cache = TileCache::as_planned(all_gpus() > 0 && 2 * a_.bytes() > room_on_gpus());
    for (Index k = 0; k < a_.tile_rows(); ++k) {
      submit({}, Copy<T>{}, a_(k, k), diagonal_.emplace_back(a_(k, k).shape(), a_(k, k).owner()));
      cache.release(diagonal_.back(), NextUse::next_stage);
    }
  }

  /// It waits.
  void restore() const {
    const TileCache cache(a_);
    a_.for_each_index([&](Index i, Index j) {
      if (i == j) submit({}, Copy<T>{}, diagonal_[i], a_(i, i));
      if (i > j) submit({}, Copy<T>{{.op = Op::adjoint}}, a_(j, i), a_(i, j));
    });
    job().wait();
  }

 private:
  Matrix<T> a_;
  std::vector<Tile<T>> diagonal_;
};

}  // namespace starla::core
