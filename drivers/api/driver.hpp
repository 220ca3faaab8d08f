// The skeleton of every routine: take in, validate, run, write out, report. Not installed.
#pragma once

#include "codelets/backend/host_matrix.hpp"
#include "drivers/api/exchange.hpp"
#include "drivers/api/operands.hpp"
#include "drivers/api/timed_run.hpp"
#include "graphs/operators/operator.hpp"
#include "tasks/scopes.hpp"

namespace starla::detail {

/// How a result leaves.
struct Delivery {
  const char* name = nullptr;  ///< for the message if the result overflows; without a name that is not tested
  Destination to = {};
  core::Part part = core::Part::all;  ///< the part of the tiles that holds the result
  bool is_transposed = false;         ///< the tiles hold the transpose of the result
};

/// Takes one call from its inputs to its report. A routine declares what its graph reads and writes, gives the graph
/// to run(), and gives its check to finish(). The declarations hold for the next run alone.
class Driver {
 public:
  Driver(const Operands& operands, const Options& options)
      : runtime_(operands.runtime), precision_(operands.precision.value_or(Precision::f64)), options_(options) {}

  const Options& options() const { return options_; }

  // Step 1: take in.

  /// Does read_finite(), and declares the tiles as an input.
  template <class T> FiniteMatrix<T> read(const Matrix& matrix, core::Tiling tiling) {
    FiniteMatrix<T> a = read_finite<T>(matrix, tiling);
    input(a);
    return a;
  }
  template <class T> Driver& input(const core::Matrix<T>& a, core::Part part = core::Part::all) {
    if (next_.stored.empty()) next_.tile_grid = {a.tile_rows(), a.tile_cols()};
    next_.tile = next_.tile.value_or(a.tile_size());
    add_tiles(a, core::Part::all, next_.stored);
    add_tiles(a, part, next_.inputs);
    return *this;
  }
  /// The report also gets the warnings that the operator has after the run.
  template <class T> Driver& input(const core::Operator<T>& a) {
    TimedRun::Handles tiles;
    a.list_tiles(tiles);
    list_operator_warnings_ = [&a](std::vector<std::string>& warnings) { a.list_warnings(warnings); };
    return input(tiles).tiled_by(a.traits().block_rows);
  }
  Driver& input(const TimedRun::Handles& tiles);
  /// The report names this tile size, and not that of the first input.
  Driver& tiled_by(core::Index tile_size);

  // Step 2: validate.

  /// `validate` throws for inputs that are not validated yet, and may wait for their norms alone. If those inputs are
  /// still arriving, the graph may start before validation ends. It is cancelled if an input proves invalid.
  Driver& validate(std::function<void()> validate, bool are_arriving);
  /// Makes a check of its arguments and the seed, if the caller wants one. It must see the inputs before the graph
  /// does.
  template <class C, class... Arguments> std::optional<C> prepare_check(const Arguments&... arguments) const {
    const core::ArithmeticScope strict(core::Math::strict);
    return options_.check ? std::optional<C>(std::in_place, arguments..., options_.seed) : std::nullopt;
  }

  // Step 3: run.

  /// For a graph that needs next to no GPU memory beside its operands.
  Driver& without_workspaces();
  /// `submit` submits tasks that follow the graph, but do not count as part of it.
  Driver& epilogue(std::function<void()> submit);
  /// Runs the graph, and returns when all tasks have ended. `multiply_adds` serves the progress estimate, and may be 0.
  /// The costs of several runs add up.
  void run(double multiply_adds, const std::function<void()>& graph);

  // Step 4: write out. Outputs and results are declared before the run. The graph itself may still add an output.

  /// An output ends where the inputs started: on the host, or on the GPUs for a resident run.
  template <class T> Driver& output(const core::Matrix<T>& x, core::Part part = core::Part::all) {
    TimedRun::Handles tiles;
    add_tiles(x, part, tiles);
    for (core::Handle* tile : tiles) next_.outputs.push_back(tile->weak_from_this());
    return *this;
  }
  template <class T> Driver& output(const core::Vectors<T>& x) {
    for (core::Index k = 0; k < x.blocks(); ++k) next_.outputs.push_back(x[k].handle().weak_from_this());
    return *this;
  }
  /// A result is an output that is also tested for overflow and written to its destination.
  template <class T> Driver& result(const core::Matrix<T>& x, const Delivery& how) {
    const auto start = [x, how] { return how.to.is_early() ? how.to.start(x, how.part) : core::start_norms(x); };
    next_results_.push_back({x, how, start});
    return output(x, how.part);
  }
  /// After the run, throws if the first result has overflowed, and otherwise gives its Frobenius norm.
  long double result_norm() { return norm_of(results_.front()); }
  /// These make the matrices that a routine returns. The default precision is that of the call.
  Matrix adopt(io::AnyMatrix tiles) const { return Internals::adopt(runtime_, std::move(tiles)); }
  Matrix zeros(core::Shape shape, std::optional<core::Index> tile = {}) const;
  template <class T> Matrix upload(const core::HostMatrix<T>& x, Precision precision = io::precision_for<T>) const {
    const auto source = io::open_memory(io::by_columns(x.view().data, io::precision_for<T>, x.shape()));
    return Internals::load(runtime_, *source, {precision});
  }

  // Step 5: report.

  Report& report() { return report_; }
  Driver& method(std::string name);
  /// Renames the method of a graph that is one call of a library, if a GPU has run it.
  void vendor_method(const char* name);
  void warn(std::string warning) { report_.warnings.push_back(std::move(warning)); }
  void warn(const std::vector<std::string>& warnings);
  /// Throws for a result that has overflowed, takes the ratio from `check` if the caller wants a check, and writes the
  /// late destinations.
  Report finish(const std::function<double()>& check = {});

 private:
  struct Result {
    io::AnyMatrix tiles;
    Delivery how;
    std::function<core::PendingNorms()> start;  ///< submits the tasks that write it out or take its norms
    core::PendingNorms norms = {};
    std::optional<long double> norm = {};
  };

  template <class T> static void add_tiles(const core::Matrix<T>& a, core::Part part, TimedRun::Handles& tiles) {
    a.for_each_index([&](core::Index i, core::Index j) {
      if (part != core::Part::lower || i >= j) tiles.push_back(&a(i, j).handle());
    });
  }
  void add_results_to_epilogue();
  long double norm_of(Result& result) const;

  Internals::Owner runtime_;
  Precision precision_;
  Options options_;
  TimedRun next_;
  std::vector<Result> next_results_, results_;
  std::function<void(std::vector<std::string>&)> list_operator_warnings_;
  Report report_;
  bool has_run_ = false;
};

/// Does the whole work of a public function on matrices: routine(driver, T{}), where T is the working type of the first
/// operand.
template <class F> auto drive(Operands operands, const Options& options, F routine) {
  operands.add(options);
  return call(operands, [&] {
    Driver driver(operands, options);
    return io::with_arithmetic_type(*operands.precision, [&]<class T>(T) { return routine(driver, T{}); });
  });
}

}  // namespace starla::detail
