// What the routines on batches share. Not installed.
#pragma once

#include "drivers/api/driver.hpp"
#include "starla/batch.hpp"

namespace starla::detail {

template <class Void> BasicArrayView<Void> member(const BasicBatch<Void>& batch, core::Index k) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
  BasicArrayView<Void> view = batch.first;
  view.data = static_cast<Byte*>(view.data) + k * batch.stride * io::bytes_of(view.precision);
  return view;
}

/// One matrix's part of the graph.
class BatchMember {
 public:
  BatchMember(const Runtime& runtime, core::Index number) : runtime_(&runtime), number_(number) {}

  core::Index number() const { return number_; }
  Matrix borrow(const ConstBatch& batch, const char* name) const {
    return Matrix::borrow(*runtime_, member(batch, number_), {.name = name});
  }
  /// In one tile.
  Input read(const ConstBatch& batch, const char* name, core::Index tile_size) {
    Input input = take_in(borrow(batch, name), tile_size);
    norms_.push_back(input.norms);
    return input;
  }
  template <class T> void write(const core::Matrix<T>& result, const Batch& batch, core::Part part = core::Part::all) {
    io::require_writable(member(batch, number_), result.shape(), io::precision_for<T>);
    norms_.push_back(core::export_tiles(result, part, io::writer_of<T>(member(batch, number_))));
  }
  /// The same for a result of the function for a single matrix.
  void write(const std::vector<double>& values, const Batch& batch) const {
    const double most = batch.first.precision == Precision::f64 ? INFINITY : std::numeric_limits<float>::max();
    if (std::ranges::any_of(values, [&](double value) { return std::abs(value) > most; }))
      throw Error(Error::Kind::numerical, "a value overflows f32");
    Matrix::copy_of(*runtime_, values.data(), std::ssize(values), 1, {batch.first.precision})
        .copy_to(member(batch, number_));
  }
  /// Once its tasks have ended.
  bool is_finite() const {
    return std::ranges::all_of(
        norms_, [](const core::PendingNorms& norms) { return std::isfinite(norms.peek().entries.largest); });
  }

 private:
  const Runtime* runtime_;
  core::Index number_;
  std::vector<core::PendingNorms> norms_;
};

/// Says, once the tasks have ended, whether their result stands. An empty one never does.
using Verdict = std::function<bool()>;

/// For matrices so small that a task takes many, as a core::Stack.
struct StackRoutine {
  const char* gpu_method;
  std::vector<Batch> results;
  /// Submits the task for a finite stack, whose results are stacks too. It gives an `info` for each matrix.
  std::function<core::Tile<int>(BatchMember&, const io::AnyMatrix& a, const std::vector<Batch>& results)> start;
};

struct BatchRoutine {
  const char* method;
  /// Submits the tasks for a finite A with this norm.
  std::function<Verdict(BatchMember&, const io::AnyMatrix& a, long double norm)> start;
  std::function<Report(const BatchMember&)> alone;
  std::optional<StackRoutine> stacked = {};
};

/// `start` gets a matrix of one tile, in its own type.
template <class Result = Verdict, class F> auto for_any_type(F start) {
  return [start](BatchMember& own, const io::AnyMatrix& a, const auto& more) {
    return std::visit(
        [&]<class T>(const core::Matrix<T>& typed) -> Result {
          if constexpr (core::is_16_bit<T>)
            return {};
          else
            return start(own, typed, more);
        },
        a);
  };
}

/// `counts` are those of the other batches.
Report run_batch(const Runtime& runtime, const ConstBatch& a, std::initializer_list<core::Index> counts,
                 const BatchRoutine& routine, const Options& options);

}  // namespace starla::detail
