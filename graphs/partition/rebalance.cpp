#include "graphs/partition/rebalance.hpp"

#include <cmath>
#include <queue>
#include <set>

#include "graphs/partition/part_pulls.hpp"

namespace starla::core {
namespace {

class Rebalancer {
 public:
  /// Unless it `may_overload`, a vertex only goes where it fits. Otherwise any move counts that lowers the overload.
  Rebalancer(Assignment& state, bool may_overload)
      : state_(state), may_overload_(may_overload), by_room_(state.graph.constraints) {
    for (int part = 0; part < state.bounds.parts(); ++part) note_room(part, true);
  }

  void run(Team& team) {
    const VertexBlocks blocks = team.blocks(state_.graph.order, state_.graph.edges);
    std::vector<std::vector<Offer>> offers(blocks.count());
    std::vector<PartPulls> pulls(team.size());
    team.run(GraphStage::rebalance, blocks.count(), [&](int block, int member) {
      for (int v = blocks.begin(block); v < blocks.end(block); ++v) {
        if (const Offer offer = offer_of(v, pulls[member]); offer.part >= 0) offers[block].push_back(offer);
      }
    });
    team.once(GraphStage::rebalance, [&] {
      std::vector<Offer> all;
      for (const std::vector<Offer>& own : offers) all.insert(all.end(), own.begin(), own.end());
      carry_out(std::move(all), pulls[0]);
    });
  }

 private:
  struct Offer {
    double worth = 0, gain = 0;
    int vertex = 0, part = -1;

    bool operator<(const Offer& other) const { return std::tie(worth, vertex) < std::tie(other.worth, other.vertex); }
  };

  void carry_out(std::vector<Offer> offers, PartPulls& pulls) {
    std::priority_queue queue(std::less<Offer>(), std::move(offers));
    int overloaded = 0;
    for (int part = 0; part < state_.bounds.parts(); ++part) overloaded += is_overloaded(part);
    while (!queue.empty() && overloaded > 0) {
      throw_if_interrupted();
      const Offer old = queue.top();
      queue.pop();
      const Offer offer = offer_of(old.vertex, pulls);
      if (offer.part < 0) continue;
      if (offer.worth < old.worth) {
        queue.push(offer);
        continue;
      }
      const int from = state_.labels[offer.vertex];
      overloaded -= is_overloaded(from) + is_overloaded(offer.part);
      for (const int part : {from, offer.part}) note_room(part, false);
      state_.move(offer.vertex, offer.part);
      for (const int part : {from, offer.part}) note_room(part, true);
      overloaded += is_overloaded(from) + is_overloaded(offer.part);
      // The neighbours are now cheaper to move. A hub is left to its old offer, or it would be weighed again and again.
      state_.graph.for_each_edge(offer.vertex, [&](int u, double) {
        if (u >= state_.graph.order || state_.labels[u] != from || state_.graph.degree(u) > 64) return;
        if (const Offer next = offer_of(u, pulls); next.part >= 0) queue.push(next);
      });
    }
  }

  Offer offer_of(int v, PartPulls& pulls) const {
    const int own = state_.labels[v];
    const double before = state_.overload(own);
    if (before == 0 || state_.sizes[own] < 2) return {};
    const double relief = before - state_.overload(own, v, -1);
    if (relief <= 0) return {};
    Offer best{.gain = -INFINITY, .vertex = v};
    const auto consider = [&](int part) {
      if (part == own || pulls.to(part) - pulls.inside() <= best.gain) return;
      const double burden = state_.overload(part, v, 1) - state_.overload(part);
      if (burden > (may_overload_ ? 0.99 * relief : 0)) return;
      best.gain = pulls.to(part) - pulls.inside();
      best.part = part;
    };
    for (const int part : pulls.gather(state_, v)) consider(part);
    double share = 0;
    for (int j = 0; j < state_.graph.constraints; ++j) {
      const Index k = Index{own} * state_.graph.constraints + j;
      const double excess = state_.loads[k] - state_.bounds.limits[k];
      if (excess <= 0) continue;
      share += std::min(state_.graph.weights_of(v)[j], excess) * state_.bounds.scales[j];
      auto roomy = by_room_[j].begin();
      for (int tried = 0; tried < 8 && best.part < 0 && roomy != by_room_[j].end(); ++tried) consider(roomy++->second);
    }
    best.worth = best.gain < 0 ? best.gain / share : best.gain;
    return best;
  }

  int is_overloaded(int part) const { return state_.overload(part) > 0 ? 1 : 0; }

  void note_room(int part, bool is_listed) {
    for (int j = 0; j < state_.graph.constraints; ++j) {
      const Index k = Index{part} * state_.graph.constraints + j;
      const std::pair entry(state_.loads[k] - state_.bounds.limits[k], part);
      if (is_listed)
        by_room_[j].insert(entry);
      else
        by_room_[j].erase(entry);
    }
  }

  Assignment& state_;
  bool may_overload_;
  std::vector<std::set<std::pair<double, int>>> by_room_;  ///< for each weight, the parts, from that with most room
};

}  // namespace

void rebalance(Assignment& state, Team& team) {
  for (int round = 0; round < 8; ++round) {
    const double before = state.total_overload();
    if (before == 0) break;
    Rebalancer(state, round > 0).run(team);
    if (round > 0 && state.total_overload() >= before) break;
  }
}

}  // namespace starla::core
