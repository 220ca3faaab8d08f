// The bodies for a batch of one matrix, whose every step takes the whole GPU. They factor by cuSOLVER.
#pragma once

#include "codelets/batched/cholesky.hpp"
#include "codelets/batched/lu_member.hpp"

namespace starla::core::batched {

/// L holds a copy of A, and gets its factor.
template <class T>
void lone_cholesky(Gpu& gpu, const Cholesky<T>& method, Scratch scratch, Verdict* verdict, Stack<const T> a, View<T> l);
template <class T> Index lone_cholesky_bytes(int order);

/// It waits once, to find a matrix hard before it is factored: one that needs scales, or may have a Cholesky factor.
template <class T> void lone_lu(Gpu& gpu, const Lu<T>& method, Scratch scratch, const LuOperands<T>& all);
template <class T> Index lone_lu_bytes(int order, int columns);

}  // namespace starla::core::batched
