#pragma once

#include "codelets/backend/schur.hpp"

namespace starla::core {

/// That of a matrix that every rank has, in FP64. All but small ones are found in tasks. It waits.
template <class W> Schur<W> schur_form(HostMatrix<W> h, bool hermitian);

}  // namespace starla::core
