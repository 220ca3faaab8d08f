#include "graphs/partition/partition.hpp"

#include <fmt/format.h>

#include "graphs/partition/multilevel.hpp"
#include "graphs/partition/repack.hpp"
#include "graphs/partition/task_team.hpp"
#include "tasks/room.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {

Partitioner::Partitioner(const InputGraph& graph, PartitionGoal goal, std::vector<std::string>& warnings)
    : graph_(graph), goal_(std::move(goal)), shares_(graph, goal_.parts, goal_.imbalance, goal_.targets) {
  const WeightedGraph rows = graph.view();
  const bool is_asked = asks_for_spectral_cuts();
  const bool is_chosen = suits_spectral_cuts_on_gpu();
  const bool is_on_gpu = (is_asked || is_chosen || goal_.wants_embedding) && has_full_gpus() && fits_gpu(warnings);
  cuts_embedding_ = is_asked || (is_chosen && is_on_gpu);
  const bool embeds = cuts_embedding_ || goal_.wants_embedding;

  const bool has_hubs = graph.widest_degree * rows.order > 10 * rows.edges;
  if (goal_.laplacian == LaplacianKind::automatic)
    goal_.laplacian = has_hubs ? LaplacianKind::generalised : LaplacianKind::combinatorial;
  if (goal_.preconditioning == Preconditioning::automatic) goal_.preconditioning = Preconditioning::polynomial;

  job().on_every_rank([&] {
    HostMemory& memory = job().host_memory();
    if (embeds && !is_on_gpu) memory.require(SpectralGraph::bytes_for(graph.edges), "partitioning");
    // The coarse levels of a graph with hubs keep most of its edges.
    const double levels = volume(rows.order, 60 + 8 * rows.constraints) + volume(rows.edges, has_hubs ? 70 : 20);
    if (!cuts_embedding_) memory.require_ram(levels, "partitioning");
  });
  if (!embeds) return;
  workers_.emplace(is_on_gpu ? Workers::gpus : (job().capacity().cpus > 0 ? Workers::cpus : Workers::any));
  spectral_.emplace(graph, goal_.laplacian);
}

/// These options mean something only to the spectral method.
bool Partitioner::asks_for_spectral_cuts() const {
  if (goal_.refines && goal_.laplacian == LaplacianKind::automatic &&
      goal_.preconditioning == Preconditioning::automatic)
    return false;
  if (graph_.constraints == 1 && shares_.are_equal()) return true;
  throw std::invalid_argument(fmt::format(
      "a named Laplacian or preconditioner, or no refinement, asks for spectral cuts, which cannot keep to {}",
      graph_.constraints > 1 ? "several weights for each vertex" : "unequal shares"));
}

/// A few eigenvectors do not show every seam of light edges, so edges of very different weights are left to the
/// multilevel method.
bool Partitioner::suits_spectral_cuts_on_gpu() const {
  const bool is_large = graph_.edges.order() > tuning().cpu_graph_order || job().capacity().cpus == 0;
  return is_large && graph_.constraints == 1 && shares_.are_equal() && graph_.heaviest_edge <= 2 * graph_.lightest_edge;
}

/// A graph is held whole, so one that the GPU cannot take goes to the CPUs.
bool Partitioner::fits_gpu(std::vector<std::string>& warnings) const {
  const double bytes = SpectralGraph::bytes_for(graph_.edges);
  if (bytes <= static_cast<double>(job().capacity().gpu_tile_memory())) return true;
  const std::string shortage =
      fmt::format("this graph needs a GPU memory budget of {}", format_bytes(1.07 * bytes + 0x1p23));
  if (job().capacity().cpus == 0) throw ResourceError(shortage);
  warnings.push_back(shortage + ", so it ran on the CPUs");
  return false;
}

std::string Partitioner::method() const {
  if (!cuts_embedding_) return "multilevel";
  return fmt::format("lobpcg+{}+multi-jagged{}", preconditioning_names[static_cast<int>(goal_.preconditioning)],
                     goal_.refines ? "+refinement" : "");
}

PartitionOutcome Partitioner::run() const {
  const WeightedGraph rows = graph_.view();
  const PartBounds& bounds = shares_.bounds();
  const int parts = bounds.parts();
  PartitionOutcome outcome;
  if (spectral_ && rows.order > 1) outcome.embedding = spectral_->embedding(parts, goal_.preconditioning, goal_.seed);
  if (parts == 1)
    outcome.labels.resize(rows.order);
  else if (cuts_embedding_)
    outcome.labels = spectral_->cut(outcome.embedding, parts, bounds.limits[0], goal_.refines, goal_.seed);

  work_on_graph(rows.size(), [&](Team& team) {
    if (outcome.labels.empty()) outcome.labels = multilevel_labels(team);
    outcome.totals = count_parts(rows, outcome.labels, parts, team);
    if (rows.constraints > 1 || std::ranges::equal(outcome.totals.weights, bounds.limits, std::less_equal())) return;
    team.once(GraphStage::rebalance, [&] { repack(rows, bounds.limits, outcome.labels); });
    outcome.totals = count_parts(rows, outcome.labels, parts, team);
  });
  outcome.verdict = shares_.judge(outcome.totals.weights);
  return outcome;
}

std::vector<int> Partitioner::multilevel_labels(Team& team) const {
  WeightedGraph rows = graph_.view();
  // Weights near either end of the range of FP64 are scaled, so that their sums and scores stay inside it.
  Buffer<double> scaled;
  if (rows.edges > 0 && (graph_.heaviest_edge > 0x1p900 || graph_.lightest_edge < 0x1p-900)) {
    const int exponent = 900 - std::ilogb(graph_.heaviest_edge);
    scaled.resize(rows.edges);
    team.for_each(GraphStage::survey, team.blocks(rows.order, rows.edges), [&](int, int begin, int end) {
      for (Index k = rows.begins[begin]; k < rows.begins[end]; ++k)
        scaled[k] = std::max(std::ldexp(rows.edge_weights[k], exponent), 0x1p-1000);
    });
    rows.edge_weights = scaled.data();
  }
  const Assignment found = partition_multilevel(rows, shares_.bounds(), goal_.seed, team);
  return {found.labels.begin(), found.labels.end()};
}

}  // namespace starla::core
