#pragma once

#include "codelets/partition/assignment.hpp"

namespace starla::core {

/// The weights of one vertex's edges to each part.
class PartPulls {
 public:
  /// Returns the other parts to which v has edges.
  const std::vector<int>& gather(const Assignment& state, int v) {
    return gather(state.graph, state.labels.data(), state.sizes.size(), v);
  }
  const std::vector<int>& gather(const WeightedGraph& graph, const int* labels, std::size_t parts, int v) {
    pulls_.resize(parts);
    for (const int part : others_) pulls_[part] = 0;
    others_.clear();
    const int own = labels[v];
    double inside = 0;
    graph.for_each_edge(v, [&](int u, double weight) {
      const int part = labels[u];
      if (part == own) {
        inside += weight;
        return;
      }
      if (pulls_[part] == 0) others_.push_back(part);
      pulls_[part] += weight;
    });
    inside_ = inside;
    return others_;
  }

  double inside() const { return inside_; }
  /// To another part than the vertex's own.
  double to(int part) const { return pulls_[part]; }

 private:
  std::vector<double> pulls_;
  std::vector<int> others_;
  double inside_ = 0;
};

}  // namespace starla::core
