#include "codelets/base/launch.cuh"
#include "codelets/spectral/secular.hpp"

namespace starla::core {

void Secular::cuda(Gpu& gpu, In<double> table, Out<double> part) const {
  for_each_entry(gpu, {part.rows, 1}, *this, table, part);
}

}  // namespace starla::core
