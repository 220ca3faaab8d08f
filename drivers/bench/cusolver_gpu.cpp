// cuSOLVER, with the matrix on the GPU and the workspace allocated before the clock starts.
#include "codelets/backend/cuda_types.hpp"
#include "drivers/bench/gpu_arrays.hpp"

namespace starla::bench {
namespace {

using namespace core;

/// A solver with a copy of the matrix and the GPU memory that it asks for.
template <class T> class Solver : public GpuArrays {
 public:
  explicit Solver(const core::Matrix<T>& a) : tiles_(a) {
    check(cusolverDnCreate(&handle), "cusolverDnCreate");
    whole = allocate_like(a);
    info = allocate<int>(1);
  }
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver() { cusolverDnDestroy(handle); }

  double time_on_copy(const std::function<void()>& work) {
    to_gpu(tiles_, whole);
    const double seconds = seconds_on_gpu(work);
    int status = 0;
    check(cudaMemcpy(&status, info, sizeof status, cudaMemcpyDefault), "cudaMemcpy");
    if (status != 0) throw std::runtime_error("cuSOLVER failed with info = " + std::to_string(status));
    return seconds;
  }

  PeerValues time_values(const char* name, int repeat, const Real<T>* values, const std::function<void()>& work) {
    const Row row{name, median_seconds(repeat, [&] { return time_on_copy(work); }), bytes};
    std::vector<Real<T>> host(std::min(whole.rows, whole.cols));
    check(cudaMemcpy(host.data(), values, host.size() * sizeof(Real<T>), cudaMemcpyDefault), "cudaMemcpy");
    return {row, {host.begin(), host.end()}};
  }

  cusolverDnHandle_t handle = nullptr;
  View<T> whole;
  int* info = nullptr;

 private:
  const core::Matrix<T>& tiles_;
};

}  // namespace

template <class T> Row cusolver_cholesky(const core::Matrix<T>& a, bool invert, int repeat) {
  constexpr auto lower = CUBLAS_FILL_MODE_LOWER;
  constexpr cudaDataType type = data_type<T>;
  const int n = narrow(a.rows());
  Solver<T> s(a);
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
  int inverse_size = 0;
  check(
      cusolverDnXpotrf_bufferSize(s.handle, nullptr, lower, n, type, s.whole.data, n, type, &device_bytes, &host_bytes),
      "Xpotrf");
  if (invert) {
    check(for_type<T>(cusolverDnSpotri_bufferSize, cusolverDnDpotri_bufferSize)(s.handle, lower, n, s.whole.data, n,
                                                                                &inverse_size),
          "potri");
  }
  T* workspace = s.template allocate<T>(std::max<std::size_t>(device_bytes / sizeof(T) + 1, inverse_size));
  std::vector<std::byte> host(host_bytes);
  const auto work = [&] {
    check(cusolverDnXpotrf(s.handle, nullptr, lower, n, type, s.whole.data, n, type, workspace, device_bytes,
                           host.data(), host_bytes, s.info),
          "Xpotrf");
    if (!invert) return;
    check(for_type<T>(cusolverDnSpotri, cusolverDnDpotri)(s.handle, lower, n, s.whole.data, n, workspace, inverse_size,
                                                          s.info),
          "potri");
  };
  Row row{invert ? "cuSOLVER Xpotrf + potri" : "cuSOLVER Xpotrf",
          median_seconds(repeat, [&] { return s.time_on_copy(work); }), s.bytes};
  from_gpu(s.whole, a);
  return row;
}

template <class T> PeerValues cusolver_gesvd(const core::Matrix<T>& a, bool vectors, int repeat) {
  const signed char job = vectors ? 'S' : 'N';
  constexpr cudaDataType type = data_type<T>;
  const Index m = a.rows();
  const Index n = a.cols();
  Solver<T> s(a);
  T* values = s.template allocate<T>(n);
  T* u = vectors ? s.template allocate<T>(m * n) : nullptr;
  T* v = vectors ? s.template allocate<T>(n * n) : nullptr;
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
  check(cusolverDnXgesvd_bufferSize(s.handle, nullptr, job, job, m, n, type, s.whole.data, m, type, values, type, u, m,
                                    type, v, n, type, &device_bytes, &host_bytes),
        "Xgesvd");
  auto* workspace = s.template allocate<std::byte>(device_bytes);
  std::vector<std::byte> host(host_bytes);
  return s.time_values("cuSOLVER Xgesvd", repeat, values, [&] {
    check(cusolverDnXgesvd(s.handle, nullptr, job, job, m, n, type, s.whole.data, m, type, values, type, u, m, type, v,
                           n, type, workspace, device_bytes, host.data(), host_bytes, s.info),
          "Xgesvd");
  });
}

template <class T> PeerValues cusolver_gesvdp(const core::Matrix<T>& a, bool vectors, int repeat) {
  constexpr cudaDataType type = data_type<T>;
  const auto job = vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  const Index m = a.rows();
  const Index n = a.cols();
  Solver<T> s(a);
  auto* values = s.template allocate<Real<T>>(n);
  T* u = s.template allocate<T>(m * n);  // it works in these even for values alone
  T* v = s.template allocate<T>(n * n);
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
  check(cusolverDnXgesvdp_bufferSize(s.handle, nullptr, job, 1, m, n, type, s.whole.data, m, data_type<Real<T>>, values,
                                     type, u, m, type, v, n, type, &device_bytes, &host_bytes),
        "Xgesvdp");
  auto* workspace = s.template allocate<std::byte>(device_bytes);
  std::vector<std::byte> host(host_bytes);
  double perturbation = 0;
  return s.time_values("cuSOLVER Xgesvdp", repeat, values, [&] {
    check(
        cusolverDnXgesvdp(s.handle, nullptr, job, 1, m, n, type, s.whole.data, m, data_type<Real<T>>, values, type, u,
                          m, type, v, n, type, workspace, device_bytes, host.data(), host_bytes, s.info, &perturbation),
        "Xgesvdp");
  });
}

template <class T> PeerValues cusolver_syevd(const core::Matrix<T>& a, bool vectors, int repeat) {
  constexpr auto lower = CUBLAS_FILL_MODE_LOWER;
  constexpr cudaDataType type = data_type<T>;
  const auto job = vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  const Index n = a.cols();
  Solver<T> s(a);
  T* values = s.template allocate<T>(n);
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
  check(cusolverDnXsyevd_bufferSize(s.handle, nullptr, job, lower, n, type, s.whole.data, n, type, values, type,
                                    &device_bytes, &host_bytes),
        "Xsyevd");
  auto* workspace = s.template allocate<std::byte>(device_bytes);
  std::vector<std::byte> host(host_bytes);
  return s.time_values("cuSOLVER Xsyevd", repeat, values, [&] {
    check(cusolverDnXsyevd(s.handle, nullptr, job, lower, n, type, s.whole.data, n, type, values, type, workspace,
                           device_bytes, host.data(), host_bytes, s.info),
          "Xsyevd");
  });
}

template PeerValues cusolver_syevd(const core::Matrix<double>&, bool, int);
template PeerValues cusolver_syevd(const core::Matrix<float>&, bool, int);
template PeerValues cusolver_gesvdp(const core::Matrix<Complex<double>>&, bool, int);
template PeerValues cusolver_gesvd(const core::Matrix<double>&, bool, int);
template PeerValues cusolver_gesvd(const core::Matrix<float>&, bool, int);
template PeerValues cusolver_gesvdp(const core::Matrix<double>&, bool, int);
template PeerValues cusolver_gesvdp(const core::Matrix<float>&, bool, int);
template Row cusolver_cholesky(const core::Matrix<double>&, bool, int);
template Row cusolver_cholesky(const core::Matrix<float>&, bool, int);

}  // namespace starla::bench
