#pragma once

#include <fmt/format.h>

#include "drivers/io/source.hpp"

namespace starla::io {

/// A sparse matrix in the caller's memory, which must outlive it. Without values, all are 1.
template <class T> class CompressedRows final : public Source {
 public:
  CompressedRows(Shape size, const Index* starts, const Index* columns, const T* values)
      : starts_(starts), columns_(columns), values_(values) {
    if (starts == nullptr || (starts[size.rows] > 0 && columns == nullptr))
      throw std::invalid_argument("an array of the sparse matrix is a null pointer");
    for (Index row = 0; row <= size.rows; ++row) {
      if (starts[row] < (row == 0 ? 0 : starts[row - 1]))
        throw std::invalid_argument(
            fmt::format("row_starts[{}] is {}, but the starts must rise from 0", row, starts[row]));
    }
    name = "the matrix";
    shape = size;
    sparse_entries = static_cast<double>(starts[size.rows]);
  }

  void visit_entries(const EntryVisitor& visit) const override {
    for (Index row = 0; row < shape.rows; ++row) {
      for (Index k = starts_[row]; k < starts_[row + 1]; ++k) {
        if (columns_[k] < 0 || columns_[k] >= shape.cols) {
          throw std::invalid_argument(
              fmt::format("columns[{}] is {}, and the matrix has {} columns", k, columns_[k], shape.cols));
        }
        const T value = values_ != nullptr ? values_[k] : T(1);
        visit({row, columns_[k], {std::real(value), std::imag(value)}});
      }
    }
  }

 private:
  const Index *starts_, *columns_;
  const T* values_;
};

}  // namespace starla::io
