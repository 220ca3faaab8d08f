// cuBLAS, with its operands on the GPU, and the plain copies that bound any product.
#include "codelets/backend/vendor.hpp"
#include "drivers/bench/gpu_arrays.hpp"

namespace starla::bench {

using namespace core;

template <class T>
Row cublas_gemm(const core::Matrix<T>& a, const core::Matrix<T>& b, const core::Matrix<T>& c, int repeat) {
  GpuArrays arrays;
  const View<T> left = arrays.allocate_like(a);
  const View<T> right = arrays.allocate_like(b);
  const View<T> result = arrays.allocate_like(c);
  to_gpu(a, left);
  to_gpu(b, right);
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle), "cublasCreate");
  const std::unique_ptr<cublasContext, decltype(&cublasDestroy)> owner(handle, cublasDestroy);
  const T one = 1;
  const T zero = 0;
  const auto work = [&] {
    check(for_type<T>(cublasSgemm, cublasDgemm)(handle, CUBLAS_OP_T, CUBLAS_OP_N, narrow(c.rows()), narrow(c.cols()),
                                                narrow(a.rows()), &one, left.data, narrow(left.ld), right.data,
                                                narrow(right.ld), &zero, result.data, narrow(result.ld)),
          "cublasGemm");
  };
  Row row{"cuBLAS gemm", median_seconds(repeat, [&] { return seconds_on_gpu(work); }), arrays.bytes};
  from_gpu(result, c);
  return row;
}

double gpu_copy_bandwidth(Index bytes, int repeat) {
  GpuArrays arrays;
  auto* const from = arrays.allocate<std::byte>(bytes);
  auto* const to = arrays.allocate<std::byte>(bytes);
  const auto work = [&] { check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice), "cudaMemcpy"); };
  return 2 * static_cast<double>(bytes) / median_seconds(repeat, [&] { return seconds_on_gpu(work); });
}

double bus_bandwidth() {
  constexpr std::size_t bytes = std::size_t{1} << 28;
  GpuArrays arrays;
  auto* const to = arrays.allocate<std::byte>(bytes);
  void* from = nullptr;
  check(cudaMallocHost(&from, bytes), "cudaMallocHost");
  const std::unique_ptr<void, decltype(&cudaFreeHost)> owner(from, cudaFreeHost);
  const auto work = [&] { check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice), "cudaMemcpy"); };
  return bytes / median_seconds(9, [&] { return seconds_on_gpu(work); });
}

template Row cublas_gemm(const core::Matrix<double>&, const core::Matrix<double>&, const core::Matrix<double>&, int);
template Row cublas_gemm(const core::Matrix<float>&, const core::Matrix<float>&, const core::Matrix<float>&, int);

}  // namespace starla::bench
