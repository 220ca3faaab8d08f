// What every algorithm takes and tells.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace starla {

enum class Math {
  strict,     ///< IEEE arithmetic in the data's precision
  fast,       ///< large FP32 products on tensor cores, from 16-bit parts
  automatic,  ///< whichever is predicted to be fastest among those that are as accurate as `strict`
  mixed,      ///< a dense FP64 solve factors in FP32 and refines, unless that proves less accurate than `strict`
  emulated,   ///< large FP64 products on tensor cores, by cuBLAS's emulation
};

struct Options {
  Math math = Math::automatic;
  bool check = false;      ///< compute Report::check
  bool resident = false;   ///< start and end on the GPU, as a job on arrays from there does by itself
  std::uint64_t seed = 0;  ///< of random starts and probes
  /// Read borrowed inputs before the graph starts, and use no kept factor, so that `seconds` is its own time.
  bool isolated = false;
};

/// A residual over its rounding-error bound.
struct Check {
  double ratio = 0;

  bool passed() const { return ratio < 30; }
};

/// How a result was computed. The figures cover the algorithm's graph on all ranks, without validation and checking.
/// Where a borrowed array is still arriving, `seconds` runs from the graph's first task to its last.
struct Report {
  std::string method;
  double seconds = 0;
  std::int64_t cpu_tasks = 0;
  std::int64_t cuda_tasks = 0;
  std::int64_t bytes_to_gpu = 0;
  std::int64_t bytes_from_gpu = 0;
  std::int64_t gpu_peak_bytes = 0;  ///< of the fullest GPU, workspaces included
  std::optional<Check> check;
  std::vector<std::string> warnings;
  std::optional<std::int64_t> tile = {};      ///< of the first matrix, or the rows in a block of an operator
  std::array<std::int64_t, 2> grid = {1, 1};  ///< of the ranks over which the first input lay
  std::optional<double> error_estimate = {};  ///< of a matrix function by a Krylov method, over the norm of the result
  std::int64_t opencl_tasks = 0;
  /// Under MPI, for each rank: the bytes of tiles that it has sent and received, and the most that it has held.
  std::vector<std::int64_t> bytes_sent = {}, bytes_received = {}, host_peak_bytes = {};
  std::int64_t gpus = 0;     ///< that shared the work, over all ranks
  Math math = Math::strict;  ///< what ran, so never `automatic`

  /// Counts another graph's time, tasks, traffic and peaks as part of this one's.
  void add_costs(const Report& part) {
    seconds += part.seconds;
    cpu_tasks += part.cpu_tasks;
    cuda_tasks += part.cuda_tasks;
    opencl_tasks += part.opencl_tasks;
    bytes_to_gpu += part.bytes_to_gpu;
    bytes_from_gpu += part.bytes_from_gpu;
    gpus = std::max(gpus, part.gpus);
    if (part.math != Math::strict && math != Math::mixed) math = part.math;
    gpu_peak_bytes = std::max(gpu_peak_bytes, part.gpu_peak_bytes);
    for (auto* list : {&bytes_sent, &bytes_received, &host_peak_bytes})
      list->resize(std::max(list->size(), part.bytes_sent.size()));
    for (std::size_t rank = 0; rank < part.bytes_sent.size(); ++rank) {
      bytes_sent[rank] += part.bytes_sent[rank];
      bytes_received[rank] += part.bytes_received[rank];
      host_peak_bytes[rank] = std::max(host_peak_bytes[rank], part.host_peak_bytes[rank]);
    }
  }
};

}  // namespace starla
