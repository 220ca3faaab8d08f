#pragma once

#include <algorithm>

#include "codelets/base/cost.hpp"
#include "codelets/base/device.hpp"
#include "codelets/base/stack.hpp"

namespace starla::core {

/// The thin SVD of each small matrix in a stack: by gesdd on a CPU, and by one-sided Jacobi on a GPU (Hestenes, 1958).
/// `info` has an entry for each, which is 0 unless it would need scaling, has a value near 0, or did not converge.
template <class T> struct StackedSvd {
  Stack a, u, values, vt;

  explicit StackedSvd(Shape member)
      : a{member},
        u{{member.rows, std::min(member.rows, member.cols)}},
        values{{u.member.cols, 1}},
        vt{{u.member.cols, member.cols}} {}

  static constexpr auto name = "stacked_svd";
  static constexpr int largest_order = 256;
  /// Only a GPU uses it.
  Shape work_for(Index count) const { return {a.member.rows + a.member.cols, u.member.cols * count}; }
  Cost cost(Shape stack, Shape, Shape, Shape, Shape, Shape) const {
    return arithmetic_cost<T>(20 * volume(stack.rows, stack.cols, u.member.cols));
  }
  void cpu(In<T> all_a, Out<T> all_u, Out<Real<T>> all_values, Out<T> all_vt, Out<int> info, Out<T> work) const;
  void cuda(Gpu& gpu, In<T> all_a, Out<T> all_u, Out<Real<T>> all_values, Out<T> all_vt, Out<int> info,
            Out<T> work) const;
};

}  // namespace starla::core
