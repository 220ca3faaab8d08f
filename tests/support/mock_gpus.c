// Preloaded, this stands in for the CUDA runtime with MOCK_GPUS devices in host memory, whose workers run the codelets'
// CPU bodies. Placement, transfers, budgets and eviction are StarPU's own, so they can be tested without a GPU.
#define _GNU_SOURCE
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <starpu.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const size_t device_bytes = (size_t)8 << 30;
static _Thread_local int current_device;
static atomic_long allocated_bytes, taken_bytes, hidden_bytes, device_waits, resets;

/// For tests, through ctypes. The devices share these counts.
long mock_allocated_bytes(void) { return allocated_bytes; }
long mock_device_waits(void) { return device_waits; }
long mock_resets(void) { return resets; }
/// As another program would. It takes the `hidden` bytes just after each look at the free memory.
void mock_take_memory(long bytes, long hidden) {
  taken_bytes = bytes;
  hidden_bytes = hidden;
}

int access(const char* path, int mode) {
  return strcmp(path, "/dev/nvidiactl") == 0 ? 0 : faccessat(AT_FDCWD, path, mode, 0);
}

#undef starpu_task_submit
int starpu_task_submit(struct starpu_task* task) {
  // By its path, since Python loads it out of the reach of RTLD_NEXT.
  int (*submit)(struct starpu_task*) = dlsym(dlopen(STARPU_LIBRARY, RTLD_LAZY), "starpu_task_submit");
  if (task->cl != NULL && task->cl->cpu_funcs[0] != NULL && task->cl->cuda_funcs[0] != NULL)
    task->cl->cuda_funcs[0] = task->cl->cpu_funcs[0];
  return submit(task);
}

cudaError_t cudaGetDeviceCount(int* count) {
  const char* given = getenv("MOCK_GPUS");
  *count = given != NULL ? (int)strtol(given, NULL, 10) : 1;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp* card, int device) {
  *card = (struct cudaDeviceProp){.name = "mock",
                                  .totalGlobalMem = device_bytes,
                                  .major = 9,
                                  .multiProcessorCount = 132,
                                  .memoryBusWidth = 5120,
                                  .concurrentKernels = 1,
                                  .unifiedAddressing = 1,
                                  .pciBusID = device};
  // As under a launcher that shows each rank other GPUs.
  const char* first = getenv("MOCK_FIRST_GPU");
  card->uuid.bytes[0] = (char)(1 + device + (first != NULL ? strtol(first, NULL, 10) : 0));
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, enum cudaDeviceAttr which, int device) {
  const int is_clock = which == cudaDevAttrClockRate || which == cudaDevAttrMemoryClockRate;
  *value = is_clock ? 2000000 : (which == cudaDevAttrSingleToDoublePrecisionPerfRatio ? 2 : 0);
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  *can = 0;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* available, size_t* total) {
  *total = device_bytes;
  *available = device_bytes - allocated_bytes - taken_bytes;
  return cudaSuccess;
}

/// Fresh memory reads as NaN, so that a task which relies on it shows.
cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned flags) {
  if (posix_memalign(memory, 512, bytes) != 0) return cudaErrorMemoryAllocation;
  memset(*memory, 0xff, bytes);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
  free(memory);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  if (allocated_bytes + taken_bytes + hidden_bytes + bytes > device_bytes ||
      cudaHostAlloc(memory, bytes, 0) != cudaSuccess)
    return cudaErrorMemoryAllocation;
  allocated_bytes += (long)malloc_usable_size(*memory);
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  allocated_bytes -= (long)malloc_usable_size(memory);
  return cudaFreeHost(memory);
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes* found, const void* memory) {
  *found = (struct cudaPointerAttributes){.type = cudaMemoryTypeManaged};
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize(void) {
  ++device_waits;
  return cudaSuccess;
}

cudaError_t cudaDeviceReset(void) {
  ++resets;
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, enum cudaMemcpyKind kind) {
  memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream) {
  return cudaMemcpy(to, from, bytes, kind);
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t bytes,
                              size_t count, enum cudaMemcpyKind kind, cudaStream_t stream) {
  for (size_t k = 0; k < count; ++k)
    cudaMemcpy((char*)to + k * to_pitch, (const char*)from + k * from_pitch, bytes, kind);
  return cudaSuccess;
}

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t bytes) {
  return cudaMemcpy(to, from, bytes, cudaMemcpyDefault);
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, size_t bytes,
                                cudaStream_t stream) {
  return cudaMemcpy(to, from, bytes, cudaMemcpyDefault);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  *stream = (cudaStream_t)&device_bytes;  // anything but null
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  *event = (cudaEvent_t)&device_bytes;
  return cudaSuccess;
}

// All work is done when it is queued, so the rest has only to succeed. The names are given to the assembler, since the
// headers declare them with their parameters.
#define SUCCEEDS(name)                  \
  int mock_##name(void) __asm__(#name); \
  int mock_##name(void) { return 0; }

SUCCEEDS(cublasCreate_v2)
SUCCEEDS(cublasDestroy_v2)
SUCCEEDS(cublasSetMathMode)
SUCCEEDS(cublasSetStream_v2)
SUCCEEDS(cublasSetWorkspace_v2)
SUCCEEDS(cudaDeviceGetStreamPriorityRange)
SUCCEEDS(cudaEventDestroy)
SUCCEEDS(cudaEventQuery)
SUCCEEDS(cudaEventRecord)
SUCCEEDS(cudaEventSynchronize)
SUCCEEDS(cudaGetLastError)
SUCCEEDS(cudaHostRegister)
SUCCEEDS(cudaHostUnregister)
SUCCEEDS(cudaMemset)
SUCCEEDS(cudaMemsetAsync)
SUCCEEDS(cudaPeekAtLastError)
SUCCEEDS(cudaStreamCreateWithPriority)
SUCCEEDS(cudaStreamDestroy)
SUCCEEDS(cudaStreamQuery)
SUCCEEDS(cudaStreamSynchronize)
SUCCEEDS(cudaThreadExchangeStreamCaptureMode)
SUCCEEDS(cusolverDnCreate)
SUCCEEDS(cusolverDnDestroy)
SUCCEEDS(cusolverDnSetStream)
