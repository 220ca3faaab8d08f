#include "codelets/opencl/opencl.hpp"

#include <clblast.h>

#include <chrono>
#include <functional>
#include <mutex>

#include "codelets/backend/blas.hpp"
#include "codelets/base/entrywise.hpp"
#include "codelets/opencl/status.hpp"

namespace starla::core {
namespace {

constexpr auto kernel_source =
#include "kernels.cl.inc"
    ;

template <class Handle> using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// Calls one of OpenCL's makers, whose last argument is the status.
template <class Make, class Release> auto make_owned(const char* call, Make make, Release release) {
  cl_int status = CL_SUCCESS;
  const auto handle = make(&status);
  check_opencl(status, call);
  return Owned<decltype(make(&status))>(handle, release);
}

/// An address is a mark that no address of the host's has, the buffer's number, and the offset.
class AddressBook {
 public:
  void* add(cl_mem buffer) {
    const std::scoped_lock lock(mutex_);
    while (!buffers_.try_emplace(++last_ % numbers, buffer).second) continue;
    return reinterpret_cast<void*>(mark | (last_ % numbers) << offset_bits);  // NOLINT(performance-no-int-to-ptr)
  }
  cl_mem remove(const void* address) {
    const std::scoped_lock lock(mutex_);
    return buffers_.extract(number_of(address)).mapped();
  }
  std::pair<cl_mem, std::size_t> find(const void* address) {
    if ((bits_of(address) & mark) == 0) return {};
    const std::scoped_lock lock(mutex_);
    return {buffers_.at(number_of(address)), bits_of(address) % (std::uintptr_t{1} << offset_bits)};
  }

 private:
  static constexpr int offset_bits = 40;
  static constexpr std::uintptr_t mark = std::uintptr_t{1} << 62, numbers = mark >> offset_bits;

  static std::uintptr_t bits_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }
  static std::uintptr_t number_of(const void* address) { return (bits_of(address) >> offset_bits) % numbers; }

  std::mutex mutex_;
  std::map<std::uintptr_t, cl_mem> buffers_;
  std::uintptr_t last_ = 0;
};

// It must outlast a runtime that is a static variable.
AddressBook& address_book() {
  static auto* const book = new AddressBook;
  return *book;
}

}  // namespace

OpenclAddress::OpenclAddress(const void* address) { std::tie(buffer, offset) = address_book().find(address); }

struct Opencl::Handles {
  explicit Handles(cl_command_queue given)
      : context(opencl_property<cl_context>(clGetCommandQueueInfo, given, CL_QUEUE_CONTEXT)),
        device(opencl_property<cl_device_id>(clGetCommandQueueInfo, given, CL_QUEUE_DEVICE)),
        queue((clRetainCommandQueue(given), given), clReleaseCommandQueue),
        side_queue(another_queue()) {}

  Owned<cl_command_queue> another_queue() const {
    return make_owned("clCreateCommandQueue", std::bind_front(clCreateCommandQueue, context, device, 0),
                      clReleaseCommandQueue);
  }

  template <class T> cl_program program() {
    Owned<cl_program>& built = programs[sizeof(T) == sizeof(double) ? 1 : 0];
    if (built) return built.get();
    const char* source = kernel_source;
    const Owned<cl_program> fresh =
        make_owned("clCreateProgramWithSource",
                   std::bind_front(clCreateProgramWithSource, context, 1, &source, nullptr), clReleaseProgram);
    const char* const options = sizeof(T) == sizeof(double) ? "-DFP64" : "";
    if (const cl_int status = clBuildProgram(fresh.get(), 1, &device, options, nullptr, nullptr); status != 0) {
      const auto log = opencl_list<char, std::size_t>(
          std::bind_front(clGetProgramBuildInfo, fresh.get(), device, CL_PROGRAM_BUILD_LOG));
      throw ResourceError(fmt::format("an OpenCL kernel did not compile: {}: {}",
                                      opencl_message("clBuildProgram", status), log.empty() ? "" : log.data()));
    }
    return (built = fresh).get();
  }

  template <class T> cl_kernel kernel(const char* name) {
    Owned<cl_kernel>& made = kernels[{name, sizeof(T)}];
    if (!made) made = make_owned(name, std::bind_front(clCreateKernel, program<T>(), name), clReleaseKernel);
    return made.get();
  }

  cl_context context;  ///< the queue keeps it alive
  cl_device_id device;
  Owned<cl_command_queue> queue, side_queue;
  std::array<Owned<cl_program>, 2> programs;
  std::map<std::pair<std::string_view, std::size_t>, Owned<cl_kernel>> kernels;
  bool is_borrowed = false;  ///< from another of this context, which goes on
};

Opencl::Opencl(cl_command_queue queue)
    : handles_(std::make_unique<Handles>(queue)),
      free_bytes_(
          static_cast<Index>(opencl_property<cl_ulong>(clGetDeviceInfo, handles_->device, CL_DEVICE_GLOBAL_MEM_SIZE))) {
}

// CLBlast keeps its programs by the address of their context, which a later one may get.
Opencl::~Opencl() {
  if (!handles_->is_borrowed) clblast::ClearCache();
}

cl_command_queue Opencl::queue() const { return handles_->queue.get(); }

// No command uses the buffer. Even a mapping would make NVIDIA's driver take as much of the device's memory.
std::function<void()> Opencl::pin(void* memory, Index bytes) const {
  cl_mem buffer = clCreateBuffer(handles_->context, CL_MEM_USE_HOST_PTR, bytes, memory, nullptr);
  if (buffer == nullptr) return nullptr;
  return [buffer] { clReleaseMemObject(buffer); };
}

void* Opencl::take(Index bytes) {
  constexpr Index alignment = 256;
  if (bytes + alignment > workspace_.rows) throw ResourceError("the OpenCL device's workspace is too small");
  workspace_.rows = (workspace_.rows - bytes) / alignment * alignment;
  return workspace_.data + workspace_.rows;
}

void* Opencl::allocate(Index bytes) {
  cl_mem buffer = clCreateBuffer(handles_->context, CL_MEM_READ_WRITE, bytes, nullptr, nullptr);
  if (buffer == nullptr) return nullptr;
  // Drivers take the memory only at its first use.
  constexpr char any = 0;
  if (clEnqueueWriteBuffer(handles_->side_queue.get(), buffer, CL_TRUE, 0, 1, &any, 0, nullptr, nullptr) != 0) {
    clReleaseMemObject(buffer);
    return nullptr;
  }
  free_bytes_ -= bytes;
  return address_book().add(buffer);
}

void Opencl::release(void* memory) {
  cl_mem buffer = address_book().remove(memory);
  free_bytes_ += static_cast<Index>(opencl_property<std::size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE));
  clReleaseMemObject(buffer);
}

void Opencl::fill_with_zeros(void* memory, Index bytes) const {
  constexpr float zero = 0;
  const OpenclAddress at(memory);
  check_opencl(clEnqueueFillBuffer(queue(), at.buffer, &zero, sizeof zero, at.offset, bytes, 0, nullptr, nullptr),
               "clEnqueueFillBuffer");
}

void Opencl::read(const void* memory, void* to_host, Index bytes) const {
  const OpenclAddress at(memory);
  check_opencl(clEnqueueReadBuffer(queue(), at.buffer, CL_TRUE, at.offset, bytes, to_host, 0, nullptr, nullptr),
               "clEnqueueReadBuffer");
}

void Opencl::write(const void* from_host, void* memory, Index bytes) const {
  const OpenclAddress at(memory);
  check_opencl(clEnqueueWriteBuffer(queue(), at.buffer, CL_TRUE, at.offset, bytes, from_host, 0, nullptr, nullptr),
               "clEnqueueWriteBuffer");
}

template <class T>
void Opencl::launch(const char* kernel, Shape shape, std::initializer_list<Strided<const T>> matrices,
                    std::initializer_list<int> integers, std::initializer_list<double> scalars) {
  if (shape.size() == 0) return;
  cl_kernel made = handles_->kernel<T>(kernel);
  cl_uint count = 0;
  const auto pass = [&](auto... values) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a buffer is a pointer
    (check_opencl(clSetKernelArg(made, count++, sizeof values, static_cast<const void*>(&values)), kernel), ...);
  };
  pass(cl_long{shape.rows}, cl_long{shape.cols});
  for (const Strided<const T>& matrix : matrices) {
    const OpenclAddress at(matrix.data);
    pass(at.buffer, static_cast<cl_long>(at.offset / sizeof(T)), cl_long{matrix.row_step}, cl_long{matrix.col_step});
  }
  for (const int integer : integers) pass(cl_int{integer});
  for (const double scalar : scalars) pass(static_cast<T>(scalar));
  // One size for all shapes, since some drivers compile again for each.
  constexpr std::size_t group[] = {64, 1};
  const std::size_t items[] = {static_cast<std::size_t>(round_up(shape.rows, group[0])),
                               static_cast<std::size_t>(shape.cols)};
  check_opencl(clEnqueueNDRangeKernel(queue(), made, 2, nullptr, items, group, 0, nullptr, nullptr), kernel);
}

template <class T> Opencl::Rates Opencl::measure() {
  handles_->program<T>();
  Opencl own(handles_->another_queue().get());
  own.handles_->is_borrowed = true;
  own.handles_->programs = handles_->programs;
  const auto best_seconds = [&](const auto& work) {
    double best = std::numeric_limits<double>::max();
    for (int run = 0; run < 3; ++run) {
      const auto start = std::chrono::steady_clock::now();
      work();
      check_opencl(clFinish(own.queue()), "clFinish");
      best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    return best;
  };
  const auto take = [&](Index bytes) {
    void* const memory = own.allocate(bytes);
    if (memory == nullptr) throw ResourceError("the OpenCL device has no memory left to be timed in");
    own.fill_with_zeros(memory, bytes);
    return std::shared_ptr<void>(memory, [&](void* used) { own.release(used); });
  };
  constexpr double long_enough = 2e-3;
  for (Index n = 128;; n *= 2) {
    const Index bytes = n * n * Index{sizeof(T)};
    const std::array memory{take(bytes), take(bytes), take(4 * bytes)};
    const View<T> a{static_cast<T*>(memory[0].get()), n, n, n};
    const View<T> c{static_cast<T*>(memory[1].get()), n, n, n};
    own.set_workspace(static_cast<std::byte*>(memory[2].get()), 4 * bytes);
    const double seconds = best_seconds([&] { gemm<T, T>(own, {.op_a = Op::adjoint}, a, a, c); });
    if (seconds < long_enough && n < 1024) continue;
    return {2 * static_cast<double>(n * n * n) / seconds,
            2 * static_cast<double>(bytes) / best_seconds([&] { copy<T, T>(own, a, c); })};
  }
}

#define INSTANTIATE(T)                                                                      \
  template void Opencl::launch(const char*, Shape, std::initializer_list<Strided<const T>>, \
                               std::initializer_list<int>, std::initializer_list<double>);  \
  template Opencl::Rates Opencl::measure<T>();
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace starla::core
