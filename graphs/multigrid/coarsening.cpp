#include "graphs/multigrid/coarsening.hpp"

#include "codelets/partition/contract.hpp"
#include "codelets/partition/gather_rows.hpp"
#include "codelets/partition/match.hpp"
#include "codelets/partition/number_pairs.hpp"
#include "codelets/partition/pair_singles.hpp"
#include "codelets/partition/sum_pairs.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

Coarsening::Coarsening(const Graph& fine, const std::optional<Tile<int>>& labels, double heaviest, std::uint32_t seed)
    : mates_({fine.order, 2}, Graph::owner), numbers_({fine.order, 1}, Graph::owner) {
  pair(fine, labels, heaviest, seed);
  const Contract contract{fine.order, graph.order, fine.edges};
  const Tile<int> count({1, 1}, Graph::owner);
  graph.pattern = {{Index{graph.order} + 1 + fine.edges, 1}, Graph::owner};
  graph.weights = {{std::max(fine.edges, 1), 1}, Graph::owner};
  graph.vertices = sum(fine.vertices);
  submit({}, contract, fine.pattern, fine.weights, mates_, numbers_, graph.pattern, graph.weights, count,
         Tile<Key>(contract.scratch(), Graph::owner));
  graph.edges = read_one(count);
}

void Coarsening::pair(const Graph& fine, const std::optional<Tile<int>>& labels, double heaviest, std::uint32_t seed) {
  const Tile<int> parts = labels.value_or(fine.pattern);
  const Tile<int> count({1, 1}, Graph::owner);
  const auto number = [&] {
    submit({}, NumberPairs{}, mates_, numbers_, count);
    graph.order = read_one(count);
    return static_cast<double>(graph.order) / fine.order;
  };
  const auto pair_singles = [&](bool by_neighbour) {
    submit({}, PairSingles{fine.order, labels.has_value(), heaviest, by_neighbour}, fine.pattern, fine.weights,
           fine.vertices, parts, mates_, Tile<Key>(mates_.shape(), Graph::owner),
           Tile<int>(mates_.shape(), Graph::owner));
  };
  submit({}, Match{fine.order, labels.has_value(), heaviest, seed}, fine.pattern, fine.weights, fine.vertices, parts,
         mates_);
  if (number() < 0.7) return;
  pair_singles(true);
  if (number() < 0.85 || labels) return;
  pair_singles(false);
  number();
}

template <class T> Tile<T> Coarsening::spread(const Tile<T>& coarse) const {
  Tile<T> fine({numbers_.shape().rows, coarse.shape().cols}, Graph::owner);
  submit({}, GatherRows<T>{}, numbers_, coarse, fine);
  return fine;
}
template Tile<int> Coarsening::spread(const Tile<int>&) const;
template Tile<double> Coarsening::spread(const Tile<double>&) const;

Tile<double> Coarsening::sum(const Tile<double>& fine) const {
  Tile<double> coarse({graph.order, fine.shape().cols}, Graph::owner);
  submit({}, SumPairs{}, mates_, fine, coarse);
  return coarse;
}

Tile<int> Coarsening::shared(const Tile<int>& labels) const {
  Tile<int> coarse({graph.order, 1}, Graph::owner);
  submit({}, GatherRows<int>{}, mates_.block({0, 1}, coarse.shape()), labels, coarse);
  return coarse;
}

}  // namespace starla::core
