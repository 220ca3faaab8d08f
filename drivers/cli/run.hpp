// What all computing commands do around their algorithm.
#pragma once

#include <algorithm>
#include <chrono>

#include "drivers/api/internals.hpp"
#include "drivers/cli/arguments.hpp"
#include "drivers/cli/printing.hpp"
#include "drivers/cli/progress_bar.hpp"

namespace starla::cli {

class Run {
 public:
  /// Starts the runtime and opens the inputs.
  explicit Run(const Arguments& arguments);

  const Runtime& runtime() const { return runtime_; }
  Precision precision() const { return *matrix_options_.precision; }
  /// A fresh copy of an input, in the precision that all of them share.
  Matrix input(std::size_t index, detail::Internals::Footprint footprint = core::three_tiles) const;

  /// The result of `compute(options)`, which it repeats on request. Only the last run is checked.
  template <class F> auto compute(F algorithm) {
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

  /// Whether --out was given and the result deserves it.
  bool should_write() const { return !arguments_.out.empty() && passed(); }
  /// Prints the result with the command's own `keys`, and throws if the check failed.
  void finish(const Json& keys = Json::object());

 private:
  static const Report& report_of(const Cholesky& factor) { return factor.report(); }
  template <class Result> static const Report& report_of(const Result& result) { return result.report; }
  bool passed() const { return !report_.check || report_.check->passed(); }

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const Arguments& arguments_;
  Runtime runtime_;
  std::optional<ProgressBar> progress_;
  std::vector<std::unique_ptr<io::Source>> sources_;
  MatrixOptions matrix_options_;
  std::vector<double> seconds_;
  Report report_;
};

}  // namespace starla::cli
