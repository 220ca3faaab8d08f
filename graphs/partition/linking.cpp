#include "graphs/partition/linking.hpp"

#include <numeric>

#include "graphs/blocks.hpp"

namespace starla::core {

Linking::Linking(const HostGraph& original) {
  const Index order = original.order();
  std::vector<int> visited;
  std::vector<char> is_seen(order);
  std::vector<Range> runs;  // of `visited`, one for each component
  for (int root = 0; root < order; ++root) {
    if (std::exchange(is_seen[root], 1) != 0) continue;
    const Index begin = std::ssize(visited);
    visited.push_back(root);
    for (Index k = begin; k < std::ssize(visited); ++k) {
      original.for_each_edge(visited[k], [&](int u, double) {
        if (std::exchange(is_seen[u], 1) == 0) visited.push_back(u);
      });
    }
    runs.push_back({begin, std::ssize(visited)});
  }
  components = std::ssize(runs);
  if (components < 2) return;

  std::ranges::stable_sort(runs, std::greater(), &Range::size);
  std::vector<int> earlier;
  std::vector<std::pair<int, int>> links;
  for (const Range run : runs) {
    if (!earlier.empty()) {
      const int root = visited[run.begin];
      const int anchor = earlier[scramble(0, root) % earlier.size()];
      links.insert(links.end(), {{root, anchor}, {anchor, root}});
    }
    // Chains of small components would have low eigenvalues of their own.
    if (2 * run.size() > runs.front().size() && (earlier.empty() || 16 * std::ssize(earlier) < order))
      earlier.insert(earlier.end(), visited.begin() + run.begin, visited.begin() + run.end);
  }
  std::ranges::sort(links);
  const double total = std::accumulate(original.weights.begin(), original.weights.end(), 1.0);
  const double weight = std::ceil(total / static_cast<double>(original.weights.size() + 1));
  const auto add = [&](int u, double edge) {
    graph.neighbours.push_back(u);
    graph.weights.push_back(edge);
  };
  graph.starts = {0};
  auto link = links.begin();
  for (int v = 0; v < order; ++v) {
    original.for_each_edge(v, add);
    for (; link != links.end() && link->first == v; ++link) add(link->second, weight);
    graph.starts.push_back(std::ssize(graph.neighbours));
  }
}

}  // namespace starla::core
