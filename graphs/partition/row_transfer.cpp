#include "graphs/partition/row_transfer.hpp"

namespace starla::core {

WeightedGraph PackedGraph::view() const {
  return {static_cast<int>(edges.order()),
          constraints,
          edges.starts.back(),
          edges.starts.data(),
          edges.starts.data() + 1,
          edges.neighbours.data(),
          edges.weights.empty() ? nullptr : edges.weights.data(),
          vertex_weights.data()};
}

RowTransfer::RowTransfer(const RowRanges& ranges, const Buffer<int>& receivers, Team& team)
    : ranges_(ranges), team_(team), starts_(ranges.ranks() + 1) {
  std::vector<Index> counts(ranges.ranks());
  team.once(GraphStage::exchange, [&] {
    for (int v = 0; v < ranges.own(); ++v) {
      if (receivers[v] >= 0) ++counts[receivers[v]];
    }
    std::partial_sum(counts.begin(), counts.end(), starts_.begin() + 1);
    sent_.resize(starts_.back());
    std::vector<Index> places = starts_;
    for (int v = 0; v < ranges.own(); ++v) {
      if (receivers[v] >= 0) sent_[places[receivers[v]]++] = v;
    }
  });
  plan_ = AllToAll(counts);
}

RowTransfer::RowTransfer(const RowRanges& ranges, Team& team)
    : ranges_(ranges), team_(team), sent_(ranges.own()), plan_(AllToAll::to_every_rank(ranges.own())) {
  team.once(GraphStage::exchange, [&] { std::iota(sent_.begin(), sent_.end(), 0); });
}

/// work(the place among the vertices that are sent, the vertex).
template <class F> void RowTransfer::for_each_sent(const F& work) const {
  const auto count = static_cast<int>(sent_.size());
  team_.for_each(GraphStage::exchange, team_.blocks(count, 0), [&](int, int begin, int end) {
    for (Index k = begin; k < end; ++k) work(k, sent_[k]);
  });
}

// The arrays go one after the other, so that only one outgoing copy exists at a time.
PackedGraph RowTransfer::send_rows(const WeightedGraph& graph, const Renumbering& renumber) const {
  PackedGraph arrived{{Buffer<Index>(plan_.received() + 1), {}, {}}, graph.constraints, {}};
  Buffer<Index>& starts = arrived.edges.starts;
  Buffer<Index> places(sent_.size() + 1);
  starts[0] = places[0] = 0;
  for_each_sent([&](Index k, int v) { places[k + 1] = graph.degree(v); });
  plan_.run(places.data() + 1, starts.data() + 1);
  team_.once(GraphStage::exchange, [&] {
    std::partial_sum(places.begin(), places.end(), places.begin());
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
  });
  std::vector<Index> counts(ranges_.ranks());
  for (std::size_t rank = 0; rank + 1 < starts_.size(); ++rank)
    counts[rank] = places[starts_[rank + 1]] - places[starts_[rank]];
  const AllToAll ends = starts_.empty() ? AllToAll::to_every_rank(places.back()) : AllToAll(counts);
  const auto send_ends = [&]<class T>(Buffer<T>& incoming, const auto& entry_of) {
    Buffer<T> outgoing(places.back());
    for_each_sent([&](Index k, int v) {
      Index place = places[k];
      graph.for_each_edge(v, [&](int u, double weight) { outgoing[place++] = entry_of(v, u, weight); });
    });
    incoming.resize(starts.back());
    ends.run(outgoing.data(), incoming.data());
  };
  if (ranges_.sum(graph.edge_weights != nullptr ? 1 : 0) > 0)
    send_ends(arrived.edges.weights, [](int, int, double weight) { return weight; });
  send_ends(arrived.edges.neighbours, [&](int v, int u, double) { return renumber(v, u); });

  const Index width = graph.constraints;
  Buffer<double> weights(sent_.size() * width);
  for_each_sent([&](Index k, int v) { std::copy_n(graph.weights_of(v), width, &weights[k * width]); });
  arrived.vertex_weights.resize(plan_.received() * width);
  plan_.run(weights.data(), arrived.vertex_weights.data(), width);
  return arrived;
}

Buffer<int> RowTransfer::send(const int* entries) const {
  Buffer<int> outgoing(sent_.size());
  Buffer<int> incoming(plan_.received());
  for_each_sent([&](Index k, int v) { outgoing[k] = entries[v]; });
  plan_.run(outgoing.data(), incoming.data());
  return incoming;
}

void RowTransfer::send_back(const int* answers, int* entries) const {
  Buffer<int> incoming(sent_.size());
  plan_.reversed().run(answers, incoming.data());
  for_each_sent([&](Index k, int v) { entries[v] = incoming[k]; });
}

void RowTransfer::find_places(int* places) const {
  team_.run(GraphStage::exchange, ranges_.ranks(), [&](int rank, int) {
    auto place = static_cast<int>(plan_.received_by(rank, ranges_.rank()));
    for (Index k = starts_[rank]; k < starts_[rank + 1]; ++k) places[sent_[k]] = place++;
  });
}

PackedGraph gather_graph(const WeightedGraph& rows, const Halo& halo, Team& team) {
  return RowTransfer(halo.ranges(), team).send_rows(rows, [&](int, int u) { return halo.global(u); });
}

}  // namespace starla::core
