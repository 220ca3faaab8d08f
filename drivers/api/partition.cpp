#include "starla/partition.hpp"

#include <bit>

#include "drivers/api/agreement.hpp"
#include "drivers/api/driver.hpp"
#include "drivers/api/enums.hpp"
#include "drivers/api/graph_internals.hpp"
#include "drivers/io/partition_plot.hpp"
#include "graphs/partition/partition.hpp"

namespace starla {

using namespace detail;

Partition partition(const Graph& graph, const PartitionOptions& partition, const Options& options) {
  const auto& data = Internals::of(graph);
  return call(data.runtime, [&] {
    require_same(data.runtime, std::as_bytes(std::span(partition.targets)), "the list of targets");
    const std::array goal{static_cast<std::uint64_t>(partition.parts),
                          std::bit_cast<std::uint64_t>(partition.imbalance), options.seed};
    require_same(data.runtime, std::as_bytes(std::span(goal)), "the number of parts, the imbalance or the seed");
    Driver driver(Operands(data.runtime), options);
    driver.warn(data.graph.notes);
    core::Partitioner partitioner(
        data.graph,
        {partition.parts, partition.imbalance, partition.targets, partition.refine, partition.embedding,
         in_core(partition.laplacian), in_core(partition.preconditioner),
         core::scramble(static_cast<std::uint32_t>(options.seed >> 32), static_cast<std::uint32_t>(options.seed))},
        driver.report().warnings);
    core::PartitionOutcome outcome;
    driver.method(partitioner.method()).run(0, [&] { outcome = partitioner.run(); });
    const core::BalanceVerdict& verdict = outcome.verdict;
    Partition result{.labels = std::move(outcome.labels),
                     .cut = outcome.totals.cut,
                     .imbalance = verdict.imbalance,
                     .balanced = verdict.failure.empty(),
                     .part_sizes = std::move(outcome.totals.sizes),
                     .part_weights = std::move(outcome.totals.weights),
                     .components = data.graph.components,
                     .laplacian = in_public(partitioner.goal().laplacian),
                     .why_unbalanced = verdict.failure};
    if (!verdict.warning.empty()) driver.warn(verdict.warning);
    const bool is_sound = result.balanced && std::ranges::min(result.part_sizes) > 0;
    result.report = driver.finish([&] { return is_sound ? verdict.fullness : INFINITY; });
    if (partition.embedding) {
      const core::Vectors<double>& x = outcome.embedding;
      result.embedding =
          driver.upload(x.blocks() > 0 ? core::download(x) : core::HostMatrix<double>({graph.vertices(), 0}));
    }
    return result;
  });
}

std::string partition_svg(const Graph& graph, const Partition& partition) {
  const core::Index order = graph.vertices();
  const auto is_part = [&](std::int32_t label) { return label >= 0 && label < std::ssize(partition.part_sizes); };
  const core::InputGraph* const whole = Internals::of(graph).graph.whole_if_held();
  require(whole != nullptr && partition.embedding && partition.embedding->rows() == order &&
              std::ssize(partition.labels) == order && std::ranges::all_of(partition.labels, is_part),
          "a picture needs a partition of this graph, with its embedding and the labels of all vertices");
  const std::vector<double> x = partition.embedding->entries<double>();
  return io::plot_partition(whole->edges, partition.labels, {x.data(), order, partition.embedding->cols(), order});
}

}  // namespace starla
