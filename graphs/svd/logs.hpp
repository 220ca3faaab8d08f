#pragma once

#include "graphs/band/chase_log.hpp"
#include "graphs/qr/sweep_log.hpp"

namespace starla::core {

/// What the reduction to a bidiagonal did to each side of op(A).
template <class T> struct Logs {
  struct OfSide {
    SweepLog<T> sweeps;
    ChaseLog<T> chase;
  };

  explicit Logs(const SvdPlan& plan)
      : left{SweepLog<T>(plan), ChaseLog<T>(plan)}, right{SweepLog<T>(plan), ChaseLog<T>(plan)} {}

  OfSide left, right;
};

}  // namespace starla::core
