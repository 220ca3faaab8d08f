// The policy of partitioning: which method runs, on which workers, and what a balanced result is.
#pragma once

#include "graphs/partition/part_totals.hpp"
#include "graphs/partition/shares.hpp"
#include "graphs/partition/spectral.hpp"
#include "tasks/scopes.hpp"

namespace starla::core {

struct PartitionGoal {
  Index parts;
  double imbalance;
  std::vector<double> targets;
  bool refines, wants_embedding;
  LaplacianKind laplacian;
  Preconditioning preconditioning;
  std::uint32_t seed;
};

struct PartitionOutcome {
  std::vector<int> labels;  ///< of all vertices, or of the rank's own if the caller has distributed the graph
  PartTotals totals;
  BalanceVerdict verdict;
  Vectors<double> embedding;  ///< if it was computed
};

class Partitioner {
 public:
  /// Validates the goal, and makes its automatic choices.
  Partitioner(const InputGraph& graph, PartitionGoal goal, std::vector<std::string>& warnings);

  const PartitionGoal& goal() const { return goal_; }
  std::string method() const;

  /// Gives the same totals and verdict on every rank. It waits.
  PartitionOutcome run();

 private:
  bool asks_for_spectral_cuts() const;
  bool suits_spectral_cuts_on_gpu() const;
  bool fits_gpu(std::vector<std::string>& warnings) const;
  bool is_spread_out() const;
  /// The graph with all its rows, wherever the method needs them.
  const InputGraph& whole() const { return stays_on_gpu_ ? graph_ : graph_.whole(); }
  void run_on_whole_graph(PartitionOutcome& outcome) const;
  void run_across_ranks(PartitionOutcome& outcome) const;

  const InputGraph& graph_;
  PartitionGoal goal_;
  Shares shares_;
  bool cuts_embedding_ = false, is_distributed_ = false, stays_on_gpu_ = false;
  std::optional<WorkerScope> workers_;
  std::optional<SpectralGraph> spectral_;
};

}  // namespace starla::core
