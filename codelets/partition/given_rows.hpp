// The codelets that take in a graph which already lies on a GPU, and that count the cut there.
#pragma once

#include "codelets/partition/adjacency.hpp"
#include "codelets/partition/parallel.hpp"

namespace starla::core {

/// Copies a caller's compressed rows into the tiles of an Adjacency.
struct CopyRows {
  int order, ends;
  const int *starts, *neighbours;
  const double* edge_weights;  ///< null if all are 1
  int gpu;                     ///< that holds them

  static constexpr auto name = "copy_rows";
  Cost cost(Shape, Shape) const { return {.workers = Workers::gpus, .gpu = gpu}; }
  void cpu(Out<int> pattern, Out<double> weights) const;
  void cuda(Gpu& device, Out<int> pattern, Out<double> weights) const;

  template <class Device> void run(Device& device, View<int> pattern, View<double> weights) const {
    const CopyRows given = *this;
    for_each_index(device, order + 1 + ends, [=] STARLA_HD(int k) {
      pattern(k) = k <= given.order ? given.starts[k] : given.neighbours[k - given.order - 1];
      if (k < given.ends) weights(k) = given.edge_weights != nullptr ? given.edge_weights[k] : 1;
    });
  }
};

/// What a pass over some rows has found.
struct RowSurvey {
  int faults = 0;  ///< rows that the host would have to mend or refuse
  int widest = 0, components = 0;
  double lightest = std::numeric_limits<double>::infinity(), heaviest = 0;
  double total = 0;  ///< of the weights, from both ends

  STARLA_HD RowSurvey& operator+=(const RowSurvey& other) {
    return *this = {faults + other.faults,
                    widest > other.widest ? widest : other.widest,
                    components + other.components,
                    std::fmin(lightest, other.lightest),
                    std::fmax(heaviest, other.heaviest),
                    total + other.total};
  }
};

/// Tests that the rows are sorted and symmetric, with no loops or repeats and with whole weights from 1 up. It also
/// counts the components, by a union-find structure in `parents`. It trusts no index.
struct SurveyRows {
  int order, ends;

  static constexpr auto name = "survey_rows";
  static Cost cost(Shape pattern, Shape, Shape, Shape) { return passes_over(pattern, 4); }
  void cpu(In<int> pattern, In<double> weights, Out<int> parents, Out<RowSurvey> found) const;
  void cuda(Gpu& gpu, In<int> pattern, In<double> weights, Out<int> parents, Out<RowSurvey> found) const;

  template <class Device> void run(Device& device, Adjacency graph, View<int> parents, RowSurvey* found) const {
    const SurveyRows task = *this;
    for_each_index(device, order, [=] STARLA_HD(int v) { parents(v) = v; });
    for_each_index(device, order, [=] STARLA_HD(int v) {
      if (!task.has_row(graph, v)) return;
      graph.for_each_edge(v, [&](int u, double) {
        if (u >= 0 && u < v) unite(parents.data, v, u);
      });
    });
    sum_entries(device, {order, 1}, found, task, graph, In<int>(parents));
  }

  STARLA_HD void operator()(RowSurvey& sum, Index row, Index, Adjacency graph, In<int> parents) const {
    const int v = static_cast<int>(row);
    bool is_clean = has_row(graph, v) && graph.starts[0] == 0 && graph.starts[order] == ends;
    RowSurvey own{.widest = is_clean ? graph.degree(v) : 0, .components = parents(v) == v ? 1 : 0};
    int before = -1;
    for (int k = graph.starts[v]; is_clean && k < graph.starts[v + 1]; ++k) {
      const int u = graph.neighbours[k];
      const double weight = graph.weights[k];
      is_clean = u > before && u < order && u != v && weight >= 1 && weight <= 0x1p50 && weight == std::floor(weight) &&
                 weight_of(graph, u, v) == weight;
      own += {.lightest = weight, .heaviest = weight, .total = weight};
      before = u;
    }
    own.faults = is_clean ? 0 : 1;
    sum += own;
  }

  STARLA_HD bool has_row(Adjacency graph, int v) const {
    return 0 <= graph.starts[v] && graph.starts[v] <= graph.starts[v + 1] && graph.starts[v + 1] <= ends;
  }

  /// Of u in the sorted row of v, or 0.
  STARLA_HD double weight_of(Adjacency graph, int v, int u) const {
    for (int low = graph.starts[v], high = has_row(graph, v) ? graph.starts[v + 1] : low; low < high;) {
      const int middle = low + (high - low) / 2;
      if (graph.neighbours[middle] == u) return graph.weights[middle];
      if (graph.neighbours[middle] < u)
        low = middle + 1;
      else
        high = middle;
    }
    return 0;
  }

  /// A parent is always lower than its child, so a stale one is still an ancestor.
  STARLA_HD static void unite(int* parents, int v, int u) {
    const auto root_of = [shared = static_cast<volatile int*>(parents)](int own) {
      for (int parent = shared[own]; parent != own; parent = shared[own]) {
        const int grandparent = shared[parent];
        shared[own] = grandparent;
        own = grandparent;
      }
      return own;
    };
    for (v = root_of(v), u = root_of(u); v != u; v = root_of(v), u = root_of(u)) {
      const int higher = v > u ? v : u;
      if (replace_atomically(parents[higher], higher, v + u - higher)) return;
    }
  }
};

/// Adds up the weights of the edges between parts.
struct CountCut {
  static constexpr auto name = "count_cut";
  static Cost cost(Shape pattern, Shape, Shape, Shape) { return passes_over(pattern, 1); }
  void cpu(In<int> pattern, In<double> weights, In<int> labels, Out<double> cut) const;
  void cuda(Gpu& gpu, In<int> pattern, In<double> weights, In<int> labels, Out<double> cut) const;

  template <class Device> void run(Device& device, Adjacency graph, In<int> labels, double* cut) const {
    sum_entries(device, labels.shape(), cut, *this, graph, labels);
  }
  STARLA_HD void operator()(double& sum, Index v, Index, Adjacency graph, In<int> labels) const {
    graph.for_each_edge(static_cast<int>(v),
                        [&](int u, double weight) { sum += u < v && labels(u) != labels(v) ? weight : 0; });
  }
};

}  // namespace starla::core
