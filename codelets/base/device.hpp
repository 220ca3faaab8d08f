// The kinds of worker. Kernels are overloaded on them, so that one recursion serves all.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>

#include "codelets/base/view.hpp"

struct CUstream_st;
struct cublasContext;
struct cusolverDnContext;

namespace starla::core {

struct Cpu {};
/// Its kernels take float and double alone.
class Opencl;

struct GpuProperties {
  std::string name;
  int device = 0;  ///< CUDA's number for it, or −1 under OpenCL
  std::array<char, 16> uuid = {};
  Index memory = 0;
  int multiprocessors = 0;
  int shared_bytes = 0;  ///< the most for one block
  bool has_fast_fp64_mma = false, has_wgmma = false;
  double split_speedup = 0;  ///< of split FP32 products over SGEMM, or 0 if the card cannot form them
  double flops64 = 0, flops32 = 0, flops16 = 0, bandwidth = 0;
  double bus_bandwidth = 0;  ///< of the PCIe that its generation has, in bytes a second
};

/// One worker's stream, library handles and workspace. Its methods only queue work.
class Gpu {
 public:
  /// Made on the worker's thread, with its device current.
  Gpu(CUstream_st* stream, GpuProperties properties);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  /// Before the first kernel, and only while none is queued.
  void set_workspace(std::byte* workspace, Index bytes);

  CUstream_st* stream() const { return stream_; }
  cublasContext* blas() const;
  cusolverDnContext* solver() const;
  const GpuProperties& properties() const { return properties_; }
  Index free_workspace() const { return free_bytes_; }
  /// How many runs of `length` entries the free workspace holds.
  template <class T> Index fitting(Index length) const { return (free_bytes_ - 256) / (length * Index{sizeof(T)}); }

  /// Each task begins with the arithmetic of its job. Its kernels note what they take instead of strict arithmetic.
  void allow(Math math) { math_ = math, taken_math_ = Math::strict; }
  Math math() const { return math_; }
  void note_math(Math taken) { taken_math_ = taken; }
  Math taken_math() const { return taken_math_; }

  /// Lends out workspace, and takes it back at the end of the scope.
  class Workspace {
   public:
    explicit Workspace(Gpu& gpu) : gpu_(gpu), start_(gpu.free_), bytes_(gpu.free_bytes_) {}
    Workspace(const Workspace&) = delete;
    Workspace& operator=(const Workspace&) = delete;
    ~Workspace() {
      gpu_.free_ = start_;
      gpu_.free_bytes_ = bytes_;
    }
    template <class T> View<T> take(Index rows, Index cols = 1) {
      return {static_cast<T*>(gpu_.take(rows * cols * static_cast<Index>(sizeof(T)))), rows, cols, rows};
    }

   private:
    Gpu& gpu_;
    std::byte* start_;
    Index bytes_;
  };

  /// Moves the scope's work to a stream of high priority, where a chain of small kernels does not
  /// queue behind other streams' large ones.
  class Urgent {
   public:
    explicit Urgent(Gpu& gpu) : gpu_(gpu) { gpu.switch_stream(); }
    Urgent(const Urgent&) = delete;
    Urgent& operator=(const Urgent&) = delete;
    ~Urgent() { gpu_.switch_stream(); }

   private:
    Gpu& gpu_;
  };

  /// Within its scope, cuBLAS has all the free workspace in the place of its own.
  class LargeBlasWorkspace {
   public:
    explicit LargeBlasWorkspace(Gpu& gpu);
    LargeBlasWorkspace(const LargeBlasWorkspace&) = delete;
    LargeBlasWorkspace& operator=(const LargeBlasWorkspace&) = delete;
    ~LargeBlasWorkspace();

   private:
    Gpu& gpu_;
  };

  /// Made on first use.
  struct FftPlans;
  std::shared_ptr<FftPlans> fft_plans;

 private:
  struct Handles;

  void* take(Index bytes);
  void switch_stream() noexcept;

  std::unique_ptr<Handles> handles_;
  GpuProperties properties_;
  CUstream_st* stream_;
  std::byte* free_ = nullptr;
  Index free_bytes_ = 0;
  Math math_ = Math::strict, taken_math_ = Math::strict;
};

}  // namespace starla::core
