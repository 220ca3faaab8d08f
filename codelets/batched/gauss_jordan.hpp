#pragma once

#include "codelets/batched/lu_member.hpp"

namespace starla::core::batched {

/// Up to this order, a member fits the registers of one block.
template <class T> constexpr int largest_in_registers = sizeof(T) <= 8 ? 128 : 96;

/// Gives the inverses, or the solutions for a few right-hand sides, of the members that are plainly well-conditioned.
/// All others become hard. It returns false, and does nothing, where it does not suit the operands.
template <class T> bool try_gauss_jordan(Gpu& gpu, const Lu<T>& method, const LuOperands<T>& all);

}  // namespace starla::core::batched
