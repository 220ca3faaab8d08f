#pragma once

#include "graphs/base/blocks.hpp"
#include "graphs/svd/plan.hpp"

namespace starla::core {

/// The product Q of the reflections that dense sweeps made on one side, joined into wider blocks.
template <class T> class BlockReflectors {
 public:
  explicit BlockReflectors(const SvdPlan& plan) : plan_(plan) {}

  /// The next `count` reflectors go down these `rows` of a stack of tile rows. No stack stands for all of them.
  void start(Range rows, Index count, std::vector<Index> stack = {});
  /// As PanelSweeps::reflect gives them.
  void add(const std::pair<Tile<T>, Tile<T>>& reflectors);
  /// op(X) := Q·op(X).
  void apply(Op op, const Matrix<T>& x) const;

 private:
  struct Block {
    std::vector<Index> stack;
    Range rows;
    Tile<T> v, t;
    Index filled = 0;
  };
  void apply(const Block& block, Op op, const Matrix<T>& x, Range cols) const;

  const SvdPlan& plan_;
  std::vector<Block> blocks_;
  std::vector<Index> stack_;
  Range rows_;
  Index left_ = 0;
};

}  // namespace starla::core
