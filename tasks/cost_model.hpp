// Predicts how long a task takes. Unlike StarPU's history models it is right from the first run.
#pragma once

#include "codelets/base/cost.hpp"

namespace starla::core {

struct Load {
  Cost cost;
  Index touched_bytes = 0;  ///< of the blocks that the body sees
  Index held_bytes = 0;     ///< of their whole tiles
};

double cpu_seconds(const Load& load);
double gpu_seconds(const Load& load);

}  // namespace starla::core
