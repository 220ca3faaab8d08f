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

Run::Run(const Arguments& arguments)
    : arguments_(arguments), runtime_(arguments.runtime), matrix_options_(arguments.matrix) {
  if (!arguments.quiet && runtime_.rank() == 0) progress_.emplace(*Internals::of(runtime_), arguments.command);
  if (!arguments.out.empty()) detail::call(Internals::of(runtime_), [&] { io::require_writable(arguments.out); });
  for (const std::string& input : arguments.inputs) {
    const Precision own = sources_.emplace_back(detail::open(runtime_, input, arguments.matrix.seed))->precision;
    if (!arguments.matrix.precision)
      matrix_options_.precision = common_precision(matrix_options_.precision.value_or(own), own);
  }
}

Matrix Run::input(std::size_t index, Internals::Footprint footprint) const {
  return Internals::load(runtime_, *sources_.at(index), matrix_options_, footprint);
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
  if (!passed()) {
    throw Error(Error::Kind::numerical,
                fmt::format("the check failed: the scaled residual is {:.3g}, not under 30", report_.check->ratio));
  }
}

}  // namespace starla::cli
