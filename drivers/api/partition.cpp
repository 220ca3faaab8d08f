#include "starla/partition.hpp"

#include <numeric>

#include "drivers/api/driver.hpp"
#include "drivers/api/enums.hpp"
#include "drivers/api/graph_internals.hpp"
#include "drivers/io/partition_plot.hpp"
#include "graphs/partition/part_totals.hpp"
#include "graphs/partition/partition.hpp"
#include "graphs/partition/workers.hpp"

namespace starla {

using namespace detail;

Partition partition(const Graph& graph, const PartitionOptions& partition, const Options& options) {
  const auto& data = Internals::of(graph);
  require(partition.parts >= 1 && partition.parts <= graph.vertices(),
          "{} parts were asked for, and {} has {} vertices", partition.parts, data.name, graph.vertices());
  require(partition.imbalance >= 0 && std::isfinite(partition.imbalance),
          "the imbalance must be a finite number from 0 up, and is {}", partition.imbalance);
  const double total = std::accumulate(data.vertex_weights.begin(), data.vertex_weights.end(), 0.0);
  const double mean = total / static_cast<double>(partition.parts);
  const double asked = std::min(std::floor(mean + mean * partition.imbalance), total);
  const double limit = std::max(asked, std::ceil(mean));

  return call(data.runtime, [&] {
    Driver driver(Operands(data.runtime), options);
    driver.warn(data.notes);
    const core::WorkerScope workers(core::workers_for_partition(data.edges, driver.report().warnings));
    core::Partitioner partitioner(
        data.edges, data.vertex_weights,
        {static_cast<int>(partition.parts), limit, partition.refine, in_core(partition.laplacian),
         in_core(partition.preconditioner),
         core::scramble(static_cast<std::uint32_t>(options.seed >> 32), static_cast<std::uint32_t>(options.seed))});
    driver.method(fmt::format("lobpcg+{}+multi-jagged{}",
                              core::preconditioning_names[static_cast<int>(partitioner.goal().preconditioning)],
                              partition.refine ? "+refinement" : ""));
    Partition result{.components = partitioner.components(), .laplacian = in_public(partitioner.goal().laplacian)};
    driver.input(partitioner.tiles()).run(0, [&] { result.labels = partitioner.run(); });
    core::PartTotals totals(data.edges, data.vertex_weights, result.labels, partition.parts);
    result.cut = totals.cut;
    result.part_sizes = std::move(totals.sizes);
    result.part_weights = std::move(totals.weights);
    const auto heaviest = static_cast<double>(std::ranges::max(result.part_weights));
    result.imbalance = heaviest / mean;
    result.balanced = heaviest <= limit;
    if (result.balanced && heaviest > asked) {
      driver.warn(
          fmt::format("a weight of {} cannot be shared among {} parts within the imbalance, so a part may have {}",
                      total, partition.parts, limit));
    }
    driver.note_strict("partitioning");
    const bool is_sound = result.balanced && std::ranges::min(result.part_sizes) > 0;
    result.report = driver.finish([&] { return is_sound ? heaviest / limit : INFINITY; });
    if (partition.embedding) {
      const core::Vectors<double>& x = partitioner.coordinates();
      result.embedding =
          driver.upload(x.blocks() > 0 ? core::download(x) : core::HostMatrix<double>({graph.vertices(), 0}));
    }
    return result;
  });
}

std::string partition_svg(const Graph& graph, const Partition& partition) {
  const core::Index order = graph.vertices();
  const auto is_part = [&](std::int32_t label) { return label >= 0 && label < std::ssize(partition.part_sizes); };
  require(partition.embedding && partition.embedding->rows() == order && std::ssize(partition.labels) == order &&
              std::ranges::all_of(partition.labels, is_part),
          "a picture needs a partition of this graph, with its embedding");
  const std::vector<double> x = partition.embedding->entries<double>();
  return io::plot_partition(Internals::of(graph).edges, partition.labels,
                            {x.data(), order, partition.embedding->cols(), order});
}

}  // namespace starla
