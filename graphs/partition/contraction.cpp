#include "graphs/partition/contraction.hpp"

#include <bit>
#include <numeric>

namespace starla::core {
namespace {

/// Writes the rows of the pairs whose first vertices lie in a block, from the place `start` on, and returns their end.
Index join_rows(const WeightedGraph fine, const Pairs& pairs, const WeightedGraph& guests, int begin, int end,
                Index start, int widest, DerivedGraph& coarse) {
  const int* const mates = pairs.mates.data();
  const int* const numbers = pairs.numbers.data();
  const auto own_mate = [&](int v) { return mates[v] >= 0 && mates[v] < fine.order ? mates[v] : v; };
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
      __builtin_prefetch(fine.begins + own_mate(v + 24));
      __builtin_prefetch(fine.ends + own_mate(v + 24));
      __builtin_prefetch(fine.weights_of(own_mate(v + 24)));
      fine.prefetch_row(own_mate(v + 14));
      if (own_mate(v + 6) > v + 4096) {
        fine.prefetch_neighbours(v + 6, numbers);
        fine.prefetch_neighbours(own_mate(v + 6), numbers);
      }
    }
    const int mate = mates[v];
    if (mate < v) continue;
    const int number = numbers[v];
    const int row = number - pairs.first;
    const Index first = coarse.begins[row] = place;
    const auto add_column = [&](int column, double weight) {
      if (column == number) return;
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
    const auto add = [&](int u, double weight) { add_column(numbers[u], weight); };
    const bool is_guest = mate >= fine.order;
    fine.for_each_edge(v, add);
    if (is_guest) guests.for_each_edge(mate - fine.order, add_column);
    if (!is_guest && mate != v) fine.for_each_edge(mate, add);
    const double* const mate_weights = is_guest ? guests.weights_of(mate - fine.order) : fine.weights_of(mate);
    coarse.ends[row] = place;
    for (int j = 0; j < fine.constraints; ++j) {
      coarse.vertex_weights[Index{row} * fine.constraints + j] =
          fine.weights_of(v)[j] + (mate != v ? mate_weights[j] : 0);
    }
  }
  return place;
}

}  // namespace

Pairs::Pairs(Buffer<int> matching, int extent, Team& team) : mates(std::move(matching)), numbers(extent) {
  const auto order = static_cast<int>(mates.size());
  const VertexBlocks blocks = team.blocks(order, 0);
  std::vector<int> rows(blocks.count() + 1);
  team.for_each(GraphStage::contract, blocks, [&](int block, int begin, int end) {
    int found = 0;
    for (int v = begin; v < end; ++v) found += mates[v] >= v ? 1 : 0;
    rows[block + 1] = found;
  });
  std::partial_sum(rows.begin(), rows.end(), rows.begin());
  total = count = rows.back();
  team.for_each(GraphStage::contract, blocks, [&](int block, int begin, int end) {
    for (int v = begin, row = rows[block]; v < end; ++v) {
      if (mates[v] >= v) numbers[v] = numbers[mates[v] < order ? mates[v] : v] = row++;
    }
  });
}

DerivedGraph contract_pairs(const WeightedGraph& fine, const Pairs& pairs, const WeightedGraph& guests, Team& team) {
  const VertexBlocks blocks = team.blocks(fine.order, fine.edges);
  // Each block gets room for all the edges of its pairs.
  std::vector<Index> places(blocks.count() + 1);
  std::vector<int> widest(blocks.count());
  team.for_each(GraphStage::contract, blocks, [&](int block, int begin, int end) {
    int most = 0;
    Index room = 0;
    for (int v = begin; v < end; ++v) {
      const int mate = pairs.mates[v];
      if (mate < v) continue;
      Index degree = fine.degree(v);
      if (mate != v) degree += mate < fine.order ? fine.degree(mate) : guests.degree(mate - fine.order);
      room += degree;
      most = std::max(most, static_cast<int>(std::min<Index>(degree, pairs.total)));
    }
    places[block + 1] = room;
    widest[block] = most;
  });
  std::partial_sum(places.begin(), places.end(), places.begin());

  DerivedGraph coarse(pairs.count, fine.constraints, places.back());
  std::vector<Index> edges(blocks.count());
  team.for_each(GraphStage::contract, blocks, [&](int block, int begin, int end) {
    edges[block] = join_rows(fine, pairs, guests, begin, end, places[block], widest[block], coarse) - places[block];
  });
  coarse.edges = std::reduce(edges.begin(), edges.end());
  return coarse;
}

}  // namespace starla::core
