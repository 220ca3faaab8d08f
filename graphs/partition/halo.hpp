#pragma once

#include "codelets/partition/weighted_graph.hpp"
#include "graphs/partition/row_ranges.hpp"
#include "graphs/partition/team.hpp"
#include "tasks/all_to_all.hpp"

namespace starla::core {

/// The neighbours that a rank's vertices have on other ranks. A rank numbers its own vertices from 0, and these ghosts
/// after them, both in the order of the whole graph. A graph that is not split has no ghosts.
class Halo {
 public:
  explicit Halo(int order = 0) : ranges_(order) {}
  /// `neighbours` is the array of `rows`, with the numbers of the whole graph. They are replaced by this rank's.
  Halo(RowRanges ranges, const WeightedGraph& rows, int* neighbours, Team& team);

  const RowRanges& ranges() const { return ranges_; }
  /// The number of own vertices and ghosts together.
  int extent() const { return ranges_.own() + static_cast<int>(ghosts_.size()); }
  /// A vertex's number in the whole graph.
  int global(int v) const { return v < ranges_.own() ? ranges_.first() + v : ghosts_[v - ranges_.own()]; }

  /// Sets the ghosts' entries to those of their owners, in an array with `width` entries for each vertex. It waits.
  template <class T> void update(T* entries, Team& team, Index width = 1) const {
    if (!ranges_.is_split()) return;
    Buffer<T> outgoing(shown_.size() * width);
    team.for_each(GraphStage::exchange, team.blocks(static_cast<int>(shown_.size()), 0), [&](int, int begin, int end) {
      for (Index k = begin; k < end; ++k) {
        for (Index j = 0; j < width; ++j) outgoing[k * width + j] = entries[shown_[k] * width + j];
      }
    });
    plan_.run(outgoing.data(), entries + ranges_.own() * width, width);
  }

 private:
  RowRanges ranges_;
  Buffer<int> ghosts_;
  Buffer<int> shown_;  ///< the own vertices that are ghosts on other ranks, rank by rank
  AllToAll plan_;
};

}  // namespace starla::core
