// What the commands do around their algorithm when an input has leading dimensions.
#pragma once

#include <list>

#include "drivers/cli/run.hpp"

namespace starla::cli {

/// Whether an input, or a name in an expression, is a batch.
bool has_batch(const Arguments& arguments);

/// Throws if the user has given this option, which only a single matrix has.
void refuse_for_batch(bool is_given, const char* option);

class BatchRun {
 public:
  /// Reads the inputs, in one precision and with the same leading dimensions.
  explicit BatchRun(const Arguments& arguments) : BatchRun(arguments, arguments.inputs) {}
  BatchRun(const Arguments& arguments, const std::vector<std::string>& inputs);

  const Runtime& runtime() const { return run_.runtime(); }
  ConstBatch input(std::size_t index) const { return inputs_.at(index); }
  std::int64_t count() const { return inputs_[0].count; }
  std::int64_t rows() const { return inputs_[0].first.rows; }
  std::int64_t cols() const { return inputs_[0].first.cols; }

  /// For a routine that reads the lower triangles alone, or else tests for symmetry. It turns A over for
  /// --triangle upper.
  BatchOptions hermitian();

  /// These make the arrays for results, which finish() saves if they have a path.
  Batch matrices(std::int64_t rows, std::int64_t cols, const std::string& path);
  /// Of vectors if B has vectors.
  Batch solutions(const std::string& path);
  /// A vector of reals for each member.
  Batch reals(std::int64_t size, const std::string& path);
  /// In FP64, which holds them exactly.
  void save_indices(const std::vector<std::int32_t>& indices, std::int64_t each, const std::string& path);

  /// Runs `algorithm(options)`, which gives a Report.
  template <class F> void compute(F algorithm) {
    struct Outcome {
      Report report;
    };
    run_.compute([&](const Options& options) { return Outcome{algorithm(options)}; });
  }

  void finish(const Json& keys = Json::object());

 private:
  struct Result {
    NdArray array;
    std::string path;
    bool is_vector;
  };

  Batch add_result(std::int64_t rows, std::int64_t cols, Precision precision, const std::string& path, bool is_vector);

  Arguments arguments_;  ///< without inputs, which Run would open as matrices
  Run run_;
  std::vector<NdArray> arrays_;
  std::vector<Batch> inputs_;
  NdArray::Extents leading_;
  std::vector<std::string> notes_;
  std::list<Result> results_;
};

/// The entries of real results, member after member.
std::vector<double> values_of(const Batch& reals);

}  // namespace starla::cli
