#include <fmt/format.h>
#include <fmt/ranges.h>

#include "drivers/cli/commands.hpp"
#include "drivers/cli/run.hpp"
#include "drivers/io/targets.hpp"

namespace starla::cli {
namespace {

/// With several weights for a vertex, each part has a list of its own.
Json by_part(const std::vector<std::int64_t>& weights, std::int64_t each) {
  if (each == 1) return weights;
  Json lists = Json::array();
  for (auto first = weights.begin(); first != weights.end(); first += each)
    lists.push_back(std::vector(first, first + each));
  return lists;
}

struct PartitionCommand final : Command {
  explicit PartitionCommand(Flags& flags) {
    flags.integer("--parts", "Default: 2", 1, how.parts)
        .nonnegative("--imbalance", "By which a part may exceed its share (default: 0.03)", how.imbalance)
        .input("--targets", "A file of the parts' shares, in lines such as 0-3 = 0.1 (default: equal)", targets)
        .flag("--no-refine", "Cut the spectral embedding, and stop there", no_refine)
        .flag("--weighted", "Take a matrix's magnitudes for the edges' weights", weighted)
        .choice<Laplacian>("--laplacian", "Cut the spectral embedding of this one (default: by the degrees)",
                           how.laplacian)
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
    // More parts than vertices are refused by partition().
    if (!targets.empty() && how.parts <= graph.vertices())
      wanted.targets = io::read_targets(targets, how.parts, graph.weights_per_vertex());
    const Partition result = run.compute([&](const Options& options) { return partition(graph, wanted, options); });
    if (!result.balanced) {
      run.fail_at_the_end(
          fmt::format("the vertices' weights allowed no balance within {}: {}; the best reached has a part of {:.4g} "
                      "times its share",
                      wanted.imbalance, result.why_unbalanced, result.imbalance));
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
                {"part_weights", by_part(result.part_weights, graph.weights_per_vertex())}});
  }

  PartitionOptions how;
  bool no_refine = false, weighted = false;
  std::string targets, out, plot;
};

const Listed<PartitionCommand> partition_command("partition",
                                                 "Cut a graph into balanced parts with few edges between them");

}  // namespace
}  // namespace starla::cli
