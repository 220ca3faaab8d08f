#pragma once

#include "codelets/elementwise/copy.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

/// target := op(block). A task would fetch the block's whole tile from another rank, or with `across_gpus` from another
/// GPU, so its owner cuts the block out first.
template <class From, class To>
void copy_by_parcel(Priority priority, Op op, const Tile<From>& block, const Tile<To>& target,
                    bool across_gpus = false) {
  const Placement there{block.owner(), across_gpus ? block.handle().gpu() : -1};
  if (there.rank == target.owner() && (!across_gpus || there.gpu == target.handle().gpu()))
    return submit(priority, Copy<From, To>{{.op = op}}, block, target);
  const Tile<To> parcel(target.shape(), there);
  submit(priority, Copy<From, To>{{.op = op}}, block, parcel);
  submit(priority, Copy<To>{}, parcel, target);
}

}  // namespace starla::core
