#include "drivers/cli/run.hpp"

#include <fmt/format.h>

namespace starla::cli {
namespace {

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

}  // namespace

Run::Run(const Arguments& arguments, std::size_t first_sum)
    : arguments_(arguments), runtime_(arguments.runtime), files_(runtime_), inputs_(runtime_, arguments, first_sum) {
  if (!arguments.quiet && runtime_.rank() == 0) progress_.emplace(runtime_, arguments.command);
  if (!arguments.runtime.trace.empty()) termination_.emplace(runtime_);
  if (arguments.time_limit) watchdog_.emplace(runtime_, *arguments.time_limit);
  for (const auto& [path, is_text] : arguments.outputs)
    is_text ? files_.require_text_file(path) : files_.require_matrix_file(path);
}

void Run::save(const Matrix& matrix, const std::string& path) {
  if (should_write(path)) files_.save(matrix, path);
}

void Run::save(const std::vector<std::complex<double>>& values, const std::string& path) {
  if (!should_write(path)) return;
  std::vector<double> reals;
  bool is_wide = inputs_.precision() == Precision::f64 || inputs_.precision() == Precision::c128;
  for (const std::complex<double> value : values) {
    is_wide = is_wide || std::abs(value) > std::numeric_limits<float>::max();
    if (value.imag() == 0) reals.push_back(value.real());
  }
  if (reals.size() == values.size())
    save(Matrix::copy_of(runtime_, reals.data(), std::ssize(reals), 1, {is_wide ? Precision::f64 : Precision::f32}),
         path);
  else
    save(Matrix::copy_of(runtime_, values.data(), std::ssize(values), 1, {is_wide ? Precision::c128 : Precision::c64}),
         path);
}

void Run::save_indices(const std::vector<std::int64_t>& indices, const std::string& path) {
  const std::vector<double> numbers(indices.begin(), indices.end());
  if (should_write(path)) save(Matrix::copy_of(runtime_, numbers.data(), std::ssize(numbers), 1), path);
}

void Run::finish(const Json& keys, double jitter) {
  if (!arguments_.outputs.empty()) files_.commit();
  progress_.reset();
  for (const std::string& warning : inputs_.warnings()) {
    if (std::ranges::count(report_.warnings, warning) == 0) report_.warnings.push_back(warning);
  }
  std::erase(report_.warnings, failure_);
  Json result = {{"command", arguments_.command},
                 {"method", report_.method},
                 {"shape", inputs_.shape()},
                 {"precision", enum_name(inputs_.precision())},
                 {"math", enum_name(report_.math)}};
  if (report_.tile) result["tile"] = *report_.tile;
  if (jitter > 0) result["jitter"] = jitter;
  result.update(keys);
  if (report_.error_estimate) result["error_estimate"] = *report_.error_estimate;
  if (report_.check) result["check"] = {{"ratio", report_.check->ratio}, {"passed", report_.check->passed()}};
  result.update(
      Json{{"seconds", median(seconds_)},
           {"total_seconds", std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count()},
           {"ranks", runtime_.ranks()},
           {"gpus", report_.gpus},
           {"grid", report_.grid},
           {"scheduler", runtime_.machine().scheduler},
           {"streams", runtime_.machine().streams},
           {"tasks", {{"cpu", report_.cpu_tasks}, {"cuda", report_.cuda_tasks}}},
           {"bytes_to_gpu", report_.bytes_to_gpu},
           {"bytes_from_gpu", report_.bytes_from_gpu},
           {"gpu_peak_bytes", report_.gpu_peak_bytes},
           {"warnings", report_.warnings}});
  if (runtime_.machine().backend == Backend::opencl) result["tasks"]["opencl"] = report_.opencl_tasks;
  if (!report_.bytes_sent.empty()) {
    result.update(Json{{"bytes_sent", report_.bytes_sent},
                       {"bytes_received", report_.bytes_received},
                       {"host_peak_bytes", report_.host_peak_bytes}});
  }
  if (arguments_.take_result)
    arguments_.take_result(result);
  else if (runtime_.rank() == 0)
    print_result(result, arguments_.json);
  if (!failure_.empty()) throw Error(Error::Kind::numerical, failure_);
  if (!passed()) {
    throw Error(Error::Kind::numerical,
                fmt::format("the check failed: the scaled residual is {:.3g}, not under 30", report_.check->ratio));
  }
}

}  // namespace starla::cli
