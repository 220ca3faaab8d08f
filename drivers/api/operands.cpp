#include "drivers/api/operands.hpp"

#include "drivers/api/operator_internals.hpp"

namespace starla::detail {

void Operands::add(const Matrix& a) {
  const auto& data = Internals::of(a);
  add_input(data.runtime, shape_of(a), a.precision(), data.location);
  has_unread = has_unread || data.unread;
}

// An operator counts with all its entries, since a direct method would form it.
void Operands::add(const Operator& a) {
  const auto& data = Internals::of(a);
  add_input(data.runtime, data.shape, data.precision, data.location);
}

// A destination counts with a third of its size, since it needs no temporaries.
void Operands::add(const ArrayView& destination) {
  add_bytes(core::volume(destination.rows, destination.cols, io::bytes_of(destination.precision)) / 3,
            OperandLocation::of(destination));
}

void Operands::add_input(const Internals::Owner& owner, core::Shape shape, Precision stored,
                         const OperandLocation& where) {
  if (!runtime) runtime = owner;
  if (!precision) precision = working_precision(stored);
  add_bytes(core::volume(shape.rows, shape.cols, io::bytes_of(stored)), where);
}

void Operands::add_bytes(double size, const OperandLocation& where) {
  bytes += size;
  if (where.is_on_gpu) device_bytes += size;
  location = location | where;
}

}  // namespace starla::detail
