#include <fmt/format.h>

#include "drivers/api/graph_internals.hpp"
#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"
#include "drivers/io/output.hpp"
#include "drivers/io/partition_plot.hpp"

namespace starla::cli {

void run_partition(const Arguments& arguments) {
  if (!arguments.plot.empty() && !io::lower_case(arguments.plot).ends_with(".svg"))
    throw Error(Error::Kind::input, fmt::format("{}: a plot's extension must be .svg", arguments.plot));
  PartitionOptions wanted = arguments.partition;
  wanted.refine = !arguments.no_refine;
  wanted.preconditioner = arguments.eig.preconditioner;
  wanted.embedding = !arguments.plot.empty();

  Run run(arguments);
  const Graph graph = run.inputs().graph(arguments.weighted);
  const Partition result = run.compute([&](const Options& options) { return partition(graph, wanted, options); });
  if (!result.balanced) {
    run.fail_at_the_end(fmt::format(
        "the vertices' weights allowed no balance within {}: the best reached has a part of {:.4g} times the mean",
        wanted.imbalance, result.imbalance));
  }
  const auto& data = detail::Internals::of(graph);
  const auto save = [&](const std::string& text, const std::string& path) {
    detail::call(data.runtime, [&] { io::save_text(text, path); });
  };
  if (run.should_write(arguments.out_labels))
    save(fmt::format("{}\n", fmt::join(result.labels, "\n")), arguments.out_labels);
  if (result.embedding && run.should_write(arguments.plot)) {
    const std::vector<double> x = result.embedding->entries<double>();
    save(io::plot_partition(data.edges, result.labels,
                            {x.data(), graph.vertices(), result.embedding->cols(), graph.vertices()}),
         arguments.plot);
  }
  const bool is_whole = result.cut == std::floor(result.cut) && result.cut < 0x1p53;
  run.finish(
      {{"edges", graph.edges()},
       {"components", result.components},
       {"laplacian", std::array{"", "combinatorial", "normalized", "generalized"}[static_cast<int>(result.laplacian)]},
       {"cut", is_whole ? Json(static_cast<std::int64_t>(result.cut)) : Json(result.cut)},
       {"imbalance", result.imbalance},
       {"balanced", result.balanced},
       {"part_sizes", result.part_sizes},
       {"part_weights", result.part_weights}});
}

}  // namespace starla::cli
