#include "drivers/io/partition_plot.hpp"

#include <fmt/format.h>

#include <map>

namespace starla::io {
namespace {

using core::Index;

constexpr Index most_points = 30000;
constexpr Index most_edges = 60000;
constexpr double size = 1000;

/// One coordinate, stretched over the picture.
std::vector<double> places(core::In<double> coordinates, Index axis) {
  std::vector<double> all(coordinates.rows, size / 2);
  if (axis >= coordinates.cols) return all;
  const auto [low, high] = std::minmax_element(&coordinates(0, axis), &coordinates(0, axis) + coordinates.rows);
  if (*low == *high) return all;
  for (Index v = 0; v < coordinates.rows; ++v)
    all[v] = size * (0.03 + 0.94 * (coordinates(v, axis) - *low) / (*high - *low));
  return all;
}

/// Hues a golden angle apart, so that neighbouring numbers differ.
std::string colour(int part) {
  const auto channel = [&](double turn) {
    return static_cast<int>(120 + 25 * (part % 3) + 85 * std::cos(2.39996 * part + 2.0944 * turn));
  };
  return fmt::format("#{:02x}{:02x}{:02x}", channel(1), channel(2), channel(0));
}

}  // namespace

std::string plot_partition(const core::HostGraph& graph, const std::vector<int>& labels, core::In<double> coordinates) {
  const std::vector<double> x = places(coordinates, 0);
  const std::vector<double> y = places(coordinates, 1);
  const Index order = graph.order();
  const Index stride = core::ceil_div(order, most_points);
  std::string edges;
  std::map<int, std::string> points;
  const double radius = std::clamp(250 / std::sqrt(static_cast<double>(std::min(order, most_points))), 1.5, 9.0);
  for (int v = 0; v < order; ++v) {
    if (core::scramble(0, v) % stride != 0) continue;
    points[labels[v]] += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{:.1f}"/>)", x[v], y[v], radius);
    if (stride > 1 || graph.starts.back() > 2 * most_edges) continue;
    graph.for_each_edge(v, [&](int u, double) {
      if (u < v) edges += fmt::format("M{:.1f} {:.1f}L{:.1f} {:.1f}", x[v], y[v], x[u], y[u]);
    });
  }
  std::string text = fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {0} {0}\">\n"
      "<title>The parts of {1} vertices on the spectral embedding</title>\n"
      "<rect width=\"{0}\" height=\"{0}\" fill=\"white\"/>\n"
      "<path d=\"{2}\" stroke=\"#bbb\" stroke-width=\"{3:.1f}\"/>\n",
      size, order, edges, radius / 5);
  for (const auto& [part, circles] : points)
    text += fmt::format("<g fill=\"{}\"><title>part {}</title>{}</g>\n", colour(part), part, circles);
  return text + "</svg>\n";
}

}  // namespace starla::io
