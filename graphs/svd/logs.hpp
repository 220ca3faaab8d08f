#pragma once

#include "graphs/band/chase_reflectors.hpp"
#include "graphs/qr/block_reflectors.hpp"

namespace starla::core {

/// What the reduction to a bidiagonal did to each side of op(A).
template <class T> struct Logs {
  struct OfSide {
    BlockReflectors<T> sweeps;
    ChaseReflectors<T> chase;
  };

  explicit Logs(const SvdPlan& plan)
      : left{BlockReflectors<T>(plan), ChaseReflectors<T>(plan)},
        right{BlockReflectors<T>(plan), ChaseReflectors<T>(plan)} {}

  OfSide left, right;
};

}  // namespace starla::core
