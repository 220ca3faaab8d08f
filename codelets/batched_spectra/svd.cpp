#include "codelets/batched_spectra/svd.hpp"

#include "codelets/backend/lapack.hpp"
#include "codelets/batched_spectra/host.hpp"
#include "codelets/batched_spectra/jacobi.hpp"
#include "codelets/spectral/verify.hpp"

namespace starla::core::batched {

template <class T>
void Svd<T>::cpu(Verdict* verdicts, Stack<const T> a, Stack<T> u, Stack<Real<T>> values, Stack<T> vt) const {
  const auto tall = TallSvd<T>::of(a, u, values, vt);
  constexpr Index largest_jacobi = 10;  // LAPACK is faster beyond it
  if (suits_jacobi(largest_jacobi)) return run_jacobi(Cpu{}, verdicts, OneSidedJacobi<T>{tall});
  const int m = narrow(tall.a.shape.rows);
  const int n = narrow(tall.a.shape.cols);
  const char job = tall.wants_vectors() ? (is_full ? 'A' : 'S') : 'N';
  HostMatrix<T> original(tall.a.shape);
  HostMatrix<T> work;
  HostMatrix<T> left(tall.u.shape);
  HostMatrix<T> right(tall.vt.shape);
  HostMatrix<Real<T>> found({n, 1});
  judge_members(
      verdicts, a.count, original.view(), [&](Index k) { return tall.a[k]; },
      [&](Index k) {
        work = original;
        int info = for_type<T>(LAPACKE_sgesdd, LAPACKE_dgesdd, LAPACKE_cgesdd, LAPACKE_zgesdd)(
            LAPACK_COL_MAJOR, job, m, n, &work(0), m, &found(0), left.view().data, m, right.view().data, n);
        if (tall.wants_vectors()) {
          verify<T>(Cpu{}, {original.view(), found.view(), {left.view().col_range(0, n)}, {right.view(), Op::adjoint}},
                    library_allowance, &info);
        }
        return info == 0 && write_finite<Real<T>>(found.view(), values, k) && write_finite<T>(left.view(), tall.u, k) &&
               write_finite<T>(right.view(), tall.vt, k);
      });
}

#define INSTANTIATE(T) template void Svd<T>::cpu(Verdict*, Stack<const T>, Stack<T>, Stack<Real<T>>, Stack<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched
