#pragma once

#include "codelets/backend/blas.hpp"
#include "codelets/batched/stack.hpp"

namespace starla::core::batched {

/// A stack in scratch memory. It lies by columns and has no picks, so libraries take it, and its indices are cheap.
template <class T> struct Packed {
  T* data = nullptr;
  int count = 0, rows = 0, cols = 0, ld = 1;
  Index stride = 0;

  /// With no memory yet. Long columns start at multiples of 16 bytes, which makes products faster.
  static Packed plan(Index count, Index rows, Index cols) {
    const Index ld = rows > 16 ? round_up(rows, 4) : rows;
    return {nullptr,  static_cast<int>(count), static_cast<int>(rows), static_cast<int>(cols), static_cast<int>(ld),
            ld * cols};
  }

  STARLA_HD T& operator()(int k, int i, int j = 0) const { return data[k * stride + (i + j * ld)]; }
  View<T> first() const { return {data, rows, cols, ld}; }
  Stack<T> stack() const { return {{count, {rows, cols}, 1, ld, stride}, data}; }
  Packed block(int i, int j, int height, int width) const {
    return {data + i + j * ld, count, height, width, ld, stride};
  }
  /// The block from (i, j) to the last entry.
  Packed from(int i, int j) const { return block(i, j, rows - i, cols - j); }
};

/// Scratch for one batch. What a copy hands out is free again when the copy ends.
struct PackedScratch {
  Scratch memory;
  Index count;

  template <class T> Packed<T> take(Index rows, Index cols = 1) {
    Packed<T> packed = Packed<T>::plan(count, rows, cols);
    packed.data = memory.take<T>(count * packed.stride);
    return packed;
  }
};

/// How much of it take() needs.
template <class T> Index packed_bytes(Index count, Index rows, Index cols = 1) {
  return Scratch::bytes_for<T>(count * Packed<T>::plan(count, rows, cols).stride);
}

template <class Device, class T>
void multiply_by_blas(Device&& device, Product product, Packed<T> a, Packed<T> b, Packed<T> c) {
  if (c.rows == 0 || c.cols == 0) return;
  product.batch = {c.count, a.stride, b.stride, c.stride};
  gemm<T, T>(device, product, a.first(), b.first(), c.first());
}

template <class T> void multiply(Cpu device, Product product, Packed<T> a, Packed<T> b, Packed<T> c) {
  multiply_by_blas(device, product, a, b, c);
}

/// f(k, i, j) for each index (i, j) of a shape in each of `count` members.
template <class F> void for_each_index(Cpu, int count, int rows, int cols, F f) {
  for (int k = 0; k < count; ++k) {
    for (int j = 0; j < cols; ++j) {
      for (int i = 0; i < rows; ++i) f(k, i, j);
    }
  }
}

}  // namespace starla::core::batched
