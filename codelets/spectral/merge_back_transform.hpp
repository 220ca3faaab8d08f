#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "codelets/backend/host_matrix.hpp"
#include "codelets/base/cost.hpp"
#include "codelets/spectral/merge_table.hpp"

namespace starla::core {

/// Takes vectors X from the basis of a level's singular vectors to that of the level below.
/// The level's vectors are never stored: they are computed from its table, a block at a time.
template <class R> struct MergeBackTransform {
  struct Node {
    Index begin, poles;
  };

  Side side;
  std::shared_ptr<const std::vector<Node>> nodes;
  std::optional<Index> first_rank;  ///< at the top, X is not read, and stands for the vectors from this rank on

  static constexpr auto name = "unmerge";
  Cost cost(Shape, Shape x, Shape) const {
    double multiply_adds = 30 * volume(x.rows, x.cols);
    for (const Node node : *nodes) multiply_adds += first_rank ? 0 : volume(node.poles, node.poles, x.cols);
    return arithmetic_cost<R>(multiply_adds, 3 + static_cast<double>(nodes->size()));
  }
  void cpu(In<double> table, InOut<R> x, Out<R> scratch) const {
    run(Cpu{}, HostMatrix<R>({384, 384}).view(), {table}, x, scratch);
  }
  void cuda(Gpu& gpu, In<double> table, InOut<R> x, Out<R> scratch) const;

  struct Vectors {
    Side side;
    Position origin;
    bool is_ranked;
    STARLA_HD void operator()(Index i, Index j, MergeTable table, View<R> block) const {
      const Index root = is_ranked ? table.index(origin.col + j, MergeTable::ranked) : origin.col + j;
      block(i, j) = static_cast<R>(table.entry(side, origin.row + i, root));
    }
  };
  struct Scatter {
    STARLA_HD void operator()(Index i, Index j, MergeTable table, View<R> from, View<R> to) const {
      to(table.index(i, MergeTable::position), j) = from(i, j);
    }
  };
  /// Undoes the rotations of a node in one column. That of the null vector is on the right side alone.
  struct Unrotate {
    Side side;
    STARLA_HD void operator()(Index j, Index node, MergeTable table, View<R> x) const {
      const Index begin = table.index(node, MergeTable::listed_begin);
      const Index end = table.index(node + 1, MergeTable::listed_begin) - (side == Side::left ? 1 : 0);
      for (Index k = end - 1; k >= begin + table.index(begin, MergeTable::node_poles); --k) {
        const double s = table(k, MergeTable::sine);
        if (s == 0) continue;
        const double c = table(k, MergeTable::cosine);
        R& deflated = x(table.index(k, MergeTable::position), j);
        R& kept = x(table.index(k, MergeTable::partner), j);
        const double before = deflated;
        deflated = static_cast<R>(c * before + s * kept);
        kept = static_cast<R>(c * kept - s * before);
      }
    }
  };

 private:
  template <class Device>
  void run(Device&& device, View<R> buffer, MergeTable table, View<R> x, View<R> scratch) const {
    if (first_rank) {
      for_each_entry(device, x.shape(), Vectors{side, {0, *first_rank}, true}, table, scratch);
    } else {
      copy<R>(device, x, scratch);
      for (const Node node : *nodes) multiply(device, buffer, table, node, x, scratch);
    }
    for_each_entry(device, x.shape(), Scatter{}, table, scratch, x);
    for_each_entry(device, {x.cols, std::ssize(*nodes)}, Unrotate{side}, table, x);
  }

  template <class Device>
  void multiply(Device&& device, View<R> buffer, MergeTable table, Node node, View<R> x, View<R> product) const {
    const Index end = node.begin + node.poles;
    for (Index left = node.begin; left < end; left += buffer.cols) {
      for (Index top = node.begin; top < end; top += buffer.rows) {
        const View<R> block = buffer.block(0, 0, std::min(buffer.rows, end - top), std::min(buffer.cols, end - left));
        for_each_entry(device, block.shape(), Vectors{side, {top, left}, false}, table, block);
        gemm<R>(device, {.beta = left == node.begin ? 0. : 1.}, block, x.row_range(left, block.cols),
                product.row_range(top, block.rows));
      }
    }
  }
};

}  // namespace starla::core
