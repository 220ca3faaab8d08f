#include "codelets/backend/host_solvers.hpp"

#include "codelets/backend/lapack.hpp"

namespace starla::core {

template <class W> HostMatrix<W> inverse_of(HostMatrix<W> a) {
  const int n = narrow(a.rows());
  std::vector<int> swaps(n);
  for_type<W>(nullptr, LAPACKE_dgetrf, nullptr, LAPACKE_zgetrf)(LAPACK_COL_MAJOR, n, n, &a(0), n, swaps.data());
  for (int k = 0; k < n; ++k) {
    if (a(k, k) == 0) a(k, k) = k == 0 ? 1 : a(0, 0) * epsilon<W>;
  }
  for_type<W>(nullptr, LAPACKE_dgetri, nullptr, LAPACKE_zgetri)(LAPACK_COL_MAJOR, n, &a(0), n, swaps.data());
  return a;
}

template HostMatrix<double> inverse_of(HostMatrix<double>);
template HostMatrix<Complex<double>> inverse_of(HostMatrix<Complex<double>>);

// With T = B·Bᵀ, only one row of the bidiagonal's singular vectors is needed, which takes O(n²).
double corner_of_logarithm(std::vector<double> diagonal, std::vector<double> beside) {
  const int n = narrow(std::ssize(diagonal));
  beside.resize(n);
  if (LAPACKE_dpttrf(n, diagonal.data(), beside.data()) != 0) return NAN;
  for (int k = 0; k < n; ++k) beside[k] *= diagonal[k] = std::sqrt(diagonal[k]);
  std::vector<double> row(n);
  row[0] = 1;
  if (LAPACKE_dbdsqr(LAPACK_COL_MAJOR, 'L', n, 0, 1, 0, diagonal.data(), beside.data(), nullptr, 1, row.data(), 1,
                     nullptr, 1) != 0)
    return NAN;
  double sum = 0;
  for (int k = 0; k < n; ++k) sum += row[k] * row[k] * 2 * std::log(diagonal[k]);
  return sum;
}

}  // namespace starla::core
