#include "graphs/operators/balance.hpp"

#include <numeric>
#include <random>
#include <span>

#include "codelets/base/interrupt.hpp"
#include "graphs/operators/exact.hpp"
#include "tasks/job.hpp"

namespace starla::core {
namespace {

/// The nonzero entries off the diagonal that pass a test, as a directed graph from rows to columns.
class EntryGraph {
 public:
  struct Arc {
    int from, to;
    double size;
  };

  template <class Test> EntryGraph(const Csr<double>& a, Test takes) : out_(a.shape.rows + 1), in_(a.shape.rows + 2) {
    a.for_each_entry([&](Index i, Index j, double size) {
      if (i == j || size == 0 || !takes(i, j)) return;
      arcs.push_back({static_cast<int>(i), static_cast<int>(j), size});
      ++out_[i + 1];
      ++in_[j + 2];
    });
    std::partial_sum(out_.begin(), out_.end(), out_.begin());
    std::partial_sum(in_.begin(), in_.end(), in_.begin());
    by_column_.resize(arcs.size());
    for (Index k = 0; k < std::ssize(arcs); ++k) by_column_[in_[arcs[k].to + 1]++] = k;
  }

  int order() const { return static_cast<int>(out_.size()) - 1; }
  std::span<Arc> row(int i) { return {arcs.data() + out_[i], arcs.data() + out_[i + 1]}; }
  template <class F> void for_each_in_column(int j, F visit) {
    for (Index k = in_[j]; k < in_[j + 1]; ++k) visit(arcs[by_column_[k]]);
  }

  std::vector<Arc> arcs;

 private:
  std::vector<Index> out_, in_, by_column_;
};

/// By Kosaraju's two searches. Every link leads to a component with a higher number.
std::vector<int> strong_components(EntryGraph graph) {
  std::vector<int> finished;
  std::vector<int> path;
  std::vector<int> next_arc(graph.order(), -1);
  for (int root = 0; root < graph.order(); ++root) {
    const auto enter = [&](int i) {
      if (next_arc[i] >= 0) return;
      next_arc[i] = 0;
      path.push_back(i);
    };
    for (enter(root); !path.empty();) {
      if (const int i = path.back(); next_arc[i] < std::ssize(graph.row(i))) {
        enter(graph.row(i)[next_arc[i]++].to);
      } else {
        finished.push_back(i);
        path.pop_back();
      }
    }
  }
  std::vector<int> components(graph.order(), -1);
  for (int count = 0; !finished.empty(); finished.pop_back()) {
    if (components[finished.back()] >= 0) continue;
    components[path.emplace_back(finished.back())] = count;
    while (!path.empty()) {
      const int j = path.back();
      path.pop_back();
      graph.for_each_in_column(j, [&](const EntryGraph::Arc& arc) {
        if (components[arc.from] < 0) components[path.emplace_back(arc.from)] = count;
      });
    }
    ++count;
  }
  return components;
}

/// Balances each strongly connected block. Osborne's sweeps move one row at a time, and would take n² of them to tilt a
/// chain of n. So they alternate with steps that move whole layers of a breadth-first search against each other.
class BlockBalancer {
  using Arc = EntryGraph::Arc;

 public:
  BlockBalancer(const Csr<double>& a, const std::vector<int>& blocks, std::vector<double>& exponents)
      : a_(a), graph_(a, [&](Index i, Index j) { return blocks[i] == blocks[j]; }), exponents_(exponents) {
    members_.resize(std::ranges::max(blocks) + 1);
    for (int i = 0; i < graph_.order(); ++i) members_[blocks[i]].push_back(i);
    std::erase_if(members_, [](const std::vector<int>& rows) { return rows.size() == 1; });
  }

  void run() {
    const auto most_rounds =
        static_cast<int>(std::clamp(5e8 / (static_cast<double>(graph_.arcs.size()) + 1), 30.0, 300.0));
    constexpr double settled = 1.0 / 32;  // of a bit
    std::mt19937 random(a_.shape.rows);
    for (std::vector<int>& rows : members_) {
      search_from(rows, rows.front());
      try_symmetry(rows);
      for (int round = 0, calm = 0; round < most_rounds && calm < 3; ++round) {
        if (job().ranks().count() == 1) throw_if_interrupted();
        // The last row of a search lies at an end of the graph. Random roots give layers in other directions.
        search_from(rows, round % 2 == 0 ? rows.back() : rows[random() % rows.size()]);
        const double tilt = move_layers(rows);
        calm = std::max(tilt, move_rows(rows)) < settled ? calm + 1 : 0;
      }
      const auto add = [&](double sum, int i) { return sum + exponents_[i]; };
      const double mean = std::accumulate(rows.begin(), rows.end(), 0.0, add) / static_cast<double>(rows.size());
      for (const int i : rows) exponents_[i] -= mean;
    }
  }

 private:
  /// The exponent by which D must grow on one side of a cut, for the sums of the arcs that leave and enter that
  /// side.
  static double step_for(long double leaving, long double entering) {
    return leaving > 0 && entering > 0 ? static_cast<double>(std::log2(leaving / entering) / 2) : 0;
  }

  /// Orders the rows by their distance from the root, along arcs of either direction.
  void search_from(std::vector<int>& rows, int root) {
    for (const int i : rows) layers_[i] = -1;
    rows.assign(1, root);
    layers_[root] = 0;
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const int i = rows[k];
      const auto reach = [&](int j) {
        if (layers_[j] >= 0) return;
        layers_[rows.emplace_back(j)] = layers_[i] + 1;
        parents_[j] = i;
      };
      for (const Arc& arc : graph_.row(i)) reach(arc.to);
      graph_.for_each_in_column(i, [&](const Arc& arc) { reach(arc.from); });
    }
  }

  /// Makes the arcs of the search tree as large as their reverses, if that lowers the norm. It is the whole answer for
  /// a matrix that is similar to a symmetric one, as that of a reversible Markov chain is.
  void try_symmetry(const std::vector<int>& rows) {
    for (const int i : std::span(rows).subspan(1))
      exponents_[i] = exponents_[parents_[i]] + step_for(a_(i, parents_[i]), a_(parents_[i], i));
    const auto moved = [&](const Arc& arc) { return arc.size * std::exp2(exponents_[arc.to] - exponents_[arc.from]); };
    long double gain = 0;
    for (const int i : rows) {
      for (const Arc& arc : graph_.row(i)) gain += arc.size - moved(arc);
    }
    for (const int i : rows) {
      if (!(gain >= 0)) exponents_[i] = 0;
      for (Arc& arc : graph_.row(i)) arc.size = gain >= 0 ? moved(arc) : arc.size;
    }
  }

  /// Arcs join only neighbouring layers, so each cut between two has its own best step. It returns the largest move.
  double move_layers(const std::vector<int>& rows) {
    const int count = layers_[rows.back()] + 1;
    std::vector<long double> inwards(count);  // from each layer to the one before it
    std::vector<long double> outwards(count);
    for (const int i : rows) {
      for (const Arc& arc : graph_.row(i)) {
        if (layers_[arc.to] < layers_[i]) inwards[layers_[i]] += arc.size;
        if (layers_[arc.to] > layers_[i]) outwards[layers_[arc.to]] += arc.size;
      }
    }
    std::vector<double> moves(count);
    std::vector<double> factors(count);
    for (int layer = 1; layer < count; ++layer) {
      const double step = step_for(inwards[layer], outwards[layer]);
      moves[layer] = moves[layer - 1] + step;
      factors[layer] = std::exp2(step);
    }
    for (const int i : rows) {
      exponents_[i] += moves[layers_[i]];
      for (Arc& arc : graph_.row(i)) {
        if (layers_[arc.to] < layers_[i]) arc.size /= factors[layers_[i]];
        if (layers_[arc.to] > layers_[i]) arc.size *= factors[layers_[arc.to]];
      }
    }
    return std::ranges::max(moves) - std::ranges::min(moves);
  }

  /// Osborne's sweep. It returns the largest move.
  double move_rows(const std::vector<int>& rows) {
    double largest = 0;
    for (const int i : rows) {
      long double row = 0;
      long double column = 0;
      for (const Arc& arc : graph_.row(i)) row += arc.size;
      graph_.for_each_in_column(i, [&](const Arc& arc) { column += arc.size; });
      const double step = step_for(row, column);
      const double factor = std::exp2(step);
      for (Arc& arc : graph_.row(i)) arc.size /= factor;
      graph_.for_each_in_column(i, [&](Arc& arc) { arc.size *= factor; });
      exponents_[i] += step;
      largest = std::max(largest, std::abs(step));
    }
    return largest;
  }

  const Csr<double>& a_;
  EntryGraph graph_;  ///< with the sizes that the exponents so far give
  std::vector<double>& exponents_;
  std::vector<std::vector<int>> members_;
  std::vector<int> layers_ = std::vector<int>(exponents_.size());
  std::vector<int> parents_ = layers_;
};

}  // namespace

OsborneBalance::OsborneBalance(const Csr<double>& magnitudes)
    : exponents(magnitudes.shape.rows), blocks(strong_components({magnitudes, [](Index, Index) { return true; }})) {
  if (exponents.empty()) return;
  BlockBalancer(magnitudes, blocks, exponents).run();

  // Whole blocks move, from the last to the first, until no link exceeds the largest entry inside them.
  double largest = 0;
  magnitudes.for_each_entry([&](Index i, Index j, double size) {
    if (blocks[i] == blocks[j]) largest = std::max(largest, entry(i, j, size));
  });
  std::vector<EntryGraph::Arc> links =
      EntryGraph(magnitudes, [&](Index i, Index j) { return blocks[i] != blocks[j]; }).arcs;
  has_links = !links.empty();
  if (largest == 0) return;
  std::ranges::sort(links, std::greater(), [&](const EntryGraph::Arc& link) { return blocks[link.from]; });
  std::vector<double> offsets(exponents.size());
  for (const auto& [i, j, size] : links) {
    const double excess = std::log2(size) - std::log2(largest) + exponents[j] - exponents[i];
    offsets[blocks[i]] = std::max(offsets[blocks[i]], offsets[blocks[j]] + excess);
  }
  for (std::size_t i = 0; i < exponents.size(); ++i) exponents[i] += offsets[blocks[i]];
}

Numbers scaled_back(Numbers y, const std::vector<double>& exponents) {
  double top = -INFINITY;
  for (std::size_t i = 0; i < y.size(); ++i) top = std::max(top, exponents[i] + std::logb(std::abs(y[i])));
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double half = std::exp2((exponents[i] - top) / 2);
    if (y[i] != 0.0) y[i] = y[i] * half * half;
  }
  return normalised(std::move(y));
}

}  // namespace starla::core
