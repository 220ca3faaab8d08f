#include "starla/partition.hpp"

#include <fmt/format.h>

#include <numeric>

#include "drivers/api/enums.hpp"
#include "drivers/api/graph_internals.hpp"
#include "drivers/api/job.hpp"
#include "drivers/io/partition_plot.hpp"
#include "graphs/partition/partition.hpp"
#include "tasks/confinement.hpp"

namespace starla {
namespace {

using core::Index;
using detail::Internals;

/// A graph is held whole, so one that the GPU cannot take goes to the CPUs.
core::Workers workers_for(const core::HostGraph& graph, std::vector<std::string>& warnings) {
  core::Runtime& runtime = core::runtime();
  const core::Capacity& capacity = runtime.capacity();
  const double bytes = core::Partitioner::bytes_for(graph);
  if (core::has_full_gpus()) {
    if (bytes <= static_cast<double>(capacity.gpu_tile_memory())) return core::Workers::gpus;
    const std::string shortage =
        fmt::format("this graph needs a GPU memory budget of {}", core::format_bytes(1.07 * bytes + 0x1p23));
    if (capacity.cpus == 0) throw core::ResourceError(shortage);
    warnings.push_back(shortage + ", so it ran on the CPUs");
  }
  runtime.guard([&] { runtime.host_memory().require(bytes, "partitioning"); });
  runtime.wait();
  return capacity.cpus > 0 ? core::Workers::cpus : core::Workers::any;
}

/// Counts everything again from the labels and the graph as it was given.
void measure(const core::HostGraph& graph, const std::vector<double>& weights, Index parts, Partition& result) {
  result.part_sizes.resize(parts);
  result.part_weights.resize(parts);
  long double cut = 0;
  for (Index v = 0; v < graph.order(); ++v) {
    const int own = result.labels[v];
    ++result.part_sizes.at(own);
    result.part_weights[own] += static_cast<Index>(weights[v]);
    graph.for_each_edge(v, [&](int u, double weight) {
      if (u < v && result.labels[u] != own) cut += weight;
    });
  }
  result.cut = static_cast<double>(cut);
  if (!std::isfinite(result.cut)) throw core::NumericalError("the cut overflows f64");
}

}  // namespace

Partition partition(const Graph& graph, const PartitionOptions& partition, const Options& options) {
  const auto& data = Internals::of(graph);
  if (partition.parts < 1 || partition.parts > graph.vertices()) {
    throw Error(Error::Kind::input, fmt::format("{} parts were asked for, and {} has {} vertices", partition.parts,
                                                data.name, graph.vertices()));
  }
  if (!(partition.imbalance >= 0) || !std::isfinite(partition.imbalance))
    throw Error(Error::Kind::input,
                fmt::format("the imbalance must be a finite number from 0 up, and is {}", partition.imbalance));
  const double total = std::accumulate(data.vertex_weights.begin(), data.vertex_weights.end(), 0.0);
  const double mean = total / static_cast<double>(partition.parts);
  const double asked = std::min(std::floor(mean + mean * partition.imbalance), total);
  const double limit = std::max(asked, std::ceil(mean));

  return detail::call(data.runtime, [&] {
    std::vector<std::string> warnings = data.notes;
    const core::Workers workers = workers_for(data.edges, warnings);
    const core::Confinement confinement(workers);
    core::Partitioner partitioner(
        data.edges, data.vertex_weights,
        {static_cast<int>(partition.parts), limit, partition.refine, detail::in_core(partition.laplacian),
         detail::in_core(partition.preconditioner),
         core::scramble(static_cast<std::uint32_t>(options.seed >> 32), static_cast<std::uint32_t>(options.seed))});
    const std::string method = fmt::format(
        "lobpcg+{}+multi-jagged{}", core::preconditioning_names[static_cast<int>(partitioner.goal().preconditioning)],
        partition.refine ? "+refinement" : "");
    Partition result{.components = partitioner.components(),
                     .laplacian = detail::in_public(partitioner.goal().laplacian)};
    result.report = detail::Operands().input(partitioner.tiles()).run(method.c_str(), options, 0, [&] {
      result.labels = partitioner.run();
    });
    measure(data.edges, data.vertex_weights, partition.parts, result);
    const auto heaviest = static_cast<double>(std::ranges::max(result.part_weights));
    result.imbalance = heaviest / mean;
    result.balanced = heaviest <= limit;
    if (result.balanced && heaviest > asked) {
      warnings.push_back(
          fmt::format("a weight of {} cannot be shared among {} parts within the imbalance, so a part may have {}",
                      total, partition.parts, limit));
    }
    detail::append(result.report.warnings, warnings);
    detail::note_strict(options, "partitioning", result.report);
    if (options.check)
      result.report.check =
          Check{result.balanced && std::ranges::min(result.part_sizes) > 0 ? heaviest / limit : INFINITY};
    if (partition.embedding) {
      const core::Vectors<double>& x = partitioner.coordinates();
      result.embedding = detail::matrix_of(
          data.runtime, x.blocks() > 0 ? core::download(x) : core::HostMatrix<double>({graph.vertices(), 0}),
          Precision::f64);
    }
    return result;
  });
}

std::string partition_svg(const Graph& graph, const Partition& partition) {
  const core::Index order = graph.vertices();
  const auto is_part = [&](std::int32_t label) { return label >= 0 && label < std::ssize(partition.part_sizes); };
  if (!partition.embedding || partition.embedding->rows() != order || std::ssize(partition.labels) != order ||
      !std::ranges::all_of(partition.labels, is_part))
    throw Error(Error::Kind::input, "a picture needs a partition of this graph, with its embedding");
  const std::vector<double> x = partition.embedding->entries<double>();
  return io::plot_partition(detail::Internals::of(graph).edges, partition.labels,
                            {x.data(), order, partition.embedding->cols(), order});
}

}  // namespace starla
