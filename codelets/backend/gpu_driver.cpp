#include "codelets/backend/gpu_driver.hpp"

#include <unistd.h>

#include <cstdlib>
#include <list>

#ifdef STARLA_CUDA
#include "codelets/backend/cuda_types.hpp"
#include "codelets/base/cuda_status.hpp"
#endif

namespace starla::core::gpu_driver {

#ifdef STARLA_CUDA

namespace {

class OnDevice {
 public:
  explicit OnDevice(int device) {
    cudaGetDevice(&before_);
    cudaSetDevice(device);
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() {
    if (before_ != 0) cudaSetDevice(before_);  // 0 may mean unset, and setting it would create a context
  }

 private:
  int before_ = 0;
};

/// Keeps an expected failure from showing up at the next launch.
bool succeeded(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
  return status == cudaSuccess;
}

/// CUDA answers the same where the driver is too old as where there is none.
bool means_no_gpu(cudaError_t status) {
  int version = 0;
  const bool has_driver =
      access("/dev/nvidiactl", F_OK) == 0 || (succeeded(cudaDriverGetVersion(&version)) && version > 0);
  return status == cudaErrorNoDevice || status == cudaErrorStubLibrary ||
         (status == cudaErrorInsufficientDriver && !has_driver);
}

/// Whether the current GPU can hold the libraries' handles for so many streams, and a few tiles.
bool has_room_for_streams(const GpuProperties& gpu, Index streams) try {
  constexpr Index plenty = Index{2} << 30;
  constexpr Index least = Index{32} << 20;
  if (free_memory(gpu.device) >= plenty) return true;
  std::list<Gpu> trial;  // only the libraries know what their handles take
  while (std::ssize(trial) < streams) trial.emplace_back(nullptr, gpu);
  return free_memory(gpu.device) >= least;
} catch (const ResourceError&) {
  cudaGetLastError();
  return false;
}

GpuProperties describe(int device) {
  cudaDeviceProp card{};
  check(cudaGetDeviceProperties(&card, device), "cudaGetDeviceProperties");
  const auto attribute = [device](cudaDeviceAttr which) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, device), "cudaDeviceGetAttribute");
    return static_cast<double>(value);
  };
  const double lanes = card.major * 10 + card.minor <= 80 ? 64 : 128;
  const double flops32 = 0.75 * 2 * lanes * card.multiProcessorCount * attribute(cudaDevAttrClockRate) * 1e3;
  const double slowdown64 = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio);
  const bool tensor64 = card.major >= 8 && slowdown64 <= 2;
  const bool is_portable = std::getenv("STARLA_PORTABLE_KERNELS") != nullptr;
  const bool has_wgmma = card.major == 9 && !is_portable;
  // Only the first is measured. Cards with slow FP64 also have tensor cores that are little faster than their FP32.
  const double split_speedup = has_wgmma ? 4.5 : (!tensor64 ? 1 : (card.major == 8 ? 3 : 2));
  return {.name = card.name,
          .device = device,
          .uuid = bits_as<std::array<char, 16>>(card.uuid),
          .memory = static_cast<Index>(card.totalGlobalMem),
          .multiprocessors = card.multiProcessorCount,
          .shared_bytes = static_cast<int>(card.sharedMemPerBlockOptin),
          .has_fast_fp64_mma = tensor64 && card.major >= 9 && !is_portable,
          .has_wgmma = has_wgmma,
          .split_speedup = card.major >= 8 ? split_speedup : 0,
          .flops64 = tensor64 ? flops32 : flops32 / slowdown64,
          .flops32 = flops32,
          .flops16 = 4 * flops32,
          .bandwidth = 2 * attribute(cudaDevAttrMemoryClockRate) * 1e3 * card.memoryBusWidth / 8,
          .bus_bandwidth = card.major >= 9 ? 50e9 : (card.major == 8 ? 24e9 : 12e9)};
}

}  // namespace

bool has_libraries() {
  int version = 0;
  return cublasGetProperty(MAJOR_VERSION, &version) == CUBLAS_STATUS_SUCCESS &&
         cusolverGetProperty(MAJOR_VERSION, &version) == CUSOLVER_STATUS_SUCCESS;
}

std::vector<GpuProperties> devices() {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); !succeeded(status)) {
    if (means_no_gpu(status)) return {};
    throw ResourceError(std::string("CUDA's driver does not work: ") + cudaGetErrorString(status) + " (error " +
                        std::to_string(status) + ")");
  }
  std::vector<GpuProperties> all(count);
  for (int device = 0; device < count; ++device) all[device] = describe(device);
  return all;
}

std::optional<std::string> refusal(const GpuProperties& gpu, Index streams) {
  int before = 0;
  cudaGetDevice(&before);
  const cudaError_t status = cudaSetDevice(gpu.device);  // which makes the context
  if (succeeded(status) && has_room_for_streams(gpu, streams)) return std::nullopt;
  if (int now = before; cudaGetDevice(&now) == cudaSuccess && now != before) succeeded(cudaSetDevice(before));
  if (status == cudaSuccess || status == cudaErrorMemoryAllocation) return "is full";
  if (status == cudaErrorDevicesUnavailable) return "is exclusive to another process, or unavailable";
  return std::string("does not work: ") + cudaGetErrorString(status);
}

KeptDevice::KeptDevice(bool keeps_default) {
  if (!succeeded(cudaGetDevice(&device_)) || (device_ == 0 && !keeps_default)) device_ = -1;
}

KeptDevice::~KeptDevice() {
  int now = device_;
  if (device_ >= 0 && succeeded(cudaGetDevice(&now)) && now != device_) succeeded(cudaSetDevice(device_));
}

int current_device() {
  int device = 0;
  return succeeded(cudaGetDevice(&device)) ? device : 0;
}

void make_current(int device) {
  if (current_device() != device) succeeded(cudaSetDevice(device));
}

Index free_memory(int device) {
  const OnDevice on(device);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return static_cast<Index>(free);
}

void order_after(int device, CUstream_st* stream, std::span<CUstream_st* const> followers) {
  const OnDevice on(device);
  if (succeeded(cudaStreamQuery(stream))) return;
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreate");
  const std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)> owner(event, cudaEventDestroy);
  check(cudaEventRecord(event, stream), "the array's stream");
  for (CUstream_st* const follower : followers) check(cudaStreamWaitEvent(follower, event, 0), "cudaStreamWaitEvent");
}

void fill_with_zeros(CUstream_st* stream, void* memory, Index bytes) {
  check(cudaMemsetAsync(memory, 0, bytes, stream), "cudaMemsetAsync");
}

void fetch(int device, CUstream_st* stream, In<std::byte> from, View<std::byte> to) {
  const OnDevice on(device);
  check(cudaMemcpy2DAsync(to.data, to.ld, from.data, from.ld, to.rows, to.cols, cudaMemcpyDefault, stream),
        "cudaMemcpy2DAsync");
  check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
}

bool lies_on(const void* memory, std::optional<int> device) {
  cudaPointerAttributes found{};
  if (!succeeded(cudaPointerGetAttributes(&found, memory)) || found.type == cudaMemoryTypeUnregistered) return !device;
  return found.type != cudaMemoryTypeDevice || found.device == device;
}

std::array<int, 3> pci_address(int device) {
  std::array<int, 3> address{};
  const std::array parts{cudaDevAttrPciDomainId, cudaDevAttrPciBusId, cudaDevAttrPciDeviceId};
  for (std::size_t k = 0; k < parts.size(); ++k) succeeded(cudaDeviceGetAttribute(&address[k], parts[k], device));
  return address;
}

// CUDA does not name the link, but PCIe carries no native atomics between GPUs.
bool has_nvlink(int device, int peer) {
  int has_atomics = 0;
  return succeeded(cudaDeviceGetP2PAttribute(&has_atomics, cudaDevP2PAttrNativeAtomicSupported, device, peer)) &&
         has_atomics != 0;
}

void ignore_captures() {
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  succeeded(cudaThreadExchangeStreamCaptureMode(&mode));
}

void* allocate(int device, Index bytes) {
  const OnDevice on(device);
  void* memory = nullptr;
  return succeeded(cudaMalloc(&memory, bytes)) ? memory : nullptr;
}

void release(int device, void* memory) {
  const OnDevice on(device);
  succeeded(cudaFree(memory));
}

bool pin(void* memory, Index bytes) {
  return succeeded(cudaHostRegister(memory, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped));
}
void unpin(void* memory) { succeeded(cudaHostUnregister(memory)); }

#else

std::vector<GpuProperties> devices() { return {}; }
std::optional<std::string> refusal(const GpuProperties& /*gpu*/, Index /*streams*/) { return "needs CUDA"; }
bool has_libraries() { return false; }
std::array<int, 3> pci_address(int /*device*/) { return {}; }
bool has_nvlink(int /*device*/, int /*peer*/) { return false; }
KeptDevice::KeptDevice(bool /*keeps_default*/) {}
KeptDevice::~KeptDevice() { device_ = -1; }
int current_device() { return 0; }
void make_current(int /*device*/) {}
Index free_memory(int /*device*/) { return 0; }
void order_after(int /*device*/, CUstream_st* /*stream*/, std::span<CUstream_st* const> /*followers*/) {}
void fetch(int /*device*/, CUstream_st* /*stream*/, In<std::byte> /*from*/, View<std::byte> /*to*/) {}
void fill_with_zeros(CUstream_st* /*stream*/, void* /*memory*/, Index /*bytes*/) {}
bool lies_on(const void* /*memory*/, std::optional<int> device) { return !device; }
void ignore_captures() {}
void* allocate(int /*device*/, Index /*bytes*/) { return nullptr; }
void release(int /*device*/, void* /*memory*/) {}
bool pin(void* /*memory*/, Index /*bytes*/) { return false; }
void unpin(void* /*memory*/) {}

#endif

}  // namespace starla::core::gpu_driver
