#pragma once

namespace starla::core {

/// A check fails when a residual is this many times its rounding-error bound, as in LAPACK's tests.
constexpr double failing_ratio = 30;

}  // namespace starla::core
