#pragma once

#include <algorithm>
#include <functional>

#include "codelets/base/interrupt.hpp"
#include "codelets/base/scalar.hpp"

namespace starla::core {

/// The stages of the multilevel method. A trace names its tasks after them.
enum class GraphStage {
  symmetrise,
  survey,
  match,
  contract,
  bisect,
  project,
  border,
  search,
  rebalance,
  exchange,
  whole
};

/// Runs of consecutive vertices. They depend on the graph alone, so the number of workers changes no result.
struct VertexBlocks {
  int count() const { return (order + length - 1) / length; }
  int begin(int block) const { return block * length; }
  int end(int block) const { return static_cast<int>(std::min<Index>(order, Index{block + 1} * length)); }

  int order, length;
};

/// Who does the items of a stage. This class does them one after the other, for work that is inside a task already.
class Team {
 public:
  /// Items that run side by side have distinct members, from 0 to size() − 1, which may keep scratch of their own.
  using Work = std::function<void(int item, int member)>;

  /// A block has about `block_size` vertices and ends of edges.
  explicit Team(Index block_size = Index{1} << 40) : block_size_(block_size) {}
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  virtual ~Team() = default;

  virtual int size() const { return 1; }
  /// Does the items in any order, and returns when all are done.
  virtual void run(GraphStage /*stage*/, int items, const Work& work) {
    for (int item = 0; item < items; ++item) {
      throw_if_interrupted();
      work(item, 0);
    }
  }

  template <class F> void once(GraphStage stage, const F& work) {
    run(stage, 1, [&](int, int) { work(); });
  }
  /// work(block, begin, end).
  template <class F> void for_each(GraphStage stage, VertexBlocks blocks, const F& work) {
    run(stage, blocks.count(), [&](int block, int) { work(block, blocks.begin(block), blocks.end(block)); });
  }
  VertexBlocks blocks(int order, Index edges) const {
    const Index count = (order + edges) / block_size_ + 1;
    return {order, static_cast<int>(std::min<Index>((order / count / 64 + 1) * 64, 1 << 30))};
  }

 private:
  Index block_size_;
};

}  // namespace starla::core
