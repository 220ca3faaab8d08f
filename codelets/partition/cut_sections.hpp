#pragma once

#include "codelets/partition/adjacency.hpp"
#include "codelets/partition/parallel.hpp"

namespace starla::core {

/// One round of multi-jagged cuts: sorts the vertices of each region along its direction, and cuts it into sections.
///
/// A region is named by the first of its parts. That row of `plan` has the number of its parts, the number of its
/// sections, and its direction. The same row of `starts` has its place among the sorted vertices.
struct CutSections {
  enum Column { parts, sections, direction };
  bool is_first;  ///< all vertices are in one region, and `labels` and `starts` are not read

  /// The parts that lie before a section.
  STARLA_HD static int parts_before(int section, int section_count, int part_count) {
    return static_cast<int>(Index{part_count} * section / section_count);
  }

  static constexpr auto name = "cut_sections";
  static Cost cost(Shape, Shape, Shape x, Shape, Shape, Shape, Shape, Shape) { return passes_over(x, 12); }
  void cpu(In<double> plan, In<double> vertices, In<double> x, InOut<int> labels, InOut<int> starts, Out<Key> keys,
           Out<int> sorted, Out<double> sums) const;
  void cuda(Gpu& gpu, In<double> plan, In<double> vertices, In<double> x, InOut<int> labels, InOut<int> starts,
            Out<Key> keys, Out<int> sorted, Out<double> sums) const;

  template <class Device>
  void run(Device& device, In<double> plan, In<double> vertices, In<double> x, View<int> labels, View<int> starts,
           View<Key> keys, View<int> sorted, View<double> sums) const {
    const bool resets = is_first;
    for_each_index(device, x.rows, [=] STARLA_HD(int v) {
      if (resets) labels(v) = 0;
      double place = 0;
      for (Index j = 0; j < x.cols; ++j) place += x(v, j) * plan(labels(v), direction + j);
      const auto bits = bits_as<std::uint32_t>(static_cast<float>(place));
      keys(v) = static_cast<Key>(labels(v)) << 32 | (bits >> 31 != 0 ? ~bits : bits | 1U << 31);
      sorted(v) = v;
      if (v > 0) return;
      starts(0) = 0;
      starts(plan.rows) = static_cast<int>(x.rows);
    });
    sort_pairs(device, keys, sorted, 32 + (is_first ? 0 : bits_for(plan.rows - 1)));
    for_each_index(device, sums.rows,
                   [=] STARLA_HD(int k) { sums(k) = k < x.rows ? vertices(sorted(k), Vertex::weight) : 0; });
    exclusive_sum(device, sums);
    for_each_index(device, plan.rows, [=] STARLA_HD(int region) { find_cuts(region, plan, sums, starts); });
    for_each_index(device, x.rows, [=] STARLA_HD(int k) {
      const auto region = static_cast<int>(keys(k) >> 32);
      const auto count = static_cast<int>(plan(region, sections));
      for (int section = 1; section < count; ++section) {
        const int first = region + parts_before(section, count, static_cast<int>(plan(region, parts)));
        if (k >= starts(first)) labels(sorted(k)) = first;
      }
    });
  }

  /// Each section gets its share of the weight, and at least a vertex for each of its parts.
  STARLA_HD static void find_cuts(int region, In<double> plan, In<double> sums, View<int> starts) {
    const auto part_count = static_cast<int>(plan(region, parts));
    const auto count = static_cast<int>(plan(region, sections));
    for (int section = 1; section < count; ++section) {
      const int before = parts_before(section, count, part_count);
      const int previous = parts_before(section - 1, count, part_count);
      const int end = starts(region + part_count);
      const double goal = sums(starts(region)) + (sums(end) - sums(starts(region))) * before / part_count;
      int low = starts(region + previous) + before - previous;
      for (int high = end - (part_count - before); low < high;) {
        const int middle = low + (high - low) / 2;
        if (sums(middle) + sums(middle + 1) < 2 * goal)
          low = middle + 1;
        else
          high = middle;
      }
      starts(region + before) = low;
    }
  }
};

}  // namespace starla::core
