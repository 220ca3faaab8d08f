#pragma once

#include "codelets/elementwise/add.hpp"
#include "codelets/partition/laplacian_rows.hpp"

namespace starla::core {

/// Y := β·Y + α·L·X, or the same for M^(−1/2)·L·M^(−1/2).
struct LaplacianProduct {
  Blend blend;
  bool is_scaled;

  static constexpr auto name = "laplacian_product";
  static Cost cost(Shape pattern, Shape, Shape, Shape x, Shape) { return passes_over({pattern.rows, x.cols}, 1); }
  void cpu(In<int> pattern, In<double> weights, In<double> rows, In<double> x, InOut<double> y) const;
  void cuda(Gpu& gpu, In<int> pattern, In<double> weights, In<double> rows, In<double> x, InOut<double> y) const;

  template <class Device>
  void run(Device& device, Adjacency graph, In<double> rows, In<double> x, View<double> y) const {
    const LaplacianProduct task = *this;
    for (Index left = 0; left < x.cols; left += width) {
      for_each_index(device, graph.vertices, [=] STARLA_HD(int v) { task.multiply(v, left, graph, rows, x, y); });
    }
  }

  static constexpr int width = 4;
  STARLA_HD void multiply(int v, Index left, Adjacency graph, In<double> rows, In<double> x, View<double> y) const {
    const auto scale = [&](int u) { return is_scaled ? rows(u, LaplacianRows::inverse_root_mass) : 1.0; };
    double sums[width] = {};
    const auto subtract = [&](int u, double weight) {
      const double factor = weight * scale(u);
      for (int j = 0; j < width; ++j) sums[j] -= factor * x(u, left + j < x.cols ? left + j : left);
    };
    subtract(v, -rows(v, LaplacianRows::diagonal));
    graph.for_each_edge(v, subtract);
    for (int j = 0; j < width; ++j) {
      if (left + j < x.cols) blend.store(sums[j] * scale(v), y(v, left + j));
    }
  }
};

}  // namespace starla::core
