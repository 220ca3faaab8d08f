#pragma once

#include "codelets/partition/weighted_graph.hpp"
#include "graphs/partition/symmetrise.hpp"

namespace starla::core {

/// A validated graph that is to be partitioned, with the facts by which a method is chosen.
struct InputGraph {
  /// `weights` are whole numbers, `weights_each` for each vertex in turn. Without any, all are 1. It waits.
  template <class Start, class Column>
  InputGraph(std::string graph_name, const GivenRows<Start, Column>& rows, std::vector<double> weights,
             Index weights_each);

  WeightedGraph view() const;

  std::string name;                ///< for messages
  std::vector<std::string> notes;  ///< of how the input was changed
  HostGraph edges;
  int constraints = 1;
  std::vector<double> vertex_weights, total_weights;
  Index components = 0, widest_degree = 0;
  double lightest_edge = INFINITY, heaviest_edge = 0;

 private:
  void total_the_weights(int order);
  void survey(Team& team);
};

}  // namespace starla::core
