#include "codelets/spectral/one_sided_jacobi.hpp"

#include <numeric>

#include "codelets/backend/host_matrix.hpp"
#include "codelets/backend/lapack.hpp"
#include "codelets/base/errors.hpp"
#include "codelets/base/interrupt.hpp"
#include "codelets/spectral/column_rotation.hpp"

namespace starla::core {
namespace {

/// Rotates two columns of these lengths until they are orthogonal, and tells whether they were not.
template <class W> bool orthogonalise_pair(Index rows, W* x, W* y, double& x_length, double& y_length) {
  if (x_length == 0 || y_length == 0) return false;
  const W product = vector_dot(rows, x, y);
  const double size = std::abs(as_number(product));
  const double overlap = size / x_length / y_length;
  if (overlap <= 2 * epsilon<W> * std::sqrt(rows) || size < std::numeric_limits<double>::min()) return false;
  rotate_columns(rows, x, y, product, x_length, y_length);
  return true;
}

}  // namespace

// The LQ factor of the sorted rows has columns that fall in size, on which a few sweeps are enough.
template <class W> void OneSidedJacobi<W>::cpu(InOut<W> g) const {
  constexpr int most_sweeps = 60;
  std::vector<double> lengths(g.rows);
  for (Index i = 0; i < g.rows; ++i) lengths[i] = vector_length(g.cols, &g(i, 0), g.ld);
  std::vector<Index> order(g.rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](Index i, Index j) { return lengths[i] > lengths[j]; });
  HostMatrix<W> l(g.shape());
  for_each_entry(Cpu{}, g.shape(), [&](Index i, Index j) { l(i, j) = g(order[i], j); });
  std::vector<W> tau(g.cols);
  for_type<W>(nullptr, LAPACKE_dgelqf, nullptr, LAPACKE_zgelqf)(LAPACK_COL_MAJOR, narrow(g.rows), narrow(g.cols), &l(0),
                                                                narrow(g.rows), tau.data());
  l = HostMatrix<W>::copy_of(l.view(), {.part = Part::lower});

  for (Index j = 0; j < g.cols; ++j) lengths[j] = vector_length(g.rows, &l(0, j));
  bool has_rotated = true;
  for (int sweep = 0; has_rotated; ++sweep) {
    if (sweep == most_sweeps) throw NumericalError("Jacobi's method did not converge");
    has_rotated = false;
    for (Index p = 0; p < g.cols; ++p) {
      throw_if_interrupted();
      for (Index q = p + 1; q < g.cols; ++q)
        has_rotated = orthogonalise_pair(g.rows, &l(0, p), &l(0, q), lengths[p], lengths[q]) || has_rotated;
    }
  }
  for_each_entry(Cpu{}, g.shape(), [&](Index i, Index j) { g(order[i], j) = l(i, j); });
}

template struct OneSidedJacobi<double>;
template struct OneSidedJacobi<Complex<double>>;

}  // namespace starla::core
