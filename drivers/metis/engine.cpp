// Serves a call of METIS through the public interface. Whatever throws leaves the call to the program's METIS, which
// then gives its own result or its own return code.
#include "drivers/metis/engine.h"

#include <pthread.h>

#include <algorithm>
#include <cfenv>
#include <csignal>
#include <cstdio>
#include <limits>

#include "starla/partition.hpp"

namespace starla::metis {
namespace {

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::invalid_argument(otherwise);
}

/// What Starla needs of METIS's options. The others choose among METIS's own heuristics.
class Settings {
 public:
  explicit Settings(const MetisCall& call) : call_(call) {
    // These are the places in METIS's array.
    const bool is_later = call.has_later_options != 0;
    const int objtype = 1;
    const int dbglvl = 5;
    const int ncuts = is_later ? 8 : 7;
    const int minconn = is_later ? 12 : 10;
    const int contig = minconn + 1;
    const int ufactor = is_later ? 18 : 16;
    require(option(objtype, 0) == 0, "the objective is not the cut");
    require(option(dbglvl, 0) == 0, "METIS is to print its progress");
    require(option(minconn, 0) == 0, "the parts are to have few neighbours");
    require(option(contig, 0) == 0, "the parts are to be contiguous");
    // Some of the later releases have these options one place earlier. Any that could be meant so is left to them.
    require(!is_later || (option(minconn - 1, 0) == 0 && option(ufactor - 1, -1) == -1 &&
                          option(ufactor, -1) != metis_integer(call.arguments.xadj, call.has_wide_integers, 0)),
            "the options may mean something else in this release");
    attempts = option(ncuts, 1);
    seed = static_cast<std::uint64_t>(option(ncuts + 1, 0));
    first_number = option(ufactor + 1, 0);
    const std::int64_t constraints = metis_integer(call.arguments.ncon, call.has_wide_integers, 0);
    const std::int64_t thousandths = option(ufactor, call.is_recursive == 0 ? 30 : (constraints == 1 ? 1 : 10));
    require(attempts > 0 && thousandths > 0 && (first_number == 0 || first_number == 1), "an option is out of range");
    imbalance = static_cast<double>(thousandths) / 1000;
  }

  std::int64_t attempts, first_number;
  std::uint64_t seed;
  double imbalance;

 private:
  std::int64_t option(int place, std::int64_t standard) const {
    const void* const options = call_.arguments.options;
    const std::int64_t given = options != nullptr ? metis_integer(options, call_.has_wide_integers, place) : -1;
    return given == -1 ? standard : given;
  }

  const MetisCall& call_;
};

template <class To, class From> std::vector<To> converted(const void* array, std::int64_t count, To less = 0) {
  std::vector<To> copy(array != nullptr ? count : 0);
  for (std::size_t k = 0; k < copy.size(); ++k) copy[k] = static_cast<To>(static_cast<const From*>(array)[k]) - less;
  return copy;
}

template <class T> const T* data_or_null(const std::vector<T>& values) {
  return values.empty() ? nullptr : values.data();
}

PartitionOptions goal_of(const MetisCall& call, const Settings& settings, std::int64_t parts,
                         std::int64_t constraints) {
  const auto reals = call.has_wide_reals != 0 ? converted<double, double> : converted<double, float>;
  PartitionOptions goal{.parts = parts, .imbalance = settings.imbalance};
  goal.targets = reals(call.arguments.tpwgts, parts * constraints, 0);
  if (const std::vector<double> imbalances = reals(call.arguments.ubvec, constraints, 1); !imbalances.empty()) {
    require(std::ranges::min(imbalances) == std::ranges::max(imbalances), "the weights have different tolerances");
    goal.imbalance = imbalances.front();
  }
  return goal;
}

template <class I>
Graph graph_of(const Runtime& runtime, const MetisArguments& given, I order, I constraints, I first) {
  const auto* starts = static_cast<const I*>(given.xadj);
  const auto* neighbours = static_cast<const I*>(given.adjncy);
  require(starts[0] == first && starts[order] >= first, "xadj does not suit the numbering");
  const I ends = starts[order] - first;
  const std::vector<I> own_starts = converted<I, I>(first != 0 ? starts : nullptr, std::int64_t{order} + 1, first);
  const std::vector<I> own_neighbours = converted<I, I>(first != 0 ? neighbours : nullptr, ends, first);
  // gpmetis passes weights of 1 for a file that has none.
  const auto* weights = static_cast<const I*>(given.adjwgt);
  const bool is_weighted = weights != nullptr && std::any_of(weights, weights + ends, [](I w) { return w != 1; });
  const Graph graph = Graph::of(
      runtime, order, first != 0 ? own_starts.data() : starts, first != 0 ? own_neighbours.data() : neighbours,
      data_or_null(converted<double, I>(is_weighted ? weights : nullptr, ends)),
      data_or_null(converted<std::int64_t, I>(given.vwgt, std::int64_t{order} * constraints)), constraints);
  require(2 * graph.edges() == ends, "the graph has loops, or edges that are repeated, one-sided or without weight");
  return graph;
}

/// The workers inherit a mask that leaves the program's signals to its own threads.
Runtime started() {
  struct Mask {
    Mask() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &before);
    }
    ~Mask() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
    sigset_t before{};
  } const mask;
  return Runtime({.gpus = 0, .alone = true});
}

/// The runtime ends with the call. A program partitions seldom, and its LAPACK calls may want a runtime with GPUs.
template <class I> void serve(const MetisCall& call) {
  const MetisArguments& given = call.arguments;
  for (const void* array : {given.ncon, given.xadj, given.adjncy, given.nparts, given.objval, given.part})
    require(array != nullptr, "an argument is a null pointer");
  const I order = *static_cast<const I*>(given.nvtxs);
  const I constraints = *static_cast<const I*>(given.ncon);
  const I parts = *static_cast<const I*>(given.nparts);
  require(parts >= 1 && parts <= order && constraints >= 1, "nparts or ncon is out of range");
  require(constraints == 1 || given.vwgt != nullptr, "ncon is above 1, and vwgt is a null pointer");
  const Settings settings(call);
  const PartitionOptions goal = goal_of(call, settings, parts, constraints);
  const auto first = static_cast<I>(settings.first_number);

  const Graph graph = graph_of<I>(started(), given, order, constraints, first);
  std::optional<Partition> best;
  for (std::int64_t attempt = 0; attempt < settings.attempts; ++attempt) {
    Partition found = partition(graph, goal, {.seed = settings.seed + attempt});
    if (!best || std::pair(!found.balanced, found.cut) < std::pair(!best->balanced, best->cut)) best = std::move(found);
  }
  require(best->balanced, best->why_unbalanced.c_str());
  require(best->cut < static_cast<double>(std::numeric_limits<I>::max()), "the cut overflows METIS's integers");
  *static_cast<I*>(given.objval) = static_cast<I>(best->cut);
  std::ranges::transform(best->labels, static_cast<I*>(given.part), [&](I label) { return label + first; });
}

}  // namespace
}  // namespace starla::metis

int starla_metis_take(MetisCall* call) {
  // The program may trap on floating-point exceptions, or report their flags.
  std::fenv_t before;
  std::feholdexcept(&before);
  std::fesetenv(FE_DFL_ENV);
  int taken = 1;
  try {
    (call->has_wide_integers != 0 ? starla::metis::serve<std::int64_t> : starla::metis::serve<std::int32_t>)(*call);
  } catch (const std::exception& error) {
    std::snprintf(call->refusal, sizeof call->refusal, "%s", error.what());
    taken = 0;
  }
  std::fesetenv(&before);
  return taken;
}
