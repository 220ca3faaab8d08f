#include "codelets/base/device.hpp"

#include <utility>

#include "codelets/base/cuda_status.hpp"

namespace starla::core {

struct Gpu::Handles {
  cublasHandle_t blas = nullptr;
  cusolverDnHandle_t solver = nullptr;
  cudaStream_t urgent_stream = nullptr, idle_stream = nullptr;
  cudaEvent_t handover = nullptr;
  void* blas_workspace = nullptr;
  std::size_t blas_workspace_bytes = 0;

  Handles() = default;
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  /// On a full GPU, only some may have been made.
  ~Handles() {
    if (solver != nullptr) cusolverDnDestroy(solver);
    if (blas != nullptr) cublasDestroy(blas);
    if (handover != nullptr) cudaEventDestroy(handover);
    if (urgent_stream != nullptr) cudaStreamDestroy(urgent_stream);
  }

  void bind(cudaStream_t stream) const {
    cublasSetStream(blas, stream);
    cublasSetWorkspace(blas, blas_workspace, blas_workspace_bytes);  // a change of stream forgets it
    cusolverDnSetStream(solver, stream);
  }
};

Gpu::Gpu(CUstream_st* stream, GpuProperties properties)
    : handles_(std::make_unique<Handles>()), properties_(std::move(properties)), stream_(stream) {
  Handles& h = *handles_;
  int lowest = 0;
  int highest = 0;
  check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "cudaDeviceGetStreamPriorityRange");
  check(cudaStreamCreateWithPriority(&h.urgent_stream, cudaStreamNonBlocking, highest), "cudaStreamCreate");
  check(cudaEventCreateWithFlags(&h.handover, cudaEventDisableTiming), "cudaEventCreate");
  check(cublasCreate(&h.blas), "cublasCreate");
  check(cublasSetMathMode(h.blas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION), "cublasSetMathMode");
  check(cusolverDnCreate(&h.solver), "cusolverDnCreate");
  h.idle_stream = h.urgent_stream;
}

void Gpu::set_workspace(std::byte* workspace, Index bytes) {
  free_ = workspace;
  free_bytes_ = bytes;
  handles_->blas_workspace_bytes = bytes / 5;
  handles_->blas_workspace = take(bytes / 5);
  handles_->bind(stream_);
}

Gpu::~Gpu() = default;

Gpu::LargeBlasWorkspace::LargeBlasWorkspace(Gpu& gpu) : gpu_(gpu) {
  check(cublasSetWorkspace(gpu.blas(), gpu.free_, gpu.free_bytes_), "cublasSetWorkspace");
}
Gpu::LargeBlasWorkspace::~LargeBlasWorkspace() { gpu_.handles_->bind(gpu_.stream_); }

cublasContext* Gpu::blas() const { return handles_->blas; }
cusolverDnContext* Gpu::solver() const { return handles_->solver; }

void* Gpu::take(Index bytes) {
  bytes = round_up(bytes, 256);
  if (bytes > free_bytes_) throw ResourceError("the GPU budget leaves too little workspace for this tile size");
  free_bytes_ -= bytes;
  return std::exchange(free_, free_ + bytes);
}

// These calls fail only in a lost context, which the next kernel reports.
void Gpu::switch_stream() noexcept {
  cudaEventRecord(handles_->handover, stream_);
  std::swap(stream_, handles_->idle_stream);
  cudaStreamWaitEvent(stream_, handles_->handover, 0);
  handles_->bind(stream_);
}

}  // namespace starla::core
