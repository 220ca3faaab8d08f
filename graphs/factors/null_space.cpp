// Undoing the scales would magnify the rounding errors in an orthonormal null basis. In echelon form, each vector has
// entries only in the columns that really depend on each other, and the others can be cleared.
#include "graphs/factors/null_space.hpp"

#include "codelets/backend/host_solvers.hpp"

namespace starla::core {
namespace {

/// Gauss-Jordan elimination on the columns. It tells which rows hold a pivot. Those of small columns of A come first,
/// since a solution of least norm makes little use of them.
template <class W> std::vector<bool> to_echelon_form(HostMatrix<W>& null, const Scales& c) {
  std::vector<bool> is_pivot(null.rows());
  for (Index j = 0; j < null.cols(); ++j) {
    double largest = 0;
    for (Index i = 0; i < null.rows(); ++i) largest = std::max(largest, abs1(null(i, j)));
    const auto merit = [&](Index i) { return 16 * abs1(null(i, j)) >= largest ? abs1(null(i, j)) * c[i] : 0; };
    Index pivot = 0;
    for (Index i = 0; i < null.rows(); ++i) pivot = merit(i) > merit(pivot) ? i : pivot;
    is_pivot[pivot] = true;
    const HostMatrix<W> column = null.block(0, j, null.rows(), 1);
    HostMatrix<W> multipliers = null.block(pivot, 0, 1, null.cols());
    for (Index k = 0; k < null.cols(); ++k)
      multipliers(0, k) = k == j ? W(0) : quotient(multipliers(0, k), column(pivot));
    gemm<W>(Cpu{}, {.alpha = -1}, column.view(), multipliers.view(), null.view());
  }
  return is_pivot;
}

/// Clears the tiny entries, undoes the scales, and brings the largest scale in each vector to 1.
template <class W> void unscale_null_vectors(HostMatrix<W>& null, const Scales& c, double cutoff) {
  for (Index j = 0; j < null.cols(); ++j) {
    double largest = 0;
    for (Index i = 0; i < null.rows(); ++i) largest = std::max(largest, abs1(null(i, j)));
    double scale = 0;
    for (Index i = 0; i < null.rows(); ++i) {
      if (abs1(null(i, j)) > cutoff * largest)
        scale = std::max(scale, c[i]);
      else
        null(i, j) = 0;
    }
    for (Index i = 0; i < null.rows(); ++i) null(i, j) = null(i, j) * (std::min(c[i] / scale, 1.0) / largest);
  }
}

}  // namespace

template <class W>
HostMatrix<W> least_norm_basis(HostMatrix<W> null, const Scales& c, const Scales& units, double cutoff, double noise) {
  HostMatrix<W> selection({null.rows(), null.rows() - null.cols()});
  const std::vector<bool> is_dependent = to_echelon_form(null, c);
  for (Index i = 0, j = 0; i < null.rows(); ++i) {
    if (!is_dependent[i]) selection(i, j++) = units[i];
  }
  if (null.cols() == 0) return selection;
  unscale_null_vectors(null, c, cutoff);
  // The normal equations keep the zeros between the vectors. The shift keeps noise from buying a smaller norm.
  HostMatrix<W> gram = null.adjoint() * null;
  for (Index j = 0; j < null.cols(); ++j) gram(j, j) += noise;
  // The second pass removes what the shift and the squared condition number have left of the first.
  const HostMatrix<W> inverse = inverse_of(gram);
  for (int pass = 0; pass < 2; ++pass) selection = selection - null * (inverse * (null.adjoint() * selection));
  return selection;
}

template HostMatrix<double> least_norm_basis(HostMatrix<double>, const Scales&, const Scales&, double, double);
template HostMatrix<Complex<double>> least_norm_basis(HostMatrix<Complex<double>>, const Scales&, const Scales&, double,
                                                      double);

}  // namespace starla::core
