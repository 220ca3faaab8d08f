// Predicts a job's time on a node of GPUs, with StarPU's scheduler under SimGrid. It needs no GPU.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "starla/matrix.hpp"

namespace starla {

/// `inverse` is that of a positive definite matrix.
enum class SimulatedJob { cholesky, inverse, lu, svd, eigh };

struct SimulateOptions {
  std::string machine = {};                     ///< a JSON file; by default 8 H100s
  std::optional<int> gpus = {};                 ///< of that machine's; by default those that a real run would take
  std::optional<std::int64_t> gpu_memory = {};  ///< instead of that machine's, in bytes
  std::optional<std::int64_t> tile = {};
  std::string trace = {};                   ///< a folder
  bool vectors = false;                     ///< for `svd` and `eigh`
  std::optional<Precision> precision = {};  ///< instead of the input's
  int ranks = 1;                            ///< which share out the GPUs evenly
};

struct Prediction {
  double seconds = 0;  ///< of the graph, as a resident run would report them
  std::string machine, scheduler;
  std::int64_t rows = 0, cols = 0, gpus = 0, tile = 0, tasks = 0;
  std::vector<std::string> warnings;
  std::string method = {};  ///< as in a Report
  Precision precision = Precision::f64;
};

/// For a well-conditioned matrix with the shape of `input`, a file or a generator, whose entries are not read. No
/// Runtime may exist meanwhile. It runs the program starla-replay, from beside this one or from STARLA_REPLAY.
Prediction simulate(SimulatedJob job, const std::string& input, const SimulateOptions& options = {});

}  // namespace starla
