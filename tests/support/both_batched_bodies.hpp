// Runs the CPU and CUDA bodies of a method for batches on the same stacks, without StarPU.
#pragma once

#include "codelets/batched/stack.hpp"
#include "tests/support/both_bodies.hpp"

namespace starla::test {

/// Members side by side.
template <class T> struct ArrayStack {
  ArrayStack(Index members, core::Shape of) : count(members), shape(of), all(of.rows, of.cols * members) {}

  core::View<T> operator[](Index k) { return all.view().col_range(k * shape.cols, shape.cols); }
  core::batched::Stack<T> in(core::View<T> memory) const {
    return {{count, shape, 1, memory.ld, memory.ld * shape.cols}, memory.data};
  }

  Index count;
  core::Shape shape;
  Array<T> all;
};

/// The verdicts, and the operands after the CPU body.
template <class Method, class A, class... T>
auto on_cpu(const Method& method, ArrayStack<A> a, ArrayStack<T>... others) {
  Array<core::batched::Verdict> verdicts(a.count, 1);
  method.cpu(&verdicts(0), a.in(a.all.view()), others.in(others.all.view())...);
  return std::tuple(verdicts, a, others...);
}

/// The same after the CUDA body, whose scratch starts as NaNs.
template <class Method, class A, class... T>
auto on_gpu([[maybe_unused]] const Method& method, ArrayStack<A> a, ArrayStack<T>... others) {
  Array<core::batched::Verdict> verdicts(a.count, 1);
#ifdef STARLA_CUDA
  core::Gpu& gpu = GpuBench::gpu();
  Array<std::byte> scratch(method.scratch_bytes(gpu.properties(), a.count), 1);
  std::ranges::fill(scratch.entries, std::byte{0xff});
  GpuBench bench;
  method.cuda(gpu, {bench.mirror(scratch).data, scratch.rows}, bench.mirror(verdicts).data, a.in(bench.mirror(a.all)),
              others.in(bench.mirror(others.all))...);
  bench.copy_back();
#endif
  return std::tuple(verdicts, a, others...);
}

}  // namespace starla::test
