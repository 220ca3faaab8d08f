#include "drivers/cli/run.hpp"

#include <fmt/format.h>

#include <set>

#include "drivers/io/output.hpp"

namespace starla::cli {
namespace {

using detail::Internals;

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

}  // namespace

Run::Run(const Arguments& arguments, std::size_t first_sum)
    : arguments_(arguments), runtime_(arguments.runtime), inputs_(runtime_, arguments, first_sum) {
  if (!arguments.quiet && runtime_.rank() == 0) progress_.emplace(*Internals::of(runtime_), arguments.command);
  if (arguments.time_limit) watchdog_.emplace(*Internals::of(runtime_), *arguments.time_limit);
  std::set<std::string> paths;
  for (const std::string& path : arguments.outputs()) {
    if (!paths.insert(path).second)
      throw Error(Error::Kind::input, fmt::format("two results cannot both be written to {}", path));
    detail::call(Internals::of(runtime_), [&] {
      if (path == arguments.out_labels || path == arguments.plot)
        io::save_text(std::nullopt, path);
      else
        io::require_writable(path);
    });
  }
}

Operator Run::jittered_operator() {
  Operator a = inputs_.op(0);
  if (arguments_.jitter == 0) return a;
  warnings_.push_back(fmt::format("a jitter of {} was added to the diagonal", arguments_.jitter));
  return a + arguments_.jitter * Operator::identity(runtime_, a.rows(), a.precision());
}

void Run::save(const Matrix& matrix, const std::string& path) const {
  if (should_write(path)) matrix.save(path);
}

void Run::save(const std::vector<std::complex<double>>& values, const std::string& path) const {
  if (!should_write(path)) return;
  std::vector<double> reals;
  bool is_wide = inputs_.precision() == Precision::f64 || inputs_.precision() == Precision::c128;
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
  for (const auto& more : {warnings_, inputs_.warnings()}) {
    for (const std::string& warning : more) {
      if (std::ranges::count(report_.warnings, warning) == 0) report_.warnings.push_back(warning);
    }
  }
  std::erase(report_.warnings, failure_);
  Json result = {{"command", arguments_.command},
                 {"method", report_.method},
                 {"shape", {inputs_.shape().rows, inputs_.shape().cols}},
                 {"precision", io::name_of(inputs_.precision())},
                 {"math", arguments_.options.math == Math::fast ? "fast" : "strict"}};
  if (inputs_.tile()) result["tile"] = *inputs_.tile();
  if (arguments_.jitter > 0) result["jitter"] = arguments_.jitter;
  result.update(keys);
  if (report_.check) result["check"] = {{"ratio", report_.check->ratio}, {"passed", report_.check->passed()}};
  result.update(
      Json{{"seconds", median(seconds_)},
           {"total_seconds", std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count()},
           {"ranks", runtime_.ranks()},
           {"scheduler", Internals::of(runtime_)->machine().scheduler},
           {"streams", Internals::of(runtime_)->capacity().streams},
           {"tasks", {{"cpu", report_.cpu_tasks}, {"cuda", report_.cuda_tasks}}},
           {"bytes_to_gpu", report_.bytes_to_gpu},
           {"bytes_from_gpu", report_.bytes_from_gpu},
           {"gpu_peak_bytes", report_.gpu_peak_bytes},
           {"warnings", report_.warnings}});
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
