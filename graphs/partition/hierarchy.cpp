#include "graphs/partition/hierarchy.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "codelets/partition/adjacency.hpp"

namespace starla::core {
namespace {

/// Writes the rows of the pairs whose first vertices lie in a block, from the place `start` on, and returns their end.
Index join_rows(const WeightedGraph fine, const int* mates, const int* numbers, int begin, int end, Index start,
                int widest, DerivedGraph& coarse) {
  // The table finds a neighbour's place in the row. Entries of earlier rows count as free, so it is never cleared.
  const int bits = std::max(static_cast<int>(std::bit_width(static_cast<unsigned>(widest))) + 1,
                            std::min(static_cast<int>(std::bit_width(static_cast<unsigned>(fine.order))), 12));
  const std::uint32_t mask = (std::uint32_t{1} << bits) - 1;
  std::vector<Index> table(std::size_t{mask} + 1, -1);
  int* const neighbours = coarse.neighbours.data();
  double* const weights = coarse.edge_weights.data();
  Index place = start;
  for (int v = begin; v < end; ++v) {
    // In a graph that is numbered at random, the mates' rows are far away.
    if (v + 24 < end) {
      __builtin_prefetch(fine.begins + mates[v + 24]);
      __builtin_prefetch(fine.ends + mates[v + 24]);
      __builtin_prefetch(fine.weights_of(mates[v + 24]));
      fine.prefetch_row(mates[v + 14]);
      if (mates[v + 6] > v + 4096) {
        fine.prefetch_neighbours(v + 6, numbers);
        fine.prefetch_neighbours(mates[v + 6], numbers);
      }
    }
    const int mate = mates[v];
    if (mate < v) continue;
    const int row = numbers[v];
    const Index first = coarse.begins[row] = place;
    const auto add = [&](int u, double weight) {
      const int column = numbers[u];
      if (column == row) return;
      std::uint32_t slot = column * 0x9e3779b1U >> (32 - bits);
      while (table[slot] >= first && neighbours[table[slot]] != column) slot = (slot + 1) & mask;
      if (table[slot] >= first) {
        weights[table[slot]] += weight;
      } else {
        table[slot] = place;
        neighbours[place] = column;
        weights[place++] = weight;
      }
    };
    fine.for_each_edge(v, add);
    if (mate != v) fine.for_each_edge(mate, add);
    coarse.ends[row] = place;
    for (int j = 0; j < fine.constraints; ++j) {
      coarse.vertex_weights[Index{row} * fine.constraints + j] =
          fine.weights_of(v)[j] + (mate != v ? fine.weights_of(mate)[j] : 0);
    }
  }
  return place;
}

}  // namespace

Hierarchy::Hierarchy(const WeightedGraph& finest, Index order, MatchingRules rules, Team& team)
    : finest_(finest), team_(team) {
  // Tells whether there is a new level.
  const auto coarsen = [&](Team& workers) {
    const WeightedGraph fine = coarsest();
    if (fine.order <= order) return false;
    rules.seed = scramble(rules.seed, 1);
    Level level = contract(fine, match_vertices(fine, rules, workers), workers);
    if (level.graph.view().order > 0.95 * fine.order) return false;
    levels_.push_back(std::move(level));
    return true;
  };
  while (team.blocks(coarsest().order, coarsest().edges).count() > 1) {
    if (!coarsen(team)) return;
  }
  // The levels that are a single block share one task.
  team.once(GraphStage::contract, [&] {
    Team alone;
    while (coarsen(alone)) continue;
  });
}

Hierarchy::Level Hierarchy::contract(const WeightedGraph& fine, const Buffer<int>& mates, Team& team) {
  const VertexBlocks blocks = team.blocks(fine.order, fine.edges);
  // Each block gets the numbers for its pairs, and room for all their edges.
  std::vector<int> rows(blocks.count() + 1);
  std::vector<Index> places(blocks.count() + 1);
  std::vector<int> widest(blocks.count());
  team.for_each(GraphStage::contract, blocks, [&](int block, int begin, int end) {
    int count = 0;
    int most = 0;
    Index room = 0;
    for (int v = begin; v < end; ++v) {
      if (mates[v] < v) continue;
      const Index degree = Index{fine.degree(v)} + (mates[v] != v ? fine.degree(mates[v]) : 0);
      ++count;
      room += degree;
      most = std::max(most, static_cast<int>(std::min<Index>(degree, fine.order)));
    }
    rows[block + 1] = count;
    places[block + 1] = room;
    widest[block] = most;
  });
  std::partial_sum(rows.begin(), rows.end(), rows.begin());
  std::partial_sum(places.begin(), places.end(), places.begin());

  Level level{{rows.back(), fine.constraints, places.back()}, Buffer<int>(fine.order)};
  team.for_each(GraphStage::contract, blocks, [&](int block, int begin, int end) {
    for (int v = begin, row = rows[block]; v < end; ++v) {
      if (mates[v] >= v) level.numbers[v] = level.numbers[mates[v]] = row++;
    }
  });
  std::vector<Index> edges(blocks.count());
  team.for_each(GraphStage::contract, blocks, [&](int block, int begin, int end) {
    const Index start = places[block];
    edges[block] =
        join_rows(fine, mates.data(), level.numbers.data(), begin, end, start, widest[block], level.graph) - start;
  });
  level.graph.edges = std::reduce(edges.begin(), edges.end());
  return level;
}

Assignment Hierarchy::uncoarsen(const Assignment& coarse) {
  const Buffer<int> numbers = std::move(levels_.back().numbers);
  levels_.pop_back();
  Assignment fine(coarsest(), coarse.bounds);
  fine.loads = coarse.loads;
  const VertexBlocks blocks = team_.blocks(fine.graph.order, 0);
  std::vector<std::vector<int>> counts(team_.size());
  team_.run(GraphStage::project, blocks.count(), [&](int block, int member) {
    std::vector<int>& sizes = counts[member];
    sizes.resize(fine.sizes.size());
    for (int v = blocks.begin(block), end = blocks.end(block); v < end; ++v) {
      ++sizes[fine.labels[v] = coarse.labels[numbers[v]]];
      fine.is_near_cut[v] = coarse.is_near_cut[numbers[v]];
      fine.buckets[v] = 0;
    }
  });
  for (const std::vector<int>& own : counts) {
    for (std::size_t part = 0; part < own.size(); ++part) fine.sizes[part] += own[part];
  }
  return fine;
}

PartBounds loosened_for(const WeightedGraph& coarse, PartBounds bounds) {
  for (std::size_t k = 0; k < bounds.limits.size(); ++k) {
    const double mean_vertex = 1 / (bounds.scales[k % bounds.scales.size()] * coarse.order);
    bounds.limits[k] = std::max(bounds.limits[k], std::floor(bounds.targets[k] + 2 * mean_vertex));
  }
  return bounds;
}

}  // namespace starla::core
