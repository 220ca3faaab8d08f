#include "graphs/eigs/by_lobpcg.hpp"

#include <fmt/format.h>

#include "codelets/elementwise/copy.hpp"
#include "graphs/base/orthonormal.hpp"
#include "graphs/multigrid/multigrid.hpp"
#include "graphs/operators/sparse.hpp"

namespace starla::core {
namespace {

/// A little above the largest eigenvalue of D⁻¹·scale·A, by power iteration.
template <class T> double jacobi_bound(const Operator<T>& a, double scale, const Vectors<T>& inverse_diagonal) {
  const Vectors<T> x = inverse_diagonal.another();
  fill_random(x, 0);
  double length = column_norms(x)[0];
  for (int step = 0; step < 25; ++step) {
    scale_rows({}, inverse_diagonal, times(a, x, {.alpha = scale / length}), x);
    length = column_norms(x)[0];
  }
  return 1.15 * length;
}

template <class T> Precondition<T> multilevel(const Csr<T>& a, double scale) {
  HostGraph graph{{0}};
  HostMatrix<double> vertices({a.shape.rows, Vertex::columns});
  for (Index row = 0; row < a.shape.rows; ++row) {
    vertices(row, Vertex::weight) = vertices(row, Vertex::mass) = 1;
    for (Index k = a.starts[row]; k < a.starts[row + 1]; ++k) {
      vertices(row, Vertex::excess) += scale * a.values[k];
      if (a.columns[k] == row) continue;
      graph.neighbours.push_back(a.columns[k]);
      graph.weights.push_back(-scale * a.values[k]);
    }
    graph.starts.push_back(std::ssize(graph.neighbours));
  }
  Graph tiles = upload(graph);
  tiles.vertices = upload(vertices, vertices.rows())[0];
  const auto multigrid = std::make_shared<Multigrid>(tiles, 0);
  return [multigrid](const Vectors<T>& r, const Vectors<T>& z) {
    const Vectors<T> whole = in_blocks_of(r.rows(), r);
    const Vectors<double> wide(r.shape(), r.rows());
    submit({}, Copy<T, double>{}, whole[0], wide[0]);
    submit({}, Copy<double, T>{}, multigrid->cycle(0, wide)[0], whole[0]);
    copy(whole, z);
  };
}

template <class T>
Precondition<T> choose(const Operator<T>& a, double scale, bool wants_low_end, Index block_rows,
                       Preconditioning& kind) {
  const Numbers diagonal = a.diagonal(0).value_or(Numbers{0});
  const bool suits = wants_low_end && std::ranges::all_of(diagonal, [](Number entry) { return entry.real() > 0; });
  const Csr<T>* const entries = is_complex<T> ? nullptr : sparse_entries(a);
  if (kind == Preconditioning::automatic) {
    const bool is_like_a_laplacian = entries != nullptr && a.kind() >= Kind::semidefinite;
    kind =
        !suits ? Preconditioning::none : (is_like_a_laplacian ? Preconditioning::multilevel : Preconditioning::jacobi);
  }
  if (kind == Preconditioning::none) return nullptr;
  if (!suits)
    throw std::invalid_argument(
        "a preconditioner is for the smallest eigenvalues of an operator with a known, positive diagonal");
  if (kind == Preconditioning::multilevel) {
    if constexpr (!is_complex<T>) {
      if (entries != nullptr) return multilevel(*entries, scale);
    }
    throw std::invalid_argument("the multilevel preconditioner needs a real sparse matrix");
  }
  Numbers inverses;
  for (const Number entry : diagonal) inverses.emplace_back(1 / (scale * entry.real()));
  const Vectors<T> inverse = upload(HostMatrix<T>::column_of(inverses), block_rows);
  if (kind == Preconditioning::jacobi) return jacobi(inverse);
  return polynomial(a, scale, inverse, jacobi_bound(a, scale, inverse), 8);
}

}  // namespace

template <class T>
Eigenpairs<T> eigenpairs_by_lobpcg(const Operator<T>& a, long double gain, const EigenGoal& goal,
                                   Preconditioning& preconditioning) {
  const double scale = unit_scale<T>(gain);
  const bool wants_low_end = goal.which == Which::smallest_real || goal.which == Which::smallest_magnitude;
  Index block = goal.count + std::max<Index>(goal.count / 4, 2);  // the spare ones speed up the last that is wanted
  const bool is_whole = 3 * block >= a.rows();
  if (is_whole) block = a.rows();
  const Vectors<T> start({a.rows(), block}, block_rows_for(a, 8 * block));
  fill_random(start, ~goal.seed);
  orthonormalise_against(start.columns(0, 0), start);
  Lobpcg<T> search(a, scale, start, score_for(wants_low_end && !is_whole ? Which::smallest_real : goal.which),
                   choose(a, scale, wants_low_end, start.block_rows(), preconditioning));

  Eigenpairs<T> result;
  const auto has_converged = [&] {
    result.residuals = search.residual_norms();
    result.residuals.resize(goal.count);
    result.bounds.clear();
    for (Index k = 0; k < goal.count; ++k)
      result.bounds.push_back(residual_bound<T>(goal, search.values()[k], std::max(search.norm(), 1.0)));
    return std::ranges::equal(result.residuals, result.bounds, std::less_equal());
  };
  for (;; ++result.restarts) {
    const bool is_last = is_whole || result.restarts >= goal.max_restarts;
    if (is_last || has_converged() || result.restarts % 200 == 199) {
      search.refresh();
      result.finished = has_converged();
      if (result.finished || is_last) break;
    }
    search.step();
  }
  if (goal.which == Which::smallest_magnitude && !is_whole && search.values()[0] < -result.bounds[0]) {
    throw std::invalid_argument(
        fmt::format("LOBPCG finds the smallest magnitudes only if no eigenvalue is negative, and one is {:.3g}",
                    search.values()[0] / scale));
  }
  for (Index k = 0; k < goal.count; ++k) {
    result.values.emplace_back(search.values()[k] / scale);
    result.residuals[k] /= scale;
    result.bounds[k] /= scale;
  }
  result.vectors = search.vectors().columns(0, goal.count);
  result.products = search.products();
  return result;
}

#define INSTANTIATE(T) \
  template Eigenpairs<T> eigenpairs_by_lobpcg(const Operator<T>&, long double, const EigenGoal&, Preconditioning&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
