// What all computing commands do around their algorithm.
#pragma once

#include <algorithm>
#include <chrono>

#include "drivers/cli/inputs.hpp"
#include "drivers/cli/printing.hpp"
#include "drivers/cli/progress_bar.hpp"
#include "drivers/cli/signals.hpp"
#include "drivers/cli/watchdog.hpp"

namespace starla::cli {

class Run {
 public:
  /// Starts the runtime and opens the inputs. Those from `first_sum` on hold sums, so they never have 16 bits.
  explicit Run(const Arguments& arguments, std::size_t first_sum = std::numeric_limits<std::size_t>::max());

  const Runtime& runtime() const { return runtime_; }
  Inputs& inputs() { return inputs_; }

  /// The result of `compute(options)`, which it repeats on request. Only the last run is checked.
  template <class F> auto compute(F algorithm) {
    seconds_.clear();
    Options unchecked = arguments_.options;
    unchecked.check = false;
    for (int run = 0; run < arguments_.repeat.value_or(0); ++run) {
      const auto result = algorithm(unchecked);
      if (run > 0) seconds_.push_back(report_of(result).seconds);
    }
    auto result = algorithm(arguments_.options);
    report_ = report_of(result);
    seconds_.push_back(report_.seconds);
    return result;
  }

  /// The same for `algorithm(the first input, options)`. That is an Operator for an expression, and otherwise a Matrix.
  template <class F> auto compute_with_first(F algorithm) {
    const auto a = inputs_.is_expression(0) ? std::optional(inputs_.op(0)) : std::nullopt;
    return compute(
        [&](const Options& options) { return a ? algorithm(*a, options) : algorithm(inputs_.matrix(0), options); });
  }

  /// Adds to the warnings of the last computation.
  void warn(std::string warning) { report_.warnings.push_back(std::move(warning)); }

  /// Has finish() throw this, once it has printed the result. No file is written.
  void fail_at_the_end(std::string message) { failure_ = std::move(message); }
  /// Whether a path was given and the result deserves a file.
  bool should_write(const std::string& path) const { return !path.empty() && passed() && failure_.empty(); }
  void save(const Matrix& matrix, const std::string& path);
  /// As one column, which is real if all values are.
  void save(const std::vector<std::complex<double>>& values, const std::string& path);
  void save(const std::vector<double>& values, const std::string& path) {
    save(std::vector<std::complex<double>>(values.begin(), values.end()), path);
  }
  /// As one column in FP64, which holds them exactly.
  void save_indices(const std::vector<std::int64_t>& indices, const std::string& path);
  void save_text(const std::string& text, const std::string& path) { files_.save_text(text, path); }
  /// Gives the saved files their names, prints the result with the command's own `keys`, and throws if it has failed.
  void finish(const Json& keys = Json::object(), double jitter = 0);

 private:
  template <class Result> static const Report& report_of(const Result& result) {
    return std::invoke(&Result::report, result);
  }
  bool passed() const { return !report_.check || report_.check->passed(); }

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const Arguments& arguments_;
  Runtime runtime_;
  FileGroup files_;
  Inputs inputs_;
  std::optional<ProgressBar> progress_;
  std::optional<Watchdog> watchdog_;
  std::optional<TerminationWatch> termination_;
  std::vector<double> seconds_;
  Report report_;
  std::string failure_;
};

}  // namespace starla::cli
