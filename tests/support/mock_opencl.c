// Preloaded, it disguises an OpenCL device. MOCK_OPENCL holds any of these words:
//   gpu     it says that it is a GPU, on a machine that has a device file for one
//   single  it has no FP64
//   full    it has room for one FP64 tile of order 96
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static int pretends(const char* word) {
  const char* const words = getenv("MOCK_OPENCL");
  return words != NULL && strstr(words, word) != NULL;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int access(const char* path, int mode) { return strcmp(path, "/dev/dri") == 0 ? 0 : REAL(access)(path, mode); }

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info which, size_t size, void* value, size_t* needed) {
  const cl_int status = REAL(clGetDeviceInfo)(device, which, size, value, needed);
  // CLBlast would tune for a GPU, and compile all over again.
  Dl_info caller;
  if (value == NULL || !dladdr(__builtin_return_address(0), &caller) || strstr(caller.dli_fname, "clblast"))
    return status;
  if (which == CL_DEVICE_TYPE && pretends("gpu")) *(cl_device_type*)value = CL_DEVICE_TYPE_GPU;
  if (which == CL_DEVICE_DOUBLE_FP_CONFIG && pretends("single")) *(cl_device_fp_config*)value = 0;
  return status;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* memory, cl_int* status) {
  static atomic_int made;
  if (pretends("full") && size == sizeof(double) * 96 * 96 && ++made > 1) return NULL;
  return REAL(clCreateBuffer)(context, flags, size, memory, status);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
