#pragma once

#include <span>

#include "graphs/partition/row_transfer.hpp"
#include "graphs/partition/rows_on_gpu.hpp"
#include "graphs/partition/symmetrise.hpp"

namespace starla::core {

/// What is known of a graph as a whole. It is the same on every rank.
struct GraphFacts {
  struct HeavyVertex {
    double weight = -1;
    Index number = 0;
  };

  std::string name;                ///< for messages
  std::vector<std::string> notes;  ///< of how the input was changed
  Index ends = 0;                  ///< of all edges
  std::vector<double> total_weights;
  std::vector<HeavyVertex> heaviest_vertices;  ///< for each weight
  Index components = 0, widest_degree = 0;
  double lightest_edge = INFINITY, heaviest_edge = 0;
};

/// This rank's rows of a validated graph that is to be partitioned, with the facts by which a method is chosen.
struct InputGraph : GraphFacts, PackedGraph {
  /// `weights` are whole numbers, `weights_each` for each of the rank's vertices in turn. Without any, all are 1. It
  /// waits.
  template <class Start, class Column, class Weight>
  InputGraph(const std::string& graph_name, const GivenRows<Start, Column>& rows, std::span<const Weight> weights,
             Index weights_each);
  /// Of rows that are ready on a GPU. It holds no edges on the host.
  InputGraph(const std::string& graph_name, RowsOnGpu rows, std::span<const Index> weights, Index weights_each);
  InputGraph(const GraphFacts& facts, PackedGraph all_rows);

  const RowRanges& ranges() const { return halo.ranges(); }
  int order() const { return ranges().order(); }
  Index size() const { return order() + ends; }
  /// The graph with all its rows on the host. All ranks gather them the first time, and keep them.
  const InputGraph& whole() const;
  /// The same without communication, or null if it has not been gathered.
  const InputGraph* whole_if_held() const { return ranges().is_split() || on_gpu ? gathered_.get() : this; }

  Halo halo;
  std::optional<RowsOnGpu> on_gpu;

 private:
  void total_the_weights(Team& team);
  void survey(Team& team);

  mutable std::shared_ptr<const InputGraph> gathered_;
};

}  // namespace starla::core
