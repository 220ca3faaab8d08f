#include "graphs/partition/linking.hpp"

#include <numeric>

#include "graphs/base/blocks.hpp"
#include "tasks/stop_early.hpp"

namespace starla::core {

HostGraph linked(const HostGraph& original) {
  const Index order = original.order();
  std::vector<int> visited;
  std::vector<char> is_seen(order);
  std::vector<Range> runs;  // of `visited`, one for each component
  for (int root = 0; root < order; ++root) {
    if (std::exchange(is_seen[root], 1) != 0) continue;
    const Index begin = std::ssize(visited);
    visited.push_back(root);
    for (Index k = begin; k < std::ssize(visited); ++k) {
      stop_if_interrupted();
      original.for_each_edge(visited[k], [&](int u, double) {
        if (std::exchange(is_seen[u], 1) == 0) visited.push_back(u);
      });
    }
    runs.push_back({begin, std::ssize(visited)});
  }

  std::ranges::stable_sort(runs, std::greater(), &Range::size);
  const double total = std::accumulate(original.weights.begin(), original.weights.end(), 1.0);
  const double usual = std::ceil(total / static_cast<double>(original.weights.size() + 1));  // 1 without weights
  std::vector<int> anchors;
  std::vector<std::tuple<int, int, double>> links;
  for (const Range run : runs) {
    // A large component hangs loosely, so that cuts find the gap. A small one must not, nor be in a chain, or it would
    // have a low eigenvalue of its own.
    const bool is_large = 2 * run.size() > runs.front().size();
    if (const int root = visited[run.begin]; !anchors.empty()) {
      const int anchor = anchors[scramble(0, root) % anchors.size()];
      const double weight = is_large ? usual * (16 + scramble(1, root) % 48) / 4096 : usual;
      links.insert(links.end(), {{root, anchor, weight}, {anchor, root, weight}});
    }
    if (is_large && 16 * std::ssize(anchors) < order)
      anchors.insert(anchors.end(), visited.begin() + run.begin, visited.begin() + run.end);
  }
  std::ranges::sort(links);
  HostGraph graph{{0}};
  const auto add = [&](int u, double edge) {
    graph.neighbours.push_back(u);
    graph.weights.push_back(edge);
  };
  auto link = links.begin();
  for (int v = 0; v < order; ++v) {
    original.for_each_edge(v, add);
    for (; link != links.end() && std::get<0>(*link) == v; ++link) add(std::get<1>(*link), std::get<2>(*link));
    graph.starts.push_back(std::ssize(graph.neighbours));
  }
  return graph;
}

}  // namespace starla::core
