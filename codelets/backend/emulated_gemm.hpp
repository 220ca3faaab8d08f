// FP64 products by cuBLAS's emulation on integer tensor cores, for cards whose own FP64 is slow.
#pragma once

#include "codelets/backend/blas.hpp"

namespace starla::core {

/// Whether the GPU's arithmetic asks for that in a product of this size, and its cuBLAS and its workspace allow it.
template <class T> bool emulates(const Gpu& gpu, Shape c, Index inner);

template <class T> void emulated_gemm(Gpu& gpu, const Product& product, In<T> a, In<T> b, View<T> c);

}  // namespace starla::core
