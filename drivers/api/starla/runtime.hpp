#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace starla {

namespace core {
class Runtime;
}
namespace detail {
struct Internals;
}

/// The kind of GPU worker.
enum class Backend {
  automatic,  ///< CUDA where there is an NVIDIA GPU, and otherwise an OpenCL GPU if there is one
  cuda,
  opencl,  ///< takes a device that is a CPU where there is no other
};

/// What is left unset comes from its STARPU_* variable, and otherwise takes the whole machine.
struct RuntimeOptions {
  std::optional<int> cpus = {};
  std::optional<int> gpus = {};
  std::optional<std::int64_t> gpu_memory = {};   ///< bytes of each GPU, for data and workspaces
  std::optional<std::int64_t> host_memory = {};  ///< bytes of each rank
  std::string scratch = {};                      ///< a folder for what exceeds host_memory
  std::string trace = {};                        ///< a folder for the trace, written when the runtime ends
  /// Is told why the trace could not be written, and must not throw. By default that goes to standard error.
  std::function<void(const std::string&)> on_trace_failure = {};
  /// The ranks that work together, as `MPI_Comm_c2f(comm)`. All of them start a runtime, and MPI must have
  /// MPI_THREAD_MULTIPLE. By default, they are all that the launcher has started.
  std::optional<int> communicator = {};
  bool alone = false;                           ///< even under a launcher; MPI is then never called
  std::optional<std::array<int, 2>> grid = {};  ///< the rows and columns of ranks over which tiles are dealt out
  Backend backend = Backend::automatic;
  /// With this, a runtime that is `alone` starts each GPU only when a call first needs it. A call on the host's data
  /// goes to the GPU with this number, unless it is large. No GPUs may be named by `gpus` or by StarPU's variables.
  std::optional<int> home_gpu = {};
};

/// What a runtime has found, on this rank.
struct MachineInfo {
  struct Gpu {
    std::string name;
    int device = 0;  ///< CUDA's number for it, or −1 under OpenCL
    std::int64_t bytes = 0;
    std::int64_t budget = 0;                    ///< the bytes that may be used
    std::optional<int> numa_node = {};          ///< its own, if the machine has several
    std::optional<double> peer_bandwidth = {};  ///< the least to another GPU in use, in bytes a second; it is nominal
  };

  std::string starpu_version, scheduler, processor, blas_kernel;
  std::int64_t packages = 0, numa_nodes = 0, cores = 0;
  std::int64_t cpu_workers = 0, gpu_workers = 0, streams = 0;  ///< each CUDA stream or OpenCL device is a worker
  std::vector<Gpu> gpus;
  std::int64_t host_budget = 0, gpu_budget = 0;  ///< in bytes; the second is the least of the GPUs that share the work
  std::vector<std::string> warnings;
  std::optional<Backend> backend = {};  ///< of the GPUs, if any are in use
};

/// What the library was built with.
struct BuildInfo {
  std::string version;
  bool cuda = false, mpi = false, tracing = false, opencl = false;
};

/// Starts the workers. They sleep between calls, and end with the last Runtime or Matrix that uses
/// them. A process has one set at a time, which the calls of all threads share. Under MPI, every rank makes the same
/// calls in the same order.
class Runtime {
 public:
  explicit Runtime(const RuntimeOptions& options = {});

  int rank() const;
  int ranks() const;
  MachineInfo machine() const;

  /// Every function fails on all ranks if it fails on one. These two give the same to the caller's own code between
  /// them. The first throws unless all ranks give the same `name`. The second must follow even so, with the exception
  /// that this rank has caught, if any. On the ranks that have none, it throws that of another rank.
  void begin_together(const std::string& name) const;
  void end_together(const std::exception_ptr& failure) const;

  // Any thread may call these three, while others are in functions.
  /// The finished share of the oldest running graph, if that is known.
  std::optional<double> progress() const;
  /// While this is set, every function that `thread` calls fails soon. Without a thread it holds for all.
  void set_interrupted(bool interrupted, std::optional<std::thread::id> thread = {}) const;
  /// Whether the GPU with this number is one that starts on demand, and has not started. CUDA would make a context
  /// there to restore it as a thread's current GPU, so a call from such a thread may leave another one current.
  bool has_yet_to_start(int gpu) const;

  // These need no runtime.
  /// CUDA's current GPU on this thread, or 0.
  static int current_gpu();
  /// In an operator's product, the thread whose call has asked for it.
  static std::thread::id calling_thread();
  static BuildInfo build();
  /// The rank that an MPI launcher has given this process, or 0.
  static int launcher_rank();

 private:
  friend detail::Internals;
  std::shared_ptr<core::Runtime> core_;
};

}  // namespace starla
