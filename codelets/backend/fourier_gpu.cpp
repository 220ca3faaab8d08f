#include <cufft.h>
#include <dlfcn.h>

#include <map>

#include "codelets/backend/fourier.hpp"
#include "codelets/base/errors.hpp"

namespace starla::core {
namespace {

/// cuFFT takes 280 MiB of address space, so it is loaded only when it is used.
void* fft_symbol(const char* name) {
  static void* const library = [] {
    const std::string soname = "libcufft.so." + std::to_string(CUFFT_VER_MAJOR);
    const char* const folder = std::getenv("STARLA_CUDA_LIBRARIES");
    void* const given = folder != nullptr ? dlopen((folder + ("/" + soname)).c_str(), RTLD_LAZY) : nullptr;
    return given != nullptr ? given : dlopen(soname.c_str(), RTLD_LAZY);
  }();
  if (library == nullptr) throw ResourceError("the library cuFFT cannot be loaded");
  return dlsym(library, name);
}
#define STARLA_CUFFT(name) reinterpret_cast<decltype(&(name))>(fft_symbol(#name))

void check_fft(cufftResult status, const char* call) {
  if (status != CUFFT_SUCCESS) throw ResourceError(std::string(call) + " failed with status " + std::to_string(status));
}

/// It takes its scratch memory from the caller.
class FftPlan {
 public:
  explicit FftPlan(Shape shape) {
    check_fft(STARLA_CUFFT(cufftCreate)(&handle_), "cufftCreate");
    long long length = shape.rows;
    STARLA_CUFFT(cufftSetAutoAllocation)(handle_, 0);
    status_ = STARLA_CUFFT(cufftMakePlanMany64)(handle_, 1, &length, nullptr, 1, length, nullptr, 1, length, CUFFT_Z2Z,
                                                shape.cols, &scratch_bytes_);
  }
  FftPlan(const FftPlan&) = delete;
  FftPlan& operator=(const FftPlan&) = delete;
  ~FftPlan() { destroy_(handle_); }

  void run(Gpu& gpu, View<Phasor> data, View<Phasor> spare) const {
    check_fft(status_, "cufftMakePlanMany64");
    const auto bytes = static_cast<Index>(scratch_bytes_);
    Gpu::Workspace workspace(gpu);
    void* const scratch = bytes <= spare.shape().size() * Index{sizeof(Phasor)} ? static_cast<void*>(spare.data)
                                                                                : workspace.take<std::byte>(bytes).data;
    check_fft(STARLA_CUFFT(cufftSetWorkArea)(handle_, scratch), "cufftSetWorkArea");
    check_fft(STARLA_CUFFT(cufftSetStream)(handle_, gpu.stream()), "cufftSetStream");
    auto* const entries = reinterpret_cast<cufftDoubleComplex*>(data.data);
    check_fft(STARLA_CUFFT(cufftExecZ2Z)(handle_, entries, entries, CUFFT_FORWARD), "cufftExecZ2Z");
  }

 private:
  decltype(&cufftDestroy) destroy_ = STARLA_CUFFT(cufftDestroy);
  cufftHandle handle_ = 0;
  cufftResult status_;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace

struct Gpu::FftPlans : std::map<std::pair<Index, Index>, FftPlan> {};

void Fourier::operator()(Gpu& gpu, View<Phasor> data, View<Phasor> spare) const {
  constexpr std::size_t most_plans = 32;
  if (!gpu.fft_plans) gpu.fft_plans = std::make_shared<Gpu::FftPlans>();
  const std::pair key(data.rows, data.cols);
  if (gpu.fft_plans->size() == most_plans && !gpu.fft_plans->contains(key)) gpu.fft_plans->clear();
  gpu.fft_plans->try_emplace(key, data.shape()).first->second.run(gpu, data, spare);
}

}  // namespace starla::core
