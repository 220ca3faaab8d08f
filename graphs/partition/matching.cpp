#include "graphs/partition/matching.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "codelets/partition/adjacency.hpp"

namespace starla::core {
namespace {

class Matcher {
 public:
  Matcher(const WeightedGraph& graph, const Halo& halo, const MatchingRules& rules, Team& team)
      : graph_(graph),
        halo_(halo),
        rules_(rules),
        team_(team),
        blocks_(team.blocks(graph.order, graph.edges)),
        mates_(graph.order),
        wanted_(halo.extent()),
        appeal_(halo.extent()),
        waiting_(blocks_.count()) {}

  Buffer<int> run() {
    team_.for_each(GraphStage::match, blocks_, [&](int, int begin, int end) { prepare(begin, end); });
    team_.for_each(GraphStage::match, blocks_, [&](int block, int begin, int end) { match_inside(block, begin, end); });
    for (int round = 0; round < 4 && 50 * count_waiting() > halo_.ranges().order(); ++round) shake_hands();
    std::vector<Index> singles(blocks_.count());
    team_.for_each(GraphStage::match, blocks_, [&](int block, int begin, int end) {
      Index count = 0;
      for (int v = begin; v < end; ++v) count += mates_[v] == v ? 1 : 0;
      singles[block] = count;
    });
    if (std::reduce(singles.begin(), singles.end()) > 0.3 * graph_.order) pair_singles();
    return std::move(mates_);
  }

 private:
  /// An edge with less than this share of the weight of a vertex's heaviest one is left for the cut.
  static constexpr double faint = 0.35;

  Index count_waiting() const {
    Index count = 0;
    for (const std::vector<int>& list : waiting_) count += std::ssize(list);
    return halo_.ranges().sum(count);
  }

  void prepare(int begin, int end) {
    const double mean = static_cast<double>(graph_.constraints) / halo_.ranges().order();
    for (int v = begin; v < end; ++v) {
      double share = 0;
      for (int j = 0; j < graph_.constraints; ++j) share += graph_.weights_of(v)[j] * rules_.scales[j];
      mates_[v] = wanted_[v] = v;
      appeal_[v] = std::sqrt(static_cast<float>(mean / (share + 0.1 * mean)));
    }
  }

  bool fit_together(int v, int u) const {
    for (int j = 0; j < graph_.constraints; ++j) {
      if ((graph_.weights_of(v)[j] + graph_.weights_of(u)[j]) * rules_.scales[j] > rules_.heaviest) return false;
    }
    return true;
  }

  /// The neighbour u with the highest score(u, weight) above 0 that fits v, with the edge's weight. Without one, or if
  /// that edge is faint, it is v itself.
  template <class Score> std::pair<int, double> choice_of(int v, const Score& score) const {
    int best = v;
    double highest = 0;
    double best_weight = 0;
    double heaviest = 0;
    // The best neighbour nearly always fits, so the first search does not look at the weights of the others.
    graph_.for_each_edge(v, [&](int u, double weight) {
      const double own = score(u, weight);
      heaviest = std::max(heaviest, weight);
      best = own > highest ? u : best;
      best_weight = own > highest ? weight : best_weight;
      highest = std::max(highest, own);
    });
    if (best != v && !fit_together(v, best)) {
      highest = best_weight = 0;
      graph_.for_each_edge(v, [&](int u, double weight) {
        const double own = score(u, weight);
        if (own > highest && fit_together(v, u)) std::tie(best, highest, best_weight) = std::tuple(u, own, weight);
      });
    }
    return {best_weight > 0 && best_weight >= faint * heaviest ? best : v, best_weight};
  }

  void join(int v, int mate) {
    mates_[v] = mate;
    appeal_[v] = 0;
  }

  /// Each vertex in turn takes its best free neighbour in the block. It waits if one in another block is much better.
  void match_inside(int block, int begin, int end) {
    const int count = end - begin;
    int* const turns = &wanted_[begin];
    std::uint32_t random = scramble(rules_.seed, block);
    for (std::uint64_t k = count; rules_.is_random && k > 1; --k) {
      random = random * 1664525U + 1013904223U;
      std::swap(turns[k - 1], turns[random * k >> 32]);
    }
    std::vector<int> waiting;
    for (int turn = 0; turn < count; ++turn) {
      const int v = turns[turn];
      if (mates_[v] != v) continue;
      double outside = 0;
      const auto [best, weight] = choice_of(v, [&](int u, double edge) {
        if (u >= begin && u < end) return edge * appeal_[u];
        outside = std::max(outside, edge);
        return 0.0;
      });
      if (best != v && weight >= 0.75 * outside) {
        join(v, best);
        join(best, v);
      } else if (outside > 0) {
        waiting.push_back(v);
      }
    }
    std::iota(turns, turns + count, begin);
    std::erase_if(waiting, [&](int v) { return mates_[v] != v; });
    waiting_[block] = std::move(waiting);
  }

  /// Two waiting vertices that propose to each other become mates. Both ends of an edge break ties in the same way.
  void shake_hands() {
    halo_.update(appeal_.data(), team_);
    team_.run(GraphStage::match, blocks_.count(), [&](int block, int) {
      std::vector<int> asking;
      for (const int v : waiting_[block]) {
        if (wanted_[v] == v || appeal_[wanted_[v]] == 0) asking.push_back(v);
      }
      for (std::size_t k = 0; k < asking.size(); ++k) {
        if (k + 12 < asking.size()) {
          graph_.prefetch_row(asking[k + 12]);
          graph_.prefetch_neighbours(asking[k + 4], appeal_.data());
        }
        const int v = asking[k];
        const int own = halo_.global(v);
        const auto score = [&](int u, double edge) {
          return edge * appeal_[u] * (1 + 0x1p-40 * ((rules_.seed + (halo_.global(u) ^ own)) * 0x9e3779b1U));
        };
        wanted_[v] = choice_of(v, score).first;
      }
      std::erase_if(waiting_[block], [&](int v) { return wanted_[v] == v; });
    });
    if (halo_.ranges().is_split()) learn_proposals_of_ghosts();
    team_.run(GraphStage::match, blocks_.count(), [&](int block, int) {
      std::erase_if(waiting_[block], [&](int v) {
        if (wanted_[wanted_[v]] != v) return false;
        join(v, wanted_[v]);
        return true;
      });
    });
  }

  /// Afterwards a ghost wants an own vertex, or −1 if it has proposed to none of them.
  void learn_proposals_of_ghosts() {
    const RowRanges& ranges = halo_.ranges();
    Buffer<int> proposals(halo_.extent());
    team_.for_each(GraphStage::match, blocks_, [&](int, int begin, int end) {
      for (int v = begin; v < end; ++v) proposals[v] = halo_.global(wanted_[v]);
    });
    halo_.update(proposals.data(), team_);
    team_.once(GraphStage::match, [&] {
      for (int u = graph_.order; u < halo_.extent(); ++u)
        wanted_[u] = ranges.holds(proposals[u]) ? proposals[u] - ranges.first() : -1;
    });
  }

  /// Pairs the single vertices that have the same heaviest neighbour, and those that have none.
  void pair_singles() {
    team_.for_each(GraphStage::match, blocks_, [&](int, int begin, int end) {
      for (int v = begin; v < end; ++v) {
        if (mates_[v] != v) continue;
        double heaviest = 0;
        wanted_[v] = halo_.extent();
        graph_.for_each_edge(v, [&](int u, double weight) {
          if (weight <= heaviest) return;
          heaviest = weight;
          wanted_[v] = u;
        });
      }
    });
    team_.once(GraphStage::match, [&] {
      Buffer<int> last_single(halo_.extent() + 1, -1);
      for (int v = 0; v < graph_.order; ++v) {
        if (mates_[v] != v) continue;
        int& other = last_single[wanted_[v]];
        if (other >= 0 && fit_together(v, other)) {
          mates_[v] = other;
          mates_[std::exchange(other, -1)] = v;
        } else if (other < 0 || appeal_[v] > appeal_[other]) {
          other = v;
        }
      }
    });
  }

  const WeightedGraph graph_;
  const Halo& halo_;
  const MatchingRules& rules_;
  Team& team_;
  VertexBlocks blocks_;
  Buffer<int> mates_, wanted_;
  Buffer<float> appeal_;  ///< 0 once a vertex has a mate; light vertices have more, so that the pairs stay alike
  std::vector<std::vector<int>> waiting_;  ///< for each block, the vertices that may find a mate in another
};

}  // namespace

Buffer<int> match_vertices(const WeightedGraph& graph, const Halo& halo, const MatchingRules& rules, Team& team) {
  return Matcher(graph, halo, rules, team).run();
}

}  // namespace starla::core
