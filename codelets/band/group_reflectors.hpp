#pragma once

#include "codelets/backend/blas.hpp"
#include "codelets/band/chase_blocks.hpp"
#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// Joins the recorded reflectors of the chase into blocks.
template <class T> struct GroupReflectors {
  ChaseBlocks blocks;

  static constexpr auto name = "group_reflectors";
  Cost cost(Shape, Shape storage) const {
    return arithmetic_cost<T>(volume(storage.rows, storage.cols, blocks.width), static_cast<double>(blocks.width));
  }
  void cpu(In<T> record, Out<T> storage) const { run(Cpu{}, record, storage); }
  void cuda(Gpu& gpu, In<T> record, Out<T> storage) const;

  /// Writes V, and V·diag(τ) in Y's place.
  STARLA_HD void operator()(Index entry, Index block, In<T> record, View<T> storage) const {
    const Index width = blocks.width;
    const Index hop = block % blocks.hops();
    const Index column = entry / (2 * width);
    const Index sweep = block / blocks.hops() * width + column;
    const Index place = entry % (2 * width) - 1 - column;  // in its reflector
    const bool exists = sweep < blocks.sweeps && place >= 0 && place < width &&
                        blocks.first_sweep + sweep + 1 + hop * width + place < blocks.order;
    const T value = exists && place > 0 ? record(hop * width + place, sweep) : T(exists ? 1 : 0);
    storage(entry, block) = value;
    storage(entry + 2 * width * width, block) = exists ? value * real(record(hop * width, sweep)) : T(0);
  }

 private:
  template <class Device> void run(Device&& device, In<T> record, View<T> storage) const {
    for_each_entry(device, {2 * blocks.width * blocks.width, storage.cols}, *this, record, storage);
    const Batch all{storage.cols, storage.ld, storage.ld, storage.ld};
    const View<T> y = blocks.part(storage, ChaseBlocks::y);
    const View<T> products = blocks.part(storage, ChaseBlocks::products);
    gemm<T>(device, {.op_a = Op::adjoint, .beta = 0, .batch = all}, blocks.part(storage, ChaseBlocks::v), y, products);
    substitute(device, all, y, products);
  }

  /// Each column of Y loses the earlier ones, weighted by the products above the diagonal.
  template <class Device> static void substitute(Device&& device, Batch all, View<T> y, View<T> products) {
    if (y.cols == 1) return;
    const Index first = y.cols / 2;
    const Index second = y.cols - first;
    substitute(device, all, y.col_range(0, first), products);
    gemm<T>(device, {.alpha = -1, .batch = all}, y.col_range(0, first), products.block(0, first, first, second),
            y.col_range(first, second));
    substitute(device, all, y.col_range(first, second), products.block(first, first, second, second));
  }
};

}  // namespace starla::core
