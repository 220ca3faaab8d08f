#include "graphs/multigrid/multigrid.hpp"

#include "codelets/backend/schur.hpp"
#include "codelets/blas/gemm.hpp"
#include "graphs/krylov/smoothers.hpp"

namespace starla::core {

Multigrid::Multigrid(const Graph& graph, std::uint32_t seed) {
  constexpr int largest_direct = 160;
  laplacians_.emplace_back(graph);
  for (Graph last = graph; last.order > largest_direct; laplacians_.emplace_back(last)) {
    std::vector<Coarsening>& steps = steps_.emplace_back();
    while (steps.size() < 2 && last.order > largest_direct)
      last = steps.emplace_back(last, std::nullopt, INFINITY, ++seed).graph;
  }
  solve_last();
}

void Multigrid::solve_last() {
  const Laplacian& last = laplacians_.back();
  const Vectors<double> entries(last.shape(), last.rows());
  last.write_columns(Op::none, 0, entries);
  const Schur<double> system(download(entries), true);
  eigenvectors_ = system.z;
  const HostMatrix<double> scales = download(last.column(LaplacianRows::inverse_root_mass));
  const std::vector<Eigenvalue> values = system.values();
  // A null vector is weighted like the lowest true one, so that a preconditioner neither loses nor drowns in it.
  const auto first_true =
      std::ranges::find_if(values, [&](Eigenvalue value) { return value.real() > 1e-12 * values.back().real(); });
  const double floor = first_true == values.end() ? 1 : first_true->real();
  HostMatrix<double> root = system.z;
  for_each_entry(Cpu{}, root.shape(),
                 [&](Index i, Index j) { root(i, j) *= scales(i) / std::sqrt(std::max(values[j].real(), floor)); });
  pseudoinverse_ = upload(root * root.adjoint(), last.rows());
}

Vectors<double> Multigrid::lowest_vectors(Index count) const {
  const Index order = eigenvectors_.rows();
  return upload(eigenvectors_.block(0, 0, order, std::min(count, order)), order);
}

Vectors<double> Multigrid::interpolate(Index level, const Vectors<double>& coarse) const {
  Tile<double> x = coarse[0];
  for (auto step = steps_[level].rbegin(); step != steps_[level].rend(); ++step) x = step->spread(x);
  return Vectors<double>(x);
}

Vectors<double> Multigrid::cycle(Index level, const Vectors<double>& r) const {
  Vectors<double> z = r.another();
  if (level + 1 == levels()) {
    submit({}, Gemm<double>{{.beta = 0}}, pseudoinverse_[0], r[0], z[0]);
    return z;
  }
  constexpr double damping = 0.7;
  constexpr double boost = 1.4;  // constant pieces have too much energy, so their corrections come out short
  const Laplacian& l = laplacians_[level];
  const Vectors<double> inverse_diagonal = l.column(LaplacianRows::inverse_diagonal);
  scale_rows({.alpha = damping}, inverse_diagonal, r, z);
  l.multiply_by({-1, 1}, false, z, r);
  Tile<double> sums = r[0];
  for (const Coarsening& step : steps_[level]) sums = step.sum(sums);
  const Vectors<double> correction = interpolate(level, cycle(level + 1, Vectors<double>(sums)));
  add({boost, 1}, correction, z);
  l.multiply_by({-boost, 1}, false, correction, r);
  scale_rows({damping, 1}, inverse_diagonal, r, z);
  return z;
}

}  // namespace starla::core
