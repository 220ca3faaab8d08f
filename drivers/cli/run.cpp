#include "drivers/cli/run.hpp"

#include <fmt/format.h>

#include "drivers/io/output.hpp"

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

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

}  // namespace

Run::Run(const Arguments& arguments, std::size_t first_sum)
    : arguments_(arguments), first_sum_(first_sum), runtime_(arguments.runtime), matrix_options_(arguments.matrix) {
  if (!arguments.quiet && runtime_.rank() == 0) progress_.emplace(*Internals::of(runtime_), arguments.command);
  if (!arguments.out.empty() && arguments.out == arguments.out_vectors) {
    throw Error(Error::Kind::input, fmt::format("two results cannot both be written to {}", arguments.out));
  }
  for (const std::string& path : {arguments.out, arguments.out_vectors}) {
    if (!path.empty()) detail::call(Internals::of(runtime_), [&] { io::require_writable(path); });
  }
  std::optional<Precision>& shared = matrix_options_.precision;
  for (const std::string& input : arguments.inputs) {
    const Precision own = sources_.emplace_back(detail::open(runtime_, input, arguments.matrix.seed))->precision;
    const bool is_settled = sources_.size() > first_sum && io::arithmetic_of(own) == io::arithmetic_of(*shared);
    if (!arguments.matrix.precision && !is_settled) shared = common_precision(shared.value_or(own), own);
  }
}

Matrix Run::input(std::size_t index, core::Tiling tiling) const {
  MatrixOptions options = matrix_options_;
  if (index >= first_sum_) options.precision = io::arithmetic_of(*options.precision);
  return Internals::load(Internals::of(runtime_), *sources_.at(index), options, tiling);
}

Operator Run::operator_input(std::size_t index) const {
  return Internals::load_operator(runtime_, *sources_.at(index), matrix_options_);
}

void Run::save(const Matrix& matrix, const std::string& path) const {
  if (should_write(path)) matrix.save(path);
}

void Run::save(const std::vector<std::complex<double>>& values, const std::string& path) const {
  if (!should_write(path)) return;
  std::vector<double> reals;
  bool is_wide = *matrix_options_.precision == Precision::f64 || *matrix_options_.precision == Precision::c128;
  for (const std::complex<double> value : values) {
    is_wide = is_wide || std::abs(value) > std::numeric_limits<float>::max();
    if (value.imag() == 0) reals.push_back(value.real());
  }
  if (reals.size() == values.size())
    Matrix::copy_of(runtime_, reals.data(), std::ssize(reals), 1, {is_wide ? Precision::f64 : Precision::f32})
        .save(path);
  else
    Matrix::copy_of(runtime_, values.data(), std::ssize(values), 1, {is_wide ? Precision::c128 : Precision::c64})
        .save(path);
}

void Run::finish(const Json& keys) {
  progress_.reset();
  Json result = {{"command", arguments_.command},
                 {"method", report_.method},
                 {"shape", {sources_.front()->shape.rows, sources_.front()->shape.cols}},
                 {"precision", io::name_of(*matrix_options_.precision)},
                 {"math", arguments_.options.math == Math::fast ? "fast" : "strict"}};
  if (arguments_.jitter > 0) result["jitter"] = arguments_.jitter;
  result.update(keys);
  if (report_.check) result["check"] = {{"ratio", report_.check->ratio}, {"passed", report_.check->passed()}};
  result.update(
      Json{{"seconds", median(seconds_)},
           {"total_seconds", std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count()},
           {"ranks", runtime_.ranks()},
           {"scheduler", Internals::of(runtime_)->machine().scheduler},
           {"tasks", {{"cpu", report_.cpu_tasks}, {"cuda", report_.cuda_tasks}}},
           {"bytes_to_gpu", report_.bytes_to_gpu},
           {"bytes_from_gpu", report_.bytes_from_gpu},
           {"gpu_peak_bytes", report_.gpu_peak_bytes},
           {"warnings", report_.warnings}});
  if (runtime_.rank() == 0) print_result(result, arguments_.json);
  if (!failure_.empty()) throw Error(Error::Kind::numerical, failure_);
  if (!passed()) {
    throw Error(Error::Kind::numerical,
                fmt::format("the check failed: the scaled residual is {:.3g}, not under 30", report_.check->ratio));
  }
}

}  // namespace starla::cli
