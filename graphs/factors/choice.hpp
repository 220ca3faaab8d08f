// Which factor a dense matrix gets, and how much a direct method may cost.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <vector>

#include "codelets/base/cost.hpp"
#include "codelets/elementwise/norms.hpp"
#include "tasks/room.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {

enum class DenseMethod { automatic, cholesky, lu, qr };

using Warnings = std::vector<std::string>;

/// The result of by_cholesky(), which gives nothing unless the matrix proves to be Hermitian and positive definite, or
/// else that of by_general_factor(). Only a named method is held to.
template <class F, class G>
auto choose_factor(DenseMethod method, Shape shape, const F& by_cholesky, const G& by_general_factor) {
  if (shape.rows == shape.cols && (method == DenseMethod::automatic || method == DenseMethod::cholesky)) {
    if (auto result = by_cholesky()) return decltype(by_general_factor())(std::move(*result));
  }
  return by_general_factor();
}

/// Cholesky's errors are small beside √(aᵢᵢ·aⱼⱼ), which is the scale of the rows only where the diagonal is even. A
/// solve with another matrix must keep it, to refine.
inline bool cholesky_needs_refinement(const SymmetryNorms& found) {
  return found.entries.largest > 0x1p16 * found.least_diagonal;
}

/// The flops that an exact result may take by default, where there is also an estimate: those of four large LUs.
inline double exact_budget() {
  const Index order = tuning().exact_order;
  return 4 * (2 * volume(order, order, order) / 3);
}

/// For a result beyond that budget, of which the caller has not asked for an estimate.
inline std::string unasked_estimate(const char* quantity, double standard_error) {
  return fmt::format("the exact {} would take too long, so this is an estimate with a standard error of {:.3g}",
                     quantity, standard_error);
}

}  // namespace starla::core
