// StarPU's model of the bus. Where its files do not describe the machine, StarPU measures every visible GPU and then
// resets it, which destroys the caller's arrays. So Starla writes those files itself.
#pragma once

#include "tasks/system/environment.hpp"
#include "tasks/system/wiring.hpp"

namespace starla::core {

/// Finds a folder that takes the files, and points StarPU to them. `gpus` are all that are visible.
void prepare_calibration(const Topology& topology, const std::vector<GpuProperties>& gpus,
                         const std::vector<GpuWiring>& wiring, Index opencl_devices, Environment& environment);

}  // namespace starla::core
