#include "codelets/opencl/opencl.hpp"

#ifdef STARLA_OPENCL
#include <algorithm>
#include <functional>
#include <tuple>

#include "codelets/opencl/status.hpp"
#endif

namespace starla::core {

#ifdef STARLA_OPENCL

namespace {

template <class T> T property_of(cl_device_id device, cl_device_info which) {
  return opencl_property<T>(clGetDeviceInfo, device, which);
}

std::string name_of(cl_device_id device) {
  const auto text = opencl_list<char, std::size_t>(std::bind_front(clGetDeviceInfo, device, CL_DEVICE_NAME));
  return text.empty() ? "" : text.data();
}

bool is_cpu(cl_device_id device) {
  return (property_of<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
}

/// A card comes before the graphics of a processor.
auto strength_of(cl_device_id device) {
  return std::tuple(!is_cpu(device), property_of<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_FALSE,
                    property_of<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS));
}

}  // namespace

OpenclDevices find_opencl_devices(bool allows_cpus) {
  cl_int status = CL_SUCCESS;
  const auto platforms = opencl_list<cl_platform_id, cl_uint>(clGetPlatformIDs, &status);
  if (platforms.empty()) return {.absence = opencl_message("clGetPlatformIDs", status)};
  std::vector<cl_device_id> all;
  for (cl_platform_id platform : platforms) {
    const auto list = std::bind_front(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL);
    std::ranges::copy_if(opencl_list<cl_device_id, cl_uint>(list, &status), std::back_inserter(all),
                         [&](cl_device_id device) { return allows_cpus || !is_cpu(device); });
  }
  if (all.empty()) return {.absence = opencl_message("clGetDeviceIDs", status)};

  cl_device_id best = *std::ranges::max_element(all, {}, strength_of);
  // Two drivers may offer one card.
  const auto model_of = [](cl_device_id device) {
    return std::pair(name_of(device), property_of<cl_platform_id>(device, CL_DEVICE_PLATFORM));
  };
  std::erase_if(all, [&](cl_device_id device) { return model_of(device) != model_of(best); });
  constexpr double until_measured = 1e12;
  return {.ids = all,
          .properties = {.name = name_of(best),
                         .device = -1,
                         .memory = static_cast<Index>(property_of<cl_ulong>(best, CL_DEVICE_GLOBAL_MEM_SIZE)),
                         .flops64 = until_measured,
                         .flops32 = until_measured,
                         .flops16 = until_measured,
                         .bandwidth = until_measured,
                         .bus_bandwidth = 10e9},
          .has_fp64 = property_of<cl_device_fp_config>(best, CL_DEVICE_DOUBLE_FP_CONFIG) != 0};
}

#else

OpenclDevices find_opencl_devices(bool /*allows_cpus*/) {
  return {.absence = "this build has no OpenCL; install CLBlast (libclblast-dev), and build from source"};
}

#endif

}  // namespace starla::core
