#pragma once

#include "graphs/partition/embedding.hpp"
#include "graphs/partition/refinement.hpp"

namespace starla::core {

enum class LaplacianKind { automatic, combinatorial, normalised, generalised };

struct PartitionGoal {
  int parts;
  double limit;  ///< of a part's weight
  bool refines;
  LaplacianKind laplacian;
  Preconditioning preconditioning;
  std::uint32_t seed;
};

/// Spectral partitioning of a graph with at least as many vertices as parts. The vertices' weights are whole numbers.
class Partitioner {
 public:
  /// Makes the goal's automatic choices, and puts the graph in tiles.
  Partitioner(const HostGraph& graph, const std::vector<double>& weights, const PartitionGoal& goal);

  /// Of all that run() holds at once, roughly.
  static double bytes_for(const HostGraph& graph);
  const PartitionGoal& goal() const { return goal_; }
  Index components() const { return components_; }
  std::vector<Handle*> tiles() const;

  /// Gives the labels, on every rank.
  std::vector<int> run();
  /// After run().
  const Vectors<double>& coordinates() const { return coordinates_; }

 private:
  Graph upload_with_masses(const HostGraph& graph) const;

  const HostGraph& host_;
  const std::vector<double>& weights_;
  PartitionGoal goal_;
  Balance balance_;
  Index components_ = 0;
  Graph graph_, connected_;
  Vectors<double> coordinates_;
};

}  // namespace starla::core
