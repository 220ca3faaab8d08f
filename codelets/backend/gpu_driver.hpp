// What the runtime needs of the GPU driver. A build without CUDA sees no GPU.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "codelets/base/device.hpp"

namespace starla::core::gpu_driver {

/// Makes the thread's current device current again when it ends. Going back to device 0 creates a context there, so
/// that is optional.
class KeptDevice {
 public:
  explicit KeptDevice(bool keeps_default);
  KeptDevice(const KeptDevice&) = delete;
  KeptDevice& operator=(const KeptDevice&) = delete;
  ~KeptDevice();

 private:
  int device_ = -1;
};

/// These two concern the calling thread. Making a GPU current gives it a context.
int current_device();
void make_current(int device);

/// One entry for each visible GPU; none without a driver. It throws if there is a driver that does not work.
std::vector<GpuProperties> devices();
/// The domain, the bus and the device.
std::array<int, 3> pci_address(int device);
bool has_nvlink(int device, int peer);
/// Takes a context on the GPU, and tells why not if the GPU is full or belongs to another process.
std::optional<std::string> refusal(const GpuProperties& gpu, Index streams);
/// Whether cuBLAS and cuSOLVER are there. A self-contained wheel looks for them at this call.
bool has_libraries();
Index free_memory(int device);
/// Has the `followers` wait for what is queued on `stream` now. The host does not wait.
void order_after(int device, CUstream_st* stream, std::span<CUstream_st* const> followers);
void fill_with_zeros(CUstream_st* stream, void* memory, Index bytes);
/// Waits for `stream`, and copies a few columns of bytes to the host.
void fetch(int device, CUstream_st* stream, In<std::byte> from, View<std::byte> to);
/// Whether memory can be reached as that of this device, or with none as that of the host.
bool lies_on(const void* memory, std::optional<int> device);
/// Keeps this thread's calls from spoiling a CUDA graph that another thread is capturing.
void ignore_captures();
/// Null when the device is full.
void* allocate(int device, Index bytes);
void release(int device, void* memory);
/// Page-locks host memory, which kernels can then reach. Transfers work without, but slowly.
bool pin(void* memory, Index bytes);
void unpin(void* memory);

}  // namespace starla::core::gpu_driver
