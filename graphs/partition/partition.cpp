#include "graphs/partition/partition.hpp"

#include <fmt/format.h>

#include "graphs/partition/distributed_multilevel.hpp"
#include "graphs/partition/multilevel.hpp"
#include "graphs/partition/repack.hpp"
#include "graphs/partition/task_team.hpp"
#include "tasks/room.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

/// Weights near either end of the range of FP64 are scaled, so that their sums and scores stay inside it.
struct ScaledRows {
  ScaledRows(const InputGraph& graph, Team& team) : rows(graph.view()) {
    if (rows.edges == 0 || (graph.heaviest_edge <= 0x1p900 && graph.lightest_edge >= 0x1p-900)) return;
    const int exponent = 900 - std::ilogb(graph.heaviest_edge);
    weights.resize(rows.edges);
    team.for_each(GraphStage::survey, team.blocks(rows.order, rows.edges), [&](int, int begin, int end) {
      for (Index k = rows.begins[begin]; k < rows.begins[end]; ++k)
        weights[k] = std::max(std::ldexp(rows.edge_weights[k], exponent), 0x1p-1000);
    });
    rows.edge_weights = weights.data();
  }

  WeightedGraph rows;
  Buffer<double> weights;
};

}  // namespace

Partitioner::Partitioner(const InputGraph& graph, PartitionGoal goal, std::vector<std::string>& warnings)
    : graph_(graph), goal_(std::move(goal)), shares_(graph, goal_.parts, goal_.imbalance, goal_.targets) {
  const bool is_asked = asks_for_spectral_cuts();
  const bool is_chosen = suits_spectral_cuts_on_gpu();
  const bool is_on_gpu = (is_asked || is_chosen || goal_.wants_embedding) && has_full_gpus() && fits_gpu(warnings);
  cuts_embedding_ = is_asked || (is_chosen && is_on_gpu);
  is_distributed_ = !cuts_embedding_ && is_spread_out();
  const bool embeds = cuts_embedding_ || goal_.wants_embedding;

  const bool has_hubs = graph.widest_degree * graph.order() > 10 * graph.ends;
  if (goal_.laplacian == LaplacianKind::automatic)
    goal_.laplacian = has_hubs ? LaplacianKind::generalised : LaplacianKind::combinatorial;
  if (goal_.preconditioning == Preconditioning::automatic) goal_.preconditioning = Preconditioning::polynomial;

  stays_on_gpu_ = graph.on_gpu && cuts_embedding_ && is_on_gpu;
  const WeightedGraph rows = (is_distributed_ ? graph : whole()).view();
  if (embeds) whole();
  job().on_every_rank([&] {
    HostMemory& memory = job().host_memory();
    if (embeds && !is_on_gpu) memory.require(SpectralGraph::bytes_for(graph), "partitioning");
    // The coarse levels of a graph with hubs keep most of its edges.
    const double levels = volume(rows.order, 60 + 8 * rows.constraints) + volume(rows.edges, has_hubs ? 70 : 20);
    if (!cuts_embedding_) memory.require_ram(levels, "partitioning");
  });
  if (!embeds) return;
  workers_.emplace(is_on_gpu ? Workers::gpus : (job().capacity().cpus > 0 ? Workers::cpus : Workers::any));
}

/// A small graph is not worth the communication, even if its rows were given by several ranks.
bool Partitioner::is_spread_out() const {
  return graph_.ranges().is_split() && graph_.size() > tuning().one_task_graph_size;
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
/// multilevel method. So is a large graph that is spread over the ranks, which would have to be gathered.
bool Partitioner::suits_spectral_cuts_on_gpu() const {
  if (is_spread_out()) return false;
  const bool is_large = graph_.order() > tuning().cpu_graph_order || job().capacity().cpus == 0;
  return is_large && graph_.constraints == 1 && shares_.are_equal() && graph_.heaviest_edge <= 2 * graph_.lightest_edge;
}

/// A graph is held whole, so one that the GPU cannot take goes to the CPUs.
bool Partitioner::fits_gpu(std::vector<std::string>& warnings) const {
  const double bytes = SpectralGraph::bytes_for(graph_);
  if (bytes <= static_cast<double>(job().capacity().gpu_tile_memory())) return true;
  const std::string shortage =
      fmt::format("this graph needs a GPU memory budget of {}", format_bytes(1.07 * bytes + 0x1p23));
  if (job().capacity().cpus == 0) throw ResourceError(shortage);
  warnings.push_back(shortage + ", so it ran on the CPUs");
  return false;
}

std::string Partitioner::method() const {
  if (!cuts_embedding_) return is_distributed_ ? "distributed multilevel" : "multilevel";
  return fmt::format("lobpcg+{}+multi-jagged{}", preconditioning_names[static_cast<int>(goal_.preconditioning)],
                     goal_.refines ? "+refinement" : "");
}

PartitionOutcome Partitioner::run() {
  PartitionOutcome outcome;
  if (cuts_embedding_ || goal_.wants_embedding) spectral_.emplace(whole(), goal_.laplacian);
  if (spectral_ && graph_.order() > 1)
    outcome.embedding = spectral_->embedding(shares_.bounds().parts(), goal_.preconditioning, goal_.seed);
  is_distributed_ ? run_across_ranks(outcome) : run_on_whole_graph(outcome);
  outcome.verdict = shares_.judge(outcome.totals.weights);
  return outcome;
}

void Partitioner::run_on_whole_graph(PartitionOutcome& outcome) const {
  const PartBounds& bounds = shares_.bounds();
  const int parts = bounds.parts();
  std::vector<int>& labels = outcome.labels;
  if (parts == 1)
    labels.resize(graph_.order());
  else if (cuts_embedding_)
    labels = spectral_->cut(outcome.embedding, parts, bounds.limits[0], goal_.refines, goal_.seed);

  const auto is_balanced = [&] { return std::ranges::equal(outcome.totals.weights, bounds.limits, std::less_equal()); };
  if (stays_on_gpu_) {
    work_on_graph(graph_.order(), [&](Team& team) {
      outcome.totals = count_parts(graph_.view(), graph_.ranges(), labels, parts, team);
    });
    outcome.totals.cut = graph_.on_gpu->cut_of(labels);
    if (is_balanced()) return;
  }

  const InputGraph& whole = graph_.whole();
  const WeightedGraph rows = whole.view();
  work_on_graph(rows.size(), [&](Team& team) {
    if (labels.empty()) {
      const ScaledRows scaled(whole, team);
      const Assignment found =
          partition_multilevel(scaled.rows, bounds, {rows.order, rows.size(), bounds}, goal_.seed, team);
      labels.assign(found.labels.begin(), found.labels.end());
    }
    outcome.totals = count_parts(rows, whole.ranges(), labels, parts, team);
    if (rows.constraints > 1 || is_balanced()) return;
    team.once(GraphStage::rebalance, [&] { repack(rows, bounds.limits, labels); });
    outcome.totals = count_parts(rows, whole.ranges(), labels, parts, team);
  });
  if (const RowRanges& ranges = graph_.ranges(); ranges.are_given() && ranges.is_split())
    labels = std::vector(labels.begin() + ranges.first(), labels.begin() + ranges.first() + ranges.own());
}

void Partitioner::run_across_ranks(PartitionOutcome& outcome) const {
  const RowRanges& ranges = graph_.ranges();
  const PartBounds& bounds = shares_.bounds();
  work_in_stages([&](Team& team) {
    const Buffer<int> labels = bounds.parts() == 1 ? Buffer<int>(graph_.halo.extent(), 0)
                                                   : partition_across_ranks(ScaledRows(graph_, team).rows, graph_.halo,
                                                                            bounds, goal_.seed, team);
    outcome.totals = count_parts(graph_.view(), ranges, labels, bounds.parts(), team);
    if (ranges.are_given()) return outcome.labels.assign(labels.begin(), labels.begin() + ranges.own());
    outcome.labels.resize(ranges.order());
    AllToAll::to_every_rank(ranges.own()).run(labels.data(), outcome.labels.data());
  });
}

}  // namespace starla::core
