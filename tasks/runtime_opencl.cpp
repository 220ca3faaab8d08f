// The runtime's OpenCL devices.
#include <starpu.h>
#include <unistd.h>

#include <algorithm>

#include "codelets/base/errors.hpp"
#include "tasks/runtime.hpp"

/// Added by cmake/build_starpu.sh.
extern "C" void starpu_opencl_use_devices(_cl_device_id* const* list, int count);

namespace starla::core {
namespace {

/// Asking OpenCL loads every driver, which takes longer than a small job. Without one of these, none has a GPU.
bool may_have_gpu() {
  constexpr std::array files = {"/dev/dri", "/dev/kfd", "/dev/nvidiactl", "/dev/dxg", "/dev/mali0"};
  return std::ranges::any_of(files, [](const char* file) { return access(file, F_OK) == 0; });
}

}  // namespace

std::vector<GpuProperties> Runtime::find_opencl_gpus(const Settings& settings) {
  const bool is_demanded = settings.backend == Backend::opencl;
  if (!is_demanded && (!may_have_gpu() || (!settings.gpus && Environment::number("STARPU_NOPENCL") == 0))) return {};
  opencl_devices_ = find_opencl_devices(is_demanded);
  std::vector<_cl_device_id*>& ids = opencl_devices_.ids;
  if (ids.empty() && is_demanded) throw ResourceError("there is no OpenCL device: " + opencl_devices_.absence);
  if (ids.empty()) return {};
  ids.resize(std::min<std::size_t>(ids.size(), STARPU_MAXOPENCLDEVS));
  // OpenCL 1.2 tells no two cards apart, so ranks on one host are taken to see the same.
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  const std::size_t digest = std::hash<std::string_view>{}(host.data());
  std::memcpy(opencl_devices_.properties.uuid.data(), &digest, sizeof digest);
  machine_.backend = Backend::opencl;
  return {ids.size(), opencl_devices_.properties};
}

void Runtime::offer_opencl_devices() const {
#ifdef STARLA_OPENCL
  starpu_opencl_use_devices(opencl_devices_.ids.data(), static_cast<int>(opencl_devices_.ids.size()));
#endif
}

void Runtime::start_opencl([[maybe_unused]] unsigned node) {
#ifdef STARLA_OPENCL
  cl_command_queue queue = nullptr;
  starpu_opencl_get_queue(starpu_memory_node_get_devid(node), &queue);
  const auto device = opencl_of_node_[node] = std::make_shared<Opencl>(queue);
  gpu_memory_.try_emplace(node, GpuMemory::Driver{[device] { return device->free_memory(); },
                                                  [device](Index bytes) { return device->allocate(bytes); },
                                                  [device](void* memory) { device->release(memory); }});
  host_memory_->pin = [&first = *opencl_of_node_.begin()->second](void* memory, Index bytes) {
    return first.pin(memory, bytes);
  };
#endif
  machine_.gpus.push_back(opencl_devices_.properties);
}

bool Runtime::prepare_opencl(int bits, double flops) {
  if (bits == 0 || gpu_nodes_.empty()) return false;
  if (bits == 64 && !opencl_devices_.has_fp64) {
    if (flops > 0) counters_.has_missed_fp64 = true;
    return false;
  }
#ifdef STARLA_OPENCL
  if (opencl_bits_.contains(bits)) return true;
  guard([&] {
    for (std::size_t gpu = 0; gpu < gpu_nodes_.size(); ++gpu) {
      Opencl& device = *opencl_of_node_[gpu_nodes_[gpu]];
      const Opencl::Rates rates = bits == 64 ? device.measure<double>() : device.measure<float>();
      GpuProperties& properties = machine_.gpus[gpu];
      (bits == 64 ? properties.flops64 : properties.flops32) = rates.flops;
      if (opencl_bits_.empty()) properties.bandwidth = rates.bandwidth;
    }
    opencl_bits_.insert(bits);
  });
#endif
  return true;
}

Opencl& Runtime::opencl_of_this_worker() { return *opencl_of_node_.at(starpu_worker_get_local_memory_node()); }

}  // namespace starla::core
