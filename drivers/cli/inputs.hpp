// A command's inputs: files, generators and expressions.
#pragma once

#include <map>

#include "drivers/api/internals.hpp"
#include "drivers/cli/arguments.hpp"
#include "drivers/cli/expression.hpp"

namespace starla::cli {

class Inputs {
 public:
  /// Opens them. Those from `first_sum` on hold sums, so they never have 16 bits.
  Inputs(const Runtime& runtime, const Arguments& arguments, std::size_t first_sum);

  /// That all of them share.
  Precision precision() const { return precision_; }
  /// Of the first, once it has been asked for.
  core::Shape shape() const { return shape_; }
  /// The same for its tile size, or the rows in a block of an operator. A graph has none.
  std::optional<core::Index> tile() const { return tile_; }
  /// Known before it is loaded, unless it is an expression.
  std::optional<core::Shape> stored_shape(std::size_t index) const {
    return is_expression(index) ? std::nullopt : std::optional(source(index).shape);
  }
  bool is_expression(std::size_t index) const { return expressions_.contains(index); }
  /// Whether it is given entry by entry.
  bool is_dense(std::size_t index) const { return !is_expression(index) && !source(index).sparse_entries; }
  /// Of what the readers skipped or assumed, and of approximations in the expressions that were formed.
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// A fresh copy.
  Matrix matrix(std::size_t index, core::Tiling tiling = core::product_tiling);
  Operator op(std::size_t index);
  /// Of the first.
  Graph graph(bool weighted);

 private:
  const io::Source& source(std::size_t index) const { return *sources_.at(arguments_.inputs.at(index)); }
  void open(const std::string& input, bool holds_sums);
  void open_names(const std::string& text, const Expression& expression, bool holds_sums);
  MatrixOptions options() const { return {precision_, arguments_.matrix.tile, arguments_.matrix.seed}; }

  const Runtime& runtime_;
  const Arguments& arguments_;
  std::size_t first_sum_;
  Precision precision_ = Precision::f64;
  core::Shape shape_;
  std::optional<core::Index> tile_;
  std::map<std::string, std::unique_ptr<io::Source>> sources_;
  std::map<std::size_t, Expression> expressions_;
  std::vector<std::string> warnings_;
};

}  // namespace starla::cli
