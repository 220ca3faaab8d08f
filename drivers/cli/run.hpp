// What all computing commands do around their algorithm.
#pragma once

#include <algorithm>
#include <chrono>

#include "drivers/cli/inputs.hpp"
#include "drivers/cli/printing.hpp"
#include "drivers/cli/progress_bar.hpp"
#include "drivers/cli/watchdog.hpp"

namespace starla::cli {

/// Whether its trace and determinant are real, and so are printed as numbers rather than pairs.
inline bool has_real_invariants(const Operator& a) { return !io::is_complex(a.precision()) || a.is_hermitian(); }

class Run {
 public:
  /// Starts the runtime and opens the inputs. Those from `first_sum` on hold sums, so they never have 16 bits.
  explicit Run(const Arguments& arguments, std::size_t first_sum = std::numeric_limits<std::size_t>::max());

  Inputs& inputs() { return inputs_; }
  /// The first input, plus the jitter on its diagonal.
  Operator jittered_operator();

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

  /// The same for a Cholesky graph that overwrites a dense input. Nothing, if `--method` or the matrix calls for the
  /// general solver, which works on a copy.
  template <class F> auto compute_in_place(bool is_forced, F algorithm) -> std::optional<decltype(compute(algorithm))> {
    if (is_forced ? inputs_.is_expression(0) : arguments_.method != 0 || !inputs_.is_dense(0)) return std::nullopt;
    try {
      return compute(algorithm);
    } catch (const detail::NotPositiveDefinite&) {
      if (is_forced) throw;
      return std::nullopt;
    }
  }

  /// Has finish() throw this, once it has printed the result. No file is written.
  void fail_at_the_end(std::string message) { failure_ = std::move(message); }
  /// Whether a path was given and the result deserves a file.
  bool should_write(const std::string& path) const { return !path.empty() && passed() && failure_.empty(); }
  void save(const Matrix& matrix, const std::string& path) const;
  /// As one column, which is real if all values are.
  void save(const std::vector<std::complex<double>>& values, const std::string& path) const;
  /// Prints the result with the command's own `keys`, and throws if it has failed.
  void finish(const Json& keys = Json::object());

 private:
  static const Report& report_of(const Cholesky& factor) { return factor.report(); }
  template <class Result> static const Report& report_of(const Result& result) { return result.report; }
  bool passed() const { return !report_.check || report_.check->passed(); }

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const Arguments& arguments_;
  Runtime runtime_;
  Inputs inputs_;
  std::optional<ProgressBar> progress_;
  std::optional<Watchdog> watchdog_;
  std::vector<std::string> warnings_;
  std::vector<double> seconds_;
  Report report_;
  std::string failure_;
};

}  // namespace starla::cli
