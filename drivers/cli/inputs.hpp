// A command's inputs: files, generators and expressions.
#pragma once

#include <array>
#include <map>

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
  std::array<std::int64_t, 2> shape() const { return shape_; }
  bool is_expression(std::size_t index) const { return expressions_.contains(index); }
  /// Of what the readers skipped or assumed, and of approximations in the expressions that were formed.
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// A fresh copy.
  Matrix matrix(std::size_t index);
  Operator op(std::size_t index);
  /// Of the first.
  Graph graph(bool weighted);

 private:
  void open(const std::string& input, bool holds_sums);
  void open_names(const std::string& text, const Expression& expression, bool holds_sums);
  Matrix given_matrix(std::size_t index);
  Operator given_operator(std::size_t index);
  Matrix stored(const std::string& input, Precision precision) const {
    return sources_.at(input).matrix({precision, arguments_.matrix.tile});
  }

  const Runtime& runtime_;
  const Arguments& arguments_;
  std::size_t first_sum_;
  Precision precision_ = Precision::f64;
  std::array<std::int64_t, 2> shape_{};
  std::map<std::string, MatrixSource> sources_;
  std::map<std::size_t, Expression> expressions_;
  std::vector<std::string> warnings_;
};

}  // namespace starla::cli
