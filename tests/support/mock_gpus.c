// Preloaded, this stands in for the CUDA runtime with MOCK_GPUS devices in host memory, whose workers run the codelets'
// CPU bodies. Placement, transfers, budgets and eviction are StarPU's own, so they can be tested without a GPU.
//
// These variables make it behave as on a shared node:
//   MOCK_FULL=LIST        these devices have no room for a context
//   MOCK_EXCLUSIVE=LIST   these devices belong to another process
//   MOCK_BUSY=LIST        another process has left only 256 MiB of these devices, or MOCK_BUSY_MIB
//   MOCK_PCIE=LIST        these devices have no NVLink
//   MOCK_FP64_RATIO=R     FP32 is so many times as fast as FP64, and not twice
//   MOCK_DRIVER_ERROR=E   counting the devices fails with this status
//   MOCK_AWARE_MPI=1      MPI claims that it takes GPU memory, and the devices claim that they have memory pools
//   MOCK_LOG=FILE         gets the lines "context DEVICE", "malloc DEVICE BYTES" and "pool DEVICE"
//   MOCK_UPLOADS=FILE     gets a line "pinned DEVICE BYTES" or "pageable DEVICE BYTES" for each copy to a device
#define _GNU_SOURCE
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <starpu.h>
#include <stdatomic.h>
#include <stdio.h>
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

/// A block follows its header, so that it can be freed while another device is current.
enum { most_devices = 64, header_bytes = 512 };
struct Header {
  int device;
  long bytes;
};
static atomic_long allocated_on[most_devices];

static long number_in(const char* variable, long otherwise) {
  const char* const given = getenv(variable);
  return given != NULL ? strtol(given, NULL, 10) : otherwise;
}

/// A list is a string of digits.
static int is_current_in(const char* list) {
  const char* const given = getenv(list);
  return given != NULL && strchr(given, '0' + current_device) != NULL;
}

static void note(const char* variable, const char* format, size_t bytes) {
  FILE* const log = getenv(variable) != NULL ? fopen(getenv(variable), "a") : NULL;
  if (log == NULL) return;
  fprintf(log, format, current_device, bytes);
  fclose(log);
}

/// Every use of a device needs a context, which the first one makes.
static cudaError_t context_status(void) {
  static atomic_int has_context[most_devices];
  if (is_current_in("MOCK_FULL")) return cudaErrorMemoryAllocation;
  if (is_current_in("MOCK_EXCLUSIVE")) return cudaErrorDevicesUnavailable;
  if (!atomic_exchange(&has_context[current_device], 1)) note("MOCK_LOG", "context %d\n", 0);
  return cudaSuccess;
}

static long free_bytes(void) {
  const long left = is_current_in("MOCK_BUSY") ? number_in("MOCK_BUSY_MIB", 256) << 20 : (long)device_bytes;
  return left - allocated_on[current_device] - taken_bytes;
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
  *count = (int)number_in("MOCK_GPUS", 1);
  return (cudaError_t)number_in("MOCK_DRIVER_ERROR", cudaSuccess);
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
  card->uuid.bytes[0] = (char)(1 + device + number_in("MOCK_FIRST_GPU", 0));
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, enum cudaDeviceAttr which, int device) {
  const int is_clock = which == cudaDevAttrClockRate || which == cudaDevAttrMemoryClockRate;
  *value = is_clock ? 2000000 : 0;
  if (which == cudaDevAttrSingleToDoublePrecisionPerfRatio) *value = (int)number_in("MOCK_FP64_RATIO", 2);
  if (which == cudaDevAttrPciBusId) *value = device;
  if (which == cudaDevAttrMemoryPoolsSupported) *value = (int)number_in("MOCK_AWARE_MPI", 0);
  return cudaSuccess;
}

int MPIX_Query_cuda_support(void) { return (int)number_in("MOCK_AWARE_MPI", 0); }

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const struct cudaMemPoolProps* properties) {
  note("MOCK_LOG", "pool %d\n", 0);
  return cudaErrorNotSupported;
}

cudaError_t cudaDeviceGetP2PAttribute(int* value, enum cudaDeviceP2PAttr which, int device, int peer) {
  const char* const without = getenv("MOCK_PCIE");
  *value = without == NULL || (strchr(without, '0' + device) == NULL && strchr(without, '0' + peer) == NULL);
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  current_device = device;
  return context_status();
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
  *available = free_bytes();
  return context_status();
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
  struct Header* header = NULL;
  if (context_status() != cudaSuccess) return context_status();
  if ((long)bytes > free_bytes() - hidden_bytes ||
      cudaHostAlloc((void**)&header, header_bytes + bytes, 0) != cudaSuccess)
    return cudaErrorMemoryAllocation;
  *header = (struct Header){current_device, (long)bytes};
  allocated_on[current_device] += header->bytes;
  allocated_bytes += header->bytes;
  *memory = (char*)header + header_bytes;
  note("MOCK_LOG", "malloc %d %zu\n", bytes);
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  if (memory == NULL) return context_status();
  struct Header* const header = (struct Header*)((char*)memory - header_bytes);
  allocated_on[header->device] -= header->bytes;
  allocated_bytes -= header->bytes;
  return cudaFreeHost(header);
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes* found, const void* memory) {
  *found = (struct cudaPointerAttributes){.type = cudaMemoryTypeManaged};
  return context_status();
}

static struct Pinned {
  const char *start, *end;
  struct Pinned* next;
} * pinned;
static pthread_mutex_t pinning = PTHREAD_MUTEX_INITIALIZER;

cudaError_t cudaHostRegister(void* memory, size_t bytes, unsigned flags) {
  if (context_status() != cudaSuccess) return context_status();
  struct Pinned* const range = malloc(sizeof *range);
  pthread_mutex_lock(&pinning);
  *range = (struct Pinned){memory, (char*)memory + bytes, pinned};
  pinned = range;
  pthread_mutex_unlock(&pinning);
  return cudaSuccess;
}

cudaError_t cudaHostUnregister(void* memory) {
  pthread_mutex_lock(&pinning);
  struct Pinned** link = &pinned;
  while (*link != NULL && (*link)->start != memory) link = &(*link)->next;
  struct Pinned* const range = *link;
  if (range != NULL) *link = range->next;
  pthread_mutex_unlock(&pinning);
  free(range);
  return context_status();
}

static int is_pinned(const char* memory, size_t bytes) {
  pthread_mutex_lock(&pinning);
  const struct Pinned* range = pinned;
  while (range != NULL && (memory < range->start || memory + bytes > range->end)) range = range->next;
  pthread_mutex_unlock(&pinning);
  return range != NULL;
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
  if (kind == cudaMemcpyHostToDevice && getenv("MOCK_UPLOADS") != NULL)
    note("MOCK_UPLOADS", is_pinned(from, bytes) ? "pinned %d %zu\n" : "pageable %d %zu\n", bytes);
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
  return context_status();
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
