#pragma once

#include <atomic>

#include "codelets/base/scalar.hpp"
#include "codelets/partition/buffer.hpp"

namespace starla::core {

/// A view of an undirected graph in the host's memory, with each edge in the rows of both its ends. There may be gaps
/// between the rows.
struct WeightedGraph {
  int degree(int v) const { return static_cast<int>(ends[v] - begins[v]); }
  const double* weights_of(int v) const { return vertex_weights + Index{v} * constraints; }
  Index size() const { return order + edges; }
  /// visit(neighbour, weight).
  template <class F> [[gnu::always_inline]] void for_each_edge(int v, F visit) const {
    static constexpr double one = 1;
    const double* const weights = edge_weights != nullptr ? edge_weights : &one;
    const Index mask = edge_weights != nullptr ? -1 : 0;
    const int* const others = neighbours;
    for (Index k = begins[v], end = ends[v]; k < end; ++k) visit(others[k], weights[k & mask]);
  }
  [[gnu::always_inline]] void prefetch_row(int v) const {
    __builtin_prefetch(neighbours + begins[v]);
    if (edge_weights != nullptr) __builtin_prefetch(edge_weights + begins[v]);
  }
  /// Prefetches the neighbours' entries in an array that has one for each vertex.
  template <class T> [[gnu::always_inline]] void prefetch_neighbours(int v, const T* entries) const {
    for (Index k = begins[v]; k < ends[v]; ++k) __builtin_prefetch(entries + neighbours[k]);
  }

  int order = 0;
  int constraints = 1;  ///< the number of weights of each vertex
  Index edges = 0;      ///< counted from both ends
  const Index *begins = nullptr, *ends = nullptr;
  const int* neighbours = nullptr;
  const double* edge_weights = nullptr;    ///< null if all are 1
  const double* vertex_weights = nullptr;  ///< whole numbers, vertex by vertex
};

/// A graph that has been made from another one, with its arrays.
struct DerivedGraph {
  /// `room` is the number of ends of edges that it can hold.
  DerivedGraph(int order, int weights_each, Index room)
      : constraints(weights_each),
        begins(order),
        ends(order),
        neighbours(room),
        edge_weights(room),
        vertex_weights(Index{order} * weights_each) {}

  WeightedGraph view() const {
    return {static_cast<int>(begins.size()),
            constraints,
            edges,
            begins.data(),
            ends.data(),
            neighbours.data(),
            edge_weights.data(),
            vertex_weights.data()};
  }

  int constraints;
  Index edges = 0;
  Buffer<Index> begins, ends;
  Buffer<int> neighbours;
  Buffer<double> edge_weights, vertex_weights;
};

// These two access an entry that another task may access at the same time. No result depends on which comes first.
template <class T> T load_shared(T& entry) { return std::atomic_ref(entry).load(std::memory_order_relaxed); }
template <class T> void store_shared(T& entry, T value) {
  std::atomic_ref(entry).store(value, std::memory_order_relaxed);
}

}  // namespace starla::core
