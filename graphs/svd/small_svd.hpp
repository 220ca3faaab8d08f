#pragma once

#include <vector>

#include "codelets/backend/host_matrix.hpp"

namespace starla::core {

/// The `count` leading triplets of a matrix that every rank has, in FP64. It waits.
template <class W> struct SmallSvd {
  SmallSvd(const HostMatrix<W>& a, Index count);

  std::vector<long double> values;
  HostMatrix<W> u, v;
};

}  // namespace starla::core
