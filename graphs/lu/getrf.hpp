// LU with partial pivoting. Tile columns are gathered into panels as tall as the matrix, so that the search for a pivot
// and a panel's row interchanges each lie in one task. In core it looks right, with the next panel first (Kurzak and
// Dongarra, 2006). Beyond the budget, groups of panels look left (Toledo and Gustavson, 1996).
#pragma once

#include "codelets/lu/getrf.hpp"
#include "graphs/base/vectors.hpp"
#include "graphs/lu/plan.hpp"

namespace starla::core {

/// P·D·A·C = L·U.
template <class T> struct Pivoting {
  Vectors<T> column_scales;      ///< C
  Tile<int> sources;             ///< row i of P·A is row sources(i) of A
  std::vector<Tile<int>> moves;  ///< of each panel
  std::vector<Tile<LuStatistics>> of_scaling, of_panels;
};

/// lu := L and U, packed. It has the tiling of A, and may be A. `d` is a column that holds D, or null for the identity.
/// Nothing here waits.
template <class T>
Pivoting<T> getrf(const Matrix<T>& a, const Matrix<T>& lu, const LuPlan& plan, const Tile<T>* d = nullptr);

/// Row i of `to` := row sources(i) of `from`, in any two tilings. They may be the same.
template <class T> void permute_rows(const Tile<int>& sources, const Matrix<T>& from, const Matrix<T>& to);

}  // namespace starla::core
