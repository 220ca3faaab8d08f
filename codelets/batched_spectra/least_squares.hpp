#pragma once

#include "codelets/batched_spectra/svd.hpp"

namespace starla::core::batched {

/// When the scales of rows or columns may have spoilt what an SVD has found.
struct RankLimits {
  double cutoff;       ///< the share of the largest singular value that still counts as zero
  double even_ratio;   ///< Sizes further apart may hide a part of the rank.
  double stiff_ratio;  ///< Sizes further apart cost digits, unless the condition number is under this too.
};

/// X := A⁺·B by the SVD, in FP64. It also gives the singular values, the rank and the norms of the columns of B − A·X.
/// A member is hard if its scales matter. A careful one first equilibrates the columns of a tall A, or the rows of a
/// wide one, which changes nothing at full rank.
template <class W> struct LeastSquares {
  Svd<W> svd;
  Index right_sides;
  RankLimits limits;

  static constexpr auto name = "svd";
  Cost cost() const {
    Cost all = svd.cost();
    all.flops += arithmetic_cost<W>(3 * volume(svd.shape.rows, svd.shape.cols, right_sides)).flops;
    return all;
  }
  Index scratch_bytes(const GpuProperties& gpu, Index count) const;
  void cpu(Verdict* verdicts, Stack<const W> a, Stack<const W> b, Stack<W> x, Stack<double> values, Stack<int> rank,
           Stack<double> residuals) const;
  void cuda(Gpu& gpu, Scratch scratch, Verdict* verdicts, Stack<const W> a, Stack<const W> b, Stack<W> x,
            Stack<double> values, Stack<int> rank, Stack<double> residuals) const;
};

}  // namespace starla::core::batched
