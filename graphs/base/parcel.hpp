#pragma once

#include "codelets/elementwise/copy.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

/// `write(tile)` submits a task that fills a tile like `target` from `block`. That task would fetch the block's whole
/// tile from another rank, or with `across_gpus` from another GPU, so it runs beside the block, and only its result
/// travels.
template <class From, class To, class F>
void write_by_parcel(Priority priority, const Tile<From>& block, const Tile<To>& target, bool across_gpus,
                     const F& write) {
  const Placement there{block.owner(), across_gpus ? block.handle().gpu() : -1};
  if (there.rank == target.owner() && (!across_gpus || there.gpu == target.handle().gpu())) return write(target);
  const Tile<To> parcel(target.shape(), there);
  write(parcel);
  submit(priority, Copy<To>{}, parcel, target);
}

/// target := op(block), in that way.
template <class From, class To>
void copy_by_parcel(Priority priority, Op op, const Tile<From>& block, const Tile<To>& target,
                    bool across_gpus = false) {
  write_by_parcel(priority, block, target, across_gpus,
                  [&](const Tile<To>& to) { submit(priority, Copy<From, To>{{.op = op}}, block, to); });
}

}  // namespace starla::core
