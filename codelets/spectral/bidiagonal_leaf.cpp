#include "codelets/spectral/bidiagonal_leaf.hpp"

#include "codelets/backend/host_matrix.hpp"
#include "codelets/backend/lapack.hpp"
#include "codelets/base/errors.hpp"

namespace starla::core {

template <class R> void BidiagonalLeaf<R>::cpu(In<double> entries, Out<R> u, Out<R> v, Out<double> summary) const {
  const int n = narrow(entries.rows - 1);
  auto b = HostMatrix<double>::copy_of(entries);

  // Rotations from the right chase the last column up and out.
  HostMatrix<double> turns({n, 2});
  double bulge = b(n - 1, 1);
  for (int k = n - 1; k >= 0; --k) {
    const double length = bulge == 0 ? b(k) : std::hypot(b(k), bulge);
    turns(k, 0) = bulge == 0 ? 1 : b(k) / length;
    turns(k, 1) = bulge == 0 ? 0 : bulge / length;
    b(k) = length;
    if (k == 0) break;
    bulge = -turns(k, 1) * b(k - 1, 1);
    if (std::abs(bulge) < 1e-100) bulge = 0;  // far below rounding, and subnormals would spoil the rotation
    b(k - 1, 1) *= turns(k, 0);
  }

  HostMatrix<double> left;
  HostMatrix<double> right;
  HostMatrix<double> solved;
  const auto start = [&] {
    left = right = HostMatrix<double>::identity(n + 1);
    solved = b;
  };
  start();
  if (LAPACKE_dbdsdc(LAPACK_COL_MAJOR, 'U', 'I', n, &solved(0), &solved(0, 1), &left(0), n + 1, &right(0), n + 1,
                     nullptr, nullptr) != 0) {
    start();
    if (LAPACKE_dbdsqr(LAPACK_COL_MAJOR, 'U', n, n, n, 0, &solved(0), &solved(0, 1), &right(0), n + 1, &left(0), n + 1,
                       nullptr, 1) != 0)
      throw NumericalError("the SVD of a bidiagonal block did not converge");
  }
  for (int k = 0; k < n; ++k) cblas_drot(n + 1, &right(0, k), 1, &right(0, n), 1, turns(k, 0), -turns(k, 1));

  copy<double, R>(Cpu{}, left.view(), u);
  copy<double, R>(Cpu{}, right.view(), v, {.op = Op::adjoint});
  for (int k = 0; k <= n; ++k) {
    summary(k, 0) = k < n ? solved(k) : 0;
    summary(k, 1) = right(k, 0);
    summary(k, 2) = right(k, n);
  }
}

template struct BidiagonalLeaf<float>;
template struct BidiagonalLeaf<double>;

}  // namespace starla::core
