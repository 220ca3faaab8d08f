// What the routines on batches share. Not installed.
#pragma once

#include "drivers/api/driver.hpp"
#include "drivers/io/batch_arrays.hpp"

namespace starla::detail {

/// A routine takes the members together, by the plan for their working precision. It takes alone those that are left.
struct BatchRoutine {
  template <class Plan, class Alone>
  BatchRoutine(io::BatchOperands arrays, Plan plan_for_type, Alone for_one)
      : operands(std::move(arrays)), alone(std::move(for_one)) {
    plan = [=](Precision precision) {
      return io::with_arithmetic_type(precision, [&](auto type) { return core::batched::Plan{plan_for_type(type)}; });
    };
  }

  Report run(const Runtime& runtime, const Options& options, const BatchOptions& batch = {}) const;

  io::BatchOperands operands;
  std::function<core::batched::Plan(Precision)> plan;
  std::function<Report(const io::BatchMember&)> alone;
};

}  // namespace starla::detail
