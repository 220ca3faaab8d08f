// Threaded OpenBLAS, on as many cores as Starla has.
#include "codelets/backend/lapack.hpp"

#include "codelets/backend/host_matrix.hpp"
#include "drivers/bench/peers.hpp"
#include "drivers/bench/whole_array.hpp"

namespace starla::bench {
namespace {

using namespace core;

/// Outside the peer's runs, only tasks of this program call the system's OpenBLAS, and each is one thread.
[[gnu::constructor]] void start_with_one_thread() { openblas_set_num_threads(1); }

/// Times `work`, which returns LAPACK's info, on a fresh copy of `a` in `whole`.
template <class T, class F> double time_on_copy(const core::Matrix<T>& a, View<T> whole, F work) {
  for_each_block(a, whole, [](View<T> tile, View<T> block) { copy<T>(Cpu{}, tile, block); });
  openblas_set_num_threads(narrow(core::Runtime::current().machine().capacity.cpus));
  int info = 0;
  const double seconds = seconds_of([&] { info = work(); });
  openblas_set_num_threads(1);
  if (info != 0) throw std::runtime_error("LAPACK failed with info = " + std::to_string(info));
  return seconds;
}

}  // namespace

template <class T> Row lapack_cholesky(const core::Matrix<T>& a, bool invert, int repeat) {
  const int n = narrow(a.rows());
  std::vector<T> entries(a.shape().size());
  const View<T> whole{entries.data(), n, n, n};
  const auto work = [&] {
    const int info = for_type<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work)(LAPACK_COL_MAJOR, 'L', n, whole.data, n);
    if (info != 0 || !invert) return info;
    return for_type<T>(LAPACKE_spotri_work, LAPACKE_dpotri_work)(LAPACK_COL_MAJOR, 'L', n, whole.data, n);
  };
  Row row{invert ? "OpenBLAS potrf + potri" : "OpenBLAS potrf",
          median_seconds(repeat, [&] { return time_on_copy(a, whole, work); })};
  for_each_block(a, whole, [](View<T> tile, View<T> block) { copy<T>(Cpu{}, block, tile); });
  return row;
}

template <class T> PeerValues lapack_gesdd(const core::Matrix<T>& a, bool vectors, int repeat) {
  const int m = narrow(a.rows());
  const int n = narrow(a.cols());
  std::vector<T> entries(a.shape().size());
  const int order = std::min(m, n);
  std::vector<T> values(order);
  HostMatrix<T> u({m, vectors ? order : 0});
  HostMatrix<T> vt({order, vectors ? n : 0});
  const auto work = [&] {
    return for_type<T>(LAPACKE_sgesdd, LAPACKE_dgesdd)(LAPACK_COL_MAJOR, vectors ? 'S' : 'N', m, n, entries.data(), m,
                                                       values.data(), u.view().data, m, vt.view().data, order);
  };
  const double seconds = median_seconds(repeat, [&] {
    return time_on_copy(a, View<T>{entries.data(), m, n, m}, work);
  });
  return {{"OpenBLAS gesdd", seconds}, {values.begin(), values.end()}};
}

template <class T> PeerValues lapack_syevd(const core::Matrix<T>& a, bool vectors, int repeat) {
  HostMatrix<T> entries(a.shape());
  std::vector<T> values(a.rows());
  const auto work = [&] {
    int info = 0;
    heevd<T>(Cpu{}, vectors, entries.view(), values.data(), &info);
    return info;
  };
  const double seconds = median_seconds(repeat, [&] { return time_on_copy(a, entries.view(), work); });
  return {{"OpenBLAS syevd", seconds}, {values.begin(), values.end()}};
}

template <class T>
Row openblas_gemm(const core::Matrix<T>& a, const core::Matrix<T>& b, const core::Matrix<T>& c, int repeat) {
  HostMatrix<T> left(a.shape());
  HostMatrix<T> right(b.shape());
  HostMatrix<T> result(c.shape());
  for_each_block(b, right.view(), [](View<T> tile, View<T> block) { copy<T>(Cpu{}, tile, block); });
  const auto work = [&] {
    gemm<T>(Cpu{}, {.op_a = Op::adjoint, .beta = 0}, left.view(), right.view(), result.view());
    return 0;
  };
  Row row{"OpenBLAS gemm", median_seconds(repeat, [&] { return time_on_copy(a, left.view(), work); })};
  for_each_block(c, result.view(), [](View<T> tile, View<T> block) { copy<T>(Cpu{}, block, tile); });
  return row;
}

template Row openblas_gemm(const core::Matrix<double>&, const core::Matrix<double>&, const core::Matrix<double>&, int);
template Row openblas_gemm(const core::Matrix<float>&, const core::Matrix<float>&, const core::Matrix<float>&, int);
template PeerValues lapack_gesdd(const core::Matrix<double>&, bool, int);
template PeerValues lapack_gesdd(const core::Matrix<float>&, bool, int);
template PeerValues lapack_syevd(const core::Matrix<double>&, bool, int);
template PeerValues lapack_syevd(const core::Matrix<float>&, bool, int);
template Row lapack_cholesky(const core::Matrix<double>&, bool, int);
template Row lapack_cholesky(const core::Matrix<float>&, bool, int);

}  // namespace starla::bench
