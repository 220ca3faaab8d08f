#include "graphs/partition/distributed_refinement.hpp"

#include <cmath>

#include "codelets/partition/adjacency.hpp"
#include "codelets/partition/pair_search.hpp"
#include "graphs/partition/pairwise_refinement.hpp"
#include "graphs/partition/part_pulls.hpp"
#include "graphs/partition/repack.hpp"
#include "graphs/partition/row_transfer.hpp"

namespace starla::core {
namespace {

/// The labels beyond the graph's order are those of neighbours that have no rows here, and must not move.
Assignment with_fixed_neighbours(const WeightedGraph& graph, const PartBounds& bounds, Buffer<int> labels, Team& team) {
  Assignment state(graph, bounds);
  state.labels = std::move(labels);
  team.once(GraphStage::project, [&] {
    state.is_near_cut.assign(state.labels.size(), 1);
    state.buckets.assign(state.labels.size(), PairSearch::locked);
    std::fill_n(state.buckets.begin(), graph.order, PairSearch::unseen);
    state.weigh();
  });
  return state;
}

}  // namespace

Merit::Merit(const PartTotals& totals, const PartBounds& bounds) : cut(totals.cut) {
  for (std::size_t k = 0; k < bounds.limits.size(); ++k) {
    const double excess = std::max(static_cast<double>(totals.weights[k]) - bounds.limits[k], 0.0);
    overload += std::pow(excess * bounds.scales[k % bounds.scales.size()], 2);
  }
}

DistributedRefinement::DistributedRefinement(const WeightedGraph& graph, const Halo& halo, PartBounds bounds,
                                             Buffer<int>& labels, Team& team)
    : graph_(graph),
      halo_(halo),
      bounds_(std::move(bounds)),
      labels_(labels),
      team_(team),
      blocks_(team.blocks(graph.order, graph.edges)),
      totals_(count_parts(graph, halo.ranges(), labels, bounds_.parts(), team)) {}

void DistributedRefinement::recount() {
  halo_.update(labels_.data(), team_);
  totals_ = count_parts(graph_, halo_.ranges(), labels_, bounds_.parts(), team_);
}

void DistributedRefinement::refine(double size, bool is_finest, std::uint32_t seed) {
  const double ranks = halo_.ranges().ranks();
  const double allowance = (is_finest ? 0.5 : 0.25) * size + 10000;
  for (int round = 0; round < 2; ++round) {
    const Merit before = merit();
    Buffer<int> old_labels(labels_.begin(), labels_.end());
    const PartTotals old_totals = totals_;
    search_bands(choose_ranks(size / (2 * ranks), round), allowance, scramble(seed, round));
    recount();
    // Neighbours that move on different ranks can undo each other's gains.
    if (before < merit()) {
      labels_ = std::move(old_labels);
      totals_ = old_totals;
    }
  }
  // The bands may hold too little of an excess, or the shares of the room may be too small for any vertex.
  take_turns([&](Assignment& state) { refine_pairwise(state, allowance / ranks, ~seed, team_); });
}

/// For each vertex near a border, the part on the other side. The other vertices have −1.
Buffer<int> DistributedRefinement::find_bands() const {
  constexpr int inner_layers = 2;
  Buffer<int> across(halo_.extent());
  std::vector<PartPulls> all_pulls(team_.size());
  team_.run(GraphStage::border, blocks_.count(), [&](int block, int member) {
    PartPulls& pulls = all_pulls[member];
    for (int v = blocks_.begin(block), end = blocks_.end(block); v < end; ++v) {
      const std::vector<int>& parts = pulls.gather(graph_, labels_.data(), bounds_.parts(), v);
      across[v] = parts.empty() ? -1 : std::ranges::max(parts, {}, [&](int part) { return pulls.to(part); });
    }
  });
  Buffer<int> wider(halo_.extent());
  for (int layer = 0; layer < inner_layers; ++layer) {
    halo_.update(across.data(), team_);
    team_.for_each(GraphStage::border, blocks_, [&](int, int begin, int end) {
      for (int v = begin; v < end; ++v) {
        int part = across[v];
        for (Index k = graph_.begins[v]; part < 0 && k < graph_.ends[v]; ++k) part = across[graph_.neighbours[k]];
        wider[v] = part;
      }
    });
    across.swap(wider);
  }
  return across;
}

/// Gives the rank that searches each vertex, or −1, also for the ghosts. A band is filed under one of its two parts,
/// the lower and the higher in turn, and each rank takes a run of parts. Where the bands under a part are too large for
/// one rank, their vertices are searched by their owners.
Buffer<int> DistributedRefinement::choose_ranks(double largest_band, int round) const {
  const RowRanges& ranges = halo_.ranges();
  Buffer<int> chosen = find_bands();
  std::vector<double> sizes(bounds_.parts());
  team_.once(GraphStage::border, [&] {
    for (int v = 0; v < graph_.order; ++v) {
      if (chosen[v] < 0) continue;
      chosen[v] = round % 2 == 0 ? std::min(chosen[v], labels_[v]) : std::max(chosen[v], labels_[v]);
      sizes[chosen[v]] += graph_.degree(v) + 1;
    }
  });
  sizes = ranges.sums(sizes);
  double total = 1;
  for (const double size : sizes) total += size > largest_band ? 0 : size;
  std::vector<int> rank_of(sizes.size(), ranges.rank());
  double taken = 0;
  for (std::size_t part = 0; part < sizes.size(); ++part) {
    if (sizes[part] > largest_band) continue;
    rank_of[part] = static_cast<int>((taken + sizes[part] / 2) / total * ranges.ranks());
    taken += sizes[part];
  }
  team_.for_each(GraphStage::border, blocks_, [&](int, int begin, int end) {
    for (int v = begin; v < end; ++v) chosen[v] = chosen[v] < 0 ? -1 : rank_of[chosen[v]];
  });
  halo_.update(chosen.data(), team_);
  return chosen;
}

void DistributedRefinement::search_bands(const Buffer<int>& receivers, double allowance, std::uint32_t seed) {
  const RowRanges& ranges = halo_.ranges();
  const RowTransfer transfer(ranges, receivers, team_);
  const PackedGraph bands = [&] {
    Buffer<int> places(halo_.extent(), -1);
    transfer.find_places(places.data());
    halo_.update(places.data(), team_);
    std::vector<int> orders(ranges.ranks());
    for (int rank = 0; rank < ranges.ranks(); ++rank) orders[rank] = transfer.received_by(rank);
    // One fixed vertex for each part stands for all the neighbours that the receiver does not get.
    return transfer.send_rows(graph_, [&](int v, int u) {
      return receivers[u] == receivers[v] ? places[u] : orders[receivers[v]] + labels_[u];
    });
  }();
  const WeightedGraph rows = bands.view();
  Buffer<int> labels = transfer.send(labels_.data());
  labels.resize(labels.size() + bounds_.parts());
  std::iota(labels.begin() + rows.order, labels.end(), 0);

  Assignment state = with_fixed_neighbours(rows, bounds_, std::move(labels), team_);
  state.bounds = own_share_of_room(state.loads);
  const auto size = static_cast<double>(rows.size());
  const double all_sizes = ranges.sum(size);
  if (rows.order > 0) refine_pairwise(state, allowance * size / all_sizes, scramble(seed, ranges.rank()), team_);
  transfer.send_back(state.labels.data(), labels_.data());
}

/// The limits for this rank's bands, which have these loads. The room of a part, or its excess, is shared out in whole
/// numbers, and in proportion to the ranks' loads.
PartBounds DistributedRefinement::own_share_of_room(const std::vector<double>& loads) const {
  const RowRanges& ranges = halo_.ranges();
  const std::vector<double> all = ranges.gather(loads);
  PartBounds own = bounds_;
  for (std::size_t k = 0; k < loads.size(); ++k) {
    std::vector<double> sums{0};
    // The small addition shares the room equally if no rank has a load.
    for (int rank = 0; rank < ranges.ranks(); ++rank)
      sums.push_back(sums.back() + all[rank * loads.size() + k] + 0x1p-20);
    const double room = bounds_.limits[k] - static_cast<double>(totals_.weights[k]);
    const auto room_before = [&](int rank) { return std::round(room * (sums[rank] / sums.back())); };
    own.limits[k] = loads[k] + room_before(ranges.rank() + 1) - room_before(ranges.rank());
  }
  return own;
}

/// While a part is too heavy, one rank after the other moves its own vertices, with all the room that the parts have.
void DistributedRefinement::take_turns(const std::function<void(Assignment&)>& improve) {
  const RowRanges& ranges = halo_.ranges();
  for (int cycle = 0; cycle < 4 && merit().overload > 0; ++cycle) {
    const double before = merit().overload;
    for (int rank = 0; rank < ranges.ranks() && merit().overload > 0; ++rank) {
      if (rank == ranges.rank() && graph_.order > 0) {
        Assignment state = with_fixed_neighbours(graph_, bounds_, std::move(labels_), team_);
        for (std::size_t k = 0; k < state.loads.size(); ++k)
          state.bounds.limits[k] -= static_cast<double>(totals_.weights[k]) - state.loads[k];
        improve(state);
        labels_ = std::move(state.labels);
      }
      recount();
    }
    if (merit().overload > 0.9 * before) return;
  }
}

void DistributedRefinement::repack_in_turns() {
  take_turns([&](Assignment& state) {
    team_.once(GraphStage::rebalance, [&] { repack(graph_, state.bounds.limits, state.labels); });
  });
}

}  // namespace starla::core
