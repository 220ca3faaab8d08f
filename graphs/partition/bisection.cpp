#include "graphs/partition/bisection.hpp"

#include <bit>
#include <cmath>
#include <numeric>
#include <queue>

#include "codelets/partition/adjacency.hpp"
#include "codelets/partition/pair_search.hpp"
#include "graphs/partition/hierarchy.hpp"

namespace starla::core {
namespace {

/// A graph in two halves. Less overload is better, and then a smaller cut.
struct Bisection {
  std::pair<double, double> score{INFINITY, 0};
  Buffer<int> labels;
};

std::pair<double, double> score_of(const Assignment& state) {
  double cut = 0;
  for (int v = 0; v < state.graph.order; ++v) {
    if (state.labels[v] == 0 || state.is_near_cut[v] == 0) continue;
    state.graph.for_each_edge(v, [&](int u, double weight) { cut += state.labels[u] == 0 ? weight : 0; });
  }
  return {state.total_overload(), cut};
}

/// Grows the second half from one vertex, each time by the vertex that is tied to it most strongly. Among the sizes
/// that fit, it stops where that tie is weakest. This finds a seam of light edges even where the other weights are so
/// far apart that gains tell little.
void follow_heavy_edges(Assignment& state, int first) {
  std::vector<double> ties(state.graph.order);
  std::priority_queue<std::pair<double, int>> strongest;
  std::vector<int> taken;
  std::size_t kept = 0;
  std::pair<double, double> best(INFINITY, 0);
  for (int v = first; state.sizes[0] > 1;) {
    state.move(v, 1);
    taken.push_back(v);
    state.graph.for_each_edge(v, [&](int u, double weight) { strongest.emplace(ties[u] += weight, u); });
    while (!strongest.empty() && state.labels[strongest.top().second] == 1) strongest.pop();
    const std::pair score(state.total_overload(), strongest.empty() ? 0 : strongest.top().first);
    if (score < best) std::tie(best, kept) = std::pair(score, taken.size());
    if (strongest.empty() || state.overload(1) > 0) break;
    v = strongest.top().second;
  }
  for (; taken.size() > kept; taken.pop_back()) state.move(taken.back(), 0);
}

/// One run of the multilevel method for two parts, inside a task.
class Bisector {
 public:
  Bisection run(const WeightedGraph& graph, const PartBounds& bounds, std::uint32_t seed) {
    seed_ = seed;
    everyone_.resize(graph.order);
    std::iota(everyone_.begin(), everyone_.end(), 0);
    const int coarse_order = 40 * graph.constraints;
    Team alone;
    Hierarchy hierarchy(graph, coarse_order, {bounds.scales, 3.0 / coarse_order, true, seed}, alone);
    const auto bounds_now = [&] {
      return hierarchy.depth() > 0 ? loosened_for(hierarchy.coarsest().order, bounds) : bounds;
    };
    Assignment state = grow(hierarchy.coarsest(), bounds_now());
    while (hierarchy.depth() > 0) {
      state = hierarchy.uncoarsen(state);
      state.bounds = bounds_now();
      improve(state);
    }
    return {score_of(state), std::move(state.labels)};
  }

 private:
  /// The best of a few starts. From a single vertex, the search itself grows the second half, until the first one fits.
  Assignment grow(const WeightedGraph& graph, const PartBounds& bounds) {
    Assignment state(graph, bounds);
    std::ranges::fill(state.buckets, 0);
    Bisection best;
    for (int start = 0; start < 3; ++start) {
      std::ranges::fill(state.labels, 0);
      std::ranges::fill(state.is_near_cut, 0);
      state.weigh();
      const auto first = static_cast<int>(next_seed() % graph.order);
      if (start == 0)
        follow_heavy_edges(state, first);
      else
        state.move(first, 1);
      improve(state);
      if (const auto score = score_of(state); score < best.score) best = {score, state.labels};
    }
    state.labels = std::move(best.labels);
    std::ranges::fill(state.is_near_cut, 1);
    state.weigh();
    return state;
  }

  void improve(Assignment& state) {
    const std::span<const int> all(everyone_.data(), state.graph.order);
    SearchEffort effort{.passes = 3, .patience = 0.5, .widest_degree = state.graph.order};
    search_.improve(state, 0, 1, all, effort, next_seed());
    if (state.total_overload() == 0) return;
    // The border may offer nothing that helps, as between components.
    std::ranges::fill(state.is_near_cut, 1);
    effort.takes_inner_vertices = true;
    search_.improve(state, 0, 1, all, effort, next_seed());
  }

  std::uint32_t next_seed() { return seed_ = scramble(seed_, 7); }

  PairSearch search_;
  std::vector<int> everyone_;
  std::uint32_t seed_ = 0;
};

/// Some vertices of the whole graph, which are to become a run of parts.
struct Subgraph {
  int first_part, parts;
  std::vector<int> vertices;
  DerivedGraph graph;
};

Subgraph half_of(const WeightedGraph& graph, const std::vector<int>& vertices, const Buffer<int>& labels, int side,
                 int first_part, int parts) {
  std::vector<int> own;
  Buffer<int> numbers(graph.order);
  Index room = 0;
  for (int v = 0; v < graph.order; ++v) {
    if (labels[v] != side) continue;
    numbers[v] = static_cast<int>(own.size());
    own.push_back(v);
    room += graph.degree(v);
  }
  DerivedGraph half(static_cast<int>(own.size()), graph.constraints, room);
  for (std::size_t row = 0; row < own.size(); ++row) {
    half.begins[row] = half.edges;
    graph.for_each_edge(own[row], [&](int u, double weight) {
      if (labels[u] != side) return;
      half.neighbours[half.edges] = numbers[u];
      half.edge_weights[half.edges++] = weight;
    });
    half.ends[row] = half.edges;
    std::copy_n(graph.weights_of(own[row]), graph.constraints, &half.vertex_weights[row * graph.constraints]);
    own[row] = vertices[own[row]];
  }
  return {first_part, parts, std::move(own), std::move(half)};
}

/// The halves share the region's weight as their parts' targets do. The room that is left under the parts' limits is
/// spread over the cuts that are still to come.
PartBounds bounds_of_halves(const Subgraph& region, const PartBounds& whole) {
  const WeightedGraph graph = region.graph.view();
  const int constraints = graph.constraints;
  PartBounds halves{std::vector<double>(2 * constraints), std::vector<double>(2 * constraints), {}};
  const double cuts_to_come = std::bit_width(static_cast<unsigned>(region.parts - 1));
  for (int j = 0; j < constraints; ++j) {
    double total = 0;
    for (int v = 0; v < graph.order; ++v) total += graph.weights_of(v)[j];
    double targets[2] = {};
    double limits[2] = {};
    for (int part = 0; part < region.parts; ++part) {
      const int side = part < region.parts / 2 ? 0 : 1;
      targets[side] += whole.targets[Index{region.first_part + part} * constraints + j];
      limits[side] += whole.limits[Index{region.first_part + part} * constraints + j];
    }
    for (const int side : {0, 1}) {
      const double target = total > 0 ? total * (targets[side] / (targets[0] + targets[1])) : 0;
      const double room = std::max(limits[side] - target, 0.0) / cuts_to_come;
      halves.targets[side * constraints + j] = target;
      halves.limits[side * constraints + j] = std::max(std::floor(target + room), std::ceil(target));
    }
    halves.scales.push_back(1 / std::max(total, 1.0));
  }
  return halves;
}

/// Gives each empty part one of the lightest vertices that other parts can spare.
void fill_empty_parts(Assignment& state) {
  if (std::ranges::min(state.sizes) > 0) return;
  std::vector<int> lightest(state.graph.order);
  std::iota(lightest.begin(), lightest.end(), 0);
  std::ranges::stable_sort(lightest, {}, [&](int v) { return state.graph.weights_of(v)[0]; });
  auto next = lightest.begin();
  for (int part = 0; part < state.bounds.parts(); ++part) {
    if (state.sizes[part] > 0) continue;
    while (state.sizes[state.labels[*next]] < 2) ++next;
    state.move(*next, part);
  }
}

}  // namespace

Assignment bisect_recursively(const WeightedGraph& graph, const PartBounds& bounds, int attempts, std::uint32_t seed,
                              Team& team) {
  Assignment state(graph, bounds);
  std::vector<Subgraph> regions;
  team.once(GraphStage::bisect, [&] {
    std::ranges::fill(state.labels, 0);
    std::ranges::fill(state.is_near_cut, 1);
    std::ranges::fill(state.buckets, 0);
    std::vector<int> vertices(graph.order);
    std::iota(vertices.begin(), vertices.end(), 0);
    regions.push_back(half_of(graph, vertices, state.labels, 0, 0, bounds.parts()));
  });
  std::vector<Bisector> bisectors(team.size());
  while (!regions.empty()) {
    const int count = static_cast<int>(regions.size());
    std::vector<Bisection> found(regions.size() * attempts);
    seed = scramble(seed, 2);
    team.run(GraphStage::bisect, count * attempts, [&](int item, int member) {
      const Subgraph& region = regions[item / attempts];
      found[item] = bisectors[member].run(region.graph.view(), bounds_of_halves(region, bounds), scramble(seed, item));
    });
    std::vector<std::vector<Subgraph>> halves(2 * regions.size());
    team.run(GraphStage::bisect, 2 * count, [&](int item, int) {
      const Subgraph& region = regions[item / 2];
      const std::span own(&found[static_cast<std::size_t>(item / 2) * attempts], attempts);
      const int side = item % 2;
      const int before = side * (region.parts / 2);
      Subgraph half =
          half_of(region.graph.view(), region.vertices, std::ranges::min_element(own, {}, &Bisection::score)->labels,
                  side, region.first_part + before, side == 0 ? region.parts / 2 : region.parts - before);
      for (const int v : half.vertices) state.labels[v] = half.first_part;
      if (half.parts > 1 && half.vertices.size() > 1) halves[item].push_back(std::move(half));
    });
    regions.clear();
    for (std::vector<Subgraph>& half : halves) std::ranges::move(half, std::back_inserter(regions));
  }
  team.once(GraphStage::bisect, [&] {
    state.weigh();
    fill_empty_parts(state);
  });
  return state;
}

}  // namespace starla::core
