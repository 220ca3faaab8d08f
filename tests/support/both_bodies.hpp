// Runs a codelet's CPU and CUDA bodies on the same operands, without StarPU.
#pragma once

#include <gtest/gtest.h>

#include <random>
#include <tuple>
#include <vector>

#include "codelets/base/device.hpp"
#include "tests/support/runtime.hpp"

namespace starla::test {

using core::Index;

/// An operand. By default its leading dimension is larger than its height.
template <class T> struct Array {
  Array(Index height, Index width, Index padding = 1)
      : rows(height), cols(width), ld(height + padding), entries(ld * width, T{}) {}
  explicit Array(core::Shape shape, Index padding = 1) : Array(shape.rows, shape.cols, padding) {}

  core::View<T> view(T* data) const { return {data, rows, cols, ld}; }
  core::View<T> view() { return view(entries.data()); }
  T& operator()(Index i, Index j = 0) { return view()(i, j); }

  Index rows, cols, ld;
  std::vector<T> entries;
};

template <class T> Array<T> random_array(Index rows, Index cols, float diagonal = 0) {
  static std::mt19937 random(1);
  std::normal_distribution<double> normal;
  Array<T> a(rows, cols);
  for (T& entry : a.entries) entry = core::convert<T>(core::Complex<double>(normal(random), normal(random)));
  for (Index k = 0; diagonal != 0 && k < std::min(rows, cols); ++k) a(k, k) = core::convert<T>(diagonal);
  return a;
}

/// ‖a − b‖ / ‖a‖, perhaps of the lower triangles alone.
template <class T> double distance(Array<T> a, Array<T> b, bool lower = false) {
  double gap = 0;
  double size = 0;
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = lower ? j : 0; i < a.rows; ++i) {
      gap += core::abs_squared(core::widen(a(i, j)) - core::widen(b(i, j)));
      size += core::abs_squared(core::widen(a(i, j)));
    }
  }
  return gap == 0 ? 0 : std::sqrt(gap / size);
}

template <class Codelet, class... Parameters, class... T>
void call_body(const Codelet& codelet, void (Codelet::*body)(Parameters...) const, core::View<T>... views) {
  (codelet.*body)(Parameters{core::View<typename Parameters::Element>(views)}...);
}

template <class Codelet, class... Parameters, class... T>
void call_body(const Codelet& codelet, void (Codelet::*body)(core::Gpu&, Parameters...) const, core::Gpu& gpu,
               core::View<T>... views) {
  (codelet.*body)(gpu, Parameters{core::View<typename Parameters::Element>(views)}...);
}

/// The operands after the CPU body.
template <class Codelet, class... T> std::tuple<Array<T>...> on_cpu(const Codelet& codelet, Array<T>... operands) {
  call_body(codelet, &Codelet::cpu, operands.view()...);
  return {operands...};
}

/// A GPU worker with little workspace, so that kernels have to block, and copies of host arrays. Without a GPU, each
/// array is its own copy.
class GpuBench {
 public:
  GpuBench();
  ~GpuBench();
  GpuBench(const GpuBench&) = delete;
  GpuBench& operator=(const GpuBench&) = delete;

  static core::Gpu& gpu();
  template <class T> core::View<T> mirror(Array<T>& a) {
    return a.view(static_cast<T*>(mirror(a.entries.data(), a.entries.size() * sizeof(T))));
  }
  void copy_back();

 private:
  void* mirror(void* host, std::size_t bytes);

  std::vector<std::tuple<void*, void*, std::size_t>> mirrors_;
};

/// The operands after the CUDA body. Without a GPU, the CPU body stands in.
template <class Codelet, class... T> std::tuple<Array<T>...> on_gpu(const Codelet& codelet, Array<T>... operands) {
#ifdef STARLA_CUDA
  if (has_gpu()) {
    GpuBench bench;
    call_body(codelet, &Codelet::cuda, GpuBench::gpu(), bench.mirror(operands)...);
    bench.copy_back();
    return {operands...};
  }
#endif
  return on_cpu(codelet, operands...);
}

/// The distance between the two bodies' results in operand `k`.
template <std::size_t k, bool lower = false, class Codelet, class... T>
double bodies_differ(const Codelet& codelet, const Array<T>&... operands) {
  return distance(std::get<k>(on_cpu(codelet, operands...)), std::get<k>(on_gpu(codelet, operands...)), lower);
}

using RealTypes = testing::Types<float, double>;
using ArithmeticTypes = testing::Types<float, double, core::Complex<float>, core::Complex<double>>;

template <class T> class CudaBodies : public testing::Test {
 protected:
  void SetUp() override { SKIP_WITHOUT_GPU(); }
};

/// For quick comparisons. They also run without a GPU, which tests their operands and the CPU body, and count as
/// skipped unless that fails.
template <class T> class BothBodies : public testing::Test {
 protected:
  void TearDown() override { SKIP_WITHOUT_GPU(); }
};

}  // namespace starla::test
