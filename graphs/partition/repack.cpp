#include "graphs/partition/repack.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "codelets/base/interrupt.hpp"

namespace starla::core {
namespace {

class Packing {
 public:
  /// A part with a lower limit than the others starts with the difference as its load, so one limit serves all.
  Packing(const WeightedGraph& graph, const std::vector<double>& limits, std::span<int> labels)
      : graph_(graph),
        weights_(graph.vertex_weights),
        labels_(labels),
        members_(limits.size()),
        limit_(std::ranges::max(limits)) {
    for (const double own : limits) loads_.push_back(limit_ - own);
    for (int v = 0; v < graph.order; ++v) {
      loads_[labels[v]] += weights_[v];
      members_[labels[v]].insert(v);
      limit_ = std::max(limit_, weights_[v]);
      throw_if_interrupted();
    }
    for (int p = 0; p < std::ssize(limits); ++p) by_load_.insert({loads_[p], p});
  }

  /// Every step lowers the sum of the squared loads. The work is bounded, since a perfect packing is NP-hard.
  void run() {
    for (Index work = 0; work < 20'000'000 + 50 * Index{graph_.order};) {
      const auto [load, heavy] = *by_load_.rbegin();
      if (load <= limit_) return;
      std::optional<Exchange> found;
      for (auto light = by_load_.begin(); !found && light->first < load; ++light) {
        throw_if_interrupted();
        found = best_exchange(heavy, light->second);
        work += std::ssize(members_[heavy]) + std::ssize(members_[light->second]);
      }
      if (!found) return;
      move(found->out, found->part);
      if (found->in >= 0) move(found->in, heavy);
    }
  }

 private:
  struct Exchange {
    int part, out, in;  ///< without a vertex in return, `in` is −1
  };

  /// For each weight in a part, the vertex whose move to another costs the least, with that cost.
  std::map<double, std::pair<double, int>> cheapest(int from, int to) const {
    std::map<double, std::pair<double, int>> offers;
    for (const int v : members_[from]) {
      std::pair offer(0.0, v);
      graph_.for_each_edge(
          v, [&](int u, double edge) { offer.first += labels_[u] == from ? edge : (labels_[u] == to ? -edge : 0); });
      auto& kept = offers.try_emplace(weights_[v], offer).first->second;
      kept = std::min(kept, offer);
    }
    return offers;
  }

  /// The one that leaves the least overload, and then adds the least to the cut.
  std::optional<Exchange> best_exchange(int heavy, int light) const {
    const double gap = loads_[heavy] - loads_[light];
    auto returns = cheapest(light, heavy);
    if (members_[heavy].size() > 1) returns[0] = {0, -1};
    std::optional<Exchange> best;
    std::pair<double, double> least(INFINITY, 0);
    for (const auto& [weight, out] : cheapest(heavy, light)) {
      auto in = returns.lower_bound(weight - gap / 2);
      if (in != returns.begin()) --in;
      for (int tried = 0; tried < 2 && in != returns.end(); ++tried, ++in) {
        const double shifted = weight - in->first;
        const std::pair score(std::max({loads_[heavy] - shifted, loads_[light] + shifted, limit_}),
                              out.first + in->second.first);
        if (shifted <= 0 || shifted >= gap || !(score < least)) continue;
        least = score;
        best = {light, out.second, in->second.second};
      }
    }
    return best;
  }

  void move(int v, int to) {
    const int from = std::exchange(labels_[v], to);
    members_[from].erase(v);
    members_[to].insert(v);
    for (const auto& [p, change] : {std::pair(from, -weights_[v]), std::pair(to, weights_[v])}) {
      by_load_.erase({loads_[p], p});
      by_load_.insert({loads_[p] += change, p});
    }
  }

  const WeightedGraph& graph_;
  const double* weights_;
  std::span<int> labels_;
  std::vector<double> loads_;
  std::vector<std::set<int>> members_;
  std::set<std::pair<double, int>> by_load_;
  double limit_;
};

}  // namespace

void repack(const WeightedGraph& graph, const std::vector<double>& limits, std::span<int> labels) {
  Packing(graph, limits, labels).run();
}

}  // namespace starla::core
