#include "drivers/cli/inputs.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "drivers/api/operator_internals.hpp"

namespace starla::cli {
namespace {

using detail::Internals;

/// The narrowest precision that holds both.
Precision common_precision(Precision a, Precision b) {
  if (a == b) return a;
  const bool wide = a == Precision::f64 || a == Precision::c128 || b == Precision::f64 || b == Precision::c128;
  if (io::is_complex(a) || io::is_complex(b)) return wide ? Precision::c128 : Precision::c64;
  return wide ? Precision::f64 : Precision::f32;
}

bool spells_expression(const std::string& input, const Arguments& arguments) {
  if (arguments.lets.contains(input)) return true;
  std::error_code ignored;
  const std::string extension = std::filesystem::path(input).extension();
  const bool has_extension = is_name(std::string_view(extension).substr(extension.empty() ? 0 : 1));
  if (input.starts_with("gen:") || io::names_a_tensor(input) || has_extension ||
      std::filesystem::exists(input, ignored))
    return false;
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
  const Precision own = sources_.emplace(input, detail::open(runtime_, input, reading)).first->second->precision;
  if (sources_.size() == 1) precision_ = own;
  if (!holds_sums || io::arithmetic_of(own) != io::arithmetic_of(precision_))
    precision_ = common_precision(precision_, own);
}

void Inputs::open_names(const std::string& text, const Expression& expression, bool holds_sums) {
  for (const Expression& part : expression.parts) open_names(text, part, holds_sums);
  if (expression.kind != Expression::Kind::name || expression.name == "I") return;
  const auto binding = arguments_.lets.find(expression.name);
  if (binding == arguments_.lets.end())
    refuse_at(text, expression.position, fmt::format("{0} is not bound; add --let {0}=INPUT", expression.name));
  open(binding->second, holds_sums);
}

Matrix Inputs::matrix(std::size_t index, core::Tiling tiling) {
  MatrixOptions own = options();
  if (index >= first_sum_) own.precision = io::arithmetic_of(precision_);
  const auto formed = [&] {
    const Operator a = op(index);
    Matrix dense = Internals::dense(a, own.tile, tiling);
    detail::call(a, [&](const auto& typed) { typed.list_warnings(warnings_); });
    return dense;
  };
  // A file is read under the computation, unless that is being timed for its own sake.
  const bool is_timed = arguments_.repeat || arguments_.take_result || arguments_.options.resident;
  const auto read = is_timed ? Internals::load : Internals::borrow;
  return detail::call(Internals::of(runtime_), [&] {
    const core::Residence residence(arguments_.options.resident);
    Matrix a = is_expression(index) ? formed() : read(Internals::of(runtime_), source(index), own, tiling);
    if (index > 0) return a;
    shape_ = {a.rows(), a.cols()};
    tile_ = detail::tile_size_for(a, tiling);
    return a;
  });
}

Operator Inputs::op(std::size_t index) {
  std::map<std::string, Operator> loaded;  // so that a name is the same operator wherever it stands
  const auto load = [&](const std::string& input) {
    if (!loaded.contains(input))
      loaded.emplace(input, Internals::load_operator(runtime_, *sources_.at(input), options()));
    return loaded.at(input);
  };
  const std::string& input = arguments_.inputs.at(index);
  const Scope scope{runtime_, io::arithmetic_of(precision_),
                    [&](const std::string& name) { return load(arguments_.lets.at(name)); }};
  Operator a = is_expression(index) ? evaluate(input, expressions_.at(index), scope) : load(input);
  if (index > 0) return a;
  shape_ = {a.rows(), a.cols()};
  tile_ = detail::call(a, [](const auto& typed) { return typed.traits().block_rows; });
  return a;
}

Graph Inputs::graph(bool weighted) {
  precision_ = io::is_complex(precision_) && is_expression(0) ? Precision::c128 : Precision::f64;
  if (!is_expression(0)) {
    shape_ = source(0).shape;
    return Internals::load_graph(runtime_, source(0), weighted);
  }
  const std::vector<std::complex<double>> entries = matrix(0).entries<std::complex<double>>();
  return Internals::load_graph(runtime_, *io::open_memory(io::by_columns(entries.data(), Precision::c128, shape_)),
                               weighted);
}

}  // namespace starla::cli
