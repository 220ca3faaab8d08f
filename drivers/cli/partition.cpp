#include <fmt/format.h>
#include <fmt/ranges.h>

#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"

namespace starla::cli {
namespace {

struct PartitionCommand final : Command {
  explicit PartitionCommand(Flags& flags) {
    flags.integer("--parts", "Default: 2", 1, how.parts)
        .nonnegative("--imbalance", "By which a part may exceed the mean weight (default: 0.03)", how.imbalance)
        .flag("--no-refine", "Stop after the cuts of the embedding", no_refine)
        .flag("--weighted", "Take a matrix's magnitudes for the edges' weights", weighted)
        .choice<Laplacian>("--laplacian", "Default: by the degrees", how.laplacian)
        .preconditioner(how.preconditioner)
        .text_output("--out", "FILE", "Write each vertex's part, from 0, on a line of its own", out)
        .text_output("--plot", "FILE.svg", "Draw the parts on the spectral embedding", plot)
        .computes(1, 1);
  }

  void run(const Arguments& arguments) const override {
    if (!plot.empty() && !CLI::ignore_case(plot).ends_with(".svg"))
      throw Error(Error::Kind::input, fmt::format("{}: a plot's extension must be .svg", plot));
    PartitionOptions wanted = how;
    wanted.refine = !no_refine;
    wanted.embedding = !plot.empty();

    Run run(arguments);
    const Graph graph = run.inputs().graph(weighted);
    const Partition result = run.compute([&](const Options& options) { return partition(graph, wanted, options); });
    if (!result.balanced) {
      run.fail_at_the_end(fmt::format(
          "the vertices' weights allowed no balance within {}: the best reached has a part of {:.4g} times the mean",
          wanted.imbalance, result.imbalance));
    }
    if (run.should_write(out)) run.save_text(fmt::format("{}\n", fmt::join(result.labels, "\n")), out);
    if (result.embedding && run.should_write(plot)) run.save_text(partition_svg(graph, result), plot);
    const bool is_whole = result.cut == std::floor(result.cut) && result.cut < 0x1p53;
    run.finish({{"edges", graph.edges()},
                {"components", result.components},
                {"laplacian", enum_name(result.laplacian)},
                {"cut", is_whole ? Json(static_cast<std::int64_t>(result.cut)) : Json(result.cut)},
                {"imbalance", result.imbalance},
                {"balanced", result.balanced},
                {"part_sizes", result.part_sizes},
                {"part_weights", result.part_weights}});
  }

  PartitionOptions how;
  bool no_refine = false, weighted = false;
  std::string out, plot;
};

const Listed<PartitionCommand> partition_command("partition",
                                                 "Cut a graph into balanced parts with few edges between them");

}  // namespace
}  // namespace starla::cli
