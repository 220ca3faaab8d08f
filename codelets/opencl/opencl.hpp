// OpenCL devices, their memory and their queues. A build without OpenCL sees no device, and defines nothing else.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "codelets/base/device.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): they are OpenCL's
struct _cl_command_queue;
struct _cl_device_id;
struct _cl_mem;
// NOLINTEND(bugprone-reserved-identifier)

namespace starla::core {

#ifdef STARLA_OPENCL
constexpr bool built_with_opencl = true;
#else
constexpr bool built_with_opencl = false;
#endif

struct OpenclDevices {
  std::vector<_cl_device_id*> ids;
  GpuProperties properties;  ///< of each; its rates are still to be measured
  bool has_fp64 = false;
  std::string absence;  ///< why there is none, in the driver's words
};

/// All devices of the strongest model. One that is a CPU counts only if it is allowed, and there is no other.
OpenclDevices find_opencl_devices(bool allows_cpus);

/// OpenCL has no pointers, so each buffer gets a range of made-up addresses, in which views can take their blocks.
struct OpenclAddress {
  /// With a null buffer for the host's memory.
  explicit OpenclAddress(const void* address);

  _cl_mem* buffer = nullptr;
  std::size_t offset = 0;  ///< in bytes
};

/// One worker's queue, kernels and workspace. Kernels are only queued.
class Opencl {
 public:
  explicit Opencl(_cl_command_queue* queue);
  Opencl(const Opencl&) = delete;
  Opencl& operator=(const Opencl&) = delete;
  ~Opencl();

  // Any thread may call these five.
  /// Page-locks host memory, and gives what undoes that, or nothing.
  std::function<void()> pin(void* memory, Index bytes) const;
  /// Null when the device is full.
  void* allocate(Index bytes);
  void release(void* memory);
  /// OpenCL does not tell what other programs have taken.
  Index free_memory() const { return free_bytes_; }
  struct Rates {
    double flops, bandwidth;
  };
  /// Compiles the kernels for T, and times them on a queue of their own.
  template <class T> Rates measure();

  /// Only while no kernel is queued.
  void set_workspace(std::byte* workspace, Index bytes) { workspace_ = {workspace, bytes, 1, bytes}; }
  View<std::byte> workspace() const { return workspace_; }
  /// Lends out the end of the workspace, whose start CLBlast takes, until the end of the scope.
  class Workspace {
   public:
    explicit Workspace(Opencl& device) : device_(device), bytes_(device.workspace_.rows) {}
    Workspace(const Workspace&) = delete;
    Workspace& operator=(const Workspace&) = delete;
    ~Workspace() { device_.workspace_.rows = bytes_; }
    template <class T> View<T> take(Index rows, Index cols) {
      return {static_cast<T*>(device_.take(rows * cols * Index{sizeof(T)})), rows, cols, std::max<Index>(rows, 1)};
    }

   private:
    Opencl& device_;
    Index bytes_;
  };
  _cl_command_queue* queue() const;
  void fill_with_zeros(void* memory, Index bytes) const;
  /// These two wait for the queue.
  void read(const void* memory, void* to_host, Index bytes) const;
  void write(const void* from_host, void* memory, Index bytes) const;

  /// Queues a kernel of kernels.cl, with a work-item for each entry of `shape`. Its other arguments follow in order.
  template <class T>
  void launch(const char* kernel, Shape shape, std::initializer_list<Strided<const T>> matrices,
              std::initializer_list<int> integers, std::initializer_list<double> scalars = {});

 private:
  struct Handles;

  void* take(Index bytes);

  std::unique_ptr<Handles> handles_;
  std::atomic<Index> free_bytes_;
  View<std::byte> workspace_;
};

}  // namespace starla::core
