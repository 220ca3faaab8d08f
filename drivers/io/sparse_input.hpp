// Takes in a sparse matrix.
#pragma once

#include <fmt/format.h>

#include "drivers/io/source.hpp"
#include "graphs/operators/csr.hpp"
#include "tasks/job.hpp"

namespace starla::io {

/// Reads the entries on every rank, and rounds them as the `stored` precision would.
template <class T> core::Csr<T> read_csr(const Source& source, Precision stored) {
  constexpr core::Index most = std::numeric_limits<int>::max();
  const core::Shape shape = source.shape;
  if (std::max(shape.rows, shape.cols) > most) {
    throw core::ResourceError(fmt::format("{} is {}x{}, and a sparse matrix has at most {} rows and columns",
                                          source.name, shape.rows, shape.cols, most));
  }
  // The matrix is held twice: whole, and in blocks.
  const double bytes = 12 * static_cast<double>(shape.rows) + 2 * *source.sparse_entries * (sizeof(T) + sizeof(int));
  core::job().guard([&] { core::job().host_memory().require_ram(bytes, source.name); });
  core::job().wait();

  core::Csr<T> csr(shape, [&](const auto& visit) {
    source.visit_entries([&](const Triplet& entry) { visit(entry.row, entry.col, core::convert<T>(entry.value)); });
  });
  with_type(stored, [&]<class Stored>(Stored) {
    if constexpr (core::is_16_bit<Stored>) {
      for (T& value : csr.values) value = core::convert<T>(core::convert<Stored>(value));
    }
  });
  return csr;
}

}  // namespace starla::io
