#include "codelets/batched_spectra/qr.hpp"

#include "codelets/backend/lapack.hpp"
#include "codelets/batched_spectra/host.hpp"

namespace starla::core::batched {

template <class T> void Qr<T>::cpu(Verdict* verdicts, Stack<const T> a, Stack<T> q, Stack<T> r) const {
  const int m = narrow(shape.rows);
  const int n = narrow(shape.cols);
  const int order = std::min(m, n);
  HostMatrix<T> room({m, std::max(shape.cols, q_cols)});
  std::vector<T> tau(order);
  std::vector<T> work(64 * room.cols());
  const int length = narrow(std::ssize(work));
  judge_members(
      verdicts, a.count, room.view().col_range(0, n), [&](Index k) { return a[k]; },
      [&](Index k) {
        for_type<T>(LAPACKE_sgeqrf_work, LAPACKE_dgeqrf_work, LAPACKE_cgeqrf_work, LAPACKE_zgeqrf_work)(
            LAPACK_COL_MAJOR, m, n, &room(0), m, tau.data(), work.data(), length);
        if (!copy_finite(
                r.shape, [&](Index i, Index j) { return i > j ? T(0) : room(i, j); }, r[k]))
          return false;
        if (q_cols == 0) return true;
        for_type<T>(LAPACKE_sorgqr_work, LAPACKE_dorgqr_work, LAPACKE_cungqr_work, LAPACKE_zungqr_work)(
            LAPACK_COL_MAJOR, m, narrow(q_cols), order, &room(0), m, tau.data(), work.data(), length);
        return write_finite<T>(room.view(), q, k);
      });
}

#define INSTANTIATE(T) template void Qr<T>::cpu(Verdict*, Stack<const T>, Stack<T>, Stack<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
