// Changes one setting at a time, and keeps each change that makes a command faster.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>

#include "drivers/cli/commands.hpp"
#include "drivers/cli/printing.hpp"
#include "drivers/cli/shell.hpp"
#include "tasks/system/environment.hpp"
#include "traces/report/tables.hpp"

namespace starla::cli {
namespace {

constexpr auto scheduler_variable = "STARPU_SCHED";
constexpr auto streams_variable = "STARPU_NWORKER_PER_CUDA";
constexpr auto cpus_variable = "STARPU_NCPU";
constexpr double least_gain = 1.03;  // less is noise

struct Trial {
  std::optional<std::int64_t> tile;
  std::string scheduler;
  std::int64_t streams = 0;
  std::optional<double> seconds;
  std::string failure;
  bool without_cpus = false;

  bool has_settings_of(const Trial& other) const {
    return std::tie(tile, scheduler, streams) == std::tie(other.tile, other.scheduler, other.streams);
  }

  Json keys() const {
    Json keys = {{"tile", tile ? Json(*tile) : Json()},
                 {"scheduler", scheduler},
                 {"streams", streams},
                 {"seconds", seconds ? Json(*seconds) : Json()}};
    if (without_cpus) keys["cpus"] = 0;
    if (!seconds) keys["failure"] = failure;
    return keys;
  }
};

class Tuner {
 public:
  /// Runs the command as it was given. Its failure is the tuner's.
  Tuner(const Command& command, const Arguments& arguments) : command_(command), arguments_(arguments) {
    arguments_.repeat = arguments.repeat.value_or(3);
    given_ = run(arguments_);
    best_ = trials_.emplace_back(
        Trial{given_.contains("tile") ? std::optional(given_["tile"].get<std::int64_t>()) : std::nullopt,
              given_["scheduler"], given_["streams"], given_["seconds"].get<double>()});
    if (given_["ranks"] == 1) arguments_.time_limit = 2 + 3 * given_["total_seconds"].get<double>();
  }

  /// What the user has set stays as it is.
  void search() {
    if (best_.tile && !arguments_.matrix.tile) try_tiles();
    if (!core::Environment::text(scheduler_variable))
      try_each(&Trial::scheduler, {"dmdas", "dmdar", "dmda", "lws", "prio"});
    if (best_.streams > 0 && !core::Environment::text(streams_variable)) try_each(&Trial::streams, {1, 2, 4, 8});
    confirm();
  }

  void print() const {
    const std::string flags = best_.tile ? fmt::format("--tile {}", *best_.tile) : "";
    std::string variables = fmt::format("{}={}", scheduler_variable, best_.scheduler);
    if (best_.streams > 0) variables += fmt::format(" {}={}", streams_variable, best_.streams);
    if (best_.without_cpus) variables += fmt::format(" {}=0", cpus_variable);
    if (!arguments_.json) {
      const std::string line =
          pasteable_line(variables, given_["ranks"], arguments_.matrix.tile ? "" : flags, arguments_.words);
      const std::string verdict = speedup_ > 1 ? fmt::format("{:.2f} times as fast as the first", speedup_)
                                               : "the first, since no gain exceeds the noise";
      return print_text(
          fmt::format(
              "{}\nThe first took {:.3g} s when it ran again, so the noise is {:.0f}%.\nThe best is {}:\n  {}\n",
              table(), first_again_, 100 * noise_, verdict, line),
          given_["warnings"]);
    }
    Json trials = Json::array();
    for (const Trial& trial : trials_) trials.push_back(trial.keys());
    print_result({{"command", "tune"},
                  {"tuned", arguments_.command},
                  {"best", best_.keys()},
                  {"flags", flags},
                  {"variables", variables},
                  {"speedup", speedup_},
                  {"baseline_again", first_again_},
                  {"noise", noise_},
                  {"trials", trials},
                  {"warnings", given_["warnings"]}},
                 true);
  }

 private:
  Json run(Arguments arguments) const {
    Json result;
    arguments.take_result = [&](const Json& keys) { result = keys; };
    command_.run(arguments);
    return result;
  }

  void attempt(const Trial& wanted) {
    if (std::ranges::any_of(trials_, [&](const Trial& other) { return wanted.has_settings_of(other); })) return;
    const Trial& trial = trials_.emplace_back(measured(wanted));
    if (trial.seconds && *trial.seconds * least_gain < *best_.seconds) best_ = trial;
  }

  /// The fastest of many trials has been lucky too, and the machine may have changed its pace. So the first and the
  /// best run again, and the gain is the least that any of their times show.
  void confirm() {
    const double first = *trials_[0].seconds;
    Arguments unlimited = arguments_;
    unlimited.time_limit.reset();
    first_again_ = run(unlimited)["seconds"].get<double>();
    noise_ = std::max(traces::share(std::abs(first_again_ - first), std::min(first, first_again_)), least_gain - 1);
    if (best_.has_settings_of(trials_[0])) return;
    const double best = std::max(*best_.seconds, measured(best_).seconds.value_or(INFINITY));
    speedup_ = traces::share(std::min(first, first_again_), best);
    if (speedup_ <= 1 + noise_) speedup_ = 1, best_ = trials_[0];
  }

  Trial measured(Trial trial) const {
    core::Environment environment;
    environment.set(scheduler_variable, trial.scheduler);
    if (trial.streams > 0) environment.set(streams_variable, std::to_string(trial.streams));
    // A scheduler that ignores costs would put slow CPU tasks on the critical path.
    trial.without_cpus = trial.streams > 0 && !trial.scheduler.starts_with("dm") && may_drop_cpus_;
    if (trial.without_cpus) environment.set(cpus_variable, "0");
    Arguments arguments = arguments_;
    arguments.matrix.tile = trial.tile;
    trial.seconds.reset();
    const auto start = std::chrono::steady_clock::now();
    try {
      trial.seconds = run(arguments)["seconds"].get<double>();
    } catch (const Error& error) {
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      trial.failure = elapsed.count() >= arguments.time_limit.value_or(INFINITY) ? "stopped as too slow" : error.what();
    }
    return trial;
  }

  template <class T> void try_each(T Trial::*setting, const std::vector<T>& values) {
    for (const T& value : values) {
      Trial trial = best_;
      trial.*setting = value;
      attempt(trial);
    }
  }

  /// Around the best size, for as long as that moves.
  void try_tiles() {
    const std::int64_t longest = std::max(given_["shape"][0], given_["shape"][1]);
    std::optional<std::int64_t> centre;
    for (int round = 0; round < 3 && centre != best_.tile; ++round) {
      centre = best_.tile;
      std::vector<std::optional<std::int64_t>> sizes;
      for (const int quarters : {2, 3, 6, 8}) {
        const std::int64_t size = core::round_up(std::min(*centre, longest) * quarters / 4, 32);
        if (size > 0 && size < 2 * longest) sizes.emplace_back(size);
      }
      try_each(&Trial::tile, sizes);
    }
  }

  std::string table() const {
    traces::Table table{{"scheduler", "tile", "streams", "seconds"}};
    std::string failures;
    for (const Trial& trial : trials_) {
      table.rows.push_back({trial.scheduler + (trial.without_cpus ? ", no CPUs" : ""),
                            trial.tile ? std::to_string(*trial.tile) : "-",
                            trial.streams > 0 ? std::to_string(trial.streams) : "-",
                            trial.seconds ? fmt::format("{:.3g}", *trial.seconds) : "none"});
      if (!trial.seconds) failures += fmt::format("Trial {}: {}\n", table.rows.size(), printable(trial.failure));
    }
    return traces::as_text(table) + failures;
  }

  const Command& command_;
  Arguments arguments_;
  bool may_drop_cpus_ = !arguments_.runtime.cpus && !core::Environment::text(cpus_variable) &&
                        !core::Environment::text("STARPU_NCPUS") && !core::Environment::text(scheduler_variable);
  Json given_;
  std::vector<Trial> trials_;
  Trial best_;
  double first_again_ = 0, noise_ = 0, speedup_ = 1;
};

}  // namespace

void tune(const Command& command, const Arguments& arguments) {
  if (!arguments.runtime.trace.empty() || !arguments.outputs.empty())
    throw Error(Error::Kind::input, "tune writes no files, so it takes no --out, --plot or --trace");
  Tuner tuner(command, arguments);
  tuner.search();
  if (Runtime::launcher_rank() == 0) tuner.print();
}

}  // namespace starla::cli
