#pragma once

#include <functional>
#include <memory>

#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"
#include "codelets/base/view.hpp"

namespace starla::core {

/// The user's own Y := op(A)·X. Either function may be missing.
template <class T> struct UserProducts {
  using Function = std::function<void(Op op, In<T> x, View<T> y, CUstream_st* stream)>;
  Function cpu, cuda;
  std::optional<int> gpu = {};  ///< where `cuda` runs
};

/// Calls the user's product on the host. All calls write the tile `turn`, so they never overlap.
template <class T> struct HostCallback {
  std::shared_ptr<const UserProducts<T>> products;
  Op op;

  static constexpr auto name = "callback";
  static constexpr bool may_block = true;
  static Cost cost(Shape, Shape, Shape) { return {}; }
  void cpu(Out<int> /*turn*/, In<T> x, Out<T> y) const { products->cpu(op, x, y, nullptr); }
};

/// The same for a product that has a function for GPUs.
template <class T> struct Callback {
  std::shared_ptr<const UserProducts<T>> products;
  Op op;

  static constexpr auto name = "callback";
  Cost cost(Shape, Shape, Shape) const {
    return {.workers = products->cpu ? Workers::any : Workers::gpus, .gpu = products->gpu};
  }
  void cpu(Out<int> /*turn*/, In<T> x, Out<T> y) const { products->cpu(op, x, y, nullptr); }
  void cuda(Gpu& gpu, Out<int> /*turn*/, In<T> x, Out<T> y) const { products->cuda(op, x, y, gpu.stream()); }
};

}  // namespace starla::core
