#include "graphs/partition/embedding.hpp"

#include "graphs/multigrid/multigrid.hpp"

namespace starla::core {
namespace {

Precondition<double> preconditioner(const Multigrid& multigrid, Index level, Preconditioning kind) {
  const Laplacian& l = multigrid.laplacian(level);
  const Vectors<double> inverse_diagonal = l.column(LaplacianRows::inverse_scaled_diagonal);
  if (kind == Preconditioning::none) return nullptr;
  if (kind == Preconditioning::jacobi) return jacobi(inverse_diagonal);
  if (kind == Preconditioning::polynomial) return polynomial(l, 1, inverse_diagonal, 2, 2);
  return [&multigrid, level, roots = l.column(LaplacianRows::root_mass)](const Vectors<double>& r,
                                                                         const Vectors<double>& z) {
    scale_rows({}, roots, r, r);
    scale_rows({}, roots, multigrid.cycle(level, r), z);
  };
}

/// Coarse levels are cheap, and the fine ones only have to smooth.
int steps_for(Index order, Index finest, Preconditioning kind) {
  const int steps = order * 10 > finest && order > 20000 ? 1 : 6;
  return kind <= Preconditioning::jacobi ? 4 * steps : steps;
}

}  // namespace

Vectors<double> embed(const Graph& graph, Index dimensions, bool is_normalised, Preconditioning preconditioning,
                      std::uint32_t seed) {
  const Multigrid multigrid(graph, seed);
  const auto rescale = [&](Index level, LaplacianRows::Column column, const Vectors<double>& x) {
    scale_rows({}, multigrid.laplacian(level).column(column), x, x);
  };
  Vectors<double> x = multigrid.lowest_vectors(dimensions + 1);
  for (Index level = multigrid.levels() - 1;; --level) {
    Lobpcg<double> search(multigrid.laplacian(level), 1, x, score_for(Which::smallest_real),
                          preconditioner(multigrid, level, preconditioning));
    const int steps = level + 1 == multigrid.levels() ? 0 : steps_for(x.rows(), graph.order, preconditioning);
    for (int step = 0; step < steps; ++step) search.step();
    x = search.vectors();
    if (level > 0 || !is_normalised) rescale(level, LaplacianRows::inverse_root_mass, x);
    if (level == 0) break;
    x = multigrid.interpolate(level - 1, x);
    rescale(level - 1, LaplacianRows::root_mass, x);
  }
  return x.columns(1, x.cols() - 1);
}

}  // namespace starla::core
