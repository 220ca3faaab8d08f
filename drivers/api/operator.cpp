#include <fmt/ranges.h>

#include "drivers/api/operator_internals.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/functions/function.hpp"
#include "graphs/operators/column_strips.hpp"
#include "graphs/operators/exact.hpp"

namespace starla {
namespace {

using namespace detail;

/// Reports how the matrix functions in A were applied. Of all that an operator computes, only they have a check.
template <class T> Report finish_with_functions(Driver& driver, const core::Operator<T>& a, const char* what) {
  core::FunctionLog log;
  a.describe_functions(log);
  if (!log.methods.empty()) driver.method(fmt::format("{}", fmt::join(log.methods, "+")));
  Report report = driver.finish();
  report.error_estimate = log.error;
  if (!driver.options().check) return report;
  if (const std::optional<double> ratio = core::check_functions(a, driver.options().seed))
    report.check = Check{*ratio};
  else
    report.warnings.push_back(fmt::format("{} has no check", what));
  return report;
}

MatrixResult apply_operator(const Operator& given, core::Op op, const Matrix& x, const Options& options) {
  return drive(given, Operands(given, x), options, [&]<class T>(Driver& driver, const core::OperatorPtr<T>& a) {
    const core::Shape shape = a->shape().under(op);
    read_operand(given, shape.cols, x, "X");
    const core::ColumnStrips strips = core::strips_for_product(*a, x.cols());
    Matrix y = driver.zeros({shape.rows, x.cols()});
    driver.input(*a).input(tiles_of<T>(x)).result(tiles_of<T>(y), {"product"}).method("product").run(0, [&] {
      strips.map(tiles_of<T>(x), tiles_of<T>(y), [&](const auto& from, const auto& to) { a->apply({op}, from, to); });
    });
    return MatrixResult{std::move(y), finish_with_functions(driver, *a, "a product with an operator")};
  });
}

}  // namespace

const Operator::Data& Internals::of(const Operator& a) {
  require(a.data_ != nullptr, "this operator has been moved from");
  return *a.data_;
}

void detail::read_operand(const Operator& a, core::Index rows, const Matrix& x, const char* role) {
  require(x.rows() == rows, "A is {0}x{1} and {2} is {3}x{4}, but {2} needs {5} rows", a.rows(), a.cols(), role,
          x.rows(), x.cols(), rows);
  require(working_precision(x.precision()) == a.precision(), "A is {} and {} is {}, but they need the same precision",
          enum_name(a.precision()), role, enum_name(x.precision()));
  validate(x);
  widen_16_bits(x);
}

void detail::report_log(Driver& driver, const core::SolveLog& log) {
  driver.method(log.methods.empty() ? "none" : fmt::format("{}", fmt::join(log.methods, "+"))).warn(log.warnings);
  if (!log.failure.empty()) driver.warn(log.failure);
}

std::int64_t Operator::rows() const { return Internals::of(*this).shape.rows; }
std::int64_t Operator::cols() const { return Internals::of(*this).shape.cols; }
Precision Operator::precision() const { return Internals::of(*this).precision; }

bool Operator::is_hermitian() const {
  return call(*this, [](const auto& a) { return a->is_hermitian(); });
}

bool Operator::is_positive_definite() const {
  return call(*this, [](const auto& a) { return a->kind() == core::Kind::definite; });
}

Matrix Operator::dense() const { return dense(std::nullopt); }
Matrix Operator::dense(std::optional<std::int64_t> tile) const {
  return Internals::dense(*this, tile, core::product_tiling);
}

MatrixResult Operator::form(std::optional<std::int64_t> tile, const Options& options) const {
  return drive(*this, Operands(*this), options, [&](Driver& driver, const auto& a) -> MatrixResult {
    std::optional<Matrix> entries;
    driver.input(*a).method("entries").run(0, [&] { entries = dense(tile); });
    return {std::move(*entries), finish_with_functions(driver, *a, "forming an operator")};
  });
}

std::vector<std::string> Operator::warnings() const {
  std::vector<std::string> all;
  call(*this, [&](const auto& a) { a->list_warnings(all); });
  return all;
}

Matrix Internals::dense(const Operator& a, std::optional<core::Index> tile, core::Tiling tiling) {
  return call(a, [&]<class T>(const core::OperatorPtr<T>& typed) {
    Matrix matrix = zeros(of(a).runtime, typed->shape(), {a.precision(), tile}, tiling);
    of(matrix).name = name_of(a);
    const core::Matrix<T>& tiles = tiles_of<T>(matrix);
    core::write_dense(*typed, tiles);
    // Cancellation can leave the triangles far apart, beside the size of the result.
    if (typed->is_hermitian() && !typed->parts().empty()) core::fill_triangle(tiles, core::Part::hermitian);
    require_no_overflow(core::norms_of(tiles), "operator", a.precision());
    return matrix;
  });
}

MatrixResult Operator::apply(const Matrix& x, const Options& options) const {
  return apply_operator(*this, core::Op::none, x, options);
}

MatrixResult Operator::apply_adjoint(const Matrix& x, const Options& options) const {
  return apply_operator(*this, core::Op::adjoint, x, options);
}

}  // namespace starla
