// The part of GpuSet that finds and prepares OpenCL devices.
#include <starpu.h>
#include <unistd.h>

#include <algorithm>

#include "codelets/base/errors.hpp"
#include "tasks/gpu_set.hpp"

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

std::vector<GpuProperties> GpuSet::find_opencl(const Settings& settings) {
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

void GpuSet::offer_opencl_devices() const {
#ifdef STARLA_OPENCL
  starpu_opencl_use_devices(opencl_devices_.ids.data(), static_cast<int>(opencl_devices_.ids.size()));
#endif
}

void GpuSet::prepare_opencl([[maybe_unused]] int bits) {
#ifdef STARLA_OPENCL
  const std::scoped_lock lock(mutex_);
  if (opencl_bits_.contains(bits)) return;
  for (Device& device : devices_) {
    const Opencl::Rates rates = bits == 64 ? device.opencl().measure<double>() : device.opencl().measure<float>();
    GpuProperties& properties = machine_.gpus[device.place()];
    (bits == 64 ? properties.flops64 : properties.flops32) = rates.flops;
    if (opencl_bits_.empty()) properties.bandwidth = rates.bandwidth;
  }
  opencl_bits_.insert(bits);
#endif
}

}  // namespace starla::core
