#pragma once

#include "codelets/band/to_band.hpp"
#include "codelets/elementwise/clear.hpp"
#include "graphs/band/chase_plan.hpp"
#include "graphs/base/blocks.hpp"
#include "tasks/job.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

/// An upper band in band storage, in two chunks of columns or more. The chase leaves two diagonals of it.
template <class T> struct CompactBand {
  /// It is a sliver of the matrix, and its tasks are too short to cross ranks.
  static constexpr int owner = 0;
  /// Left to the scheduler, the band would move to another idle GPU for each task.
  static Placement placement() { return {owner, job().gpus() > 1 ? 0 : -1}; }

  /// A band of zeros.
  explicit CompactBand(const ChasePlan& plan)
      : order(plan.order), chunk_columns(plan.chunk_columns), width(plan.width) {
    for (Index k = 0; k * chunk_columns < order || k < 2; ++k)
      submit({}, Clear<T>{},
             chunks.emplace_back(band_storage(width, std::max<Index>(columns(k).size(), 1)), placement()));
  }

  Range columns(Index chunk) const {
    return Range{chunk * chunk_columns, (chunk + 1) * chunk_columns} & Range{0, order};
  }

  /// Takes the entries of op(block) that lie in the band, when it starts at `origin`.
  void put(Op op, Position origin, const Tile<T>& block) const {
    const Index end = origin.col + block.shape().under(op).cols;
    for (Index k = origin.col / chunk_columns; k * chunk_columns < end; ++k)
      submit({}, ToBand<T>{op, origin, k * chunk_columns}, block, chunks[k]);
  }

  Index order, chunk_columns, width;
  std::vector<Tile<T>> chunks;
};

}  // namespace starla::core
