#pragma once

#include <CL/cl_ext.h>
#include <fmt/format.h>

#include <map>

#include "codelets/base/errors.hpp"

namespace starla::core {

/// OpenCL has no function for this. CLBlast passes these on, and has numbers of its own.
inline std::string opencl_message(const char* call, cl_int status) {
#define NAMED(status) \
  { status, #status }
  static const std::map<cl_int, const char*> names = {
      NAMED(CL_PLATFORM_NOT_FOUND_KHR), NAMED(CL_DEVICE_NOT_FOUND),      NAMED(CL_DEVICE_NOT_AVAILABLE),
      NAMED(CL_COMPILER_NOT_AVAILABLE), NAMED(CL_BUILD_PROGRAM_FAILURE), NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
      NAMED(CL_OUT_OF_RESOURCES),       NAMED(CL_OUT_OF_HOST_MEMORY),    NAMED(CL_INVALID_WORK_GROUP_SIZE)};
#undef NAMED
  return fmt::format("{} returned {}", call, names.contains(status) ? names.at(status) : std::to_string(status));
}

inline void check_opencl(cl_int status, const char* call) {
  if (status != CL_SUCCESS) throw ResourceError("OpenCL failed: " + opencl_message(call, status));
}

/// Calls a getter of OpenCL's, with all but its last three arguments bound, for a list of any length.
template <class T, class Size, class Get> std::vector<T> opencl_list(Get get, cl_int* status = nullptr) {
  Size size = 0;
  cl_int found = get(0, nullptr, &size);
  std::vector<T> list(found == CL_SUCCESS ? size : 0);
  if (!list.empty()) found = get(size, list.data(), nullptr);
  if (status != nullptr) *status = found;
  return found == CL_SUCCESS ? list : std::vector<T>();
}

template <class T, class Get, class Object> T opencl_property(Get get, Object object, cl_uint which) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers
  get(object, which, sizeof(T), static_cast<void*>(&value), nullptr);
  return value;
}

}  // namespace starla::core
