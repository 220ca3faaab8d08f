#pragma once

#include "codelets/backend/blas.hpp"
#include "codelets/batched/stack.hpp"

namespace starla::core::batched {

/// The product for each member of three stacks in scratch memory.
template <class Device, class T> void gemm(Device&& device, Product product, Stack<T> a, Stack<T> b, Stack<T> c) {
  product.batch = {c.count, a.member_step, b.member_step, c.member_step};
  core::gemm<T, T>(device, product, a.view(), b.view(), c.view());
}

}  // namespace starla::core::batched
