// The entry of a public function that has operands. Not installed.
#pragma once

#include "drivers/api/internals.hpp"

namespace starla::detail {

/// Everything that a call reads and writes. The size and the location of the operands decide where the call runs.
struct Operands {
  template <class... Any> explicit Operands(const Any&... operands) { (add(operands), ...); }

  void add(const Internals::Owner& owner) { runtime = owner; }
  void add(const Runtime& owner) { add(Internals::of(owner)); }
  void add(const Matrix& a);
  void add(const Operator& a);
  /// Adds the caller's array for a result.
  void add(const ArrayView& destination);
  /// Adds an optional operand, unless it is null.
  template <class Operand> void add(const Operand* operand) {
    if (operand != nullptr) add(*operand);
  }
  /// The option `resident` sends the unread matrices, of those added so far, straight to the GPU.
  void add(const Options& options) { location.is_on_gpu = location.is_on_gpu || (options.resident && has_unread); }

  void add(core::Workload workload) { needs.workload = workload; }

  Internals::Owner runtime;
  std::optional<Precision> precision;  ///< the working precision of the first matrix or operator
  OperandLocation location;
  core::Needs needs;
  bool has_unread = false;

 private:
  template <class Data> void add_input(const Data& data, core::Shape shape, Precision stored);
};

/// A call on operands from a GPU stays on the GPU, if there is room for temporaries of twice their size.
template <class F> auto call(const Operands& operands, F&& work) {
  core::Needs needs = operands.needs;
  needs.devices.assign(operands.location.devices.begin(), operands.location.devices.end());
  const auto in_scope = [&] {
    const core::GpuOnlyScope scope(operands.location.is_on_gpu && core::job().capacity().can_hold(needs.dense_bytes));
    return work();
  };
  return call(operands.runtime, in_scope, needs);
}

}  // namespace starla::detail
