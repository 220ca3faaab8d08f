// What the runtime needs of the GPU driver. A build without CUDA sees no GPU.
#pragma once

#include <vector>

#include "codelets/support/device.hpp"

namespace starla::core::gpu_driver {

/// One entry for each usable GPU; none without a driver.
std::vector<GpuProperties> devices();
Index free_memory(int device);
/// Waits for all that this process has queued on the device.
void synchronise(int device);
/// Null when the device is full.
void* allocate(int device, Index bytes);
void release(int device, void* memory);
/// Page-locks host memory. Transfers work without, but slowly.
bool pin(void* memory, Index bytes);
void unpin(void* memory);

}  // namespace starla::core::gpu_driver
