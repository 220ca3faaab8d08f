#include "graphs/svd/small_svd.hpp"

#include "codelets/backend/lapack.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/base/vectors.hpp"
#include "graphs/svd/direct.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

template <class W> bool by_lapack(HostMatrix<W> a, Index count, SmallSvd<W>& svd) {
  const int m = narrow(a.rows());
  const int n = narrow(a.cols());
  const int order = std::min(m, n);
  std::vector<double> values(order);
  HostMatrix<W> u({m, order});
  HostMatrix<W> vt({order, n});
  const int info = for_type<W>(nullptr, LAPACKE_dgesdd, nullptr, LAPACKE_zgesdd)(
      LAPACK_COL_MAJOR, 'S', m, n, &a(0), m, values.data(), &u(0), m, &vt(0), order);
  svd.values.assign(values.begin(), values.begin() + count);
  svd.u = u.block(0, 0, m, count);
  svd.v = vt.block(0, 0, count, n).adjoint();
  return info == 0;
}

}  // namespace

template <class W> SmallSvd<W>::SmallSvd(const HostMatrix<W>& a, Index count) {
  if (std::min(a.rows(), a.cols()) <= tuning().lapack_svd_order && by_lapack(a, count, *this)) return;
  const Index tile = svd_vectors_tiling(a.shape(), sizeof(W), {});
  const Matrix<W> tiles = Matrix<W>::temporary(a.shape(), tile);
  const Factors<W> factors{{{a.rows(), count}, tile}, {{count, a.cols()}, tile}};
  copy(upload(a, tile), tiles);
  DirectSvd<W> solver(tiles, {.count = count, .wants_vectors = true, .may_choose = true});
  solver.run(norms_of(tiles).squares.root(), &factors);
  values = solver.wanted_values();
  u = entries_of(factors.u);
  v = entries_of(factors.vt).adjoint();
}

template struct SmallSvd<double>;
template struct SmallSvd<Complex<double>>;

}  // namespace starla::core
