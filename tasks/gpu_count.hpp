// How many of a node's GPUs a job takes, if the user has named none.
#pragma once

#include "tasks/needs.hpp"
#include "tasks/system/machine.hpp"

namespace starla::core {

/// The number of GPUs with these rates that is predicted to be fastest, if there were any number of them.
Index fastest_gpu_count(const Needs& needs, const GpuRates& rates);

/// That number, or as many more as hold the operands, up to all of the capacity's.
Index gpus_to_take(const Needs& needs, const Capacity& capacity);

}  // namespace starla::core
