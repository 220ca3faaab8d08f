// Copies rows of a graph from the ranks that hold them to other ranks.
#pragma once

#include "graphs/multigrid/graph.hpp"
#include "graphs/partition/halo.hpp"

namespace starla::core {

/// Rows without gaps, and the weights of their vertices.
struct PackedGraph {
  WeightedGraph view() const;

  HostGraph edges;
  int constraints = 1;
  Buffer<double> vertex_weights;
};

/// Which of a rank's vertices go to which rank. They arrive in the order of their numbers in the whole graph.
class RowTransfer {
 public:
  /// Gives the number by which the receiver of v's row knows the neighbour u.
  using Renumbering = std::function<int(int v, int u)>;

  /// `receivers` has a rank for each own vertex, or −1 for one that is not sent.
  RowTransfer(const RowRanges& ranges, const Buffer<int>& receivers, Team& team);
  /// Every vertex goes to every rank.
  RowTransfer(const RowRanges& ranges, Team& team);

  PackedGraph send_rows(const WeightedGraph& graph, const Renumbering& renumber) const;
  /// Sends each vertex's entry of an array, and gives those that arrive.
  Buffer<int> send(const int* entries) const;
  /// Returns an answer for each vertex that has arrived, into its owner's array.
  void send_back(const int* answers, int* entries) const;
  /// Writes the place at which each vertex that is sent arrives.
  void find_places(int* places) const;
  int received_by(int rank) const { return static_cast<int>(plan_.received_by(rank)); }

 private:
  template <class F> void for_each_sent(const F& work) const;

  const RowRanges& ranges_;
  Team& team_;
  Buffer<int> sent_;           ///< rank by rank
  std::vector<Index> starts_;  ///< of each rank's vertices among those, or empty if all ranks get all
  AllToAll plan_;
};

/// The whole graph, on every rank.
PackedGraph gather_graph(const WeightedGraph& rows, const Halo& halo, Team& team);

}  // namespace starla::core
