// What the routines on batches share. Not installed.
#pragma once

#include "codelets/batched/method.hpp"
#include "drivers/api/driver.hpp"
#include "starla/batch.hpp"

namespace starla::detail {

/// An array of a routine, in the order of its methods' parameters, with the shape that its members must have.
struct BatchOperand {
  const char* name;
  ConstBatch batch = {};
  core::Shape shape = {};
  bool is_result = true;
};

inline core::Shape shape_of(const ConstBatch& a) { return {a.first.rows, a.first.cols}; }
inline bool is_given(const ConstBatch& a) { return a.count > 0 || a.first.data != nullptr; }
inline BatchOperand batch_input(const char* name, const ConstBatch& a) { return {name, a, shape_of(a), false}; }
BatchOperand square_input(const ConstBatch& a);

/// So many integers for each member of A, on its device. They travel as the bits of FP32 numbers.
BatchOperand integers_of(const char* name, const ConstBatch& a, const std::int32_t* data, core::Index each,
                         bool is_result);

/// One member, for the function for a single matrix. Its operands are known by their places.
struct BatchMember {
  const Runtime& runtime;
  const std::vector<BatchOperand>& operands;
  core::Index number;

  ArrayView array(std::size_t place) const;
  Matrix matrix(std::size_t place) const {
    return Matrix::borrow(runtime, array(place), {.name = operands[place].name});
  }
  std::vector<std::int64_t> integers(std::size_t place) const;

  /// These do nothing for a result that is not wanted.
  void write(std::size_t place, const Matrix& result) const;
  void write(std::size_t place, const std::vector<std::complex<double>>& column) const;
  void write(std::size_t place, const std::vector<double>& column) const {
    write(place, std::vector<std::complex<double>>(column.begin(), column.end()));
  }
  void write_integers(std::size_t place, const std::vector<std::int64_t>& column) const;
};

struct BatchRoutine {
  core::batched::Methods methods;
  core::batched::MethodPtr test = nullptr;  ///< of the first operand; the members that it finds hard go alone
  std::string warning = {};                 ///< for a nearly singular member, in the place of the usual one
};

/// `plan` is called with the working precision of the first operand.
Report run_batch(const Runtime& runtime, const std::vector<BatchOperand>& operands, const Options& options,
                 const BatchOptions& batch, const std::function<BatchRoutine(Precision)>& plan,
                 const std::function<Report(const BatchMember&)>& alone);

/// Turns plan(T{}) into such a function.
template <class F> auto for_any_type(F plan) {
  return [plan](Precision precision) {
    return io::with_arithmetic_type(precision, [&](auto type) { return BatchRoutine{plan(type)}; });
  };
}

}  // namespace starla::detail
