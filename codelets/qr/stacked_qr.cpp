#include "codelets/qr/stacked_qr.hpp"

#include "codelets/backend/host_matrix.hpp"
#include "codelets/backend/lapack.hpp"

namespace starla::core {

template <class T> void StackedQr<T>::cpu(InOut<T> all_a, Out<T> all_q, Out<T> all_r, Out<int> info) const {
  const int m = narrow(a.member.rows);
  const int n = narrow(a.member.cols);
  const int order = std::min(m, n);
  std::vector<T> tau(order);
  for (Index k = 0; k < info.rows; ++k) {
    HostMatrix<T> work = HostMatrix<T>::copy_of(a.at<T>(all_a, k));
    std::vector<Real<T>> squares(n);
    for_each_entry(Cpu{}, a.member, [&](Index i, Index j) { squares[j] += abs_squared(work(i, j)); });
    info(k) = for_type<T>(LAPACKE_sgeqrf, LAPACKE_dgeqrf, LAPACKE_cgeqrf, LAPACKE_zgeqrf)(LAPACK_COL_MAJOR, m, n,
                                                                                          &work(0), m, tau.data());
    copy<T, T>(Cpu{}, work.view().row_range(0, order), r.at<T>(all_r, k), {.part = Part::upper});
    info(k) |= for_type<T>(LAPACKE_sorgqr, LAPACKE_dorgqr, LAPACKE_cungqr, LAPACKE_zungqr)(
        LAPACK_COL_MAJOR, m, order, order, &work(0), m, tau.data());
    copy<T, T>(Cpu{}, work.view().col_range(0, order), q.at<T>(all_q, k));
    if (!std::ranges::all_of(squares, is_safe_square<Real<T>>)) info(k) = 1;
  }
}

#define INSTANTIATE(T) template void StackedQr<T>::cpu(InOut<T>, Out<T>, Out<T>, Out<int>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core
