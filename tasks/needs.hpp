#pragma once

#include <vector>

#include "tasks/job_queue.hpp"

namespace starla::core {

/// The dense routines for which the gain from more GPUs can be predicted.
enum class Workload { other, cholesky, lu, spectrum, spectrum_with_vectors };

/// What a job knows of its operands before it starts.
struct Needs {
  std::vector<int> devices = {};  ///< CUDA's numbers of the GPUs that hold any of them
  double bytes = 0;               ///< as they are stored
  double dense_bytes = 0;         ///< with all entries of each operator, as a direct method would form them
  std::vector<SharedState> objects = {};
  Workload workload = Workload::other;
  double product_flops = 0;  ///< of the Gram matrix of the first operand, as a measure of the work
  bool has_64_bits = true;
};

}  // namespace starla::core
