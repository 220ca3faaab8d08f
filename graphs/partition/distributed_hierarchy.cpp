#include "graphs/partition/distributed_hierarchy.hpp"

#include "codelets/partition/adjacency.hpp"
#include "graphs/partition/contraction.hpp"
#include "graphs/partition/row_transfer.hpp"

namespace starla::core {
namespace {

/// Chooses the rank that builds each pair across two ranks, by a lot that both draw alike. It changes the mates to
/// those that Pairs takes, and gives the rank to which each vertex goes, or −1. The chances are in proportion to the
/// sizes of the two rows, so that a rank gains as many edges as it loses, even if another rank has all the hubs.
Buffer<int> settle_pairs_across_ranks(Buffer<int>& mates, const Buffer<int>& degrees, const Halo& halo,
                                      std::uint32_t seed) {
  const int own = halo.ranges().own();
  Buffer<int> receivers(own, -1);
  Buffer<int> hosts(halo.extent() - own, -1);
  for (int v = 0; v < own; ++v) {
    if (mates[v] < own) continue;
    const int first = halo.global(v);
    const int second = halo.global(mates[v]);
    const Index lots = Index{degrees[v]} + degrees[mates[v]] + 2;
    const bool goes_to_lower = scramble(seed, std::min(first, second)) % lots <= degrees[first < second ? v : mates[v]];
    if (goes_to_lower == (first < second)) {
      hosts[mates[v] - own] = v;
    } else {
      receivers[v] = halo.ranges().owner(second);
      mates[v] = -1;
    }
  }
  // The guests will arrive in the order of the ghosts.
  int guest = own;
  for (const int host : hosts) {
    if (host >= 0) mates[host] = guest++;
  }
  return receivers;
}

}  // namespace

DistributedHierarchy::DistributedHierarchy(const WeightedGraph& finest, const Halo& finest_halo, Index order,
                                           Index size, MatchingRules rules, Team& team)
    : finest_(finest), finest_halo_(finest_halo), team_(team) {
  while (halo().ranges().order() > order && halo().ranges().sum(coarsest().size()) > size) {
    rules.seed = scramble(rules.seed, 1);
    if (!coarsen(rules)) return;
  }
}

Buffer<int> DistributedHierarchy::match(const MatchingRules& rules) const {
  WeightedGraph fine = coarsest();
  Buffer<double> weights(Index{halo().extent()} * fine.constraints);
  team_.once(GraphStage::match, [&] { std::copy(fine.vertex_weights, fine.weights_of(fine.order), weights.data()); });
  halo().update(weights.data(), team_, fine.constraints);
  fine.vertex_weights = weights.data();
  return match_vertices(fine, halo(), rules, team_);
}

/// Tells whether there is a new level.
bool DistributedHierarchy::coarsen(const MatchingRules& rules) {
  const WeightedGraph fine = coarsest();
  const Halo& ghosts = halo();
  const auto for_each_vertex = [&](const auto& work) {
    team_.for_each(GraphStage::contract, team_.blocks(fine.order, 0), [&](int, int begin, int end) {
      for (int v = begin; v < end; ++v) work(v);
    });
  };
  Buffer<int> mates = match(rules);
  Buffer<int> settled;
  Buffer<int> receivers;
  {
    Buffer<int> degrees(ghosts.extent());
    for_each_vertex([&](int v) { degrees[v] = static_cast<int>(fine.degree(v)); });
    ghosts.update(degrees.data(), team_);
    team_.once(GraphStage::contract, [&] {
      settled = mates;
      receivers = settle_pairs_across_ranks(settled, degrees, ghosts, rules.seed);
    });
  }
  Pairs pairs(std::move(settled), ghosts.extent(), team_);
  const RowRanges ranges = RowRanges::of_counts(pairs.count);
  if (ranges.order() > 0.95 * ghosts.ranges().order()) return false;

  // A vertex that leaves learns its number from its mate, and only then can its neighbours learn it.
  pairs.first = ranges.first();
  pairs.total = ranges.order();
  Buffer<int>& numbers = pairs.numbers;
  for_each_vertex([&](int v) { numbers[v] = receivers[v] < 0 ? numbers[v] + pairs.first : -1; });
  ghosts.update(numbers.data(), team_);
  for_each_vertex([&](int v) {
    if (receivers[v] >= 0) numbers[v] = numbers[mates[v]];
  });
  ghosts.update(numbers.data(), team_);

  const auto number_of = [&](int, int u) { return numbers[u]; };
  DerivedGraph coarse = contract_pairs(
      fine, pairs, RowTransfer(ghosts.ranges(), receivers, team_).send_rows(fine, number_of).view(), team_);
  Halo coarse_halo(ranges, coarse.view(), coarse.neighbours.data(), team_);
  // The mates are not needed again, so their array becomes that of the level.
  for_each_vertex([&](int v) { mates[v] = receivers[v] < 0 ? numbers[v] - pairs.first : ~mates[v]; });
  levels_.push_back({std::move(coarse), std::move(coarse_halo), std::move(mates)});
  return true;
}

Buffer<int> DistributedHierarchy::uncoarsen(const Buffer<int>& coarse) {
  const Buffer<int> numbers = std::move(levels_.back().numbers);
  levels_.pop_back();
  Buffer<int> labels(halo().extent());
  const VertexBlocks blocks = team_.blocks(coarsest().order, 0);
  team_.for_each(GraphStage::project, blocks, [&](int, int begin, int end) {
    for (int v = begin; v < end; ++v) labels[v] = numbers[v] >= 0 ? coarse[numbers[v]] : -1;
  });
  halo().update(labels.data(), team_);
  team_.for_each(GraphStage::project, blocks, [&](int, int begin, int end) {
    for (int v = begin; v < end; ++v) {
      if (numbers[v] < 0) labels[v] = labels[~numbers[v]];
    }
  });
  halo().update(labels.data(), team_);
  return labels;
}

}  // namespace starla::core
