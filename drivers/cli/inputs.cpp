#include "drivers/cli/inputs.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace starla::cli {
namespace {

bool spells_expression(const std::string& input, const Arguments& arguments) {
  if (arguments.lets.contains(input)) return true;
  std::error_code ignored;
  const std::string extension = std::filesystem::path(input).extension();
  const bool has_extension = is_name(std::string_view(extension).substr(extension.empty() ? 0 : 1));
  if (MatrixSource::is_spelled(input) || has_extension || std::filesystem::exists(input, ignored)) return false;
  return !arguments.lets.empty() || input.find_first_of("(*+") != std::string::npos;
}

}  // namespace

Inputs::Inputs(const Runtime& runtime, const Arguments& arguments, std::size_t first_sum)
    : runtime_(runtime), arguments_(arguments), first_sum_(first_sum) {
  for (std::size_t index = 0; index < arguments.inputs.size(); ++index) {
    const std::string& input = arguments.inputs[index];
    if (spells_expression(input, arguments))
      open_names(input, expressions_.emplace(index, parse_expression(input)).first->second, index >= first_sum);
    else
      open(input, index >= first_sum);
  }
  precision_ = arguments.matrix.precision.value_or(precision_);
}

void Inputs::open(const std::string& input, bool holds_sums) {
  if (sources_.contains(input)) return;
  const MatrixOptions reading{.seed = arguments_.matrix.seed, .notes = &warnings_};
  const Precision own = sources_.try_emplace(input, runtime_, input, reading).first->second.precision();
  if (sources_.size() == 1) precision_ = own;
  if (!holds_sums || working_precision(own) != working_precision(precision_))
    precision_ = promoted_precision(precision_, own);
}

void Inputs::open_names(const std::string& text, const Expression& expression, bool holds_sums) {
  for (const Expression& part : expression.parts) open_names(text, part, holds_sums);
  if (expression.kind != Expression::Kind::name || expression.name == "I") return;
  const auto binding = arguments_.lets.find(expression.name);
  if (binding == arguments_.lets.end())
    refuse_at(text, expression.position, fmt::format("{0} is not bound; add --let {0}=INPUT", expression.name));
  open(binding->second, holds_sums);
}

Matrix Inputs::matrix(std::size_t index) {
  const std::optional<Uplo> triangle = index == 0 ? arguments_.triangle : std::nullopt;
  return triangle ? hermitian_from(*triangle, given_matrix(index)) : given_matrix(index);
}

Operator Inputs::op(std::size_t index) {
  return index == 0 && arguments_.triangle ? Operator(matrix(index)) : given_operator(index);
}

Matrix Inputs::given_matrix(std::size_t index) {
  if (is_expression(index)) {
    const Operator a = given_operator(index);
    Matrix formed = a.dense(arguments_.matrix.tile);
    std::ranges::copy(a.warnings(), std::back_inserter(warnings_));
    return formed;
  }
  Matrix a = stored(arguments_.inputs.at(index), index >= first_sum_ ? working_precision(precision_) : precision_);
  if (index == 0) shape_ = {a.rows(), a.cols()};
  return a;
}

Operator Inputs::given_operator(std::size_t index) {
  std::map<std::string, Operator> loaded;  // so that a name is the same operator wherever it stands
  const auto load = [&](const std::string& input) {
    return loaded.try_emplace(input, stored(input, precision_)).first->second;
  };
  const std::string& input = arguments_.inputs.at(index);
  const Scope scope{runtime_, working_precision(precision_),
                    [&](const std::string& name) { return load(arguments_.lets.at(name)); }};
  Operator a = is_expression(index) ? evaluate(input, expressions_.at(index), scope) : load(input);
  if (index == 0) shape_ = {a.rows(), a.cols()};
  return a;
}

Graph Inputs::graph(bool weighted) {
  precision_ = promoted_precision(precision_, Precision::f64);
  Graph graph = Graph::of(matrix(0), weighted);
  if (!is_expression(0)) precision_ = Precision::f64;
  return graph;
}

}  // namespace starla::cli
