#include "graphs/partition/pairwise_refinement.hpp"

#include <numeric>
#include <set>

#include "codelets/partition/adjacency.hpp"
#include "codelets/partition/pair_search.hpp"
#include "graphs/partition/part_pulls.hpp"
#include "graphs/partition/rebalance.hpp"

namespace starla::core {
namespace {

/// The vertices that might cross between two parts.
struct Border {
  int first, second;
  std::vector<int> vertices;
};

/// The borders between all parts, and the cut.
class Borders {
 public:
  Borders(Assignment& state, Team& team) {
    const VertexBlocks blocks = team.blocks(state.graph.order, state.graph.edges);
    std::vector<Finds> finds(blocks.count());
    std::vector<PartPulls> pulls(team.size());
    team.run(GraphStage::border, blocks.count(), [&](int block, int member) {
      finds[block] = scan(state, blocks.begin(block), blocks.end(block), pulls[member]);
    });
    team.once(GraphStage::border, [&] { merge(finds, state.bounds.parts()); });
  }

  std::vector<Border> all;
  double cut = 0;
  Index work = 0;  ///< the edges of the listed vertices

 private:
  struct Crossing {
    int first, second, vertex;
  };
  struct Finds {
    std::vector<Crossing> crossings;
    double cut = 0;
    Index work = 0;
  };

  /// A vertex is listed for the two parts that pull it hardest, so that a hub is not searched for every part. One
  /// that its own part holds far harder is left for a search to reach.
  static Finds scan(Assignment& state, int begin, int end, PartPulls& pulls) {
    Finds finds;
    for (int v = begin; v < end; ++v) {
      if (state.is_near_cut[v] == 0) continue;
      const int own = state.labels[v];
      int best[2] = {-1, -1};
      for (int part : pulls.gather(state, v)) {
        finds.cut += pulls.to(part) / 2;
        for (int& kept : best) {
          if (part >= 0 && (kept < 0 || pulls.to(part) > pulls.to(kept))) std::swap(kept, part);
        }
      }
      if (best[0] < 0) state.is_near_cut[v] = 0;
      for (const int part : best) {
        if (part < 0 || pulls.to(part) < 0.15 * pulls.inside()) continue;
        finds.crossings.push_back({std::min(own, part), std::max(own, part), v});
        finds.work += state.graph.degree(v);
      }
    }
    return finds;
  }

  void merge(const std::vector<Finds>& finds, int parts) {
    std::vector<Index> places(parts + 1);
    for (const Finds& own : finds) {
      cut += own.cut;
      work += own.work;
      for (const Crossing& crossing : own.crossings) ++places[crossing.first + 1];
    }
    std::partial_sum(places.begin(), places.end(), places.begin());
    Buffer<Crossing> by_first(places.back());
    for (const Finds& own : finds) {
      for (const Crossing& crossing : own.crossings) by_first[places[crossing.first]++] = crossing;
    }
    std::vector<Index> latest(parts, -1);  // the last border that has this second part
    for (const auto& [first, second, vertex] : by_first) {
      if (latest[second] < 0 || all[latest[second]].first != first) {
        latest[second] = std::ssize(all);
        all.push_back({first, second, {}});
      }
      all[latest[second]].vertices.push_back(vertex);
    }
  }
};

/// Groups the borders into waves in which no part comes twice. Long borders come first.
std::vector<std::vector<const Border*>> waves_of(std::vector<Border>& borders, int parts) {
  std::ranges::stable_sort(borders, std::greater(), [](const Border& border) { return border.vertices.size(); });
  std::vector<std::vector<const Border*>> waves;
  std::vector<std::set<std::size_t>> busy_in(parts);
  std::vector<std::size_t> first_free(parts);
  const auto is_free = [&](int part, std::size_t wave) { return !busy_in[part].contains(wave); };
  for (const Border& border : borders) {
    std::size_t wave = std::max(first_free[border.first], first_free[border.second]);
    while (!is_free(border.first, wave) || !is_free(border.second, wave)) ++wave;
    if (wave == waves.size()) waves.emplace_back();
    waves[wave].push_back(&border);
    for (const int part : {border.first, border.second}) {
      busy_in[part].insert(wave);
      while (!is_free(part, first_free[part])) ++first_free[part];
    }
  }
  return waves;
}

/// Searches each border once, and returns the share by which the cut has fallen.
double search_borders(Assignment& state, Borders& borders, const SearchEffort& effort,
                      std::vector<PairSearch>& searches, std::uint32_t seed, Team& team) {
  const auto waves = waves_of(borders.all, state.bounds.parts());
  std::vector<double> fallen(borders.all.size());
  const auto search = [&](const Border* border, int member) {
    const auto number = static_cast<std::uint32_t>(border - borders.all.data());
    fallen[number] = searches[member].improve(state, border->first, border->second, border->vertices, effort,
                                              scramble(seed, number));
  };
  // A wave with fewer vertices takes less time than its tasks would take to start. Such waves share one task.
  const auto is_short = [](const std::vector<const Border*>& wave) {
    std::size_t vertices = 0;
    for (const Border* border : wave) vertices += border->vertices.size();
    return wave.size() == 1 || vertices < 500;
  };
  for (auto wave = waves.begin(); wave != waves.end();) {
    const auto end = std::find_if_not(wave, waves.end(), is_short);
    if (end == wave) {
      team.run(GraphStage::search, static_cast<int>(wave->size()),
               [&](int k, int member) { search((*wave)[k], member); });
      ++wave;
      continue;
    }
    team.once(GraphStage::search, [&] {
      for (; wave != end; ++wave) {
        for (const Border* border : *wave) search(border, 0);
      }
    });
  }
  return borders.cut > 0 ? std::accumulate(fallen.begin(), fallen.end(), 0.0) / borders.cut : 0;
}

}  // namespace

void refine_pairwise(Assignment& state, double allowance, std::uint32_t seed, Team& team) {
  std::vector<PairSearch> searches(team.size());
  const auto widest_degree = static_cast<int>(4 * state.graph.edges / state.graph.order + 8);

  // An excess first flows through the borders, for as long as that does not raise the cut. Otherwise it might have to
  // jump to a part that is not a neighbour, and leave an island there.
  double spare = allowance / 2;
  for (int round = 0; round < 16 && spare > 0 && state.total_overload() > 0; ++round) {
    const double before = state.total_overload();
    Borders borders(state, team);
    spare -= static_cast<double>(borders.work);
    std::erase_if(borders.all, [&](const Border& border) {
      return state.overload(border.first) + state.overload(border.second) == 0;
    });
    search_borders(state, borders,
                   {.passes = 1, .patience = 0.25, .widest_degree = widest_degree, .may_raise_cut = false}, searches,
                   scramble(~seed, round), team);
    if (state.total_overload() > 0.9 * before) break;
  }
  rebalance(state, team);

  constexpr int most_rounds = 4;
  constexpr double least_progress = 0.003;
  // With more than two parts, one border's moves change the others, so a second round pays at any cost.
  const int least_rounds = state.bounds.parts() > 2 ? 2 : 1;
  for (int round = 0; round < most_rounds && (round < least_rounds || allowance > 0); ++round) {
    Borders borders(state, team);
    const double plenty = allowance / static_cast<double>(borders.work + 1);
    allowance -= static_cast<double>(borders.work);
    const SearchEffort effort{
        .passes = plenty > 8 ? 2 : 1, .patience = std::clamp(plenty / 4, 0.25, 1.5), .widest_degree = widest_degree};
    if (search_borders(state, borders, effort, searches, scramble(seed, round), team) < least_progress) break;
  }
}

}  // namespace starla::core
