#include "drivers/api/operands.hpp"

#include "drivers/api/operator_internals.hpp"

namespace starla::detail {

template <class Data> void Operands::add_input(const Data& data, core::Shape shape, Precision stored) {
  if (!runtime) runtime = data.runtime;
  if (!precision) {
    precision = working_precision(stored);
    needs.product_flops =
        (has_imaginary_parts(stored) ? 8 : 2) * core::volume(shape.rows, shape.cols, std::min(shape.rows, shape.cols));
    needs.has_64_bits = detail::has_64_bits(stored);
  }
  location = location | data.location;
  needs.dense_bytes += core::volume(shape.rows, shape.cols, io::bytes_of(stored));
  needs.objects.push_back(data.state);
}

void Operands::add(const Matrix& a) {
  const auto& data = Internals::of(a);
  add_input(data, shape_of(a), a.precision());
  if (!data.is_sparse()) needs.bytes += core::volume(a.rows(), a.cols(), io::bytes_of(a.precision()));
  has_unread = has_unread || data.unread;
}

void Operands::add(const Operator& a) {
  const auto& data = Internals::of(a);
  add_input(data, data.shape, data.precision);
  needs.bytes += data.stored_bytes;
}

// A destination counts with a third of its size, since it needs no temporaries.
void Operands::add(const ArrayView& destination) {
  const double bytes = core::volume(destination.rows, destination.cols, io::bytes_of(destination.precision)) / 3;
  needs.bytes += bytes;
  needs.dense_bytes += bytes;
  location = location | OperandLocation::of(destination);
}

}  // namespace starla::detail
