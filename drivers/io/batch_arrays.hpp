// Batches in the caller's memory.
#pragma once

#include "graphs/batched/route.hpp"
#include "starla/batch.hpp"

namespace starla::io {

/// An array of a routine on batches, with the shape that its members must have.
struct BatchOperand {
  const char* name;
  ConstBatch batch = {};
  core::Shape shape = {};
  bool is_result = true;
};

/// They come in the order of the parameters of the routine's methods. The first is A.
using BatchOperands = std::vector<BatchOperand>;

inline core::Shape shape_of(const ConstBatch& a) { return {a.first.rows, a.first.cols}; }
inline bool is_given(const ConstBatch& a) { return a.count > 0 || a.first.data != nullptr; }

ArrayView member_of(const ConstBatch& batch, core::Index k);

/// These make the operands for A, and for a B that may be left out.
inline BatchOperand any_input(const ConstBatch& a) { return {"A", a, shape_of(a), false}; }
BatchOperand square_input(const ConstBatch& a);
inline BatchOperand right_sides(const ConstBatch& a, const ConstBatch& b) {
  return {"B", b, {is_given(b) ? a.first.rows : 0, b.first.cols}, false};
}

/// So many integers for each member of A, with no gaps and on its device. They travel as the bits of FP32 numbers.
BatchOperand integers_of(const char* name, const ConstBatch& a, const std::int32_t* data, core::Index each,
                         bool is_result = true);

/// Throws unless the counts and the shapes agree, and tasks can reach the arrays.
void require_usable(const BatchOperands& operands);

/// The operands as the route takes them, unless the method cannot use them in place. It has the GPU's tasks wait for
/// the arrays' streams.
std::optional<core::batched::Arrays> arrays_for(const core::batched::Method& method, const BatchOperands& operands);

/// One member, for the function for a single matrix. Its operands are known by their places.
struct BatchMember {
  const Runtime& runtime;
  const BatchOperands& operands;
  core::Index number;

  ArrayView array(std::size_t place) const { return member_of(operands[place].batch, number); }
  Matrix matrix(std::size_t place) const {
    return Matrix::borrow(runtime, array(place), {.name = operands[place].name});
  }
  std::vector<std::int64_t> integers(std::size_t place) const;

  /// These do nothing for a result that is not wanted.
  void write(std::size_t place, const Matrix& result) const;
  void write(std::size_t place, const std::vector<double>& column) const;
  void write_sign(std::size_t place, std::complex<double> sign) const;
  void write_integers(std::size_t place, const std::vector<std::int64_t>& column) const;
};

/// Memory on the device of a batch for two complex numbers in FP64 for each member, and their way to the host.
class DeterminantTable {
 public:
  explicit DeterminantTable(const ConstBatch& a);

  Batch signs() const;
  Batch logarithms() const;
  BatchDeterminants read(const Runtime& runtime, Report report) const;

 private:
  ConstBatch a_;
  std::shared_ptr<void> memory_;
};

}  // namespace starla::io
