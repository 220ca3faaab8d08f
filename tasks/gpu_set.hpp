// The runtime's GPUs, and the choice among them for a job.
#pragma once

#include <set>
#include <span>

#include "tasks/device.hpp"
#include "tasks/needs.hpp"

namespace starla::core {

class GpuSet {
 public:
  /// The GPUs of a job, and why others are left out.
  struct Choice {
    std::vector<Device*> devices;
    std::vector<std::string> warnings;
  };

  explicit GpuSet(Machine& machine) : machine_(machine) {}

  /// These two come before StarPU starts. The first finds the visible GPUs and chooses the backend.
  std::vector<GpuProperties> find(const Settings& settings);
  void offer_opencl_devices() const;
  /// This comes between them, and before any STARPU_* variable gets a default.
  const std::vector<GpuWiring>& find_wiring(const std::vector<GpuProperties>& visible);
  Index opencl_devices() const { return std::ssize(opencl_devices_.ids); }
  /// Comes after StarPU has started, and opens the GPUs unless they start on demand.
  void start(const Settings& settings, const GpuChoice& choice, const std::vector<GpuProperties>& visible,
             const Ranks& ranks, Index sharers);
  /// These two come before and after StarPU stops.
  void stop_workers();
  void close();

  bool empty() const { return devices_.empty(); }
  Index size() const { return std::ssize(devices_); }
  bool uses_cuda() const { return !empty() && machine_.backend == Backend::cuda; }
  Device& operator[](Index place) { return devices_[place]; }
  Device& on_node(unsigned node);
  /// The GPU that CUDA calls `device`. `what` lies there, for the message if Starla does not use that GPU.
  Device& with(int device, const char* what);
  std::vector<Device*> open_devices();
  /// Whether that GPU could have workers, and has none yet.
  bool is_unopened(int device) const;
  /// Throws if the GPU is full, or belongs to another process.
  void open(Device& device);

  /// A job stays on the GPUs that hold its operands, unless the user has named more or it does not fit there.
  /// A job on the host's data takes those of gpu_count.hpp.
  Choice choose(const Needs& needs);
  /// Those that a large job would take now. This opens none.
  Choice choose_at_start();
  /// Sets the GPUs' part of a capacity.
  static void describe(std::span<Device* const> devices, Capacity& capacity);

  /// The workers of the GPUs that start on demand sleep while this is closed.
  Gate& gate() { return gate_; }
  bool has_opencl_fp64() const { return opencl_devices_.has_fp64; }
  /// The first time, the devices compile and time their kernels for entries of so many bits.
  void prepare_opencl(int bits);

 private:
  std::vector<GpuProperties> find_opencl(const Settings& settings);
  bool try_to_open(Device& device, Choice& choice);
  Choice choose_home();
  Choice choose_all(const std::vector<Device*>& holders);

  Machine& machine_;
  std::deque<Device> devices_;
  std::vector<GpuWiring> wiring_;  ///< of all visible GPUs
  Gate gate_;
  std::optional<int> home_;  ///< the place of the GPU for the host's data, where GPUs start on demand
  bool may_narrow_ = false, has_siblings_ = false, has_fixed_budgets_ = false;
  OpenclDevices opencl_devices_;

  std::mutex mutex_;
  std::map<int, std::string> refusals_;
  std::set<int> opencl_bits_;  ///< that are prepared
};

}  // namespace starla::core
