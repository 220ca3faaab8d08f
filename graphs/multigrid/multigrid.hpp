#pragma once

#include <deque>

#include "graphs/multigrid/coarsening.hpp"
#include "graphs/multigrid/laplacian.hpp"

namespace starla::core {

/// The Laplacians of ever coarser graphs, each with about a quarter of the vertices, down to one that is solved
/// directly.
class Multigrid {
 public:
  /// It waits.
  Multigrid(const Graph& graph, std::uint32_t seed);

  Index levels() const { return std::ssize(laplacians_); }
  const Laplacian& laplacian(Index level) const { return laplacians_[level]; }
  /// The lowest eigenvectors of the last level, or as many as there are.
  Vectors<double> lowest_vectors(Index count) const;

  /// To a level from the next, constant on each coarse vertex.
  Vectors<double> interpolate(Index level, const Vectors<double>& coarse) const;
  /// About L⁻¹·r, by a V-cycle. It overwrites r.
  Vectors<double> cycle(Index level, const Vectors<double>& r) const;

 private:
  void solve_last();

  std::deque<Laplacian> laplacians_;
  std::vector<std::vector<Coarsening>> steps_;  ///< from each level to the next
  HostMatrix<double> eigenvectors_;
  Vectors<double> pseudoinverse_;
};

}  // namespace starla::core
