// A square cell of Aᴴ·B that a warp keeps in its registers, in two forms.
//
// add() takes `packs` packs of each column, through a(column, pack) and b(column, pack). `extent` is the part of
// the cell that lies inside the result. store() leaves the cell in `sums`, by columns.
#pragma once

#include "codelets/base/mma.cuh"
#include "codelets/base/row_stream.cuh"

namespace starla::core {

/// Every lane has the whole cell, for rows of its own.
template <class T, int side> struct LaneCell {
  using Sum = Arithmetic<T>;
  static constexpr int edge = side;
  static constexpr int warps = edge * edge * sizeof(Sum) > 256 ? 8 : 16;
  static constexpr int packs = warp_size;
  static constexpr int stage_packs = 2048;

  template <class A, class B> __device__ void add(A a, B b, int2 /*extent*/) {
    const int lane = threadIdx.x % warp_size;
    Pack<T> x[edge];
#pragma unroll
    for (int i = 0; i < edge; ++i) x[i] = a(i, lane);
#pragma unroll
    for (int j = 0; j < edge; ++j) {
      const Pack<T> y = b(j, lane);
#pragma unroll
      for (int r = 0; r < Pack<T>::size; ++r) {
#pragma unroll
        for (int i = 0; i < edge; ++i) cell[j][i] += conj(convert<Sum>(x[i].at[r])) * convert<Sum>(y.at[r]);
      }
    }
  }

  __device__ void store(Wide<T>* sums) const {
    const int lane = threadIdx.x % warp_size;
#pragma unroll
    for (int j = 0; j < edge; ++j) {
      const Sum sum = sum_to_groups(cell[j]);
      if (lane % (warp_size / edge) == 0) sums[j * edge + lane / (warp_size / edge)] = widen(sum);
    }
  }

  Sum cell[edge][edge] = {};
};

/// The lanes share the cell, and FP64 tensor cores form it. Products of FP32 entries are then exact.
template <class T, int side> struct TensorCell {
  static constexpr int edge = side;
  static constexpr int warps = 16;
  static constexpr int packs = 4;
  static constexpr int stage_packs = 4096;

  template <class A, class B> __device__ void add(A a, B b, int2 extent) {
    const int column = threadIdx.x % warp_size / packs;
    const int pack = threadIdx.x % packs;
    Pack<T> x[edge / 8];
    Pack<T> y[edge / 8];
#pragma unroll
    for (int k = 0; k < edge / 8; ++k) {
      x[k] = a(8 * k + column, pack);
      y[k] = b(8 * k + column, pack);
    }
#pragma unroll
    for (int r = 0; r < Pack<T>::size; ++r) {
#pragma unroll
      for (int i = 0; i < edge / 16; ++i) {
        if (16 * i >= extent.x) break;
#pragma unroll
        for (int j = 0; j < edge / 8; ++j) {
          if (8 * j < extent.y)
            mma_16x8x4(widen(x[2 * i].at[r]), widen(x[2 * i + 1].at[r]), widen(y[j].at[r]), cell[i][j]);
        }
      }
    }
  }

  __device__ void store(double* sums) const {
    const int lane = threadIdx.x % warp_size;
#pragma unroll
    for (int e = 0; e < edge * edge / warp_size; ++e) {
      const int i = e / 4 / (edge / 8);
      const int j = e / 4 % (edge / 8);
      sums[(8 * j + lane % 4 * 2 + e % 2) * edge + 16 * i + e / 2 % 2 * 8 + lane / 4] = cell[i][j][e % 4];
    }
  }

  double cell[edge / 16][edge / 8][4] = {};
};

}  // namespace starla::core
