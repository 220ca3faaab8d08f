// StarPU's measurements of the bus. It aborts on a folder that it cannot write, and on some damaged files.
#pragma once

#include "tasks/system/environment.hpp"

namespace starla::core {

/// Chooses a folder that will do, and has StarPU measure again unless the files there are sound.
void prepare_calibration(Environment& environment);

}  // namespace starla::core
