#pragma once

#include "codelets/partition/laplacian_product.hpp"
#include "graphs/multigrid/graph.hpp"
#include "graphs/operators/operator.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

/// M^(−1/2)·L·M^(−1/2) for a graph's Laplacian L and masses M. Its vectors are one block.
class Laplacian final : public Operator<double> {
 public:
  explicit Laplacian(Graph graph)
      : Operator({"laplacian", {graph.order, graph.order}, graph.order, Kind::semidefinite}),
        graph_(std::move(graph)),
        rows_({graph_.order, LaplacianRows::columns}, graph_.order) {
    submit({}, LaplacianRows{}, graph_.pattern, graph_.weights, graph_.vertices, rows_[0]);
  }

  const Graph& graph() const { return graph_; }
  Vectors<double> column(LaplacianRows::Column which) const { return rows_.columns(which, 1); }

  /// With L itself, unless `is_scaled`.
  void multiply_by(Blend blend, bool is_scaled, const Vectors<double>& x, const Vectors<double>& y) const {
    submit({}, LaplacianProduct{blend, is_scaled}, graph_.pattern, graph_.weights, rows_[0], x[0], y[0]);
  }

 private:
  void multiply(const Action& action, const Vectors<double>& x, const Vectors<double>& y) const override {
    multiply_by(action.blend(), true, x, y);
  }

  Graph graph_;
  Vectors<double> rows_;
};

}  // namespace starla::core
